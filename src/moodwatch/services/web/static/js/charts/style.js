// What all charts share: colours from the style sheet, axes, tooltips, and lines with bands.

import { h } from "../dom.js";
import { addDays, dayAt, longDay, month, shortDay } from "../format.js";

export const HALF_DAY = 43_200_000;
export const SLIDER_PIXELS = 40;
const MONDAY = 4; // The first one, in days since 1970.
const NAMES = "card well line edge ink soft accent positive negative alarm good".split(" ");
const SERIES = Array.from({ length: 8 }, (_, number) => `series-${number}`);

export function palette() {
  const probe = document.body.appendChild(h("i"));
  const resolve = (name) => {
    probe.style.color = `var(--${name})`;
    return getComputedStyle(probe).color;
  };
  const colours = Object.fromEntries([...NAMES, ...SERIES].map((name) => [name, resolve(name)]));
  colours.font = getComputedStyle(probe).fontFamily;
  probe.remove();
  return colours;
}

export const baseOption = (colours, option) => ({
  animation: false,
  useUTC: true,
  textStyle: { fontFamily: colours.font },
  grid: { left: 46, right: 14, top: 12, bottom: 26 },
  ...option,
  tooltip: {
    confine: true,
    transitionDuration: 0,
    backgroundColor: colours.card,
    borderColor: colours.edge,
    textStyle: { color: colours.ink },
    axisPointer: { lineStyle: { color: colours.soft } },
    ...option.tooltip,
  },
});

/** A small label with a halo, so that it can be read over lines and shapes. */
export const haloLabel = (colours, more) => ({
  show: true,
  color: colours.ink,
  fontSize: 11,
  textBorderColor: colours.card,
  textBorderWidth: 3,
  ...more,
});

/** A tooltip, as elements: ECharts would take a string for HTML. */
export const tip = (title, ...pairs) =>
  h(
    "div.tip",
    h("strong", title),
    pairs.filter(Boolean).map(([label, value]) => [h("span.soft", label), h("span", value)]),
  );

/** A tooltip for the day under the pointer. `describe(day)` gives its pairs. */
export const dayTip = (describe) => ({
  trigger: "axis",
  formatter([{ axisValue }]) {
    const day = dayAt(axisValue);
    return tip(longDay(day), ...describe(day));
  },
});

export const axis = (colours, type, more = {}) => ({
  type,
  axisTick: { show: false },
  axisLine: { show: type !== "value", onZero: false, lineStyle: { color: colours.edge } },
  splitLine: { show: type === "value", lineStyle: { color: colours.line } },
  nameLocation: "middle",
  nameGap: 30,
  nameTextStyle: { color: colours.soft },
  ...more,
  axisLabel: { color: colours.soft, hideOverlap: true, ...more.axisLabel },
});

/** Evenly spread days to label: every day or two, Mondays, or the firsts of months. */
function ticks(first, last, width) {
  const [start, end] = [first, last].map((day) => Date.parse(day) / (2 * HALF_DAY));
  const days = Array.from(
    { length: end - start + 1 },
    (_, n) => new Date((start + n) * 2 * HALF_DAY),
  );
  const room = (days.length * 72) / (width - 50); // The days that one label takes up.
  // A label too near the end would be cut off.
  days.length -= Math.min(days.length - 1, Math.floor(room / 4));
  const step = [1, 2, 7, 14].find((size) => size >= room);
  if (step)
    return {
      customValues: days.filter((_, n) => (start + n - MONDAY) % step === 0).map(Number),
      formatter: shortDay,
    };
  const months = [1, 2, 3, 4, 6, 12, 24].find((size) => size * 30 >= room) ?? 48;
  const isChosen = (day) =>
    day.getUTCDate() === 1 && (12 * day.getUTCFullYear() + day.getUTCMonth()) % months === 0;
  return { customValues: days.filter(isChosen).map(Number), formatter: month };
}

export const dayAxis = (colours, first, last, width) =>
  axis(colours, "time", {
    min: Date.parse(first) - HALF_DAY,
    max: Date.parse(last) + HALF_DAY,
    containShape: false,
    axisLabel: ticks(first, last, width),
  });

export const MOOD_SCALE = [-100, 100];
export const SHARE_SCALE = [0, 1];

/** Round limits that hold these values, and stay within the `scale` on which they are measured. */
export function limits(values, steps = 5, [least, most] = [-Infinity, Infinity]) {
  const known = values.filter((value) => value != null);
  if (!known.length) return { min: -1, max: 1, interval: 1 };
  const [low, high] = known.reduce(
    ([a, b], value) => [Math.min(a, value), Math.max(b, value)],
    [Infinity, -Infinity],
  );
  const rough = (high - low || Math.abs(high) || 1) / steps;
  const power = 10 ** Math.floor(Math.log10(rough));
  const interval = power * [1, 2, 5, 10].find((factor) => factor * power >= rough * 0.8);
  return {
    min: Math.max(least, interval * Math.floor(low / interval - 0.02)),
    max: Math.min(most, interval * Math.ceil(high / interval + 0.02)),
    interval,
  };
}

/** The values that an axis must hold. Unusually wide intervals may run off it, or they would flatten the rest. */
export function inView(rows, name) {
  const ends = rows
    .map((row) => [row[`${name}_low`], row[`${name}_high`]])
    .filter(([low]) => low != null);
  const usual = ends.map(([low, high]) => high - low).sort((a, b) => a - b)[ends.length >> 1];
  return [
    ...rows.map((row) => row[name]),
    ...ends.filter(([low, high]) => high - low <= 2 * usual).flat(),
  ];
}

/** Straight lines, each given as `[x1, y1, x2, y2]`. */
export const strokes = (data, style) => ({
  type: "custom",
  data,
  encode: { x: [0, 2], y: [1, 3] },
  renderItem(_, api) {
    const [[x1, y1], [x2, y2]] = [0, 2].map((end) =>
      api.coord([api.value(end), api.value(end + 1)]),
    );
    return { type: "line", shape: { x1, y1, x2, y2 }, style };
  },
  clip: true,
  silent: true,
  z: 3,
});

const isAlone = (rows, n, name) =>
  rows[n][name] != null && rows[n - 1]?.[name] == null && rows[n + 1]?.[name] == null;

export const atDay = (row) => Date.parse(row.day);

/** A line that breaks at missing values. A value with no neighbour gets a dot, to be seen at all. */
export function line(rows, name, colour, { x = atDay, dots = false, ...style } = {}) {
  return {
    type: "line",
    data: rows.map((row, n) => ({
      value: [x(row), row[name]],
      symbol: dots || isAlone(rows, n, name) ? "circle" : "none",
    })),
    symbolSize: 5,
    showAllSymbol: true,
    itemStyle: { color: colour },
    lineStyle: { color: colour, width: 1.8, ...style },
    emphasis: { disabled: true },
  };
}

/** Thin figures, from `splitThin`: rings that no line joins. */
export const rings = (rows, name, colour, { x = atDay } = {}) => ({
  type: "scatter",
  data: rows.map((row) => [x(row), row[name]]),
  symbolSize: rows.length > 100 ? 4 : 6,
  itemStyle: { color: "transparent", borderColor: colour, borderWidth: 1, opacity: 0.6 },
  silent: true,
});

/** The interval of a column, from its `_low` and `_high`: an unseen floor, and a strip on it. */
export function band(rows, name, colour, { x = atDay, id = name } = {}) {
  const [low, high] = [`${name}_low`, `${name}_high`];
  const part = (value) => ({
    type: "line",
    stack: id,
    stackStrategy: "all",
    data: rows.map((row) => [x(row), row[low] == null ? null : value(row)]),
    symbol: "none",
    lineStyle: { width: 0 },
    silent: true,
  });
  const alone = rows
    .filter((_, n) => isAlone(rows, n, low))
    .map((row) => [x(row), row[low], x(row), row[high]]);
  return [
    part((row) => row[low]),
    { ...part((row) => row[high] - row[low]), areaStyle: { color: colour, opacity: 0.16 } },
    strokes(alone, { stroke: colour, lineWidth: 7, opacity: 0.2 }),
  ];
}

/** Shading over the days that were not collected, a line at zero, and the user's dated events. */
export function backdrop(colours, rows, events = [], region = "all") {
  const gaps = [];
  for (const { day } of rows.filter((row) => row.status === "missing")) {
    if (gaps.at(-1)?.[1] === addDays(day, -1)) gaps.at(-1)[1] = day;
    else gaps.push([day, day]);
  }
  const marks = events
    .filter((event) => (event.region ?? region) === region)
    .map((event) => ({
      xAxis: atDay(event),
      lineStyle: { type: "dotted", color: colours.soft },
      label: haloLabel(colours, {
        position: "insideEndTop",
        color: colours.soft,
        formatter: () => event.label,
      }),
    }));
  return {
    type: "line",
    // Unseen points, so that a day with no figures still has a tooltip.
    data: rows.map((row) => [atDay(row), 0]),
    symbol: "none",
    lineStyle: { width: 0 },
    silent: true,
    markArea: {
      itemStyle: { color: colours.soft, opacity: 0.16 },
      data: gaps.map(([first, last]) => [
        { xAxis: Date.parse(first) - HALF_DAY },
        { xAxis: Date.parse(last) + HALF_DAY },
      ]),
    },
    markLine: {
      symbol: "none",
      label: { show: false },
      lineStyle: { color: colours.edge, type: "solid" },
      data: [{ yAxis: 0 }, ...marks],
    },
  };
}

/** A colour scale with its key: orange below zero and blue above, paler towards zero. */
export function colourScale(colours, values, show) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const reach = Math.max(-low, high);
  const [min, max] = low < 0 && high > 0 ? [-reach, reach] : [low, high];
  return {
    min,
    max,
    text: [show(max), show(min)],
    inRange: {
      color: [low < 0 && colours.negative, colours.well, high > 0 && colours.positive].filter(
        Boolean,
      ),
    },
    orient: "horizontal",
    left: "center",
    bottom: 0,
    itemWidth: 10,
    hoverLink: false,
    textStyle: { color: colours.soft },
  };
}
