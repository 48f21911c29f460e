// Whether a topic's keywords still mean what they should, and which ones it lacks.

import { get, loaded } from "../api.js";
import { barsFigure } from "../charts/bars.js";
import { chartCard } from "../charts/card.js";
import { networkFigure } from "../charts/grids.js";
import { fill, h } from "../dom.js";
import { count, decimal, longDay, sentence, signed, topicName } from "../format.js";
import { badge, card, field, heading, nothing, select, table } from "../parts.js";
import { current, go, link, remember } from "../route.js";
import { taskForm } from "../tasks.js";

const TONES = {
  keep: "good",

  rare: "",
  "off topic": "alarm",
  drifted: "warn",
  mixed: "warn",
};
// In about pixels: the chart snaps a link upright or level if its ends are under half a unit apart.
const RING = 100;
const two = (value) => decimal(value, 2);

export function words(search, status) {
  return loaded(
    async () => (await get("topics")).map(({ name, query }) => ({ name, query })),
    (topics) => {
      const withKeywords = topics.filter((topic) => topic.query !== "*").map((topic) => topic.name);
      const topic = search.get("topic") ?? withKeywords[0] ?? status.topics[0];
      const takesAll = topics.some(({ name, query }) => name === topic && query === "*");
      return keywords(topic, takesAll, status);
    },
  );
}

function keywords(topic, takesAll, status) {
  const word = h("input", { name: "word", required: true, value: current().search.get("word") });
  const around = h("div.stack");
  const explore = (text) => {
    word.value = text;
    remember({ word: text });
    fill(
      around,
      loaded(
        () => get("words/neighbours", { word: text }),
        (found) => neighbourhood(text, found),
        { heavy: true },
      ),
    );
  };
  const onsubmit = (event) => {
    event.preventDefault();
    explore(word.value);
  };
  const draw = ({ has_vectors, advice }) => {
    if (!has_vectors) return nothing("There are no word vectors yet", "Train them below.");
    const first = advice.find((row) => row.neighbours)?.word;
    if (first && !around.firstChild) explore(first);
    const { true: additions, false: own } = Object.groupBy(advice, (row) => row.advice === "add");
    return [adviceCard(topic, own), additions && additionsCard(topic, additions)];
  };
  if (word.value) explore(word.value);
  return [
    heading(
      `Keywords of ${topicName(topic)}`,
      "Words are known by the company they keep. A keyword whose neighbours have changed may now be catching something else.",
      select("Topic", status.topics, topic, (topic) => go({ topic, word: null })),
      h("form.row", { onsubmit }, field("Any word", word), h("button", "Show its neighbours")),
    ),
    takesAll
      ? nothing(
          "This topic has no keywords",
          "It takes every post. With word vectors, any word's neighbours can be shown.",
        )
      : loaded(() => get("words/vetting", { topic }), draw, {
          heavy: true,
          waiting: "Reading the archive…",
        }),
    around,
    taskForm({
      task: "words",
      path: "words/train",
      title: "Word vectors",
      note: "They are learnt from the archive, which takes a minute or two for each 100,000 posts.",
      button: "Train word vectors",
    }),
  ];
}

const use = (text, n) => [
  n > 0 && ", ",
  h(text.endsWith("(off topic)") ? "strong.negative" : "span", text),
];

function neighboursOf({ neighbours, since, neighbours_before }) {
  return [neighbours, since && h("p.note", `Until ${longDay(since)}: ${neighbours_before}`)];
}

const adviceCard = (topic, rows) =>
  card(
    "Advice",
    "Each change opens in the query preview, where you can see what it gains and loses.",
    table("Advice", rows, [
      ["Word", (row) => h("strong", row.word)],
      ["Advice", (row) => badge(sentence(row.advice), TONES[row.advice])],
      ["Posts", (row) => count(row.posts), "number"],
      ["Authors", (row) => count(row.authors), "number"],
      ["Uses", (row) => row.uses?.split("; ").map(use), "prose"],
      ["Neighbours", neighboursOf, "prose"],
      ...changeColumns(topic),
    ]),
  );

const additionsCard = (topic, rows) =>
  card(
    "Words to add",
    "Each is used like two of the sound keywords.",
    table("Words to add", rows, [
      ["Word", (row) => h("strong", row.word)],
      ["Nearest keyword", (row) => row.neighbours],
      ...changeColumns(topic),
    ]),
  );

const changeColumns = (topic) => [
  ["Change in posts", (row) => signed(row.posts_change, 0), "number"],
  [
    "Preview",
    ({ word, query }) =>
      query &&
      h(
        "a",
        { href: link("queries", { topic, query }), "aria-label": `Try it: ${word}` },
        "Try it",
      ),
  ],
];

function neighbourhood(word, { neighbours, graph }) {
  const steps = new Map([[graph[0]?.source, 0]]);
  for (const edge of graph) if (!steps.has(edge.target)) steps.set(edge.target, edge.step);
  // A ring for each step away from the word.
  const nodes = [...Map.groupBy(steps.keys(), (name) => steps.get(name))].flatMap(([step, names]) =>
    names.map((name, n) => {
      const angle = (2 * Math.PI * (n + 0.5)) / names.length;
      return {
        name,
        x: 1.2 * step * RING * Math.sin(angle),
        y: -step * RING * Math.cos(angle),
        size: [20, 13, 8][step],
        colour: ["series-1", "accent", "edge"][step],
      };
    }),
  );
  return h(
    "div.columns",
    chartCard(
      `Nearest to “${word}”`,
      barsFigure(neighbours, "word", "similarity", {
        measure: "Cosine similarity",
        show: two,
        height: 420,
      }),
    ),
    chartCard(`Neighbour graph of “${word}”`, networkFigure(nodes, graph, {})),
  );
}
