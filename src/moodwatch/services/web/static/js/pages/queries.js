// The topics' queries: try a change against the archive, then save it as a new version.

import { get, loaded, post, submitting } from "../api.js";
import { chartCard } from "../charts/card.js";
import { linesFigure } from "../charts/lines.js";
import { fill, h } from "../dom.js";
import { count, decimal, longDay, moment, percent, plural } from "../format.js";
import { badge, card, empty, field, figures, heading, postList, table } from "../parts.js";
import { link, pageLink, remember, showAgain } from "../route.js";

export function queries(search, status) {
  return [
    heading(
      "Queries",
      "A small change to a query can move the index a lot. Try it on the archive first.",
    ),
    search.has("saved") && savedNotice(search.get("topic")),
    // The editor starts from the saved query, and from then on is the user's.
    loaded(
      () => get("topics"),
      (topics) => editor(search, topics, status),
      { live: false },
    ),
    loaded(
      () => Promise.all([get("topics"), get("topics/history")]),
      (data) => lists(data, status),
    ),
  ];
}

const savedNotice = (topic) =>
  h(
    "p.well",
    { role: "status" },
    "Saved, and rebuilt from the archive. ",
    pageLink(`Open ${topic}`, "topic", { topic }),
  );

/** The topics and their history. One request at a time changes them, and reports below the topics. */
function lists([topics, history], status) {
  const output = h("div.stack");
  const button = (label, topic, path, body, done) =>
    h(
      "button.quiet",
      {
        "aria-label": `${label} ${topic}`,
        onclick: submitting(output, "Rebuilding from the archive…", async () => {
          await post(path, body);
          return h("p.well", { role: "status" }, done);
        }),
      },
      label,
    );
  const remove = ({ name }) =>
    topics.length > 1 &&
    button("Remove", name, "topics/remove", { name }, `Removed ${name}. History can restore it.`);
  const restore = ({ number, topic, query, keep }) => {
    if (query == null) return null;
    const isInForce = topics.some(
      (now) => now.name === topic && now.query === query && now.keep === keep,
    );
    if (isInForce) return badge("In force", "good");
    return button("Restore", topic, "topics/restore", { number }, `Restored ${topic}.`);
  };
  return [
    card(
      "Topics",
      "A definition is a fingerprint of the query, time zone, models and word lists.",
      table("Topics", topics, [
        ["Topic", ({ name }) => pageLink(name, "topic", { topic: name })],
        ["Edit", (topic) => [changeLink(topic), " ", remove(topic)]],
        ["Query", queryCell, "prose"],
        ["Definition", definitionCell],
      ]),
      output,
    ),
    history.length > 0 &&
      card(
        "History",
        "A live feed keeps no posts for a removed topic, so restoring it may leave a gap.",
        table("History", history, [
          ["Topic", (edit) => edit.topic],
          ["State", restore],
          ["Query", (edit) => (edit.query == null ? badge("Removed") : queryCell(edit)), "prose"],
          ["When", ({ time }) => (time ? moment(time, status.timezone) : "Earlier")],
        ]),
      ),
  ];
}

const queryCell = ({ query, keep }) => [
  h("code", query),
  keep && h("p.note", "within ", h("code", keep)),
];
const definitionCell = ({ definition, built, since }) => [
  h("code", definition),
  " ",
  !built && badge("Rebuilding", "info"),
  since && badge(`Break on ${longDay(since)}`, "warn"),
];
const changeLink = ({ name }) =>
  h("a", { href: link("queries", { topic: name }), "aria-label": `Change ${name}` }, "Change");

function editor(search, topics, status) {
  const start = topics.find(({ name }) => name === (search.get("topic") ?? topics[0].name));
  const name = h("input", {
    name: "name",
    required: true,
    maxlength: 64,
    value: start?.name ?? search.get("topic"),
  });
  const query = h(
    "textarea",
    { name: "query", required: true, rows: 2, spellcheck: "false" },
    search.get("query") ?? start?.query,
  );
  const output = h("div.stack");
  const typed = () => ({ name: name.value.trim(), query: query.value });
  const onsubmit = submitting(output, "Reading the archive…", async () => {
    const topic = typed();
    remember({ topic: topic.name, query: topic.query, saved: null });
    const trial = await post("topics/preview", topic);
    if (JSON.stringify(typed()) !== JSON.stringify(topic))
      return h("p.well", { role: "status" }, "You have changed it meanwhile. Try it again.");
    return comparison(trial, status, saving(topic, status.topics.includes(topic.name)));
  });
  const form = h(
    "form.card",
    { onsubmit, oninput: () => fill(output) },
    h("div.row", field("Topic: a new name adds one", name)),
    field("Query", query),
    h(
      "div.row",
      h("button.primary", "Try on the archive"),
      h("p.note", "For example ", h("code", '(rent OR "house prices" OR evict*) NOT "car rent"')),
    ),
  );
  if (search.has("query"))
    setTimeout(() => form.isConnected && form.requestSubmit(form.querySelector("button")));
  return [form, output];
}

function saving(topic, exists) {
  const output = h("div.stack");
  const onclick = submitting(output, "Rebuilding the series from the archive…", async () => {
    await post("topics", topic);
    remember({ query: null, saved: "yes" });
    showAgain();
  });
  const note = exists
    ? "The whole series is rebuilt under a new definition. Releases keep their figures."
    : "Its series is built from the archive.";
  return [
    h(
      "div.row",
      h("button", { onclick }, exists ? "Save as a new version" : "Save as a new topic"),
      h("p.note", note),
    ),
    output,
  ];
}

function comparison({ kept, gained, lost, days, examples }, status, save) {
  const both = days.filter((row) => row.current_mood != null && row.proposed_mood != null);
  const gap =
    both.reduce((sum, row) => sum + Math.abs(row.proposed_mood - row.current_mood), 0) /
    both.length;
  const share = (posts) =>
    kept + lost > 0 && `${percent(posts / (kept + lost), 1)} of the current posts`;
  const sides = (measure, more) =>
    linesFigure(
      ["Current", "Proposed"].slice(kept + lost ? 0 : 1).map((label) => {
        const side = label.toLowerCase();
        return {
          label,
          rows: days.map((row) => ({ ...row, status: row[`${side}_status`] })),
          name: `${side}_${measure}`,
          banded: measure === "mood",
          sample: (row) => (measure === "mood" ? row[`${side}_posts`] : null),
        };
      }),
      { rows: days, ...more },
    );
  const posts = (change, title) => {
    const sample = examples.filter((example) => example.change === change);
    const list = postList(sample, ({ time }) => moment(time, status.timezone));
    return card(
      title,
      "A random sample of distinct texts.",
      sample.length ? h("div.scroll", { tabindex: 0 }, list) : empty("None"),
    );
  };
  return [
    card(
      "What would change",
      `${longDay(days[0].day)} to ${longDay(days.at(-1).day)}, before any verdicts.`,
      figures(
        ["Posts kept", count(kept), share(kept)],
        ["Posts gained", count(gained), share(gained)],
        ["Posts lost", count(lost), share(lost)],
        both.length > 0 && ["The index moves by", decimal(gap), "points on an average day"],
      ),
      unkept(days),
      save,
    ),
    h(
      "div.columns",
      chartCard("Both indices", sides("mood", { note: "Daily mood, with 95% intervals." })),
      chartCard("Both volumes", sides("posts", { note: "Posts a day.", show: count })),
    ),
    h("div.columns", posts("gained", "Posts gained"), posts("lost", "Posts lost")),
  ];
}

/** A warning if the store threw away posts that the proposed query could match. */
function unkept(days) {
  const missing = days.filter((row) => row.proposed_unkept).length;
  if (!missing) return null;
  const extent = missing === days.length ? "any of these days" : plural(missing, "day");
  return h(
    "p.problem",
    `The store did not keep all the posts that this query could match, so the topic would have no figures on ${extent}. `,
    "Once saved, it is collected from a live feed. For the past, read the files again with ",
    h("code", "moodwatch run FILE --keep '*'"),
    ".",
  );
}
