// Keys. A pane's keys work wherever the focus is, unless the focused element needs the key itself.

const SCROLL_KEYS = ["ArrowUp", "ArrowDown", "ArrowLeft", "ArrowRight", "PageUp", "PageDown", "Home", "End"];

const actionsOf = new WeakMap();
/** The element that has the focus only because it was clicked. */
let clicked = null;
addEventListener("pointerdown", ({ target }) => (clicked = target.closest("a, button, select, [tabindex]")), true);
addEventListener("focusin", ({ target }) => target !== clicked && (clicked = null), true);

export const wasClicked = (element) => element === clicked;

function isForFocusedElement({ target, key }) {
  if (target.matches("input, select, dialog, dialog *")) return true;
  if (wasClicked(target)) return false;
  if (target.matches("a, button")) return key === "Enter";
  return target.matches(".scrolls") && !actionsOf.has(target) && SCROLL_KEYS.includes(key);
}

const isShortcut = (event) => event.ctrlKey || event.metaKey || event.altKey;
const hasKey = (element, key) => Object.hasOwn(actionsOf.get(element) ?? {}, key);

function press(element, event) {
  event.preventDefault();
  event.stopPropagation();
  actionsOf.get(element)[event.key]();
}

/** Runs `actions[event.key]`, and leaves the browser's own shortcuts alone. */
export function addKeys(element, actions) {
  actionsOf.set(element, actions);
  element.addEventListener("keydown", (event) => {
    if (isShortcut(event) || (event.target !== element && isForFocusedElement(event))) return;
    if (hasKey(element, event.key)) press(element, event);
  });
}

const panesIn = (container) => [...container.querySelectorAll("[tabindex]")].filter((it) => it.checkVisibility());

export function focusPane(pane) {
  pane?.focus({ preventScroll: true, focusVisible: false });
}

export function focusFirstPane(container = document.querySelector("main")) {
  document.activeElement.blur();
  focusPane(panesIn(container)[0]);
}

/** Gives a key that nothing took to a pane that has it. The pane that was used last comes first. */
export function forwardKeys(container) {
  let lastUsed;
  container.addEventListener("focusin", ({ target }) => actionsOf.has(target) && (lastUsed = target));
  addEventListener("keydown", (event) => {
    if (isShortcut(event) || isForFocusedElement(event)) return;
    const takers = panesIn(container).filter((pane) => hasKey(pane, event.key));
    const taker = takers.includes(lastUsed) ? lastUsed : takers[0];
    if (taker) {
      focusPane(taker);
      press(taker, event);
    } else if (SCROLL_KEYS.includes(event.key) && !container.contains(event.target)) focusFirstPane(container);
  });
}
