// The flame graph of the chosen costs.
import { FRAME_COLOURS, colourOfKind, legend } from "./colours.js";
import { el, fill } from "./dom.js";
import { flameGraph } from "./flame.js";
import { percent, ratio } from "./format.js";
import { frames, placeOf } from "./profile.js";
import { rootRow } from "./rows.js";
import { sourcePane } from "./source.js";
import { adjust, amount, chosenCosts, emptyReason, go, searchResult, state } from "./state.js";

const LETTER_PIXELS = 7;

function describeRow(row) {
  const cost = (value) => `${amount(value)} (${percent(ratio(value, chosenCosts().total))})`;
  const where = row.parent && [placeOf(row.hottest), frames.module[row.frame]].filter(Boolean).join(" in ");
  return [row.name, `total ${cost(row.inclusive)}, self ${cost(row.exclusive)}`, where];
}

/** In a narrow box the colour says what `<omp parallel>` would, and the place gets the room. */
function shortLabel({ name }, pixels) {
  const bare = name.replace(/^<omp \w+> /, "").replace(/^<omp (.*)>$/, "$1");
  const line = name.startsWith("<omp ") ? bare.replace(/^.*:/, ":") : bare;
  return [name, bare].find((label) => (label.length + 1) * LETTER_PIXELS < pixels) ?? line;
}

export function flameView() {
  const graph = flameGraph({
    children: (row) => row.children,
    parent: (row) => row.parent,
    value: (row) => row.inclusive,
    label: (row) => row.name,
    shortLabel,
    describe: describeRow,
    paint(row, box) {
      const search = searchResult();
      box.style.setProperty("--colour", colourOfKind(frames.kind[row.frame]));
      if (search) box.classList.add(search.matches[row.frame] ? "match" : "other");
    },
    onMove(zoomed, selected) {
      const changes = { zoom: zoomed.path, node: selected?.path ?? "", line: "", mode: "top-down" };
      (changes.zoom === state.zoom ? adjust : go)(changes);
    },
  });
  const [source, empty] = [sourcePane(), el("p", { class: "empty" })];
  const kinds = new Set(frames.kind);
  const used = FRAME_COLOURS.filter((entry) => entry[2].some((kind) => kinds.has(kind)));
  const tints = used.map(([name, colour]) => [name, `color-mix(in srgb, ${colour} 62%, var(--paper))`]);
  const hint = el("span", { class: "faint" }, "Click zooms in, Esc out.");
  const left = el(
    "div",
    { class: "column" },
    el("div", { class: "scrolls" }, graph.element, empty),
    el("footer", {}, legend(tints), hint),
  );
  let drawn = [];

  function update() {
    const root = rootRow(chosenCosts(), "top-down");
    const selected = root.find(state.mode === "top-down" ? state.node : "");
    // Panning the timeline above it changes none of these.
    const wanted = [root, root.find(state.zoom), selected, searchResult(), state.line, innerWidth];
    if (wanted.every((it, at) => it === drawn[at])) return;
    drawn = wanted;
    [graph.element.hidden, empty.hidden] = [root.inclusive === 0, root.inclusive > 0];
    fill(empty, emptyReason());
    source.show(selected);
    graph.show(root, wanted[1], selected);
  }
  return { element: el("div", { class: "split" }, left, source.element), update, controls: ["costs"] };
}
