// What is being looked at. It lives in the URL's fragment, so links and the back button work.
import { restoreScrolling, scrollPositions } from "./scrolling.js";

const DEFAULTS = {
  view: "overview",
  mode: "top-down",
  metric: "time",
  search: "",
  rank: "",
  thread: "",
  node: "",
  zoom: "",
  file: "",
  line: "",
  open: "",
  closed: "",
  region: "",
  "sort-tree": "",
  "sort-regions": "",
  "sort-inside": "",
  "sort-operations": "",
  "sort-calls": "",
  window: "",
  range: "",
  event: "",
  sleepers: "",
  theme: "",
};

export const state = { ...DEFAULTS };
let redraw;
let pendingWrite;
/** Names the history's current entry. An entry that was typed or pasted has no name yet. */
let entry;
let entryCount = 0;
const scrollingOfEntry = new Map();

const newEntry = () => `${performance.timeOrigin}/${entryCount++}`;

function readFragment(kept = {}) {
  const fields = new URLSearchParams(location.hash.slice(1));
  for (const name in DEFAULTS) state[name] = kept[name] ?? fields.get(name) ?? DEFAULTS[name];
  entry = history.state ?? newEntry();
  writeFragment();
  redraw();
  restoreScrolling(scrollingOfEntry.get(entry));
}

function writeFragment() {
  clearTimeout(pendingWrite);
  history.replaceState(entry, "", linkTo({}));
}

export function startState(draw) {
  redraw = draw;
  addEventListener("popstate", () => {
    scrollingOfEntry.set(entry, scrollPositions());
    // The theme is a preference, and no step to undo.
    readFragment(history.state ? { theme: state.theme } : {});
  });
  readFragment();
}

export function linkTo(changes) {
  const fields = Object.entries({ ...state, ...changes }).filter(([name, value]) => value !== DEFAULTS[name]);
  return `#${new URLSearchParams(fields)}`;
}

/** A step that the back button undoes, unless it changes nothing. */
export function go(changes) {
  if (linkTo(changes) === linkTo({})) return;
  writeFragment();
  scrollingOfEntry.set(entry, scrollPositions());
  history.pushState((entry = newEntry()), "", linkTo(changes));
  Object.assign(state, changes);
  redraw();
}

/** A small step, such as a key press. */
export function adjust(changes) {
  amend(changes);
  redraw();
}

/** Notes what a view is about to draw anyway. Browsers limit how often the URL may change. */
export function amend(changes) {
  Object.assign(state, changes);
  clearTimeout(pendingWrite);
  pendingWrite = setTimeout(writeFragment, 200);
}

const followers = new WeakMap();

/** Calls `update` now, and after each change of the state while the element is in the document. */
export function followState(element, update) {
  element.dataset.follows = "";
  followers.set(element, update);
  update();
  return element;
}

export function updateFollowers() {
  document.querySelectorAll("[data-follows]").forEach((element) => followers.get(element)());
}

/** Makes a test of whether its arguments differ from those of its last call. */
export function changeDetector() {
  let last;
  return (...values) => {
    const hasChanged = !last || values.some((value, at) => value !== last[at]);
    last = values;
    return hasChanged;
  };
}
