// Redrawing without disturbing the user: scroll positions, focus and what was typed all stay.

const SETTLE_MS = 400;
const CONTROLS = "input, textarea, select";
const KEPT = `${CONTROLS}, a, button, summary, details, [tabindex], .scroll, .chips, [data-kept]`;
const inheritors = new WeakMap();
const edited = new WeakSet();

/** Have `element` call `inherit(old)` when it replaces one that was given the same name. */
export function inheriting(element, name, inherit) {
  element.dataset.kept = "";
  inheritors.set(element, { name, inherit });
  return element;
}

/** What an element is known by from one drawing to the next. */
function identity(element) {
  const label = element.matches(CONTROLS)
    ? element.name || element.labels[0]?.firstChild.textContent
    : (inheritors.get(element)?.name ?? element.getAttribute("href") ?? element.ariaLabel);
  const isChoice = element.matches("[type=radio], [type=checkbox]");
  const detail = isChoice && (element.getAttribute("value") ?? element.labels[0]?.textContent);
  return [element.tagName, label ?? (element.matches("button") && element.textContent), detail];
}

function byIdentity(root) {
  const groups = Map.groupBy(root.querySelectorAll(KEPT), (element) => `${identity(element)}`);
  return new Map(
    [...groups].flatMap(([name, group]) => group.map((element, n) => [`${name} ${n}`, element])),
  );
}

/** Run `redraw`, then give each new element in `root` the state of the one that it replaced. */
export function keepingState(root, redraw) {
  const before = byIdentity(root);
  const focused = document.activeElement;
  const scrolls = new Map(
    [...before].map(([name, { scrollLeft, scrollTop }]) => [name, [scrollLeft, scrollTop]]),
  );
  const page = [scrollX, scrollY];
  redraw();
  const replaced = () =>
    [...byIdentity(root)].filter(([name, next]) => (before.get(name) ?? next) !== next);
  // Those that inherit come first, since they bring or draw the elements inside them.
  for (const [name, next] of replaced()) inheritors.get(next)?.inherit(before.get(name));
  for (const [name, next] of replaced()) copyInput(before.get(name), next);
  for (const [name, next] of byIdentity(root)) {
    if (scrolls.get(name)?.some(Boolean)) next.scrollTo(...scrolls.get(name));
    if (before.get(name) !== focused || next === document.activeElement) continue;
    next.focus({ preventScroll: true });
    if (focused.selectionStart != null)
      next.setSelectionRange(focused.selectionStart, focused.selectionEnd);
  }
  if (scrollY !== page[1]) scrollTo(...page);
}

function copyInput(old, next) {
  if (old.matches("details")) next.open = old.open;
  if (!edited.has(old)) return;
  const property = { radio: "checked", checkbox: "checked", file: "files" }[old.type] ?? "value";
  edited.add(next);
  if (next[property] === old[property]) return;
  next[property] = old[property];
  // Whatever follows the control, such as a preview or a filter, catches up.
  for (const type of ["input", "change"]) next.dispatchEvent(new Event(type, { bubbles: true }));
}

let pressed;
let composing;
let moved = { at: -Infinity };
const listen = (types, listener) => {
  for (const type of types.split(" "))
    addEventListener(type, listener, { capture: true, passive: true });
};
listen("input", ({ target }) => edited.add(target));
listen("reset", ({ target }) => [...target.elements].map((control) => edited.delete(control)));
listen("pointerdown", ({ target }) => (pressed = target));
listen("pointerup pointercancel contextmenu", () => (pressed = null));
listen("compositionstart", ({ target }) => (composing = target));
listen("compositionend", () => (composing = null));
listen("wheel touchmove", ({ target }) => (moved = { target, at: performance.now() }));

/** Whether the user is in the middle of something in `root` that a new element could not take over. */
export function isInUse(root) {
  const selection = getSelection();
  const held = [
    pressed,
    composing,
    performance.now() - moved.at < SETTLE_MS ? moved.target : null,
    selection.isCollapsed ? null : selection.anchorNode,
  ];
  const open = CSS.supports("selector(:open)") ? ":is(select, input):open" : "select:focus";
  return (
    held.some((node) => node instanceof Node && root.contains(node)) ||
    root.querySelector(`${open}, [type=date]:focus`) !== null ||
    (root.closest("form") ?? root).querySelector("[aria-busy=true]") !== null
  );
}
