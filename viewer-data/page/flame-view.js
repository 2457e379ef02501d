// The flame graph of the chosen costs.
import { fewSamplesNote, whyNoCosts } from "./absence.js";
import { FRAME_COLOURS, colourOfKind, legend } from "./colours.js";
import { amount, chosenCosts, searchResult } from "./costs.js";
import { el, fill } from "./dom.js";
import { flameGraph } from "./flame.js";
import { percent, ratio } from "./format.js";
import { frames, placeOf } from "./profile.js";
import { rootRow } from "./rows.js";
import { selectedRowIn, selecting, switchingTo } from "./selection.js";
import { sourcePane } from "./source.js";
import { adjust, changeDetector, go, state } from "./state.js";

const LETTER_PIXELS = 7;

function describeRow(row) {
  const cost = (value) => `${amount(value)} (${percent(ratio(value, chosenCosts().total))})`;
  const where = row.parent && [placeOf(row.hottest), frames.module[row.frame]].filter(Boolean).join(" in ");
  return [row.name, `total ${cost(row.inclusive)}, self ${cost(row.exclusive)}`, where];
}

/** In a narrow box the colour says what `<omp parallel>` or `<loop>` would, and the place gets the room. */
function shortLabel({ name }, pixels) {
  const bare = name.replace(/^<(omp \w+|loop)> /, "").replace(/^<omp (.*)>$/, "$1");
  const line = /^<(omp |loop>)/.test(name) ? bare.replace(/^.*:/, ":") : bare;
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
      const changes = { zoom: zoomed.path, ...selecting(selected?.path), ...switchingTo("top-down") };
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
    fewSamplesNote(),
    el("div", { class: "scrolls" }, graph.element, empty),
    el("footer", {}, legend(tints), hint),
  );
  const hasChanged = changeDetector();

  function update() {
    const root = rootRow(chosenCosts(), "top-down");
    const [zoomed, selected] = [root.nearest(state.zoom), selectedRowIn("top-down")];
    source.show(selected);
    // Panning the timeline above it changes none of these.
    if (!hasChanged(root, zoomed, selected, searchResult(), left.clientWidth)) return;
    [graph.element.hidden, empty.hidden] = [root.inclusive === 0, root.inclusive > 0];
    fill(empty, !empty.hidden && whyNoCosts());
    // With nothing selected, the keys start from the box that is zoomed in on.
    graph.show(root, zoomed, selected ?? (zoomed === root ? root : null));
  }
  return { element: el("div", { class: "split" }, left, source.element), update, controls: ["costs"] };
}
