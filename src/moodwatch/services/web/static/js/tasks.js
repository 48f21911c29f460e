// A form that starts long work on the server, and shows how far it has got.

import { loaded, post, submitting } from "./api.js";
import { h } from "./dom.js";
import { problem } from "./parts.js";
import { status } from "./status.js";

/**
 * A card with `fields`, whose button posts `body(values)` to `path`. That route calls
 * `site.tasks.start(task, work)`. `values` holds each named control's text, a checkbox's state,
 * or a file as an `Upload`; a blank one is null. When the work ends, the page's cards reload.
 */
export function taskForm(
  { task, path, title, note, button, body = (values) => values },
  ...fields
) {
  const refusal = h("div.stack");
  const onsubmit = submitting(refusal, "Starting…", async () => {
    status.tasks[task] = await post(path, body(await valuesOf(form)));
  });
  const form = h(
    "form.card",
    { onsubmit },
    h("header", h("h2", title), note && h("p.note", note)),
    fields,
    h("div.row", h("button.primary", button)),
    refusal,
    loaded(() => status.tasks[task], progress, { waiting: null }),
  );
  return form;
}

function progress(task) {
  if (!task) return null;
  const { state, message, done } = task;
  if (state === "failed") return problem(new Error(message));
  return h(
    "div.well.stack.tight",
    { role: "status" },
    message,
    state === "running" && h("progress", { value: done, "aria-label": message }),
  );
}

async function valuesOf(form) {
  const controls = [...form.elements].filter(
    (control) => control.name && (control.type !== "radio" || control.checked),
  );
  const value = (control) => {
    if (control.type === "file") return control.files.length ? upload(control.files[0]) : null;
    return control.type === "checkbox" ? control.checked : control.value.trim() || null;
  };
  const pairs = controls.map(async (control) => [control.name, await value(control)]);
  return Object.fromEntries(await Promise.all(pairs));
}

const upload = (file) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve({ name: file.name, content: reader.result.split(",").at(-1) });
    reader.onerror = () => reject(new Error(`${file.name} cannot be read: choose it again`));
    reader.readAsDataURL(file);
  });
