// The view lives in the address, as `#/page?name=value`, so that any link restores it.

import { h } from "./dom.js";

export function query(parameters) {
  const pairs = Object.entries(parameters).flatMap(([name, values]) =>
    [values]
      .flat()
      .filter((value) => value != null && value !== "")
      .map((value) => [name, value]),
  );
  return pairs.length ? `?${new URLSearchParams(pairs)}` : "";
}

export const link = (page, parameters = {}) => `#/${page}${query(parameters)}`;
export const pageLink = (text, ...view) => h("a", { href: link(...view) }, text);
export const dayLink = ({ topic, region, day, measure }) =>
  link("day", { topic, region, day, measure });

export function current() {
  const [, page, search] = location.hash.match(/^#?\/?([^?]*)(.*)$/s);
  return { page, search: new URLSearchParams(search) };
}

/** A parameter that must be one of the keys of `options`; `usual` if it is not. */
export const chosenKey = (search, name, options, usual) =>
  Object.hasOwn(options, search.get(name)) ? search.get(name) : usual;

function changed(changes) {
  const { page, search } = current();
  const kept = Object.fromEntries([...search.keys()].map((name) => [name, search.getAll(name)]));
  return link(page, { ...kept, ...changes });
}

/** Show this page again with some parameters changed. */
export const go = (changes) => location.assign(changed(changes));

/** Note in the address a change that the page has already made. */
export const remember = (changes) => history.replaceState(null, "", changed(changes));

/** Draw the present view anew. */
export const showAgain = () => dispatchEvent(new Event("hashchange"));
