// How an alert is worded and listed.

import { h } from "./dom.js";
import {
  count,
  duration,
  joined,
  longDay,
  plural,
  sentence,
  seriesName,
  shortDay,
  signed,
} from "./format.js";
import { badge } from "./parts.js";
import { dayLink, link } from "./route.js";

const VERDICTS = { accept: "Accepted", exclude: "Excluded", impute: "Imputed" };
const SHOW = { mood: signed, volume: count, tendency: (value) => signed(value, 3) };

export const showMeasure = (measure) => SHOW[measure] ?? count;
export const verdictName = (action) => VERDICTS[action] ?? "Undone";

export function alertTitle(alert) {
  const moved = alert.direction === "up" ? "rose" : "fell";
  if (alert.rule === "outage") return `Outage of ${alert.region}`;
  if (alert.topic == null) return `Everything collected ${moved}`;
  if (alert.rule === "daily") return `${sentence(alert.measure)} ${moved} on ${seriesName(alert)}`;
  if (alert.rule !== "burst") return `${sentence(alert.rule)} on ${seriesName(alert)}`;
  const what = alert.measure === "volume" ? "Burst of posts" : `Mood suddenly ${moved}`;
  return `${what} on ${seriesName(alert)}`;
}

export function alertState(alert) {
  if (alert.state === "withdrawn") return badge("Withdrawn");
  if (alert.topic == null)
    return alert.state === "provisional" ? badge("Going on", "alarm") : badge("Over");
  if (alert.review) return badge(sentence(alert.review), "good");
  if (alert.state === "provisional") return badge(alert.start ? "Going on" : "Provisional", "warn");
  const isPartly = alert.days_to_review && alert.days_to_review !== alert.days;
  const left = isPartly && plural(alert.days_to_review.split("|").length, "day");
  return badge(left ? `${left} to review` : "To review", "alarm");
}

/** What has been decided about a day of the index, unless its status says so already. */
export const reviewBadge = ({ review, status }) =>
  review &&
  review !== status &&
  badge(sentence(review), review === "provisional" ? "alarm" : "good");

/** Two times as the server gives them, which is by the local clock. */
export function timeSpan(start, end) {
  const [[first, from], [last, to]] = [start, end].map((time) => time.slice(0, 16).split(/[T ]/));
  return `${longDay(first)}, ${from} to ${last === first ? "" : `${shortDay(last)}, `}${to}`;
}

export const alertDays = ({ day, last_day, start, end }) =>
  start && end
    ? timeSpan(start, end)
    : longDay(day) + (last_day > day ? ` to ${shortDay(last_day)}` : "");
export const covers = (alert, day) => alert.days.includes(day);

export function alertFigures({ measure, rule, observed, expected, minutes }) {
  if (observed == null) return "";
  if (rule === "outage") return duration(60 * observed);
  const show = showMeasure(measure);
  const within = minutes ? ` in ${duration(60 * minutes)}` : "";
  return show(observed) + within + (expected == null ? "" : ` against ${show(expected)} expected`);
}

/** The page of the alert's most unusual day, or of a burst's own hours. */
export function alertLink(alert, text = alertTitle(alert)) {
  const { topic, region, measure, start, end, peak_day } = alert;
  if (topic == null) return text;
  const href = start
    ? link("day", { topic, region, measure, from: start, to: end })
    : dayLink({ ...alert, day: peak_day });
  return h("a", { href }, text);
}

/** What an alert is about, as far as is known. */
export const alertAbout = ({ reading, words }) =>
  joined(": ", reading && sentence(reading), words?.split(" ").slice(0, 6).join(" "));

export const alertList = (alerts) =>
  h(
    "ul.list",
    alerts.map((alert) =>
      h(
        "li",
        h("div.row", h("strong", alertLink(alert)), alertState(alert)),
        h(
          "p.note",
          joined(" · ", alertDays(alert), alertFigures(alert), alert.topic && alertAbout(alert)),
        ),
      ),
    ),
  );
