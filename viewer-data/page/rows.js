// The top-down, callers and flat views of one set of costs. Rows are made when they are first looked at.
import { NONE, contextCount, contexts, forChildren, frames, hasLine, parentOf, rootContexts } from "./profile.js";

/** A frame with its cost. Its `members` are the contexts merged in it, each with the `cost` and the `own` cost that it brings. */
class Row {
  members = [];
  inclusive = 0;
  exclusive = 0;
  #children;

  constructor(view, parent, frame) {
    Object.assign(this, { view, parent, frame, depth: parent ? parent.depth + 1 : 0 });
  }

  get name() {
    return this.parent ? frames.name[this.frame] : "all";
  }

  get children() {
    return (this.#children ??= this.view.childrenOf(this));
  }

  /** From this row up to the root. */
  get ancestry() {
    const rows = [];
    for (let row = this; row; row = row.parent) rows.push(row);
    return rows;
  }

  /** The frames from the root down, as the URL holds them. */
  get path() {
    const [, ...belowRoot] = this.ancestry.reverse();
    return belowRoot.map((row) => row.frame).join(".");
  }

  /** The row with this path below a root, or else the last one on the way there. */
  nearest(path) {
    let row = this;
    for (const frame of path.split(".").filter(Boolean).map(Number)) {
      const child = row.children.find((it) => it.frame === frame);
      if (!child) break;
      row = child;
    }
    return row;
  }

  /** The row with this path below a root, or null. */
  find(path) {
    const row = this.nearest(path);
    return row.path === path ? row : null;
  }

  /** A member at the line with the largest total. */
  get hottest() {
    const lines = new Map();
    let best = { context: NONE, cost: -1 };
    for (const { context, cost } of this.members) {
      const key = `${contexts.file[context]}:${contexts.line[context]}`;
      const line = lines.get(key) ?? { context, cost: 0 };
      lines.set(key, line);
      line.cost += hasLine(context) ? cost : 0;
      if (line.cost > best.cost) best = line;
    }
    return best.context;
  }
}

/** `gather(add)` calls `add(context, cost, ownCost)` for each context of the level below `parent`. */
function rowsBelow(parent, gather) {
  const rows = new Map();
  gather((context, cost, ownCost) => {
    if (!(cost > 0)) return;
    const frame = contexts.frame[context];
    if (!rows.has(frame)) rows.set(frame, new Row(parent.view, parent, frame));
    const row = rows.get(frame);
    row.members.push({ context, cost, own: ownCost });
    row.inclusive += cost;
    row.exclusive += ownCost;
  });
  return [...rows.values()].sort((a, b) => b.inclusive - a.inclusive);
}

let enclosingCalls;

/** For each context, its nearest ancestor with the same frame, or NONE. */
function findEnclosingCalls() {
  const enclosing = new Int32Array(contextCount);
  const innermost = new Int32Array(frames.name.length).fill(NONE);
  for (const steps = [...rootContexts]; steps.length > 0; ) {
    const step = steps.pop();
    // A complement marks the way back up.
    if (step < 0) innermost[contexts.frame[~step]] = enclosing[~step];
    else {
      [enclosing[step], innermost[contexts.frame[step]]] = [innermost[contexts.frame[step]], step];
      steps.push(~step);
      forChildren(step, (child) => steps.push(child));
    }
  }
  return enclosing;
}

/** A row for each frame, whatever its callers. Where a frame recurs in a path, a cost goes to the innermost call. */
function rowsOfFrames(root, { own, whole }) {
  enclosingCalls ??= findEnclosingCalls();
  const costs = whole.slice();
  enclosingCalls.forEach((outer, context) => outer !== NONE && (costs[outer] -= whole[context]));
  // Subtracting can leave a rounding error where nothing is left.
  const costOf = (context) => Math.max(own[context], costs[context] > 1e-9 * whole[context] ? costs[context] : 0);
  const rows = rowsBelow(root, (add) => own.forEach((ownCost, context) => add(context, costOf(context), ownCost)));
  return rows.sort((a, b) => b.exclusive - a.exclusive || b.inclusive - a.inclusive);
}

const LEVELS_BELOW = {
  "top-down": (row, { own, whole }) =>
    rowsBelow(row, (add) => {
      const addWhole = (context) => add(context, whole[context], own[context]);
      if (row.parent) row.members.forEach(({ context }) => forChildren(context, addWhole));
      else rootContexts.forEach(addWhole);
    }),

  callers(row, costs) {
    if (!row.parent) return rowsOfFrames(row, costs);
    const called = row.members.filter(({ context }) => parentOf[context] !== NONE);
    return rowsBelow(row, (add) => called.forEach(({ context, cost, own }) => add(parentOf[context], cost, own)));
  },

  flat: (row, costs) => (row.parent ? [] : rowsOfFrames(row, costs)),
};

export const MODES = Object.keys(LEVELS_BELOW);

export function rootRow(costs, mode) {
  if (!costs.roots[mode]) {
    const view = { mode, childrenOf: (row) => LEVELS_BELOW[mode](row, costs) };
    costs.roots[mode] = Object.assign(new Row(view, null, NONE), { inclusive: costs.total });
  }
  return costs.roots[mode];
}

/** Sums at and below `starts` by any key but null. Of a key that recurs in a path, the outermost is the inclusive one. */
export function sumsBy({ own, whole }, starts, keyOf) {
  const sums = new Map();
  const steps = [...starts];
  while (steps.length > 0) {
    const step = steps.pop();
    if (typeof step === "object") step.open--;
    else if (whole[step] > 0) {
      const key = keyOf(step);
      if (key !== null) {
        if (!sums.has(key)) sums.set(key, { inclusive: 0, exclusive: 0, open: 0 });
        const sum = sums.get(key);
        sum.exclusive += own[step];
        if (sum.open++ === 0) sum.inclusive += whole[step];
        steps.push(sum);
      }
      forChildren(step, (child) => steps.push(child));
    }
  }
  return sums;
}

/** The contexts with a cost that pass the test and have no ancestor that does. */
export function outermost({ whole }, test) {
  const found = [];
  const pending = [...rootContexts];
  while (pending.length > 0) {
    const context = pending.pop();
    if (!(whole[context] > 0)) continue;
    if (test(context)) found.push(context);
    else forChildren(context, (child) => pending.push(child));
  }
  return found;
}
