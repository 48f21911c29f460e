// Ranked bars, and histograms.

import { count, signed } from "../format.js";
import { axis, limits, strokes, tip } from "./style.js";

const ROW_PIXELS = 23;
const MOST_BARS = 30;

/**
 * A bar for each of the first rows, named by its `label` column. With `ranged`, whiskers give the
 * interval in the `_low` and `_high` columns. `describe(row)` adds pairs to the tooltip. The axis
 * stays within `scale`, if one is given.
 */
export function barsFigure(
  rows,
  label,
  name,
  { show = signed, measure, ranged, scale, most = MOST_BARS, describe = () => [], ...figure },
) {
  const drawn = rows.filter((row) => row[name] != null).slice(0, most);
  const ends = drawn.map((row, n) => [row[`${name}_low`], n, row[`${name}_high`], n]);
  return {
    rows: drawn.length ? rows : [],
    height: 56 + ROW_PIXELS * drawn.length,
    option: (colours, width) => ({
      grid: { left: 4, right: 18, top: 2, bottom: 44 },
      xAxis: axis(colours, "value", {
        name: measure,
        nameGap: 26,
        splitNumber: width < 420 ? 3 : 5,
        ...(scale &&
          limits(
            [0, ...drawn.map((row) => row[name]), ...ends.flatMap(([low, , high]) => [low, high])],
            4,
            scale,
          )),
      }),
      yAxis: axis(colours, "category", {
        data: drawn.map((row) => row[label]),
        inverse: true,
        axisLine: { lineStyle: { color: colours.edge } },
        axisLabel: { color: colours.ink, interval: 0, width: width * 0.36, overflow: "truncate" },
      }),
      tooltip: {
        trigger: "axis",
        axisPointer: { type: "shadow" },
        formatter: ([{ dataIndex: n }]) =>
          tip(drawn[n][label], [measure, show(drawn[n][name])], ...describe(drawn[n])),
      },
      series: [
        {
          type: "bar",
          data: drawn.map((row) => ({
            value: row[name],
            itemStyle: { color: row[name] < 0 ? colours.negative : colours.positive },
          })),
          barMaxWidth: 14,
          itemStyle: { borderRadius: 2, opacity: ranged ? 0.7 : 0.9 },
        },
        ...(ranged ? [strokes(ends, { stroke: colours.ink, lineWidth: 1.5 })] : []),
      ],
    }),
    ...figure,
  };
}

/** Rows of `low`, `high` and `count`. */
export function histogramFigure(rows, { measure, unit, show, colour = () => "accent", ...figure }) {
  const middle = (row) => (row.low + row.high) / 2;
  return {
    rows,
    option: (colours) => ({
      grid: { left: 46, right: 14, top: 12, bottom: 46 },
      xAxis: axis(colours, "value", { name: measure, scale: true, splitLine: { show: false } }),
      yAxis: axis(colours, "value", { minInterval: 1, splitNumber: 4 }),
      tooltip: {
        trigger: "axis",
        formatter: ([{ dataIndex: n }]) =>
          tip(`${show(rows[n].low)} to ${show(rows[n].high)}`, [unit, count(rows[n].count)]),
      },
      series: {
        type: "bar",
        barCategoryGap: "10%",
        data: rows.map((row) => ({
          value: [middle(row), row.count],
          itemStyle: { color: colours[colour(middle(row))] },
        })),
      },
    }),
    ...figure,
  };
}
