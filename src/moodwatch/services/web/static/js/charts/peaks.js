// The story behind each peak of a chart of days.

import { localDay, storyName } from "../stories.js";
import { isTooThin, sampleOf } from "../thin.js";
import { atDay } from "./style.js";

const LEAST_SHARE = 0.02; // Of a day's posts, for a story to be named on it.
const PEAK = 1.5; // Times the usual departure from the days around.
const LABEL_PIXELS = 120;

/** Each day's stories, largest first. */
export function storiesByDay(stories, timezone) {
  const byDay = new Map();
  for (const story of stories.toSorted((a, b) => b.posts - a.posts)) {
    const day = localDay(story.raised, timezone);
    byDay.set(day, [...(byDay.get(day) ?? []), story]);
  }
  return byDay;
}

const median = (values) =>
  values.filter((value) => value != null).sort((a, b) => a - b)[
    values.filter((value) => value != null).length >> 1
  ];

/** How far each day is from the week around it, and that in units of the usual distance. */
function departures(rows, value) {
  const values = rows.map(value);
  const gaps = values.map((own, n) =>
    own == null ? null : own - median(values.slice(Math.max(0, n - 3), n + 4)),
  );
  const usual = median(gaps.map((gap) => (gap ? Math.abs(gap) : null))) ?? 1;
  return gaps.map((gap) => (gap ?? 0) / usual);
}

/** The story that moved a day most: the largest or, on a peak of mood, the one that pulls that way. */
function behind(row, stories, moodGap) {
  const pull = (story) => Math.sign(moodGap) * ((story.mood ?? row.mood) - row.mood) * story.posts;
  const large = stories.filter((story) => story.posts >= LEAST_SHARE * row.posts);
  return moodGap
    ? large.filter((story) => pull(story) > 0).sort((a, b) => pull(b) - pull(a))[0]
    : large[0];
}

/** Labels on the highest peaks of mood and volume, as many as there is room for. */
export function peakLabels(colours, rows, byDay, width) {
  const moods = departures(rows, (row) => (isTooThin(sampleOf(row)) ? null : row.mood));
  const volumes = departures(rows, (row) => (row.posts ? Math.log(row.posts) : null));
  const peaks = rows
    .map((row, n) => {
      const isOfMood = Math.abs(moods[n]) >= volumes[n];
      const story = behind(row, byDay.get(row.day) ?? [], isOfMood ? moods[n] : 0);
      return { row, story, size: Math.max(Math.abs(moods[n]), volumes[n]), isLow: moods[n] < 0, n };
    })
    .filter(({ row, story, size }) => story && row.mood != null && size >= PEAK)
    .sort((a, b) => b.size - a.size);
  const room = (rows.length * LABEL_PIXELS) / width; // The days that one label takes up.
  const shown = [];
  for (const peak of peaks)
    if (!shown.some(({ n, isLow }) => isLow === peak.isLow && Math.abs(n - peak.n) < room))
      shown.push(peak);
  return {
    type: "scatter",
    data: shown.map(({ row, story, isLow, n }) => ({
      value: [atDay(row), row.mood],
      label: {
        position: isLow ? "bottom" : "top",
        align: n < room / 2 ? "left" : rows.length - n < room / 2 ? "right" : "center",
        formatter: () => storyName(story, 2),
      },
    })),
    symbolSize: 7,
    itemStyle: { color: colours.ink, opacity: 1 },
    label: {
      show: true,
      width: LABEL_PIXELS,
      overflow: "truncate",
      fontSize: 11,
      color: colours.ink,
      textBorderColor: colours.card,
      textBorderWidth: 3,
    },
    silent: true,
    z: 8,
  };
}
