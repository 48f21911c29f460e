// The days that a page shows: presets, two dates, and the chart's own slider all set them.

import { loaded } from "./api.js";
import { fill, h } from "./dom.js";
import { addDays, longDay } from "./format.js";
import { field } from "./parts.js";
import { remember } from "./route.js";

const PRESETS = { "30 days": 30, "90 days": 90, Year: 365 };
const isDay = (text) => /^[12]\d{3}-\d\d-\d\d$/.test(text) && !Number.isNaN(Date.parse(text));

/** With no `to`, the period follows the latest day as it moves on. */
export function periodPicker(search, status, onchange) {
  let [from, to] = [null, null];
  // A date that is half typed, or refused, stays as it is until the user has finished with it.
  let isDraft = false;
  const inputs = ["from", "to"].map((name) =>
    h("input", { type: "date", name, onchange: typed, onblur: left }),
  );
  const notice = h("p.notice", { role: "status" });
  const presets = h("div.segments", { role: "group", "aria-label": "Period" });
  const period = {
    get first() {
      return from ?? status.first;
    },
    get last() {
      return to ?? status.last;
    },
    includes: ({ day }) => day >= period.first && day <= period.last,
    set,
    controls: [
      presets,
      h("div.row", field("From", inputs[0]), field("To", inputs[1])),
      notice,
      loaded(() => null, show, { waiting: null }),
    ],
  };

  function back(days) {
    const start = addDays(status.last, 1 - days);
    return start > status.first ? start : null;
  }

  function show() {
    const starts = Object.entries(PRESETS).map(([label, days]) => [label, back(days)]);
    const offered = [...starts.filter(([, start]) => start), ["All", null]];
    if (presets.children.length !== offered.length)
      fill(
        presets,
        offered.map(([label]) =>
          h(
            "button",
            { onclick: () => set(label in PRESETS ? back(PRESETS[label]) : null) },
            label,
          ),
        ),
      );
    for (const [n, [, start]] of offered.entries())
      presets.children[n].ariaPressed = !to && from === start;
    for (const [n, day] of [period.first, period.last].entries())
      if (!isDraft && inputs[n] !== document.activeElement) inputs[n].value = day;
  }

  /** Take what can be shown of some days. Returns false, and says why, if that is nothing. */
  function choose(first, last) {
    const collected = `Posts run from ${longDay(status.first)} to ${longDay(status.last)}`;
    const isOutside = first > status.last || last < status.first;
    const isRefused = isOutside || first > last;
    const isCut = first < status.first || last > status.last;
    if (isRefused)
      fill(notice, `${isOutside ? collected : "From is after To"}: the period is unchanged.`);
    else fill(notice, isCut && `${collected}, so only those days are shown.`);
    if (!isRefused)
      [from, to] = [first > status.first ? first : null, last < status.last ? last : null];
    return !isRefused;
  }

  function set(first, last) {
    isDraft = !choose(first ?? status.first, last ?? status.last);
    if (isDraft) return;
    remember({ from, to });
    show();
    onchange();
  }

  function typed() {
    isDraft = true;
    if (inputs.every(({ value }) => isDay(value))) set(...inputs.map(({ value }) => value));
  }

  function left() {
    isDraft ||= inputs.some(({ value }) => !isDay(value));
    if (inputs.every(({ value }) => isDay(value))) show();
    else fill(notice, "A date is not complete: the period is unchanged.");
  }

  const [first, last] = [search.get("from") ?? status.first, search.get("to") ?? status.last];
  if (isDay(first) && isDay(last)) choose(first, last);
  else fill(notice, "The link's dates are not days, so all days are shown.");
  show();
  return period;
}
