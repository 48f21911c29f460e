// Deciding on a day: the form, the preview of its effect, and what was decided before.

import { verdictName } from "./alerts.js";
import { get, loaded, post, submitting } from "./api.js";
import { fill, h } from "./dom.js";
import { count, interval, joined, moment, plural, shortDay, signed } from "./format.js";
import { badge, card, field, postList, table } from "./parts.js";
import { showAgain } from "./route.js";

/** What can be excluded: the explanation's leading groups, then its other example texts. */
function exclusions(explanation) {
  if (!explanation) return [];
  const { top_text, top_authors, suspected_bots, copied_text, examples, reading } = explanation;
  const authors = (group, noun) => ({
    label: plural(group.members.length, noun),
    posts: group.posts,
    authors: group.members,
  });
  const isFlood = reading === "a few accounts" && top_authors.posts > top_authors.usual_posts;
  return [
    {
      label: copied_text,
      posts: top_text.posts,
      texts: top_text.members,
      checked: reading === "one viral text",
    },
    { ...authors(top_authors, "leading author"), checked: isFlood },
    authors(suspected_bots, "automated-looking author"),
    ...examples
      .filter((post) => !top_text.members.includes(post.text_key))
      .map((post) => ({ label: post.text, posts: post.copies, texts: [post.text_key] })),
  ].filter((offer) => offer.posts);
}

/** The verdicts on offer, each as `[value, label, note]`. */
function choices({ day, measure }, { state, burst, own }, canExclude) {
  const isAltered = ["excluded", "imputed"].includes(state.review);
  const canAccept = !isAltered || own.some((alert) => alert.open);
  const others = state.days.filter((other) => other !== day).map(shortDay);
  const together = others.length ? `, as do those of ${others.join(", ")}` : "";
  return [
    burst && ["burst", "Accept this burst", "It is real. Its day is left undecided."],
    canAccept && [
      "accept",
      burst ? "Accept the day" : "Accept",
      `It is real. The figure stands${together}.`,
    ],
    canExclude && ["exclude", "Exclude posts", "Recompute the whole day without them."],
    ["impute", `Impute ${measure}`, "Use the mean of the week before for the day."],
  ].filter(Boolean);
}

/** A name and a reason. Each form has its own, told apart by `name`. */
function signature(name, whoLabel, whyLabel) {
  const required = true;
  const who = h("input", {
    name: `${name}-who`,
    required,
    maxlength: 200,
    autocomplete: "name",
    value: localStorage.who,
  });
  const why = h("input", { name: `${name}-why`, required, maxlength: 2000 });
  function read() {
    localStorage.who = who.value;
    return { who: who.value, why: why.value };
  }
  return { fields: [field(whoLabel, who), field(whyLabel, why)], read };
}

/**
 * The form for a verdict on `chosen`. `draft` lasts as long as the page: it holds the day's state
 * from when the reviewer began, so that a redraw cannot slip another state under the verdict.
 */
export function verdictForm(chosen, data, draft) {
  const { explanation, state, burst } = data;
  const { topic, day, measure } = chosen;
  const offered = exclusions(explanation);
  const boxes = offered.map(({ checked, texts, authors }) =>
    h("input", { type: "checkbox", name: "exclude", value: texts ?? authors, checked }),
  );
  const choice = (input, label, note) =>
    h("label.choice", input, h("span", label, h("span.note", note)));
  const which = h(
    "fieldset.well.scroll.short",
    { hidden: true, "aria-label": "What to exclude" },
    offered.map(({ label, posts }, n) =>
      choice(boxes[n], h("span.clipped", label), plural(posts, "post")),
    ),
  );
  const actions = choices(chosen, data, offered.length > 0).map(([value, label, note]) =>
    choice(
      h("input", { type: "radio", name: "action", value, required: true }),
      h("strong", label),
      note,
    ),
  );
  const author = signature("verdict", "Your name", "Why");
  const [effect, output] = [h("div.stack", { "aria-live": "polite" }), h("div.stack")];

  function proposal() {
    const action = form.elements.action.value;
    if (action === "burst") return { topic, day, action: "accept", burst: burst.id };
    const picked = action === "exclude" ? offered.filter((_, n) => boxes[n].checked) : [];
    return {
      topic,
      day,
      action,
      texts: picked.flatMap((offer) => offer.texts ?? []),
      authors: picked.flatMap((offer) => offer.authors ?? []),
      measures: action === "impute" ? [measure] : [],
    };
  }

  function preview() {
    const { action, texts, authors } = proposal();
    which.hidden = action !== "exclude";
    const isReady = action !== "exclude" || texts.length + authors.length > 0;
    fill(
      effect,
      isReady
        ? loaded(() => post("verdicts/preview", proposal()), effectTable, { live: false })
        : h("p.note", "Tick what to exclude."),
    );
  }

  async function record() {
    const seen = draft.seen ?? state;
    draft.seen = null; // A refusal says what has changed, and the page then shows it.
    await post("verdicts", { ...proposal(), ...author.read(), seen });
    showAgain();
  }

  function begin({ isTrusted }) {
    if (isTrusted) draft.seen ??= state;
  }

  const form = h(
    "form.stack.tight",
    { onsubmit: submitting(output, "Recording…", record), oninput: begin },
    h(
      "fieldset.stack.tight",
      { "aria-label": "Verdict", onchange: preview },
      h("div", actions),
      which,
    ),
    effect,
    author.fields,
    h("button.primary", "Record the verdict"),
    output,
  );
  return card("Verdict", "It holds for all regions, and can be undone.", form);
}

/** What a verdict did to its day, in a few words. */
export function verdictEffect(verdict) {
  const { action, texts, authors, measures, burst, days } = verdict;
  const { posts_before, posts_after, mood_before, mood_after } = verdict;
  const named = (keys, noun) => keys && plural(keys.split("|").length, noun);
  const parts = [
    burst && "one burst",
    action === "accept" && days?.includes("|") && days.split("|").map(shortDay).join(", "),
    named(texts, "text"),
    named(authors, "author"),
    action === "impute" && (measures ?? "mood").replaceAll("|", " and "),
  ];
  if (action !== "undo" && posts_before != null) {
    const change = (before, after, show) =>
      show(before) + (show(after) === show(before) ? "" : ` → ${show(after)}`);
    parts.push(
      `posts ${change(posts_before, posts_after, count)}`,
      `mood ${change(mood_before, mood_after, signed)}`,
    );
  }
  return joined(" · ", ...parts);
}

/** The texts that a verdict excludes. They are read from the archive when it is opened. */
export function excludedTexts({ action, number }) {
  if (action !== "exclude") return null;
  const body = h("div");
  const list = (rows) =>
    rows.length
      ? postList(rows, (row) => plural(row.posts, "post"))
      : h("p.note", "The posts have been erased.");
  const ontoggle = ({ target }) =>
    target.open &&
    fill(
      body,
      loaded(() => get("verdicts/excluded", { number }), list, { live: false }),
    );
  const details = { ontoggle, "aria-label": `What no. ${number} excludes` };
  return h("details", details, h("summary.note", "What was excluded"), body);
}

function undoForm({ number }) {
  const author = signature(`undo-${number}`, "Undone by", "Reason to undo");
  const output = h("div.stack");
  async function undo() {
    await post("verdicts/undo", { number, ...author.read() });
    showAgain();
  }
  return h(
    "details",
    { "aria-label": `Undo no. ${number}` },
    h("summary.note", "Undo…"),
    h(
      "form.stack.tight",
      { onsubmit: submitting(output, "Undoing…", undo) },
      author.fields,
      h("button", `Undo no. ${number}`),
      output,
    ),
  );
}

export function decidedCard(log, { timezone }) {
  const entry = (verdict) =>
    h(
      "li",
      h(
        "div.row",
        verdict.undoes
          ? badge(`Undoes no. ${verdict.undoes}`)
          : badge(verdictName(verdict.action), verdict.in_force ? "good" : ""),
        h(
          "span.note",
          `No. ${verdict.number}${verdict.in_force || verdict.undoes ? "" : ", undone"}`,
        ),
      ),
      h("p.post", verdict.why),
      h("p.note", verdictEffect(verdict)),
      h("p.note", `${verdict.who}, ${moment(verdict.time, timezone)}`),
      excludedTexts(verdict),
      verdict.in_force && undoForm(verdict),
    );
  return log.length > 0 && card("Decided so far", null, h("ul.list", log.map(entry)));
}

const effectTable = (rows) =>
  table("Effect on the day's total", rows, [
    ["Total", (row) => (row.version === "now" ? "Now" : "After")],
    [
      "Mood",
      (row) =>
        h("strong", { title: `95%: ${interval(row.mood_low, row.mood_high)}` }, signed(row.mood)),
      "number",
    ],
    ["Posts", (row) => count(row.posts), "number"],
  ]);
