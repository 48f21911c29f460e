// Topics or regions side by side.

import { get, loaded } from "../api.js";
import { chartCard } from "../charts/card.js";
import { linesFigure } from "../charts/lines.js";
import { h } from "../dom.js";
import { estimates } from "../estimates.js";
import { count, regionName, seriesName } from "../format.js";
import { heading, keySelect, nothing } from "../parts.js";
import { periodPicker } from "../period.js";
import { searchable } from "../pickers.js";
import { chosenKey, remember } from "../route.js";

const MEASURES = { mood_7d: "Mood, 7-day mean", mood: "Daily mood", posts: "Posts a day" };
const MOST_BANDS = 3;
const MOST_CHIPS = 15;

export function compare(search, status) {
  const chosen = {
    topic: search.has("topic") ? search.getAll("topic") : status.topics.slice(0, 4),
    region: search.has("region") ? search.getAll("region") : ["all"],
    measure: chosenKey(search, "measure", MEASURES, "mood_7d"),
  };
  const period = periodPicker(search, status, reload);
  const tables = estimates(search, status, chosen, period);

  function reload() {
    result.reload();
    tables.reload();
  }

  function change(changes) {
    remember(Object.assign(chosen, changes));
    reload();
  }

  function chips(legend, name, values, show = (value) => value) {
    const onchange = ({ currentTarget }) =>
      change({ [name]: [...currentTarget.querySelectorAll(":checked")].map((box) => box.value) });
    const chip = (value) =>
      h(
        "label.chip",
        h("input", { type: "checkbox", value, checked: chosen[name].includes(value) }),
        show(value),
      );
    // Of a long list, only those that are chosen, and a box in which to find another.
    const isLong = values.length > MOST_CHIPS;
    const shown = isLong ? values.filter((value) => chosen[name].includes(value)) : values;
    const add = (value) => {
      change({ [name]: [...new Set([...chosen[name], value])] });
      choices.reload();
    };
    return [
      h("fieldset", { onchange }, h("legend", legend), h("div.chips", shown.map(chip))),
      isLong && searchable(`Add a ${name}`, values, null, add, show),
    ];
  }

  async function load() {
    const { topic, region, measure } = chosen;
    return [
      measure,
      topic.length && region.length
        ? await get("compare", { topic, region, first: period.first, last: period.last })
        : [],
    ];
  }

  function draw([name, series]) {
    if (!series.length) return nothing("Choose a topic and a region");
    const banded = name !== "posts" && series.length <= MOST_BANDS;
    return chartCard(
      "Comparison",
      linesFigure(
        series.map((line) => ({
          label: seriesName(line),
          rows: line.days.map(withMeanBand),
          name,
          banded,
        })),
        {
          note: `${MEASURES[name]}${banded ? ", with 95% intervals" : ""}.`,
          rows: series.flatMap(({ topic, region, days }) =>
            days.map((row) => ({ topic, region, ...row })),
          ),
          events: status.events,
          height: 460,
          ...(name === "posts" && { show: count }),
        },
      ),
    );
  }

  const result = loaded(load, draw);
  const choices = loaded(
    async () => [status.topics, await get("region-names"), { ...chosen }],
    ([topics, regions]) => [
      chips("Topics", "topic", topics),
      regions.length > 1 && chips("Regions", "region", regions, regionName),
    ],
  );
  return [
    heading(
      "Compare",
      "Up to eight series on one scale, and figures and tests for any group.",
      keySelect("Measure", MEASURES, chosen.measure, (measure) => change({ measure })),
      period.controls,
    ),
    h("section.card", choices),
    result,
    tables.parts,
  ];
}

const withMeanBand = (row) =>
  row.mood_7d == null
    ? row
    : {
        ...row,
        mood_7d_low: row.mood_7d - row.mood_7d_margin,
        mood_7d_high: row.mood_7d + row.mood_7d_margin,
      };
