// The story behind each peak of a chart of days.

import { localDay, storyName } from "../stories.js";
import { isTooThin, sampleOf } from "../thin.js";
import { atDay, haloLabel } from "./style.js";

const LEAST_SHARE = 0.12; // Of a peak's height, for a story to be named on it.
const PEAK = 1.5; // Times the usual departure from the days around.
const LABEL_PIXELS = 120;

/** Each day's stories, largest first. */
export function storiesByDay(stories, timezone) {
  const largestFirst = stories.toSorted((a, b) => b.posts - a.posts);
  return Map.groupBy(largestFirst, (story) => localDay(story.raised, timezone));
}

function median(values) {
  const known = values.filter((value) => value != null).sort((a, b) => a - b);
  return known[known.length >> 1];
}

/** Each day's `gap` from the week around it, and its `size` in units of the usual gap. */
function departures(rows, value) {
  const values = rows.map(value);
  const gaps = values.map((own, n) =>
    own == null ? 0 : own - median(values.slice(Math.max(0, n - 3), n + 4)),
  );
  const usual = median(gaps.map((gap) => Math.abs(gap) || null)) ?? 1;
  return gaps.map((gap) => ({ gap, size: Math.abs(gap) / usual }));
}

/** The story that accounts for most of a day's peak, if it accounts for enough of it. */
function behind(row, stories, mood, volume) {
  const shares = [
    [mood, (story) => (((story.mood ?? row.mood) - row.mood) * story.posts) / row.posts / mood.gap],
    [volume, (story) => story.posts / (row.posts * (1 - Math.exp(-volume.gap)))],
  ];
  return shares
    .filter(([{ size }]) => size >= PEAK)
    .flatMap(([{ size }, share]) => stories.map((story) => ({ story, size, share: share(story) })))
    .filter(({ share }) => share >= LEAST_SHARE)
    .sort((a, b) => b.share - a.share)[0];
}

/** Labels on the highest peaks of mood and volume, as many as there is room for. */
export function peakLabels(colours, rows, byDay, width) {
  const moods = departures(rows, (row) => (isTooThin(sampleOf(row)) ? null : row.mood));
  const volumes = departures(rows, (row) => (row.posts ? Math.log(row.posts) : null));
  const peaks = rows
    .map((row, n) => ({
      ...behind(row, byDay.get(row.day) ?? [], moods[n], volumes[n]),
      row,
      isLow: moods[n].gap < 0,
      n,
    }))
    .filter(({ row, story }) => story && row.mood != null)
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
    label: haloLabel(colours, { width: LABEL_PIXELS, overflow: "truncate" }),
    silent: true,
    z: 8,
  };
}
