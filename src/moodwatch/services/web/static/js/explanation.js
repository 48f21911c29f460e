// Why a day is as it is, for the day's page and the report.

import { showMeasure } from "./alerts.js";
import { barsFigure } from "./charts/bars.js";
import { chartCard } from "./charts/card.js";
import { h } from "./dom.js";
import { count, decimal, percent, sentence, signed } from "./format.js";
import { table } from "./parts.js";

export const reading = ({ reading, meaning }) =>
  h("p.lead", reading ? [`${sentence(reading)}. `, h("span.soft", meaning)] : meaning);

/** A difference in a measure, with its sign. */
export const showChange = (measure) => (value) =>
  signed(value, { mood: 1, volume: 0, tendency: 3 }[measure]);

/** The groups that have a part in the difference. An ordinary day has no difference to share out. */
export function causes({ reading, top_text, top_authors, suspected_bots, measure }) {
  const rows = [
    { name: "Top copied text", ...top_text },
    { name: "Top authors", ...top_authors },
    { name: "Authors who look automated", ...suspected_bots },
  ].filter((group) => reading && group.share >= 0.01);
  return (
    rows.length > 0 &&
    table("Causes", rows, [
      ["Due to", (group) => group.name],
      ["Posts", (group) => count(group.posts), "number"],
      ["Usually", (group) => count(group.usual_posts), "number"],
      ["Share of shift", (group) => percent(group.share), "number"],
      ["Without them", (group) => showMeasure(measure)(group.without), "number"],
    ])
  );
}

/** The `most` leading words. The note gives the rest, which would often dwarf them. */
export function wordShift({ words, measure, observed, expected }, most) {
  const leading = words
    .slice(0, -1)
    .slice(0, most)
    .map((row) => ({ ...row, word: `${row.word} ${row.uses < row.usual_uses ? "↓" : "↑"}` }));
  const drawn = leading.reduce((sum, row) => sum + row.contribution, 0);
  const show = showChange(measure);
  const difference = observed - (expected ?? observed);
  return chartCard(
    "Word shift",
    barsFigure(leading, "word", "contribution", {
      rows: leading.length ? words : [],
      empty: "No word is used much more or less than usual",
      measure: `Contribution to ${measure}`,
      show: (value) => signed(value, measure === "tendency" ? 4 : 2),
      describe: (row) => [
        ["Posts", count(row.uses)],
        ["Authors", count(row.authors)],
        ["At its usual share", decimal(row.usual_uses)],
      ],
      note:
        leading.length > 0 &&
        `↑ is used more than usual, ↓ less. Of the difference of ${show(difference)}, these words give ${show(drawn)} and all others ${show(difference - drawn)}.`,
    }),
  );
}
