// Which rows of the tree table are open. Some are at first. The state has the paths of those that the user opened,
// each of which stands for its ancestors too, and of those that the user closed.
import { state } from "./state.js";

const pathsIn = (text) => text.split("_").filter(Boolean);
const isAtOrAbove = (path, other) => `${other}.`.startsWith(`${path}.`);

/** A test of whether a row below this root is open. */
export function openTest(root, isOpenAtFirst) {
  const opened = new Set(pathsIn(state.open).flatMap((path) => root.nearest(path).ancestry));
  const closed = new Set(pathsIn(state.closed).map((path) => root.find(path)));
  return (row) => !row.parent || (!closed.has(row) && (opened.has(row) || isOpenAtFirst(row)));
}

/** The changes that open a row and its ancestors. */
export function opening({ path }) {
  const [open, closed] = [state.open, state.closed].map((paths) =>
    pathsIn(paths).filter((other) => !isAtOrAbove(other, path)),
  );
  if (!open.some((other) => isAtOrAbove(path, other))) open.push(path);
  return { open: open.join("_"), closed: closed.join("_") };
}

export function closing({ path }) {
  return { closed: [...pathsIn(state.closed), path].join("_") };
}
