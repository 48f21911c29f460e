// A long list of authors, with a search, pages, a download, and each author's latest posts.

import { get, loaded } from "./api.js";
import { fill, h } from "./dom.js";
import { count, moment } from "./format.js";
import { card, empty, field, keySelect, postList, table } from "./parts.js";
import { query } from "./route.js";
import { status } from "./status.js";

const PAGE_ROWS = 25;

/**
 * A card over the routes `PATH/authors` and `PATH/authors.csv`. `orders` names each
 * value of `order`, and `columns` follow the author's name, as in `table`.
 */
export function authorList({ title, note, path, parameters = {}, orders, columns }) {
  let offset = 0;
  const show = (from) => {
    offset = from;
    list.reload();
  };
  const search = h("input", { type: "search", name: "author", oninput: () => show(0) });
  const order = keySelect("Show", orders, Object.keys(orders)[0], () => show(0));
  const examples = h("div.stack", { "aria-live": "polite" });
  const author = (row) =>
    h("button.link", { onclick: () => showPosts(examples, row.author) }, row.author);

  function load() {
    const chosen = { order: order.querySelector("select").value, search: search.value, offset };
    return get(`${path}/authors`, { ...parameters, ...chosen });
  }

  function draw({ found, offset: first, rows }) {
    if (!found) return empty("No such author", "Type a whole handle, or part of a pseudonym.");
    const last = first + rows.length;
    const turn = (label, to, disabled) => h("button", { onclick: () => show(to), disabled }, label);
    return [
      table(title, rows, [["Author", author], ...columns]),
      h(
        "div.row",
        turn("Previous", Math.max(0, first - PAGE_ROWS), !first),
        turn("Next", last, last >= found),
        h("span.note", `${count(first + 1)} to ${count(last)} of ${count(found)}`),
      ),
    ];
  }

  const list = loaded(load, draw);
  const href = `api/${path}/authors.csv${query(parameters)}`;
  const file = h("a.button", { href }, "↓ All, as CSV");
  return card(
    title,
    note,
    h("div.row", field("Find an author", search), order, file),
    list,
    examples,
  );
}

function showPosts(place, author) {
  const posts = loaded(
    () => get("authors/posts", { author }),
    (rows) =>
      rows.length
        ? postList(rows, (row) => moment(row.time, status.timezone))
        : empty("The archive no longer has their posts"),
    { live: false, waiting: "Reading the archive…" },
  );
  fill(place, h("h3", `Latest posts of ${author}`), posts);
  posts.ready.then(() => place.scrollIntoView({ block: "nearest" }));
}
