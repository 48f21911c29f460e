// The daily index with its volume, and one day by the hour.

import { covers } from "../alerts.js";
import { count, interval, joined, signed } from "../format.js";
import { dayStatus } from "../parts.js";
import { storyName } from "../stories.js";
import { LEAST_SHOWN, isTooThin, sampleOf, splitThin, thinKey, withCaution } from "../thin.js";
import { peakLabels, storiesByDay } from "./peaks.js";
import {
  HALF_DAY,
  MOOD_SCALE,
  SLIDER_PIXELS,
  atDay,
  axis,
  backdrop,
  band,
  dayAxis,
  dayTip,
  inView,
  limits,
  line,
  rings,
  tip,
} from "./style.js";

const LEAST_SPAN = 20;
const signedAxis = { formatter: (value) => signed(value, Number.isInteger(value) ? 0 : 1) };
const compact = new Intl.NumberFormat("en", { notation: "compact" }).format;

/** It spans at least `LEAST_SPAN`, so that a calm series looks calm. `more` must fit on it too. */
function moodAxis(colours, rows, more = []) {
  const { firm, thin } = splitThin(rows, "mood");
  const values = [...inView(firm, "mood"), ...thin.map((row) => row.mood), ...more].filter(
    (value) => value != null,
  );
  const middle = (Math.min(...values) + Math.max(...values)) / 2;
  const ends = values.length ? [middle - LEAST_SPAN / 2, middle + LEAST_SPAN / 2] : MOOD_SCALE;
  const range = limits([...values, ...ends], 5, MOOD_SCALE);
  return axis(colours, "value", { ...range, axisLabel: signedAxis });
}

const moodPairs = (row) => [
  ["Mood", withCaution(signed(row.mood), sampleOf(row))],
  !isTooThin(sampleOf(row)) && ["95% interval", interval(row.mood_low, row.mood_high)],
];

function moodKeys(label, rows) {
  const { firm, thin } = splitThin(rows, "mood");
  const hasLine = firm.some((row) => row.mood != null);
  return [
    hasLine && [label, "accent"],
    hasLine && ["95% interval", "accent", "area"],
    thin.length && thinKey(),
  ];
}

function volumeAxis(colours, rows) {
  const { max } = limits([0, 9, ...rows.map((row) => row.posts)], 8);
  return axis(colours, "value", {
    gridIndex: 1,
    min: 0,
    max,
    interval: max,
    splitLine: { show: false },
    axisLabel: { formatter: compact, verticalAlignMaxLabel: "top" },
  });
}

/** Bars of the posts of each row, which `x(row)` places. */
const volume = (colours, rows, x) => ({
  type: "bar",
  xAxisIndex: 1,
  yAxisIndex: 1,
  data: rows.map((row) => [x(row), row.posts]),
  barCategoryGap: "22%",
  barMaxWidth: 40,
  itemStyle: { color: colours.edge },
  silent: true,
});

/** A topic's days. Without a `period`, it shows them all and has no slider. */
export function moodFigure(
  series,
  { alerts = [], stories = [], events = [], today, period, onOpen, height = 440 },
) {
  const { days, topic, region } = series;
  const shown = period ? days.filter(period.includes) : days;
  const { firm, thin } = splitThin(days, "mood");
  const [weeks, months] = ["mood_7d", "mood_30d"].map((name) => splitThin(days, name).firm);
  const means = [
    ...weeks.map((row) => [row, row.mood_7d]),
    ...months.map((row) => [row, row.mood_30d]),
  ]
    .filter(([row]) => !period || period.includes(row))
    .map(([, mean]) => mean);
  const byDay = new Map(days.map((row) => [row.day, row]));
  const told = storiesByDay(region === "all" ? stories : [], series.timezone);
  const alertsOn = (day) => alerts.filter((alert) => covers(alert, day));
  const hasAlert = shown.some((row) => alertsOn(row.day).some((alert) => alert.rule === "daily"));
  const slider = period ? SLIDER_PIXELS : 0;
  const years = new Set([shown[0], shown.at(-1)].map((row) => row?.day.slice(0, 4)));
  const inYears = joined(" to ", ...years);
  const describe = (day) => {
    const row = byDay.get(day);
    return [
      ...moodPairs(row),
      ["7-day mean", signed(weeks[days.indexOf(row)].mood_7d)],
      ["Posts", count(row.posts)],
      ["Day", dayStatus(row, today)[0]],
      row.review && ["Review", row.review],
      ...alertsOn(day).map((alert) => [
        alert.rule === "daily" ? "Alert" : "Burst",
        `${alert.measure} ${alert.direction}`,
      ]),
      ...(told.get(day) ?? []).slice(0, 3).map((story) => ["Story", storyName(story, 3)]),
    ];
  };
  const marks = (colours, onVolume) => ({
    type: "scatter",
    xAxisIndex: +onVolume,
    yAxisIndex: +onVolume,
    data: alerts
      .filter((alert) => alert.rule === "daily") // A burst says little about its whole day.
      .filter(
        (alert) => byDay.has(alert.peak_day) && alert.measure === (onVolume ? "volume" : "mood"),
      )
      .map((alert) => [
        Date.parse(alert.peak_day),
        byDay.get(alert.peak_day)[onVolume ? "posts" : "mood"],
      ]),
    symbol: "diamond",
    symbolSize: onVolume ? 11 : 15,
    itemStyle: { color: colours.alarm, borderColor: colours.card, borderWidth: 1.5, opacity: 1 },
    z: 9,
  });
  return {
    note: `From −100 (all negative) to +100 (all positive), by day in ${series.timezone}${inYears && `, ${inYears}`}.`,
    empty: "No days were collected in this period",
    rows: shown.map((row) => ({ day: row.day, topic, region, ...row, timezone: series.timezone })),
    days: shown.map((row) => row.day),
    height,
    onOpen,
    onZoom: period?.set,
    legend: [
      ...moodKeys("Daily mood", shown),
      ["7-day mean", "ink"],
      ["30-day mean", "series-1", "dashed"],
      ["Posts", "edge", "box"],
      hasAlert && ["Alert", "alarm", "diamond"],
      shown.some((row) => row.status === "missing") && ["Not collected", "soft", "area"],
    ].filter(Boolean),
    option(colours, width) {
      const isDense = shown.length > width / 2;
      // The axis spans all the days, for the slider; its labels suit those in view.
      const { min, max } = dayAxis(colours, days[0].day, days.at(-1).day, width);
      const across = { ...dayAxis(colours, shown[0].day, shown.at(-1).day, width), min, max };
      return {
        grid: [
          { left: 42, right: 14, top: 12, bottom: 104 + slider, outerBoundsMode: "none" },
          { left: 42, right: 14, height: 56, bottom: 26 + slider, outerBoundsMode: "none" },
        ],
        axisPointer: { link: [{ xAxisIndex: "all" }] },
        xAxis: [
          { ...across, show: false },
          { ...across, gridIndex: 1 },
        ],
        yAxis: [moodAxis(colours, shown, means), volumeAxis(colours, shown)],
        tooltip: dayTip(describe),
        dataZoom: period && zoom(colours, shown),
        series: [
          {
            ...line(firm, "mood", colours.accent, {
              width: isDense ? 0.5 : 1.5,
              dots: shown.length < 46,
            }),
            z: 4,
          },
          backdrop(colours, days, events, region),
          ...band(firm, "mood", colours.accent),
          rings(thin, "mood", colours.accent),
          { ...line(weeks, "mood_7d", colours.ink, { width: isDense ? 1.2 : 2.2 }), z: 5 },
          { ...line(months, "mood_30d", colours["series-1"], { type: [6, 4], width: 2 }), z: 6 },
          volume(colours, days, atDay),
          peakLabels(colours, shown, told, width),
          marks(colours, false),
          marks(colours, true),
        ],
      };
    },
  };
}

const zoom = (colours, shown) => ({
  type: "slider",
  xAxisIndex: [0, 1],
  filterMode: "none",
  throttle: 0, // Or the end of a quick drag is reported after the pointer has let go.
  startValue: atDay(shown[0]) - HALF_DAY,
  endValue: atDay(shown.at(-1)) + HALF_DAY,
  minValueSpan: 6 * HALF_DAY,
  left: 42,
  right: 16,
  bottom: 8,
  height: 24,
  showDetail: false,
  brushSelect: false,
  borderColor: colours.line,
  backgroundColor: "transparent",
  fillerColor: colours.accent.replace("rgb", "rgba").replace(")", ", 0.08)"),
  handleStyle: { color: colours.card, borderColor: colours.soft },
  dataBackground: { lineStyle: { color: colours.edge }, areaStyle: { opacity: 0 } },
  selectedDataBackground: { lineStyle: { color: colours.accent }, areaStyle: { opacity: 0 } },
});

export function hoursFigure(hours, note) {
  const clock = (hour) => `${String(hour).padStart(2, "0")}:00`;
  const x = (row) => clock(row.hour);
  const byHour = new Map(hours.map((row) => [row.hour, row]));
  const rows = Array.from({ length: 24 }, (_, hour) => byHour.get(hour) ?? { hour });
  const { firm, thin } = splitThin(rows, "mood");
  return {
    note: `${note} An hour needs ${LEAST_SHOWN} scored posts.`,
    empty: "No posts on this day",
    rows: hours.some((row) => row.posts) ? hours : [],
    height: 300,
    legend: [...moodKeys("Hourly mood", rows), ["Posts", "edge", "box"]].filter(Boolean),
    option: (colours) => ({
      grid: [
        { left: 42, right: 14, top: 12, bottom: 96, outerBoundsMode: "none" },
        { left: 42, right: 14, height: 48, bottom: 26, outerBoundsMode: "none" },
      ],
      axisPointer: { link: [{ xAxisIndex: "all" }] },
      xAxis: [
        axis(colours, "category", { data: rows.map(x), show: false }),
        axis(colours, "category", { data: rows.map(x), gridIndex: 1, axisLabel: { interval: 3 } }),
      ],
      yAxis: [moodAxis(colours, rows), volumeAxis(colours, rows)],
      tooltip: {
        trigger: "axis",
        formatter([{ axisValue }]) {
          const row = rows.find((hour) => x(hour) === axisValue);
          return tip(x(row), ...moodPairs(row), ["Posts", count(row.posts)]);
        },
      },
      series: [
        line(firm, "mood", colours.accent, { x, dots: true }),
        backdrop(colours, []),
        ...band(firm, "mood", colours.accent, { x }),
        rings(thin, "mood", colours.accent, { x }),
        volume(colours, rows, x),
      ],
    }),
  };
}
