// Several daily series on one scale.

import { interval, signed } from "../format.js";
import { sampleFor, splitThin, thinKey, withCaution } from "../thin.js";
import {
  MOOD_SCALE,
  axis,
  backdrop,
  band,
  dayAxis,
  dayTip,
  inView,
  limits,
  line,
  rings,
} from "./style.js";

// Lines differ in pattern too, for readers who cannot tell their colours apart.
export const SOLID = ["", "solid"];
const PATTERNS = [SOLID, ["dashed", [7, 3]], ["dotted", [2, 3]]];

/**
 * Each line is `{ label, rows, name }`, where `name` is its column, and may have a `colour`, a
 * `width` and `dots`. With `banded`, its rows have `_low` and `_high` columns too. Thin days are
 * rings, by `sample(row)`: by default the row's `scored` or `posts`. The axis stays within `scale`.
 */
export function linesFigure(
  lines,
  { show = signed, scale = show === signed ? MOOD_SCALE : undefined, events, ...figure },
) {
  const styled = lines.map(({ name, sample = sampleFor(name), ...rest }, n) => ({
    colour: `series-${n % 8}`,
    pattern: PATTERNS[n % 3],
    name,
    byDay: new Map(
      rest.rows.map((row, at) => [row.day, { ...row, sample: sample?.(row, at, rest.rows) }]),
    ),
    ...splitThin(rest.rows, name, sample),
    ...rest,
  }));
  const days = [...new Set(styled.flatMap(({ byDay }) => [...byDay.keys()]))].sort();
  const describe = (day) =>
    styled.map(({ label, name, banded, byDay }) => {
      const row = byDay.get(day) ?? {};
      const [low, high] = [row[`${name}_low`], row[`${name}_high`]];
      const range = banded && low != null ? ` (${interval(low, high, show)})` : "";
      return [label, withCaution(show(row[name]) + range, row.sample)];
    });
  const values = styled.flatMap(({ name, banded, firm, thin }) => [
    ...(banded ? inView(firm, name) : firm.map((row) => row[name])),
    ...thin.map((row) => row[name]),
  ]);
  const calendar = days.map((day) => ({
    day,
    status: styled.every(({ byDay }) => byDay.get(day)?.status === "missing") ? "missing" : "",
  }));
  const range = limits(values, 5, scale);
  if (values.every((value) => !(value < 0))) range.min = Math.max(0, range.min);
  return {
    days,
    legend: [
      ...styled.map(({ label, colour, pattern }) => [label, colour, pattern[0]]),
      ...(styled.some(({ thin }) => thin.length) ? [thinKey()] : []),
    ],
    option: (colours, width) => ({
      xAxis: dayAxis(colours, days[0], days.at(-1), width),
      yAxis: axis(colours, "value", {
        ...range,
        axisLabel: {
          formatter: (value) => show(value).replace(/(\.\d*?[1-9])0+(?=%?$)|\.0+(?=%?$)/, "$1"),
        },
      }),
      tooltip: dayTip(describe),
      series: [
        backdrop(colours, calendar, events),
        ...styled.flatMap(({ name, firm, thin, banded, colour, pattern, width = 2, dots }, id) => [
          ...(banded ? band(firm, name, colours[colour], { id: `band ${id}` }) : []),
          line(firm, name, colours[colour], { type: pattern[1], width, dots }),
          rings(thin, name, colours[colour]),
        ]),
      ],
    }),
    ...figure,
  };
}
