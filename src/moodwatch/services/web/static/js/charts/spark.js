// A sparkline with its interval, its gaps and its alerts.

import { h } from "../dom.js";
import { splitThin } from "../thin.js";

const LEAST_SPAN = 60; // In points of mood, so that a calm topic looks calm.

export function sparkline(rows, alerts) {
  const { firm: days, thin } = splitThin(rows, "mood");
  const moods = [...days, ...thin].map((row) => row.mood).filter((mood) => mood != null);
  const [least, most] = moods.length ? [Math.min(...moods), Math.max(...moods)] : [0, 0];
  const margin = Math.max(8, (LEAST_SPAN - (most - least)) / 2);
  const [low, high] = [least - margin, most + margin];
  const y = (mood) => (100 * (high - Math.max(low, Math.min(high, mood)))) / (high - low);
  const at = (row, name) =>
    `${(100 * days.findIndex(({ day }) => day === row.day)) / Math.max(1, days.length - 1)} ${y(row[name])}`;
  const runs = [[]];
  for (const row of days) row.mood == null ? runs.push([]) : runs.at(-1).push(row);
  const path = (kind, points) =>
    h(`path.${kind}`, {
      d: runs
        .filter((run) => run.length)
        .map((run) => `M${points(run).join("L")}h0`)
        .join(""),
    });
  const marked = days.filter(
    (row) =>
      row.mood != null &&
      alerts.some(
        (alert) =>
          alert.rule === "daily" && alert.peak_day === row.day && alert.state !== "withdrawn",
      ),
  );
  return h(
    "svg.spark",
    { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": "true" },
    low < 0 && high > 0 && h("path.zero", { d: `M0 ${y(0)}H100` }),
    path("band", (run) => [
      ...run.map((row) => at(row, "mood_low")),
      ...run.map((row) => at(row, "mood_high")).reverse(),
    ]),
    path("trace", (run) => run.map((row) => at(row, "mood"))),
    h("path.dots", { d: thin.map((row) => `M${at(row, "mood")}h0`).join("") }),
    h("path.mark", { d: marked.map((row) => `M${at(row, "mood")}h0`).join("") }),
  );
}
