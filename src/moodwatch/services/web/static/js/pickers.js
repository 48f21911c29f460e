// Choosing the series that a page is about.

import { h } from "./dom.js";
import { count, regionName } from "./format.js";
import { field, select } from "./parts.js";
import { go } from "./route.js";

const MOST_LISTED = 15;

export const chosenSeries = (search, status) => ({
  topic: search.get("topic") ?? status.topics[0],
  region: search.get("region") ?? "all",
});

export const topicPicker = (topics, chosen) =>
  select("Topic", topics, chosen, (topic) => go({ topic, region: null }));

export const regionPicker = (regions, chosen) =>
  regions.length > 1 &&
  searchable("Region", regions, chosen, (region) => go({ region }), regionName);

/** Text without case or accents, for searching. */
const folded = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase().trim();

/** As `select`, but a long list becomes a box to type in, which offers what matches. */
export function searchable(label, values, chosen, onchange, show = (value) => value) {
  if (values.length <= MOST_LISTED) return select(label, values, chosen, onchange, show);
  const name = label.toLowerCase();

  function pick({ target }) {
    const typed = folded(target.value);
    const matches = values.filter((value) => folded(show(value)).includes(typed));
    const exact = matches.find((value) => folded(show(value)) === typed);
    const found = exact ?? (matches.length === 1 ? matches[0] : null);
    if (typed && found != null) return onchange(found);
    const advice = matches.length
      ? `${count(matches.length)} match: choose one`
      : "Nothing matches";
    target.setCustomValidity(typed ? advice : "");
    target.reportValidity();
  }

  const input = h("input.picker", {
    type: "search",
    name,
    list: `${name}-options`,
    placeholder: chosen == null ? "" : show(chosen),
    autocomplete: "off",
    onchange: pick,
    oninput: ({ target }) => target.setCustomValidity(""),
  });
  const options = values.map((value) => h("option", { value: show(value) }));
  return h(
    "div",
    field(`${label}: search ${count(values.length)}`, input),
    h("datalist", { id: `${name}-options` }, options),
  );
}
