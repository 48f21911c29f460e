// An index against the user's own daily series.

import { get, loaded, post, submitting } from "../api.js";
import { chartCard } from "../charts/card.js";
import { heatFigure } from "../charts/grids.js";
import { h } from "../dom.js";
import { count, interval, pValue, plural, seriesName, signed } from "../format.js";
import {
  badge,
  card,
  heading,
  inputField,
  keySelect,
  select,
  selectField,
  table,
} from "../parts.js";
import { periodPicker } from "../period.js";
import { chosenSeries, regionPicker, topicPicker } from "../pickers.js";
import { go } from "../route.js";
import { taskForm } from "../tasks.js";

const INDICES = {
  mood: "Mood",
  mood_clean: "Mood without automated or copied posts",
  lexicon_mood: "Word-list mood",
  positive_share: "Positive share",
  posts: "Posts",
};
const TOTALS = { "": "Match by name", sum: "Add them up", mean: "Take their mean" };
const two = (value) => signed(value, 2);
const isSignificant = (row) => row.q_value != null && row.q_value < 0.05;

export function correlate(search, status) {
  const chosen = chosenSeries(search, status);
  const index = search.get("index") ?? "mood";
  const period = periodPicker(search, status, () => result.reload());
  const lags = search.get("lags");
  const result = loaded(
    () => get("correlations", { ...chosen, index, lags, first: period.first, last: period.last }),
    (rows) =>
      rows.length > 0 && [
        heat(`${INDICES[index] ?? index} on ${seriesName(chosen)}, against each series`, rows),
        strongest(rows),
      ],
    { heavy: true },
  );
  const files = loaded(
    () => get("outside"),
    ({ added }) => added.length > 0 && addedFiles(added),
    { waiting: null },
  );
  return [
    heading(
      "Outside series",
      "Rank correlations with cases, policy stages and the like. Series that share a trend correlate whether or not one causes the other.",
      topicPicker(status.topics, chosen.topic),
      loaded(
        () => get("region-names", { topic: chosen.topic }),
        (regions) => regionPicker(regions, chosen.region),
      ),
      keySelect("Index", INDICES, index, (index) => go({ index })),
      loaded(
        () => get("outside"),
        (outside) => lagPicker(Number(lags ?? outside.lags)),
        { waiting: null },
      ),
      period.controls,
    ),
    result,
    files,
    fileForm(),
  ];
}

const lagPicker = (chosen) =>
  select(
    "Lags",
    [0, 3, 7, 14, 28],
    chosen,
    (lags) => go({ lags }),
    (days) => (days ? `Up to ${plural(days, "day")}` : "None"),
  );

function addedFiles(names) {
  const output = h("div.stack");
  const remove = (name) =>
    submitting(output, "Removing…", async () => void (await post("outside/remove", { name })));
  return card(
    "Files added here",
    null,
    table("Files", names, [
      ["File", (name) => name, "prose"],
      ["Action", (name) => h("button", { onclick: remove(name) }, "Remove")],
    ]),
    output,
  );
}

const fileForm = () =>
  taskForm(
    {
      task: "outside",
      path: "outside",
      title: "Add a daily series",
      note: "A table with a column of days and columns of numbers, such as cases. The store keeps it.",
      button: "Add",
      body: ({ file, total, column, value }) => ({
        file,
        total,
        where: column ? { [column]: value } : {},
      }),
    },
    h(
      "div.row",
      inputField("File", "file", { type: "file", required: true }),
      selectField("If it has several regions", "total", TOTALS),
    ),
    h(
      "div.row",
      inputField("Only rows where the column", "column"),
      inputField("has the value", "value"),
    ),
  );

const heat = (title, rows) =>
  chartCard(
    title,
    heatFigure(rows, ["lag", "series", "rho"], {
      measure: "Correlation",
      show: two,
      reach: 1,
      showX: (lag) => signed(lag, 0),
      mark: (row, room) => (room > 34 ? two(row.rho) : "") + (isSignificant(row) ? "*" : ""),
      describe: (row) => [
        ["95% interval", interval(row.rho_low, row.rho_high, two)],
        ["q-value", pValue(row.q_value)],
      ],
      note: "By lag in days: at a positive lag the outside series comes first. * is significant at a false discovery rate of 5%.",
    }),
  );

function strongest(rows) {
  const best = [...Map.groupBy(rows, (row) => row.series).values()].map((lags) =>
    lags.reduce((a, b) =>
      (Math.abs(b.rho) - Math.abs(a.rho) || Math.abs(a.lag) - Math.abs(b.lag)) > 0 ? b : a,
    ),
  );
  return card(
    "The strongest lag of each",
    "Neighbouring days resemble each other, so they count as fewer effective days.",
    table("Strongest lags", best, [
      ["Series", (row) => row.series],
      ["Lag", (row) => signed(row.lag, 0), "number"],
      ["Correlation", (row) => h("strong", two(row.rho)), "number"],
      ["95% interval", (row) => interval(row.rho_low, row.rho_high, two), "number"],
      ["Days", (row) => count(row.days), "number"],
      ["Effective days", (row) => count(row.effective_days), "number"],
      ["p-value", (row) => pValue(row.p_value), "number"],
      ["q-value", (row) => pValue(row.q_value), "number"],
      [
        "Reading",
        (row) => (isSignificant(row) ? badge("Significant", "info") : badge("Could be chance")),
      ],
    ]),
  );
}
