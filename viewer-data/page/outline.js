// The rows that the tree table lists: what a search leaves of them, and which are open before the user touches them.
import { NONE, contextCount, frames, parentOf } from "./profile.js";

/** A top-down tree starts with the rows that have this share of the total open. */
const OPEN_SHARE = 0.1;
/** A search of callers opens this many of its matches. */
const OPEN_MATCHES = 3;
/** These lie within a function, which is the caller that one looks for. */
const PARTS_OF_FUNCTIONS = ["loop", "parallel", "teams", "task", "target"];
/** The hot path goes on while one child has this share of its parent. */
const HOT_SHARE = 0.5;

function topDownRules(root, search) {
  const isLarge = (row) => row.inclusive >= OPEN_SHARE * root.inclusive;
  if (!search) return { isShown: () => true, isOpenAtFirst: isLarge };
  const leads = new Uint8Array(contextCount);
  for (let context of search.found)
    for (; context !== NONE && !leads[context]; context = parentOf[context]) leads[context] = 1;
  const isOnTheWay = (row) => row.members.some(({ context }) => leads[context]);
  return {
    isShown: (row) =>
      isOnTheWay(row) || (row.depth > 1 && (search.matches[row.parent.frame] || !isOnTheWay(row.parent))),
    isOpenAtFirst: (row) => isLarge(row) || (isOnTheWay(row) && !search.matches[row.frame]),
  };
}

function bottomUpRules(root, search) {
  const matches = root.children.filter((row) => search?.matches[row.frame]);
  const costliest = matches.sort((a, b) => b.inclusive - a.inclusive).slice(0, OPEN_MATCHES);
  return {
    isShown: (row) => !search || row.depth > 1 || search.matches[row.frame],
    isOpenAtFirst: (row) =>
      row.depth > 1 ? PARTS_OF_FUNCTIONS.includes(frames.kind[row.frame]) : costliest.includes(row),
  };
}

/** Two tests of a row. `isShown` holds only where the row's ancestors pass it too. */
export function outlineRules(root, search) {
  return (root.view.mode === "top-down" ? topDownRules : bottomUpRules)(root, search);
}

export function listedRows(root, { isShown, isOpen, sorted }) {
  const rows = [];
  for (const pending = [root]; pending.length > 0; ) {
    const row = pending.pop();
    if (row.parent) rows.push(row);
    if (isOpen(row)) for (const child of sorted(row.children.filter(isShown)).toReversed()) pending.push(child);
  }
  return rows;
}

/** The last row on the costliest path down from this one. On the way to a search's matches, only they count. */
export function endOfHotPath(row, isShown) {
  for (;;) {
    const shown = row.children.filter(isShown);
    const isOnTheWay = shown.length < row.children.length;
    const whole = isOnTheWay ? shown.reduce((sum, child) => sum + child.inclusive, 0) : row.inclusive;
    if (shown.length === 0 || shown[0].inclusive < HOT_SHARE * whole) return row;
    row = shown[0];
  }
}
