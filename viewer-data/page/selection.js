// The selected row, which the views share. The state has its path in the tree of the chosen mode.
import { chosenCosts, chosenMetric, unfilteredCosts } from "./costs.js";
import { NONE, contexts, data, frames, parentOf, pathOfContext } from "./profile.js";
import { MODES, rootRow } from "./rows.js";
import { state } from "./state.js";

export const chosenMode = () => (MODES.includes(state.mode) ? state.mode : MODES[0]);

/** The changes that select the row with this path, or none. */
export const selecting = (node = "") => ({ node, file: "", line: "" });

/** The changes that choose a mode. Opened rows are paths too, which mean nothing in another mode. */
export const switchingTo = (mode) => (mode === chosenMode() ? { mode } : { mode, open: "", closed: "" });

/** The selection has a frame even if it has no cost, and therefore no row. */
export function selectedFrame() {
  const frame = state.node.split(".").at(-1);
  return /^\d+$/.test(frame) && frame < frames.name.length ? Number(frame) : NONE;
}

/** One of the row's contexts under the call that brings it the most. */
function costliestCall(row) {
  const calls = new Map();
  for (const { context, cost } of row.members) {
    // A recursive function is shown at its outermost call.
    const weight = row.depth === 1 ? chosenCosts().whole[context] : cost;
    calls.set(parentOf[context], { context, cost: weight + (calls.get(parentOf[context])?.cost ?? 0) });
  }
  return [...calls.values()].reduce((best, call) => (call.cost > best.cost ? call : best)).context;
}

/** The selection's path in the tree of any mode. */
export function selectedPathIn(mode) {
  const frame = selectedFrame();
  if (frame === NONE) return "";
  if (mode === chosenMode()) return state.node;
  if (mode !== "top-down") return String(frame);
  const row = selectedRowIn(chosenMode());
  return pathOfContext(row ? costliestCall(row) : contexts.frame.indexOf(frame));
}

/** Null if nothing is selected, or if it has none of the chosen costs. */
export function selectedRowIn(mode) {
  const path = selectedPathIn(mode);
  return path ? rootRow(chosenCosts(), mode).find(path) : null;
}

/** The name of the chosen metric if the row has any of it in the whole run, or else that of one that it has. */
export function metricThatShows(mode, path) {
  return [chosenMetric(), ...data.metrics].find((metric) => rootRow(unfilteredCosts(metric), mode).find(path))?.name;
}
