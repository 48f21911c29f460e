// How far each community's use of words departs from the standard.

import { get, loaded } from "../api.js";
import { chartCard } from "../charts/card.js";
import { scatterFigure } from "../charts/grids.js";
import { linesFigure } from "../charts/lines.js";
import { loadShapes, regionCards } from "../charts/regions.js";
import { h } from "../dom.js";
import { count, dayRange, decimal, interval, regionName, sentence, signed } from "../format.js";
import { card, heading, inputField, select, selectField, table } from "../parts.js";
import { regionPicker } from "../pickers.js";
import { go } from "../route.js";
import { taskForm } from "../tasks.js";

const SUMMARY =
  "The Superdiversity Index (SI) is 0 where words carry their standard feeling, and rises as a community uses them its own way. It describes language; its link to immigration is one study's finding.";
const fine = (value) => decimal(value, 3);

const ORIGINS = { command: "The last study", job: "The rolling window" };
const PERIODS = {
  "": "All days together",
  month: "Month",
  week: "Week",
  quarter: "Quarter",
  year: "Year",
  day: "Day",
};
const span = ({ first_day, last_day }) => (last_day ? dayRange(first_day, last_day) : "All days");

export function superdiversity(search) {
  async function load() {
    const asked = { origin: search.get("origin"), last_day: search.get("last_day") };
    const found = await get("superdiversity", asked);
    const { origin, last_day, regions } = found;
    const measured = regions.filter((row) => row.si != null);
    const fallback = measured.find((row) => row.region === "all") ?? measured[0];
    const region = search.get("region") ?? fallback?.region;
    const community = region && (await get("superdiversity/region", { origin, region, last_day }));
    return { ...found, measured, region, community };
  }

  const draw = (found) => (found.origin ? results(found) : heading("Superdiversity", SUMMARY));
  return [loaded(load, draw), studyForm()];
}

function results({ origin, origins, periods, last_day, regions, agreement, ...shown }) {
  const { measured, region, community } = shown;
  const parts = regions.filter((row) => row.region !== "all");
  const labels = new Map(
    periods.map((row) => [row.last_day, span(row) + (row.figures ? "" : " (no figure)")]),
  );
  const pickOrigin = (origin) => go({ origin, last_day: null, region: null });
  const pickPeriod = (last_day) => go({ origin, last_day });
  return [
    heading(
      "Superdiversity",
      SUMMARY,
      origins.length > 1 && select("Results", origins, origin, pickOrigin, (name) => ORIGINS[name]),
      labels.size > 1 &&
        select("Period", [...labels.keys()], last_day, pickPeriod, (day) => labels.get(day)),
      regionPicker(
        measured.map((row) => row.region),
        region,
      ),
    ),
    allRegions(regions, measured[0]),
    parts.some((row) => row.si != null) &&
      loaded(loadShapes, (shapes) =>
        regionCards(parts, "si", shapes, {
          title: "SI",
          measure: "SI",
          show: fine,
          note: `${span(parts[0])}.`,
        }),
      ),
    community && communityCards(regionName(region), community, origin),
    parts.some((row) => row.rate != null) && againstRate(parts, agreement[0]),
  ];
}

const studyForm = () =>
  taskForm(
    {
      task: "superdiversity",
      path: "superdiversity/study",
      title: "A new study",
      note: "It replaces the last one. Every region and period is measured on as many posts.",
      button: "Measure",
    },
    h(
      "div.row",
      selectField("By", "period", PERIODS),
      inputField("First day", "first", { type: "date" }),
      inputField("Last day", "last", { type: "date" }),
    ),
    h(
      "div.row",
      inputField("Word valences, such as ANEW (optional)", "lexicon", { type: "file" }),
      inputField("A table of regions to compare with (optional)", "rates", { type: "file" }),
      inputField("Its column of rates", "rate_column", { placeholder: "rate" }),
    ),
  );

function communityCards(name, { history, valences }, origin) {
  const end = origin === "job" ? "last" : "first";
  const rows = history
    .filter((row) => row.last_day)
    .map((row) => ({ day: row[`${end}_day`], ...row }));
  const one = (value) => decimal(value, 1);
  return h(
    "div.columns",
    chartCard(
      `SI over time: ${name}`,
      linesFigure([{ label: "SI", rows, name: "si", banded: true, dots: true, sample: null }], {
        rows,
        show: fine,
        height: 360,
        legend: null,
        note: `By the ${end} day of each period, with 95% intervals.`,
        empty: "No dated figures yet",
      }),
    ),
    chartCard(
      `Modelled against standard valence: ${name}`,
      scatterFigure(
        valences,
        "word",
        ["standard", "Standard valence", one],
        ["valence", "Modelled valence", one],
        {
          note: "Each point is a word, from 0 (unpleasant) to 10 (pleasant).",
          empty: "No words are kept for this period",
        },
      ),
    ),
  );
}

function againstRate(rows, agreement) {
  const two = (value) => signed(value, 2);
  return chartCard(
    "SI against the outside rate",
    scatterFigure(
      rows,
      "region",
      ["rate", "Outside rate", (value) => decimal(value, 2)],
      ["si", "SI", fine],
      {
        note:
          agreement?.r == null
            ? agreement?.reason
            : `Correlation ${two(agreement.r)} (95%: ${interval(agreement.r_low, agreement.r_high, two)}) over ${agreement.regions} regions.`,
      },
    ),
  );
}

const allRegions = (rows, measured) =>
  card(
    `All regions: ${span(rows[0])}`,
    measured
      ? `Each figure is from ${count(measured.sample)} posts. Lexicon: ${measured.lexicon}.`
      : "No region has enough posts for a figure in this period.",
    table("All regions", rows, [
      ["Region", (row) => regionName(row.region)],
      ["SI", (row) => h("strong", fine(row.si)), "number"],
      [
        "95% interval",
        (row) =>
          row.si == null
            ? h("span.soft", sentence(row.reason))
            : interval(row.si_low, row.si_high, fine),
        "prose",
      ],
      ["Posts", (row) => count(row.posts), "number"],
      ["Words", (row) => count(row.words), "number"],
    ]),
  );
