// Figures from few posts. They are shown as thin, and from very few they are not shown at all.

import { h } from "./dom.js";
import { plural } from "./format.js";
import { status } from "./status.js";

/** Below this many posts, a figure appears only in tables and downloads. */
export const LEAST_SHOWN = 5;

/** The posts behind a row's figures. */
export const sampleOf = (row) => row.scored ?? row.posts;
export const isThin = (posts) => posts != null && posts < status.min_posts;
export const isTooThin = (posts) =>
  posts != null && posts < Math.min(LEAST_SHOWN, status.min_posts);

/** A formatted figure from so many posts: as it is, or in grey with its sample, or withheld. */
export function reliable(text, posts) {
  if (!isThin(posts)) return text;
  const title = `From ${plural(posts, "post")}; a firm figure needs ${status.min_posts}`;
  return h("span.thin", { title }, isTooThin(posts) ? "Too few" : text);
}

export const thinKey = () => [`Under ${status.min_posts} posts`, "soft", "ring"];

/** The posts behind a mean of `days` days that ends at a row. Days before the first are assumed alike. */
const sampleOver = (days) => (_, n, rows) => {
  const window = rows.slice(Math.max(0, n + 1 - days), n + 1);
  const sizes = window.map(sampleOf).filter((posts) => posts != null);
  return sizes.length ? Math.round((days * sizes.reduce((a, b) => a + b)) / window.length) : null;
};

/** What a column's figures rest on. Counts and fitted trends are never thin. */
export function sampleFor(name) {
  if (/(posts|trend)$/.test(name)) return () => null;
  const days = name.match(/_(\d+)d$/)?.[1];
  return days ? sampleOver(Number(days)) : sampleOf;
}

/**
 * Rows split for drawing the column `name`. In `firm`, a thin row has neither the figure nor its
 * interval. `thin` holds those of them that may be shown.
 */
export function splitThin(rows, name, sample = sampleFor(name)) {
  const sizes = rows.map((row, n) => (row.status === "imputed" ? null : sample?.(row, n, rows)));
  const blank = { [name]: null, [`${name}_low`]: null, [`${name}_high`]: null };
  return {
    firm: rows.map((row, n) => (isThin(sizes[n]) ? { ...row, ...blank } : row)),
    thin: rows.filter((row, n) => row[name] != null && isThin(sizes[n]) && !isTooThin(sizes[n])),
  };
}

/** A figure for a tooltip, with a warning if it is thin. */
export function withCaution(text, posts) {
  if (!isThin(posts) || !posts) return text;
  return `${isTooThin(posts) ? "Too few" : text} (${plural(posts, "post")})`;
}
