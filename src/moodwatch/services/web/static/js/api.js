// Asking the server, and keeping what is on screen up to date.

import { fill, h } from "./dom.js";
import { inheriting, isInUse, keepingState } from "./keep.js";
import { problem } from "./parts.js";
import { query } from "./route.js";
import { status } from "./status.js";

const IN_USE_RETRY_MS = 250;
const HEAVY_REST_MS = 30_000;
const REFUSALS = {
  413: "that is too large to send",
  500: "the server failed: its log has the cause",
};
let revision;

export async function request(path, options) {
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new Error("the server cannot be reached");
  });
  if (response.status === 204) return null;
  if (response.ok) return response.json();
  const { detail } = await response.json().catch(() => ({}));
  const message = REFUSALS[response.status] ?? detail ?? `the server answered ${response.status}`;
  throw Object.assign(new Error(message), { status: response.status });
}

// Pages that name the same revision share one answer.
export const get = (path, parameters = {}) =>
  request(path + query(parameters), {
    headers: revision ? { "Moodwatch-Revision": revision } : {},
  });
export function post(path, body) {
  revision = undefined; // Whoever makes a change sees it at once.
  const headers = { "Content-Type": "application/json" };
  return request(path, { method: "POST", headers, body: JSON.stringify(body) });
}

/** Bring every `loaded` element up to date. Heavy ones too, if it `isUrgent`. */
export function refresh(pushed, isUrgent) {
  revision = pushed;
  for (const element of document.querySelectorAll("[data-live]")) element.follow(isUrgent);
}

/**
 * An element that shows `draw(await load())`, and meanwhile that it is loading, or why it cannot.
 *
 * It loads again whenever the store changes, and is redrawn if its data differs. Scroll, focus and
 * input stay. A `heavy` one, which reads the archive, follows at most every 30 seconds; one that is
 * not `live` never does. Its `reload()` loads at once, and `ready` is the promise of the first time.
 */
export function loaded(load, draw, { live = true, heavy = false, waiting = "Loading…" } = {}) {
  const element = h("div.stack", { "data-live": live }, waiting && loading(waiting));
  let shown;
  let latest = 0;
  let loadedAt = 0;
  let pending = 0;
  let isBehind = false;
  let isUrgent = false;
  let timer;

  function show(data) {
    const parts = [draw(data)].flat(Infinity).filter(Boolean);
    // Parts that a page keeps between draws stay in place.
    const { children } = element;
    if (parts.length !== children.length || parts.some((part, n) => part !== children[n]))
      fill(element, parts);
  }

  async function update(mayWait) {
    const attempt = ++latest;
    pending++;
    isUrgent = false;
    try {
      const data = await load();
      const text = JSON.stringify([data, status.first, status.last, status.today]);
      if (attempt !== latest || text === shown) return;
      if (mayWait && isInUse(element)) isBehind = isUrgent = true;
      else {
        keepingState(element, () => show(data));
        shown = text;
      }
    } catch (error) {
      // Figures outlast a lost connection or store, which the banner reports, and a busy server.
      const isPassing = !error.status || error.status > 500 || [401, 429].includes(error.status);
      if (attempt !== latest || (mayWait && shown && isPassing && !(error instanceof TypeError)))
        return;
      shown = undefined;
      fill(element, problem(error, element.reload));
    } finally {
      pending--;
      loadedAt = performance.now();
      if (isBehind) element.follow();
    }
  }

  element.follow = (urgent) => {
    clearTimeout(timer);
    isUrgent ||= urgent;
    isBehind = pending > 0; // One load at a time, so that a slow server gets fewer requests.
    if (isBehind || !element.isConnected) return;
    const rest = heavy && !isUrgent ? loadedAt + HEAVY_REST_MS - performance.now() : 0;
    const wait = Math.max(rest, isInUse(element) ? IN_USE_RETRY_MS : 0);
    if (wait > 0) timer = setTimeout(element.follow, wait);
    else update(true);
  };
  element.reload = () => update(false);
  element.ready = element.reload();
  // Inside another that is redrawn, it shows what it showed until its own data has come.
  // The text of `draw` tells it from its neighbours.
  return inheriting(element, `loaded ${draw}`, (old) => fill(element, [...old.children]));
}

const loading = (text) => h("div.loading", { role: "status" }, text);

/** A handler that locks a form while `action` runs, and shows its result or its failure in `output`. */
export function submitting(output, waiting, action) {
  inheriting(output, `result ${waiting}`, (old) => fill(output, [...old.children]));
  return async (event) => {
    event.preventDefault();
    const button = event.submitter ?? event.currentTarget;
    if (output.ariaBusy === "true") return;
    output.ariaBusy = button.ariaDisabled = "true";
    fill(output, loading(waiting));
    try {
      const result = await action(button);
      fill(output, result);
    } catch (error) {
      fill(output, problem(error));
    } finally {
      output.ariaBusy = button.ariaDisabled = null;
      refresh(undefined, true);
    }
  };
}
