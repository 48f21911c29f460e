// Small parts that many pages share.

import { h } from "./dom.js";
import { sentence } from "./format.js";

export const heading = (title, summary, ...controls) =>
  h("div.heading", h("div", h("h1", title), summary && h("p", summary)), h("div.row", controls));

export const card = (title, note, ...body) =>
  h("section.card", h("header", h("h2", title), note && h("p.note", note)), body);

export const empty = (title, ...advice) => h("p.empty", h("strong", title), advice);
export const nothing = (title, ...advice) => h("section.card", empty(title, ...advice));
export const badge = (text, tone = "") => h(`span.badge.${tone}`, text);
export const postText = (text) => h("blockquote.post", text);

/** Posts, each with the line that `note(post)` gives. */
export function postList(posts, note) {
  const item = (post) => h("li", postText(post.text), h("p.note", note(post)));
  return h("ul.list", posts.map(item));
}

export const problem = (error, retry) =>
  h(
    "p.problem",
    { role: "alert" },
    `${error.message.charAt(0).toUpperCase()}${error.message.slice(1)} `,
    retry && h("button", { onclick: retry }, "Try again"),
  );

/** Headline figures, each as `[label, value, note]`. */
export const figures = (...items) =>
  h(
    "dl.figures",
    items
      .filter(Boolean)
      .map(([label, value, note]) =>
        h("div", h("dt", label), h("dd.value", value), note && h("dd.note", note)),
      ),
  );

export const figuresCard = (...items) => h("section.card", figures(...items));

/** A table whose columns are `[heading, row => cell, kind]`; the kind may be `number` or `prose`. */
export function table(label, rows, columns) {
  const head = columns.map(([name, , kind = ""]) => h(`th.${kind}`, { scope: "col" }, name));
  const line = (row) =>
    h(
      "tr",
      columns.map(([, cell, kind = ""]) => h(`td.${kind}`, cell(row))),
    );
  return h(
    "div.scroll",
    { tabindex: 0, role: "region", "aria-label": label },
    h("table", h("thead", h("tr", head)), h("tbody", rows.map(line))),
  );
}

export const field = (label, control, style = "") =>
  h(`label.field.${style}`, h("span", label), control);

export function select(label, values, chosen, onchange, show = (value) => value) {
  // A choice that is not on offer is shown as it is, or the box would name another.
  const shown = chosen == null || values.includes(chosen) ? values : [chosen, ...values];
  const options = shown.map((value) =>
    h("option", { value, selected: value === chosen }, show(value)),
  );
  const changed = (event) => onchange(event.target.value);
  return field(label, h("select", { name: label.toLowerCase(), onchange: changed }, options));
}

/** `select` among the keys of an object, each shown as its value. */
export const keySelect = (label, labels, chosen, onchange) =>
  select(label, Object.keys(labels), chosen, onchange, (key) => labels[key] ?? key);

/** Controls for a form that reads them by `name`. */
export const inputField = (label, name, more) => field(label, h("input", { name, ...more }));
export function selectField(label, name, labels) {
  const options = Object.entries(labels).map(([value, text]) => h("option", { value }, text));
  return field(label, h("select", { name }, options));
}

const STATUSES = {
  ok: ["Complete", ""],
  thin: ["Few posts", "warn"],
  partial: ["Part collected", "warn"],
  missing: ["Not collected", "alarm"],
};

/** How a day's collection went, as a label and a tone. */
export function dayStatus({ day, status, posts }, today) {
  if (status === "thin" && posts === 0) return ["No posts", "warn"];
  if (today && day === today && status === "partial") return ["In progress", "info"];
  return STATUSES[status] ?? [sentence(status), "info"];
}
