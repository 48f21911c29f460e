// A topic's hours, step by step: stories above, then posts against the usual, then mood.

import { count, decimal, moment, plural, signed } from "../format.js";
import { storyName } from "../stories.js";
import { MOOD_SCALE, axis, limits, line, tip } from "./style.js";

const LANES = 3;
const LANE_PIXELS = 30;
const LABEL_PIXELS = 170;

/** Give each story, largest first, a lane in which neither it nor its label meets another. */
function inLanes(stories, place, labelSteps, steps) {
  const laid = [];
  for (const story of stories) {
    const [first, last] = [story.start, story.end].map(place);
    const isLate = first + labelSteps > steps; // Its label then ends where it does.
    const [from, to] = isLate
      ? [Math.min(first, last - labelSteps), last]
      : [first, Math.max(last, first + labelSteps)];
    const lane = [...Array(LANES).keys()].find(
      (n) => !laid.some((other) => other.lane === n && other.from <= to && from <= other.to),
    );
    if (lane != null) laid.push({ story, first, last, from, to, lane, isLate });
  }
  return laid;
}

export function minutesFigure({ steps, step_minutes, bursts, stories }, timeZone) {
  const length = step_minutes * 60_000;
  const start = Date.parse(steps[0].time);
  const place = (time) =>
    Math.max(0, Math.min(steps.length - 1, Math.floor((Date.parse(time) - start) / length)));
  const covering = (spans, n) =>
    spans.filter((span) => place(span.start) <= n && n <= place(span.end));
  const clock = new Intl.DateTimeFormat("en-GB", {
    timeZone,
    hour: "2-digit",
    minute: "2-digit",
    weekday: step_minutes > 5 ? "short" : undefined,
  });
  const numbered = steps.map((step, n) => ({ ...step, n }));
  const x = (step) => step.n;
  const unit =
    step_minutes === 1 ? "minute" : step_minutes === 60 ? "hour" : plural(step_minutes, "minute");
  const missing = numbered.filter((step) => step.posts == null);
  return {
    note: `${moment(steps[0].time, timeZone)} to ${moment(steps.at(-1).time, timeZone)}, in ${timeZone}. Mood is that of the last 20 posts or more.`,
    empty: "Nothing was collected in these hours",
    rows: missing.length < steps.length ? steps : [],
    height: 240 + Math.min(LANES, stories.length) * LANE_PIXELS,
    legend: [
      stories.length && ["Story", "series-2"],
      [`Posts each ${unit}`, "edge", "box"],
      steps.some((step) => step.expected != null) && ["Usual", "ink", "dashed"],
      bursts.length && ["Burst", "alarm", "area"],
      ["Mood", "accent"],
      missing.length && ["Not collected", "soft", "area"],
    ].filter(Boolean),
    option(colours, width) {
      const lanes = Math.min(LANES, stories.length);
      const laid = inLanes(stories, place, (steps.length * LABEL_PIXELS) / width, steps.length);
      const every = [15, 30, 60, 90].find((size) => (size * width) / steps.length > 90) ?? 90;
      const stride = step_minutes === 1 ? every : Math.ceil(every / 12) * 12;
      const across = (gridIndex) =>
        axis(colours, "category", {
          gridIndex,
          data: numbered.map(x),
          show: gridIndex === 2,
          axisLabel: {
            interval: (n) => (start / length + n) % stride === 0,
            formatter: (n) => clock.format(new Date(steps[n].time)),
          },
        });
      const shading = (measure, index) => ({
        type: "line",
        xAxisIndex: index,
        yAxisIndex: index,
        data: [],
        markArea: {
          silent: true,
          data: [
            ...bursts
              .filter((burst) => burst.measure === measure)
              .map((burst) => [place(burst.start), place(burst.end), colours.alarm]),
            ...missing.map(({ n }) => [n, n, colours.soft]),
          ].map(([first, last, color]) => [
            { xAxis: first, itemStyle: { color, opacity: 0.14 } },
            { xAxis: last },
          ]),
        },
      });
      const frame = { left: 42, right: 14, outerBoundsMode: "none" };
      const { max } = limits([0, 4, ...steps.flatMap((step) => [step.posts, step.expected])], 4);
      const moods = limits([-10, 10, ...steps.map((step) => step.mood)], 2, MOOD_SCALE);
      return {
        grid: [
          { ...frame, top: 0, height: lanes * LANE_PIXELS },
          { ...frame, top: lanes * LANE_PIXELS + 10, height: 110 },
          { ...frame, height: 70, bottom: 26 },
        ],
        axisPointer: { link: [{ xAxisIndex: "all" }] },
        xAxis: [0, 1, 2].map(across),
        yAxis: [
          { type: "value", show: false, min: 0, max: lanes || 1, inverse: true },
          axis(colours, "value", { gridIndex: 1, min: 0, max, interval: max % 2 ? max : max / 2 }),
          axis(colours, "value", {
            gridIndex: 2,
            ...moods,
            axisLabel: { formatter: (value) => signed(value, 0) },
          }),
        ],
        tooltip: {
          trigger: "axis",
          formatter([{ axisValue }]) {
            const { time, posts, expected, mood, n } = numbered[axisValue];
            return tip(
              moment(time, timeZone),
              ["Posts", posts == null ? "not collected" : count(posts)],
              ["Usual", decimal(expected)],
              ["Mood", signed(mood, 0)],
              ...covering(bursts, n).map((burst) => [
                "Burst",
                `${burst.measure} ${burst.direction}`,
              ]),
              ...covering(stories, n).map((story) => ["Story", storyName(story, 3)]),
            );
          },
        },
        series: [
          ...laid.map((item) => storyBar(colours, item)),
          {
            type: "bar",
            xAxisIndex: 1,
            yAxisIndex: 1,
            data: steps.map((step) => step.posts),
            barCategoryGap: "15%",
            itemStyle: { color: colours.edge },
          },
          {
            ...line(numbered, "expected", colours.ink, { x, type: [5, 4], width: 1.2 }),
            xAxisIndex: 1,
            yAxisIndex: 1,
          },
          { ...line(numbered, "mood", colours.accent, { x }), xAxisIndex: 2, yAxisIndex: 2 },
          shading("volume", 1),
          shading("mood", 2),
        ],
      };
    },
  };
}

function storyBar(colours, { story, first, last, lane, isLate }) {
  const label = {
    show: true,
    position: "top",
    distance: 2,
    align: isLate ? "right" : "left",
    width: LABEL_PIXELS,
    overflow: "truncate",
    color: colours.ink,
    formatter: () => storyName(story, 3),
  };
  return {
    type: "line",
    data: [first, last].map((n, end) => ({
      value: [n, lane + 0.8],
      label: end === +isLate ? label : undefined,
    })),
    symbol: "circle",
    symbolSize: 5,
    showAllSymbol: true,
    itemStyle: { color: colours["series-2"] },
    lineStyle: { color: colours["series-2"], width: 5 },
    silent: true,
  };
}
