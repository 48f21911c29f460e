// Numbers and days as people read them.

const NONE = "–";
const DAY_MS = 86_400_000;
const dates = (options) => new Intl.DateTimeFormat("en-GB", { timeZone: "UTC", ...options });
const SHORT = dates({ day: "numeric", month: "short" });
const LONG = dates({ weekday: "short", day: "numeric", month: "short", year: "numeric" });
const FULL = dates({ day: "numeric", month: "short", year: "numeric" });
const MONTH = dates({ month: "short", year: "numeric" });

export function decimal(value, digits = 1, signDisplay = "negative") {
  if (value == null) return NONE;
  const options = { minimumFractionDigits: digits, maximumFractionDigits: digits, signDisplay };
  return value.toLocaleString("en-GB", options).replace("-", "−");
}

export const signed = (value, digits = 1) => decimal(value, digits, "exceptZero");
export const count = (value) => decimal(value, 0);
export const percent = (share, digits = 0) =>
  share == null ? NONE : `${decimal(100 * share, digits)}%`;
export const interval = (low, high, show = signed) =>
  low == null ? NONE : `${show(low)} to ${show(high)}`;
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1).replaceAll("_", " ");
export const pValue = (p) => (p != null && p < 0.001 ? "< 0.001" : decimal(p, 3));

/** The parts that are present, with `separator` between them. */
export const joined = (separator, ...parts) => parts.filter(Boolean).join(separator);

const LANGUAGES = new Intl.DisplayNames("en", { type: "language" });
export const languageName = (code) => (/^[a-z]{2,3}$/.test(code) ? LANGUAGES.of(code) : code);
export const regionName = (region) => (region === "all" ? "All regions" : region);
export const topicName = (topic) => (topic === "all" ? "all posts" : topic);
export const seriesName = ({ topic, region }) =>
  topicName(topic) + (region === "all" ? "" : ` in ${region}`);

export const shortDay = (day) => SHORT.format(new Date(day));
export const longDay = (day) => LONG.format(new Date(day)).replace(",", "");
export const fullDay = (day) => FULL.format(new Date(day));
export const dayRange = (first, last) =>
  first === last
    ? fullDay(last)
    : `${(first.slice(0, 4) === last.slice(0, 4) ? shortDay : fullDay)(first)} to ${fullDay(last)}`;
export const month = (day) => MONTH.format(new Date(day));
export const dayAt = (milliseconds) =>
  new Date(milliseconds + DAY_MS / 2).toISOString().slice(0, 10);
export const addDays = (day, days) => dayAt(Date.parse(day) + days * DAY_MS);
export const moment = (time, timeZone) =>
  dates({ dateStyle: "medium", timeStyle: "short", timeZone }).format(new Date(time));

export function duration(seconds) {
  const units = Object.entries({ day: 86_400, hour: 3600, minute: 60 });
  const [unit, size] = units.find(([, length]) => seconds >= 2 * length) ?? ["second", 1];
  return plural(Math.max(0, Math.round(seconds / size)), unit);
}

/** Rows as CSV in which no text can be taken for a formula. */
export function csv(rows) {
  const names = Object.keys(rows[0] ?? {});
  const cell = (value) =>
    typeof value === "string"
      ? `"${value.replace(/^'*[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"`
      : (value ?? "");
  return [names, ...rows.map((row) => names.map((name) => row[name]))]
    .map((cells) => `${cells.map(cell).join(",")}\n`)
    .join("");
}
