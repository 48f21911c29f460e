// The share of posts with each emotion, and some of the posts behind it.

import { get, loaded } from "../api.js";
import { chartCard } from "../charts/card.js";
import { linesFigure } from "../charts/lines.js";
import { SHARE_SCALE } from "../charts/style.js";
import { h } from "../dom.js";
import { addDays, languageName, longDay, percent, sentence, seriesName } from "../format.js";
import { card, empty, heading, nothing, postText, table } from "../parts.js";
import { periodPicker } from "../period.js";
import { chosenSeries, topicPicker } from "../pickers.js";
import { isFragment } from "../summary.js";

export function emotions(search, status) {
  const chosen = chosenSeries(search, status);
  let opened = null; // The day that the user picked on a chart.
  const period = periodPicker(search, status, () => {
    opened = null;
    charts.reload();
    examples.reload();
  });

  function onOpen(day) {
    opened = day;
    examples.reload();
    examples.scrollIntoView({ behavior: "smooth" });
  }

  async function loadShares() {
    const about = await get("emotions/about");
    const earliest = addDays(period.last, 1 - about.most_days);
    const first = [period.first, earliest].sort().at(-1);
    return { about, rows: await get("emotions", { ...chosen, first, last: period.last }) };
  }

  async function latestWholeDay() {
    const { days } = await get("series", chosen);
    const whole = days.filter((row) => period.includes(row) && !isFragment(row, status));
    return whole.findLast((row) => row.posts)?.day ?? period.last;
  }

  async function loadExamples() {
    const day = opened ?? (await latestWholeDay());
    return { day, posts: await get("emotions/posts", { ...chosen, day }) };
  }

  const charts = loaded(loadShares, ({ rows }) => shares(rows, status, onOpen));
  const examples = loaded(loadExamples, examplesCard, { heavy: true });
  return [
    heading(
      `Emotions on ${seriesName(chosen)}`,
      "The share of posts that show each emotion. A post may show several, or none. Disgust includes dislike, so it often moves with anger.",
      topicPicker(status.topics, chosen.topic),
      period.controls,
    ),
    charts,
    examples,
    loaded(() => get("emotions/about"), blanksCard),
  ];
}

function shares(rows, status, onOpen) {
  const names = Object.keys(rows[0] ?? {}).filter(
    (name) => `${name}_low` in rows[0] && rows.some((row) => row[name] != null),
  );
  if (!names.length)
    return nothing(
      "No post of these days was judged for an emotion",
      "The table below says which emotions are left out in which language.",
    );
  return h(
    "div.tiles",
    names.map((name) => share(rows, name, status, onOpen)),
  );
}

function share(rows, name, { events }, onOpen) {
  const sample = (row) => row[`${name}_posts`];
  const line = { label: sentence(name), rows, name, sample, banded: true, width: 1.5 };
  return chartCard(
    sentence(name),
    linesFigure([line], {
      rows: rows.map((row) => ({
        day: row.day,
        posts: sample(row),
        share: row[name],
        share_low: row[`${name}_low`],
        share_high: row[`${name}_high`],
      })),
      show: (value) => percent(value, 1),
      scale: SHARE_SCALE,
      height: 190,
      legend: null,
      events,
      onOpen,
      note: "With 95% intervals.",
    }),
  );
}

const examplesCard = ({ day, posts }) =>
  card(
    `Posts of ${longDay(day)}`,
    "Drawn at random from those that show each emotion. Pick another day on a chart.",
    posts.length
      ? table("Example posts", posts, [
          ["Emotion", (post) => sentence(post.emotion)],
          ["Probability", (post) => percent(post.probability), "number"],
          ["Post", (post) => postText(post.text), "prose"],
        ])
      : empty("No archived post of this day shows an emotion"),
  );

function blanksCard({ blank, word_lists }) {
  const groups = [...Map.groupBy(blank, (row) => `${row.lang} ${row.reason}`).values()];
  const lists = word_lists.map(languageName).join(", ");
  return card(
    "What is left out",
    `A share covers only the languages in which the model is known to read that emotion well.${
      lists && ` Your word lists are used for ${lists}.`
    }`,
    table("Emotions left out", groups, [
      ["Language", ([row]) => languageName(row.lang)],
      ["Emotions", (rows) => rows.map((row) => row.emotion).join(", "), "prose"],
      ["Why", ([row]) => sentence(row.reason), "prose"],
    ]),
  );
}
