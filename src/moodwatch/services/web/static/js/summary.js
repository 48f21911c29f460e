// A topic in a few figures, for the overview, the topic's page and the report.

import { sparkline } from "./charts/spark.js";
import { h } from "./dom.js";
import {
  addDays,
  count,
  dayRange,
  decimal,
  fullDay,
  interval,
  plural,
  shortDay,
  signed,
  topicName,
} from "./format.js";
import { badge, figures } from "./parts.js";
import { isThin, isTooThin, reliable } from "./thin.js";

/** A day that was cut short, such as the last hour of an archive. */
export const isFragment = (row, { today }) => row.status === "partial" && row.day !== today;

const total = (days, name) => days.reduce((sum, row) => sum + row[name], 0);

/**
 * The figure to lead with: the latest day of the last week that has enough posts and is no
 * fragment. Where days are thin, it is the last week or month. Failing that, it is the latest day.
 */
function latest(days, status) {
  const known = days.filter((row) => row.mood != null);
  if (!known.length) return null;
  const recent = (length) => days.slice(0, days.indexOf(known.at(-1)) + 1).slice(-length);
  const firm = recent(7).findLast(
    (row) => row.mood != null && !isThin(row.scored) && !isFragment(row, status),
  );
  const mean = [7, 30]
    .map((length) => meanOf(recent(length), length))
    .find(({ mood, scored }) => mood != null && !isThin(scored));
  return firm ?? mean ?? known.at(-1);
}

function meanOf(days, length) {
  const { day, [`mood_${length}d`]: mood, [`mood_${length}d_margin`]: margin } = days.at(-1);
  return {
    first: addDays(day, 1 - length),
    day,
    mood,
    mood_low: Math.max(-100, mood - margin),
    mood_high: Math.min(100, mood + margin),
    scored: total(days, "scored"),
    posts: total(days, "posts"),
  };
}

function when({ first, day }, status) {
  if (first) return `from ${dayRange(first, day)}`;
  return day === status.today ? "today so far" : `on ${fullDay(day)}`;
}

const hasInterval = (row) => row.mood_low != null && !isTooThin(row.scored);

/** The last whole week against the one before. It has a direction only beyond its margin. */
function weekChange(days, status) {
  const closed = days.filter((row) => row.day !== status.today);
  if (closed.at(-1)?.status === "partial") closed.pop();
  const [now, before] = [closed.at(-1), closed.at(-8)];
  if (now?.mood_7d == null || before?.mood_7d == null) return null;
  if ([closed.slice(-7), closed.slice(-14, -7)].some((week) => isThin(total(week, "scored"))))
    return null;
  const change = now.mood_7d - before.mood_7d;
  const margin = Math.hypot(now.mood_7d_margin, before.mood_7d_margin);
  const [arrow, tone] =
    Math.abs(change) <= margin
      ? ["", "soft"]
      : change > 0
        ? ["▲ ", "positive"]
        : ["▼ ", "negative"];
  return { margin, week: now, text: h(`span.${tone}`, `${arrow}${signed(change)}`) };
}

/** Tiles in rows of three, unless that leaves a row short and four fit. */
export const tiles = (each) =>
  h(`div.tiles.${each.length > 3 && each.length % 3 ? "narrow" : ""}`, each);

export function tile({ topic, days }, alerts, status, href) {
  const row = latest(days, status);
  const change = weekChange(days, status);
  const open = alerts.filter((alert) => alert.open).length;
  const notes = {
    rebuilding: "Rebuilding from the archive…",
    missing: "Not collected in this period",
  };
  return h(
    `${href ? "a" : "div"}.card.tile`,
    { href },
    h(
      "div.row",
      h("h2", topicName(topic)),
      open > 0 && badge(`◆ ${plural(open, "open alert")}`, "alarm"),
    ),
    row
      ? h(
          "div.row",
          h(
            "span",
            h("span.big", reliable(signed(row.mood), row.scored)),
            hasInterval(row) &&
              h("span.soft.note", `± ${decimal((row.mood_high - row.mood_low) / 2)}`),
          ),
          change && h("span.note", h("strong", change.text), " on the week"),
        )
      : h("p.soft", notes[days.at(-1)?.status] ?? "No scored posts in this period"),
    row &&
      h(
        "p.note",
        `${plural(row.posts, "post")} ${when(row, status)}`,
        isThin(row.scored) && ": too few to rely on",
      ),
    sparkline(
      days,
      alerts.filter((alert) => alert.region === "all" && alert.measure === "mood"),
    ),
    days.length > 0 &&
      h("div.row.note", h("span", shortDay(days[0].day)), h("span", fullDay(days.at(-1).day))),
  );
}

export function headline(days, status) {
  const row = latest(days, status);
  if (!row && days.length && days.every((day) => day.status === "missing"))
    return h("p.soft", "This topic's posts were not collected, or not all kept, in this period.");
  if (!row) return h("p.soft", "No scored posts in this period.");
  const change = weekChange(days, status);
  const missing = days.filter((day) => day.status === "missing").length;
  return figures(
    [
      `Mood ${when(row, status)}`,
      reliable(signed(row.mood), row.scored),
      [
        hasInterval(row) && `95%: ${interval(row.mood_low, row.mood_high)}, from `,
        plural(row.scored, "post"),
      ],
    ],
    change && [
      "7-day mean",
      signed(change.week.mood_7d),
      `± ${decimal(change.week.mood_7d_margin)}, to ${fullDay(change.week.day)}`,
    ],
    change && ["On the week before", change.text, `± ${decimal(change.margin)}`],
    ["Posts", count(total(days, "posts")), `in ${plural(days.length, "day")}`],
    ["Days not collected", count(missing), missing ? "drawn as gaps" : "no gaps"],
  );
}
