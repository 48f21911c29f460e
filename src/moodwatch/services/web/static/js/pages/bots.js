// Authors whose posting looks automated or templated, and what the index is without them.

import { get, loaded } from "../api.js";
import { authorList } from "../authors.js";
import { histogramFigure } from "../charts/bars.js";
import { chartCard } from "../charts/card.js";
import { linesFigure } from "../charts/lines.js";
import { h } from "../dom.js";
import { count, decimal, percent, sentence, topicName } from "../format.js";
import { badge, figuresCard, heading } from "../parts.js";
import { chosenSeries, topicPicker } from "../pickers.js";
import { taskForm } from "../tasks.js";

export function bots(search, status) {
  const { topic } = chosenSeries(search, status);
  return [
    heading(
      "Automated or templated posting",
      "Accounts that post as programs do. News desks, shops and councils often do, so a score does not say that an account is a bot.",
      topicPicker(status.topics, topic),
    ),
    loaded(
      () => get("bots"),
      (scores) => [scores.scored > 0 && results(topic, scores), scoreForm(scores)],
    ),
  ];
}

const results = (topic, scores) => [
  totals(scores),
  h(
    "div.columns",
    loaded(
      () => get("series", { topic }),
      ({ days }) => cleanIndex(topic, days),
    ),
    spread(scores.histogram),
  ),
  authorList({
    title: "Scored authors",
    note: "Choose an author to read their latest posts.",
    path: "bots",
    orders: { posts: "Busiest suspects first", score: "Highest score first" },
    columns: [
      ["Posts", (row) => count(row.posts), "number"],
      ["Score", (row) => decimal(row.bot_score, 2), "number"],
      ["State", (row) => row.suspected && badge("Suspected", "warn")],
      ["Habits", (row) => row.reasons && sentence(row.reasons), "prose"],
    ],
  }),
];

const scoreForm = ({ scored, min_posts }) =>
  taskForm({
    task: "bots",
    path: "bots/score",
    title: scored ? "Score again" : "No author has a score yet",
    note: `Each author with ${min_posts} posts or more is scored on their latest 100.`,
    button: "Score the authors",
  });

const totals = ({ scored, suspected, suspected_posts, min_posts }) =>
  figuresCard(
    ["Authors scored", count(scored), `those with ${min_posts} posts or more`],
    ["Suspected", count(suspected), `${percent(suspected / scored, 1)} of them`],
    ["Posts by suspected authors", count(suspected_posts), "in all topics"],
  );

const cleanIndex = (topic, days) =>
  chartCard(
    `Mood on ${topicName(topic)}, with and without`,
    linesFigure(
      [
        { label: "All posts", rows: days, name: "mood" },
        {
          label: "Without suspected authors and copied texts",
          rows: days,
          name: "mood_clean",
          sample: (row) => row.clean_posts,
        },
      ],
      {
        rows: days.map(({ day, mood, mood_clean }) => ({ day, mood, mood_clean })),
        height: 270,
        scale: [-100, 100],
        note: "The second line waits for each day to close.",
      },
    ),
  );

const spread = (rows) =>
  chartCard(
    "Scores",
    histogramFigure(rows, {
      measure: "Score",
      unit: "Authors",
      show: (value) => decimal(value, 2),
      note: "Authors in each range.",
      height: 300,
    }),
  );
