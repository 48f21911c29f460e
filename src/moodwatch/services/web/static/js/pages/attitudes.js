// Stance, as against sentiment: the two sides of a topic.

import { get, loaded } from "../api.js";
import { authorList } from "../authors.js";
import { barsFigure, histogramFigure } from "../charts/bars.js";
import { chartCard } from "../charts/card.js";
import { heatFigure, networkFigure } from "../charts/grids.js";
import { SOLID, linesFigure } from "../charts/lines.js";
import { h } from "../dom.js";
import {
  count,
  decimal,
  moment,
  month,
  percent,
  plural,
  sentence,
  signed,
  topicName,
} from "../format.js";
import {
  badge,
  card,
  field,
  figures,
  heading,
  inputField,
  nothing,
  problem,
  table,
} from "../parts.js";
import { topicPicker } from "../pickers.js";
import { query } from "../route.js";
import { taskForm } from "../tasks.js";
import { isThin } from "../thin.js";

const MOST_TERMS = 14;
const MOST_SUGGESTED = 8;
const fine = (value) => signed(value, 3);

const SUMMARY =
  "Which side authors take, learnt from a few seed terms. An angry post can defend either.";

export function attitudes(search, status) {
  return loaded(
    () => get("attitudes/topics"),
    (sided) => {
      const topic = search.get("topic") ?? sided[0]?.topic ?? status.topics[0];
      const top = heading(
        `Attitudes to ${topicName(topic)}`,
        SUMMARY,
        topicPicker(status.topics, topic),
      );
      if (!status.topics.includes(topic)) return [top, nothing(`There is no topic “${topic}”`)];
      const { sides, problem: failure } = sided.find((row) => row.topic === topic) ?? {};
      const failed = failure && problem(new Error(`the last fit failed: ${failure}`));
      return [top, failed, sides && results(topic, status), fitForm(topic, sides)];
    },
  );
}

const results = (topic, status) => [
  loaded(
    () => Promise.all([get("attitudes", { topic }), get("series", { topic })]),
    ([fit, { days }]) => fitCards(fit, days, status),
  ),
  h(
    "div.columns",
    ["repost", "mention"].map((kind) => network(topic, kind)),
  ),
  authorList({
    title: "Authors",
    note: "An author with a post or two is placed only roughly. No score is evidence about a person.",
    path: "attitudes",
    parameters: { topic },
    orders: {
      first: "Most positive first",
      second: "Most negative first",
      posts: "Most posts first",
    },
    columns: [
      ["Side", (row) => (row.tendency ? row.side : h("span.soft", "Neither"))],
      ["Tendency", (row) => fine(row.tendency), "number"],
      ["Polarity", (row) => decimal(row.polarity, 3), "number"],
      ["Posts", (row) => count(row.posts), "number"],
    ],
  }),
];

function fitForm(topic, sides) {
  const side = (label, n) => {
    const { name, seeds = [] } = sides?.[n] ?? {};
    return h(
      "div.stack.tight",
      inputField(`${label} side`, `name${n}`, { value: name, required: true }),
      field(
        `${label} side's seed terms, with commas between them`,
        h("textarea", { name: `seeds${n}`, rows: 3, required: true }, seeds.join(", ")),
      ),
    );
  };
  return taskForm(
    {
      task: `attitudes/${topic}`,
      path: "attitudes/fit",
      title: sides ? "Fit again" : "This topic has no sides yet",
      note: "Name two sides. Give each about five words, phrases or #tags that only it would use.",
      button: "Fit",
      body: (values) => ({
        topic,
        sides: [0, 1].map((n) => ({ name: values[`name${n}`], seeds: values[`seeds${n}`] })),
      }),
    },
    h("div.columns", ["Positive", "Negative"].map(side)),
  );
}

function fitCards(fit, days, status) {
  const [first, second] = fit.sides.map((side) => side.name);
  const scale = `Above zero leans to ${first}, below to ${second}.`;
  const rows = withTrend(days, fit);
  const trend = (name, note) =>
    linesFigure(
      [
        { label: "Daily mean, with 95% interval", rows, name, banded: true, width: 1.2 },
        {
          label: "Trend (LOWESS), as of the fit",
          rows,
          name: `${name}_trend`,
          colour: "ink",
          pattern: SOLID,
          width: 2.4,
        },
      ],
      {
        note,
        rows,
        show: name === "tendency" ? fine : (value) => decimal(value, 3),
        events: status.events,
        height: 240,
      },
    );
  const neither = fit.authors - fit.leaning[0] - fit.leaning[1];
  const spread = (measure, title, colour) =>
    chartCard(
      title,
      histogramFigure(
        fit.distributions
          .filter((row) => row.measure === measure)
          .map(({ low, high, authors }) => ({ low, high, count: authors })),
        {
          measure: sentence(measure),
          unit: "Authors",
          show: fine,
          colour,
          note: `Authors in each range, on a scale of their own: up to about 1.${neither ? ` ${count(neither)} on neither side are left out.` : ""}`,
          height: 220,
        },
      ),
    );
  const terms = (side) =>
    chartCard(
      `Terms of ${side}`,
      barsFigure(
        fit.terms.filter((row) => row.side === side),
        "term",
        "tendency",
        {
          measure: "Tendency",
          show: fine,
          most: MOST_TERMS,
          describe: (row) => [["Authors", count(row.authors)]],
        },
      ),
    );
  // Both maps get every month that either has, so that they line up.
  const firm = fit.categories.filter((row) => row.month !== "all" && row.posts >= status.min_posts);
  const months = fit.categories
    .filter((row) => firm.some(({ month }) => month === row.month))
    .map((row) => (firm.includes(row) ? row : { ...row, z: null }));
  const categories = (side) =>
    chartCard(
      `Profile of the posts of ${side}`,
      heatFigure(
        months.filter((row) => row.side === side),
        ["month", "category", "z"],
        {
          measure: "z-score",
          show: (value) => signed(value, 2),
          showX: month,
          reach: Math.max(...months.map((row) => Math.abs(row.z))),
          note: "Feelings, or your own word categories, in standard deviations: blue is more than in all posts.",
          empty: "Too few scored posts",
        },
      ),
    );
  return [
    h(
      "section.card",
      figures(
        ["Authors", count(fit.authors), plural(fit.posts, "post")],
        ...fit.sides.map((side, n) => [
          n ? "Negative side" : "Positive side",
          h(`span.${n ? "negative" : "positive"}`, side.name),
          plural(fit.leaning[n], "author"),
        ]),
        ["Fit", `Version ${fit.version}`, moment(fit.fitted, status.timezone)],
      ),
      fit.steadiness &&
        h("p.note", !fit.steady && [badge("Unsteady", "warn"), " "], fit.steadiness),
    ),
    h(
      "div.columns",
      chartCard("Tendency over time", trend("tendency", scale)),
      chartCard(
        "Polarity over time",
        trend("polarity", "How strongly posts take either side. The mean post has 1."),
      ),
    ),
    h(
      "div.columns",
      spread("tendency", "Authors by tendency", (value) => (value < 0 ? "negative" : "positive")),
      spread("polarity", "Authors by polarity"),
    ),
    h("div.columns", terms(first), terms(second)),
    h("div.columns", categories(first), categories(second)),
    h(
      "div.stack",
      card(
        "Seed terms",
        "A good seed’s users end up on its side, and few authors change side without it.",
        table("Seed terms", fit.seeds, [
          ["Side", (row) => row.side],
          ["Seed", (row) => h("code", row.seed)],
          ["Authors", (row) => count(row.authors), "number"],
          ["On its side", (row) => percent(row.on_its_side), "number"],
          ["Change without it", (row) => percent(row.change_without), "number"],
        ]),
      ),
      card(
        "Suggested further seeds",
        "Terms that one side uses and the other hardly does.",
        [first, second].map((side) => [
          h("h3", side),
          h(
            "div.chips.whole",
            fit.suggestions
              .filter((row) => row.side === side)
              .slice(0, MOST_SUGGESTED)
              .map((row) => h("span.chip", row.term)),
          ),
        ]),
      ),
    ),
  ];
}

/** The live daily means, beside the fit's trends. Days that other seeds scored are left blank. */
function withTrend(days, fit) {
  const trends = new Map(fit.trend.map((row) => [row.day, row]));
  const isRescored = days.some((row) => row.attitude_fit === fit.id);
  return days.map(({ day, status, posts, ...row }, n) => {
    const week = days.slice(Math.max(0, n - 3), n + 4);
    const trend = isThin(week.reduce((sum, near) => sum + near.posts, 0)) ? null : trends.get(day);
    const { tendency, tendency_low, tendency_high, polarity, polarity_margin } =
      isRescored && row.attitude_fit !== "earlier" ? row : {};
    return {
      day,
      status,
      posts,
      tendency,
      tendency_low,
      tendency_high,
      polarity,
      polarity_low: polarity == null ? null : polarity - polarity_margin,
      polarity_high: polarity == null ? null : polarity + polarity_margin,
      tendency_trend: trend?.tendency_trend,
      polarity_trend: trend?.polarity_trend,
    };
  });
}

function network(topic, kind) {
  return loaded(
    () => get("attitudes/network", { topic, kind }),
    ({ sides: [first, second], summary: [summary], nodes, links }) => {
      const { nodes: authors, assortativity_first, assortativity_second } = summary;
      const assortativity =
        assortativity_first == null
          ? ""
          : ` Assortativity: ${first} ${decimal(assortativity_first, 2)}, ${second} ${decimal(assortativity_second, 2)}.`;
      const most = Math.max(...nodes.map((node) => node.links));
      const drawn = nodes.map((node) => ({
        name: node.author,
        size: 6 + 14 * Math.sqrt(node.links / most),
        colour: !node.tendency ? "edge" : node.tendency > 0 ? "positive" : "negative",
        symbol: node.tendency < 0 ? "triangle" : "circle",
        pairs: [
          ["Tendency", fine(node.tendency)],
          ["Links", count(node.links)],
        ],
      }));
      const element = chartCard(
        `Who ${kind}s whom`,
        networkFigure(drawn, links, {
          note: `${nodes.length < authors ? `The ${nodes.length} best linked of ` : ""}${plural(authors, "author")}.${assortativity}`,
          legend: [
            [`${first} (circles)`, "positive", "box"],
            [`${second} (triangles)`, "negative", "box"],
          ],
          empty: `No ${kind}s between authors`,
        }),
      );
      if (links.length)
        element.append(
          h(
            "a.note",
            { href: `api/attitudes/network.gexf${query({ topic, kind })}` },
            "Download the whole network as GEXF",
          ),
        );
      return element;
    },
  );
}
