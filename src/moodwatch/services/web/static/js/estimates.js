// Estimates for any group and period, tests of their differences, and levels checked against labels.

import { showMeasure } from "./alerts.js";
import { get, loaded } from "./api.js";
import { chartCard } from "./charts/card.js";
import { linesFigure } from "./charts/lines.js";
import { SHARE_SCALE } from "./charts/style.js";
import { h } from "./dom.js";
import {
  count,
  dayRange,
  decimal,
  interval,
  joined,
  longDay,
  month,
  pValue,
  percent,
  plural,
  regionName,
  sentence,
  signed,
  topicName,
} from "./format.js";
import { badge, card, dayStatus, empty, inputField, keySelect, table } from "./parts.js";
import { chosenKey, remember } from "./route.js";
import { isTooThin, reliable } from "./thin.js";

const EMOTIONS = "anger anticipation disgust fear joy sadness surprise trust".split(" ");
const MEASURES = {
  mood: "Mood",
  class_negative: "Negative posts",
  class_neutral: "Neutral posts",
  class_positive: "Positive posts",
  ...Object.fromEntries(EMOTIONS.map((name) => [name, sentence(name)])),
  tendency: "Tendency",
  volume: "Volume",
};
const PERIODS = { all: "All the days", month: "Month", week: "Week", day: "Day" };
const PERIOD_COLUMNS = {
  month: ["Month", month],
  week: ["Week from", longDay],
  day: ["Day", longDay],
};
const WEIGHTS = { posts: "Equally", reach: "By likes and reposts" };
const COLUMNS = { topic: "Topic", region: "Region", lang: "Language", file: "File" };
const MOST_LINES = 8;
const MOST_COMPARED = 4;
const MOST_LISTED = 500;

const isShare = (measure) => !["mood", "tendency", "volume"].includes(measure);
const showLevel = (measure) =>
  isShare(measure) ? (share) => percent(share, 1) : showMeasure(measure);
const showGap = (measure) =>
  isShare(measure)
    ? (gap) => signed(gap == null ? null : 100 * gap)
    : (gap) => signed(gap, measure === "tendency" ? 3 : 1);

function groupName(by, value) {
  if (value == null) return `No ${by}`;
  const names = { topic: topicName, region: regionName, file: (path) => path.split(/[/\\]/).pop() };
  return Object.hasOwn(names, by) ? names[by](value) : value;
}

/** A form and its answers, for the topics and regions in `series`. `reload()` follows a change. */
export function estimates(search, status, series, period) {
  const chosen = {
    by: search.get("by") ?? "topic",
    each: chosenKey(search, "each", PERIODS, "all"),
    figure: chosenKey(search, "figure", MEASURES, "mood"),
    weight: chosenKey(search, "weight", WEIGHTS, "posts"),
    query: search.get("query"),
    change: search.get("change"),
  };
  function choose(changes) {
    Object.assign(chosen, changes);
    remember(changes);
    result.reload();
  }
  const picker = (label, name, labels) =>
    keySelect(label, labels, chosen[name], (value) => choose({ [name]: value }));
  const typed = (label, name, type) => {
    const onchange = ({ target }) => choose({ [name]: target.value.trim() || null });
    return inputField(label, name, { type, value: chosen[name] ?? "", onchange });
  };

  const result = loaded(
    () => ask({ ...chosen }, series, period),
    (answer) => answer && answers(answer, status),
    { heavy: true, waiting: "Reading the archive…" },
  );
  const grouping = loaded(
    () => get("groupings"),
    (names) => {
      const labels = names.map((name) => [name, COLUMNS[name] ?? name]);
      return picker("Group by", "by", Object.fromEntries(labels));
    },
    { live: false, waiting: null },
  );
  const form = card(
    "Estimates and differences",
    "For the topics, regions and days chosen above, from every post.",
    h(
      "div.row",
      grouping,
      picker("A row for", "each", PERIODS),
      picker("Figure", "figure", MEASURES),
      picker("Weigh posts", "weight", WEIGHTS),
      typed("Only posts that match", "query", "search"),
      typed("Test a change from", "change", "date"),
    ),
  );
  return { parts: [form, result], reload: result.reload };
}

async function ask(chosen, { topic, region }, { first, last }) {
  if (!(topic.length && region.length)) return null;
  const { by, figure: measure, query, weight } = chosen;
  const places = region.filter((name) => name !== "all");
  const named = by === "region" || places.length === region.length;
  const asked = { topic, region: named ? places : [], measure, query, weight, first, last };
  const rows = await get("estimate", { ...asked, by, period: chosen.each });
  const sizes = new Map();
  for (const row of rows) sizes.set(row[by], (sizes.get(row[by]) ?? 0) + row.posts);
  const groups = [...sizes.keys()]
    .filter((name) => name != null && sizes.get(name) && (by !== "region" || name !== "all"))
    .sort((a, b) => sizes.get(b) - sizes.get(a));
  const compared = groups.slice(0, MOST_COMPARED);
  const tested = chosen.change
    ? await get("difference", { ...asked, by, change_at: chosen.change })
    : compared.length > 1 && (await get("difference", { ...asked, between: by, group: compared }));
  return { ...chosen, rows, groups, tested, first, last, topics: topic, places: asked.region };
}

function answers(answer, status) {
  const { by, each, figure, rows, groups, topics, places, first, last } = answer;
  const name = figure === "volume" ? "posts" : figure;
  if (rows.every((row) => row[name] == null))
    return card("Estimates", null, empty(`These posts have no figures for ${figure}`));
  const show = showLevel(figure);
  const sample = (row) => (figure === "volume" ? null : row.scored);
  const ofTopic = (row) => (by !== "topic" && topics.length > 1 ? `, ${topicName(row.topic)}` : "");
  const label = (row) => groupName(by, row[by]) + ofTopic(row);
  const where = by !== "region" && places.length ? `, in ${places.join(" or ")}` : "";
  const scope = `${dayRange(first, last)}${where}.`;
  const when = PERIOD_COLUMNS[each];

  const lines = [...Map.groupBy(rows, label)]
    .filter(([, [row]]) => groups.includes(row[by]))
    .sort(([, [a]], [, [b]]) => groups.indexOf(a[by]) - groups.indexOf(b[by]));
  const drawn = lines.slice(0, MOST_LINES).map(([text, own]) => ({
    label: text,
    rows: own.map((row) => ({ ...row, day: each === "month" ? `${row.month}-01` : row[each] })),
    name,
    banded: lines.length <= 3,
    dots: each !== "day",
  }));
  const largest = lines.length > MOST_LINES ? ` The ${MOST_LINES} largest groups.` : "";
  const scale = isShare(figure) ? { scale: SHARE_SCALE } : {};
  return [
    when &&
      chartCard(
        `${MEASURES[figure]} by ${each}`,
        linesFigure(drawn, { note: scope + largest, rows, show, events: status.events, ...scale }),
      ),
    card(
      "Estimates",
      scope + (rows.length > MOST_LISTED ? ` The first ${MOST_LISTED} rows.` : ""),
      table("Estimates", rows.slice(0, MOST_LISTED), [
        [COLUMNS[by] ?? by, label],
        ...(when ? [[when[0], (row) => when[1](row[each])]] : []),
        [MEASURES[figure], (row) => h("strong", reliable(show(row[name]), sample(row))), "number"],
        [
          "95% interval",
          (row) =>
            !isTooThin(sample(row)) && interval(row[`${name}_low`], row[`${name}_high`], show),
          "number",
        ],
        ["Posts", (row) => count(row.posts), "number"],
        ["Authors", (row) => count(row.authors), "number"],
        ["Status", (row) => badge(...dayStatus(row))],
      ]),
    ),
    answer.tested && differenceCard(answer, label, ofTopic, scope),
  ];
}

function differenceCard({ by, figure, change, groups, tested }, label, ofTopic, scope) {
  const [show, gap] = [figure === "volume" ? decimal : showLevel(figure), showGap(figure)];
  const sample = (row) => (figure === "volume" ? null : Math.min(row.scored, row.baseline_scored));
  const pair = (row) => `${groupName(by, row.group)} less ${groupName(by, row.against)}`;
  const notes = [
    scope,
    change && `The days from ${longDay(change)} on, less those before.`,
    !change && groups.length > MOST_COMPARED && `The ${MOST_COMPARED} largest groups.`,
    figure === "volume" && "In posts a day.",
    isShare(figure) && "In percentage points.",
    "The tests allow for authors on both sides, and for days that resemble their neighbours.",
    tested.length > 1 && "Each p-value is for its own row alone.",
  ];
  return card(
    change ? "Change" : "Differences",
    joined(" ", ...notes),
    table("Differences", tested.slice(0, MOST_LISTED), [
      change ? [COLUMNS[by] ?? by, label] : ["Groups", (row) => pair(row) + ofTopic(row)],
      [change ? "After" : "First", (row) => reliable(show(row.value), sample(row)), "number"],
      [change ? "Before" : "Second", (row) => reliable(show(row.baseline), sample(row)), "number"],
      ["Difference", (row) => h("strong", reliable(gap(row.difference), sample(row))), "number"],
      ["95% interval", (row) => interval(row.difference_low, row.difference_high, gap), "number"],
      ["p", (row) => pValue(row.p_value), "number"],
    ]),
  );
}

/** A saved validation, as a card to stand beside the index. */
export const checkedLevel = (checked) =>
  checked &&
  card(
    "Level checked against labels",
    "The charts show the model's own figures.",
    h(
      "p",
      `From ${dayRange(checked.first_day, checked.last_day)}, the model's mood of `,
      `${signed(checked.mood)} is corrected to `,
      h("strong", signed(checked.corrected)),
      ` (${interval(checked.corrected_low, checked.corrected_high)}). It agrees with `,
      `${percent(checked.accuracy)} of ${plural(checked.labels, "label")}.`,
      checked.random !== "drawn" && " The sample may not have been drawn at random.",
    ),
  );
