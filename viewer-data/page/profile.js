// The page's data, as viewer-data/src/model defines it, with the links that walking the tree needs.
import { readData } from "./dom.js";
import { baseName } from "./format.js";

export const data = await readData();
export const { contexts, frames } = data;
export const contextCount = contexts.up.length;
export const NONE = -1;

export const parentOf = new Int32Array(contextCount);
const firstChild = new Int32Array(contextCount).fill(NONE);
const nextSibling = new Int32Array(contextCount);
export const rootContexts = [];
for (let context = 0; context < contextCount; context++) {
  const parent = (parentOf[context] = contexts.up[context] ? context - contexts.up[context] : NONE);
  if (parent === NONE) rootContexts.push(context);
  else [nextSibling[context], firstChild[parent]] = [firstChild[parent], context];
}

export function forChildren(context, visit) {
  for (let child = firstChild[context]; child !== NONE; child = nextSibling[child]) visit(child);
}

/** The context itself or its nearest ancestor that passes the test, or else NONE. */
export function nearest(context, test) {
  while (context !== NONE && !test(context)) context = parentOf[context];
  return context;
}

export const nameOf = (context) => frames.name[contexts.frame[context]];
export const kindOf = (context) => frames.kind[contexts.frame[context]];
export const hasLine = (context) => contexts.file[context] !== null && contexts.line[context] > 0;

export function placeOf(context) {
  return hasLine(context) ? `${baseName(data.files[contexts.file[context]].path)}:${contexts.line[context]}` : "";
}

/** The frames from the root down, as the URL holds them. */
export function pathOfContext(context) {
  const path = [];
  for (; context !== NONE; context = parentOf[context]) path.push(contexts.frame[context]);
  return path.reverse().join(".");
}

export function addCosts(own, pairs) {
  for (let at = 0, context = 0; at < pairs.length; at += 2) own[(context += pairs[at])] += pairs[at + 1];
}

/** Turns each context's own cost into its cost with its descendants'. */
export function inclusive(own) {
  const whole = own.slice();
  for (let context = contextCount - 1; context >= 0; context--) {
    if (parentOf[context] !== NONE) whole[parentOf[context]] += whole[context];
  }
  return whole;
}

export const hasTimeline = data.threads.some((thread) => thread.timeline);
export const hasThreadCosts = data.threads.every((thread) => thread.costs);
export const hasPrunedCosts = contexts.frame.some((frame) => frames.kind[frame] === "pruned");
