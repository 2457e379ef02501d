// The differential flame graph. A box is as wide as its old and new costs together, so what went is shown too.
import { el, fill, prose, readData } from "../dom.js";
import { flameGraph } from "../flame.js";
import { duration, percent, ratio } from "../format.js";
import { focusPane, forwardKeys } from "../keys.js";

/** A change of this share of the run gets the full colour. */
const FULL_COLOUR = 0.1;

function treeOf(paths) {
  const nodeOf = (name, parent) => ({ name, parent, named: new Map(), before: 0, after: 0 });
  const root = nodeOf("whole run", null);
  for (const { path, old_s: before, new_s: after } of paths) {
    let node = root;
    for (const name of path) {
      if (!node.named.has(name)) node.named.set(name, nodeOf(name, node));
      node = node.named.get(name);
    }
    for (; node; node = node.parent) {
      node.before += before;
      node.after += after;
    }
  }
  return root;
}

const result = await readData();
const wholeRun = treeOf(result.paths);
const changeOf = (node) => ratio(node.after - node.before, wholeRun.before);
const describe = (node) => [
  node.name,
  `${duration(node.before)} before, ${duration(node.after)} now`,
  `${changeOf(node) > 0 ? "+" : ""}${percent(changeOf(node))} of the run`,
];
const details = el("div", { id: "details", role: "status" });

function showBox(zoomed, selected) {
  const [name, ...figures] = describe(selected ?? zoomed);
  fill(details, el("b", {}, name), `: ${figures.join(", ")}`);
  graph.show(wholeRun, zoomed, selected ?? zoomed);
}

const graph = flameGraph({
  children: (node) => [...node.named.values()],
  parent: (node) => node.parent,
  value: (node) => node.before + node.after,
  label: (node) => node.name,
  paint(node, box) {
    const hue = changeOf(node) > 0 ? "--vermilion" : "--sky";
    const strength = percent(Math.min(1, Math.abs(changeOf(node)) / FULL_COLOUR));
    box.style.setProperty("--colour", `color-mix(in srgb, var(${hue}) ${strength}, var(--grey))`);
  },
  describe,
  onMove: showBox,
});
const LEGEND =
  "Orange grew and blue shrank, noise included. Width is old plus new cost. " +
  "Arrows move; a click or Enter zooms in, and Escape out.";
const findings = result.findings.map((text) => el("li", {}, prose(text)));
const remarks = [LEGEND, ...result.remarks].map((text) => el("p", {}, prose(text)));
const main = el("main", {}, el("h1", {}, result.headline), el("ul", {}, findings), details, graph.element, remarks);
document.body.append(main);
showBox(wholeRun, null);
forwardKeys(main);
focusPane(graph.element);
