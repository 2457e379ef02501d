// A zoomable flame graph of any tree, with its root at the top.
import { addTooltip, el, fill } from "./dom.js";
import { addKeys } from "./keys.js";

const LEVEL_PIXELS = 22;
/** Boxes narrower than this share of the graph appear only after zooming in. */
const LEAST_BOX = 0.0015;
const LEAST_SELECTED_BOX = 0.005;
const LEAST_LABELLED_BOX = 0.03;
const MOST_LEVELS = 200;
const MOST_LEVELS_ABOVE = 12;

/**
 * `tree` has these functions of a node: `children`, `parent`, `value`, `label`, `describe` (the tooltip's lines) and
 * `paint(node, box)`. `onMove(zoomed, selected)` must call `show`.
 * If it has `shortLabel(node, pixels)`, that gives a box's text.
 */
export function flameGraph(tree) {
  const element = el("div", { class: "flame", tabindex: 0, role: "tree", "aria-label": "Flame graph" });
  const nodes = new WeakMap();
  let root, zoomed, selected, pixels;
  const move = tree.onMove;

  function boxOf(node, level, left, width, isAbove) {
    const style = { top: `${level * LEVEL_PIXELS}px`, left: `${left * 100}%`, width: `${width * 100}%` };
    const aria = { role: "treeitem", "aria-level": level + 1, "aria-label": tree.label(node) };
    const label = width >= LEAST_LABELLED_BOX && (tree.shortLabel?.(node, width * pixels) ?? tree.label(node));
    const box = el("div", { class: isAbove ? "box above" : "box", style, ...aria }, label);
    if (node === selected) {
      box.id = "selected-box";
      box.ariaSelected = "true";
      element.setAttribute("aria-activedescendant", box.id);
    }
    tree.paint(node, box);
    nodes.set(box, node);
    return box;
  }

  /** It takes another zoom if this one would leave the selection out of sight. */
  function show(newRoot, newZoomed, newSelected) {
    const hasMoved = newSelected !== selected && newSelected !== newRoot;
    [root, selected] = [newRoot, newSelected];
    zoomed = selected ? ([newZoomed, root].find((top) => isInSight(selected, top)) ?? selected) : newZoomed;
    pixels = element.clientWidth;
    element.removeAttribute("aria-activedescendant");
    const callers = lineOf(zoomed).slice(1);
    const above = callers.filter((node, up) => up < MOST_LEVELS_ABOVE || node === root).reverse();
    const boxes = above.map((node, level) => boxOf(node, level, 0, 1, true));
    const whole = tree.value(zoomed);
    let level = above.length;
    let placed = [{ node: zoomed, left: 0, width: 1 }];
    for (; placed.length > 0 && level < MOST_LEVELS; level++) {
      const next = [];
      for (const { node, left, width } of placed) {
        boxes.push(boxOf(node, level, left, width, false));
        let edge = left;
        for (const child of tree.children(node)) {
          const share = tree.value(child) / whole;
          if (share >= LEAST_BOX) next.push({ node: child, left: edge, width: share });
          edge += share;
        }
      }
      placed = next;
    }
    const isCut = placed.length > 0;
    fill(element, boxes, isCut && el("div", { class: "deeper" }, "It goes deeper: click a box to see below it."));
    element.style.height = `${(level + isCut) * LEVEL_PIXELS}px`;
    if (hasMoved) element.querySelector("#selected-box")?.scrollIntoView({ block: "nearest" });
  }

  function isInSight(node, top) {
    const depth = lineOf(node).indexOf(top);
    return depth >= 0 && depth < MOST_LEVELS / 2 && tree.value(node) >= LEAST_SELECTED_BOX * tree.value(top);
  }

  /** From the node up to the root. */
  function lineOf(node) {
    const line = [];
    for (; node; node = tree.parent(node)) line.push(node);
    return line;
  }

  /** Zooms as far as it takes to keep the new selection in sight. */
  function step(choose) {
    const node = selected ? choose(selected) : zoomed;
    if (node) move(isInSight(node, zoomed) ? zoomed : node, node);
  }

  function sibling(node, offset) {
    const siblings = tree.parent(node) ? tree.children(tree.parent(node)) : [];
    return siblings[siblings.indexOf(node) + offset];
  }

  element.addEventListener("click", ({ target }) => nodes.has(target) && move(nodes.get(target), nodes.get(target)));
  addTooltip(element, ({ target }) => nodes.has(target) && tree.describe(nodes.get(target)));
  addKeys(element, {
    ArrowUp: () => step(tree.parent),
    ArrowDown: () => step((node) => tree.children(node)[0]),
    ArrowLeft: () => step((node) => sibling(node, -1)),
    ArrowRight: () => step((node) => sibling(node, 1)),
    Enter: () => move(selected ?? zoomed, selected),
    Escape: () => move(root, null),
  });
  return { element, show };
}
