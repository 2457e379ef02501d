// The tree table. Only the rows in sight are in the document.
import { fewSamplesNote, whyNoCosts } from "./absence.js";
import { colourOfKind, stackedBar, swatch } from "./colours.js";
import { amount, chosenCosts, searchResult } from "./costs.js";
import { el, fill, keepingLine } from "./dom.js";
import { percent, ratio } from "./format.js";
import { addKeys, focusPane } from "./keys.js";
import { closing, openTest, opening } from "./open-rows.js";
import { endOfHotPath, listedRows, outlineRules } from "./outline.js";
import { frames, placeOf } from "./profile.js";
import { MODES, rootRow } from "./rows.js";
import { chosenMode, selectedPathIn, selectedRowIn, selecting, switchingTo } from "./selection.js";
import { sortOrder } from "./sorting.js";
import { sourcePane } from "./source.js";
import { adjust, amend, changeDetector, go, state } from "./state.js";

const ROW_PIXELS = 24;
const MOST_INDENTS = 24;

const TREE_COLUMNS = [
  { field: "total", title: "Total", value: (row) => row.inclusive },
  { field: "self", title: "Self", value: (row) => row.exclusive },
  { field: "name", title: "Frame", isText: true },
];

/** Callers come by neither column: the top rows by self, and those below them by total. */
const USUAL_ORDERS = { "top-down": "total", flat: "self" };

function treeTitles(order) {
  const [total, self, name] = TREE_COLUMNS.map((column) => order.heading(column, "span", { role: "columnheader" }));
  return el("div", { class: "row titles" }, total, el("span"), self, el("span"), name, el("span", {}, "Hottest line"));
}

function treeCells(row, total, twist, isMatch) {
  const colour = colourOfKind(frames.kind[row.frame]);
  const cell = (name, ...content) => el("span", { class: name, role: "gridcell" }, content);
  const cost = (name, value) => [
    cell(name, value > 0 && amount(value)),
    cell("faint", value > 0 && percent(ratio(value, total))),
  ];
  const name = cell(
    "frame",
    twist,
    swatch(colour),
    el(isMatch ? "mark" : "span", { class: "name" }, keepingLine(row.name)),
  );
  name.style.setProperty("--indents", Math.min(row.depth - 1, MOST_INDENTS));
  name.title = row.name;
  return [
    cost("total", row.inclusive),
    cost("self", row.exclusive),
    name,
    cell("faint place", placeOf(row.hottest) || frames.module[row.frame]),
    stackedBar([[colour, row.inclusive]], total),
  ];
}

export function tableView() {
  let root, rules, isOpen;
  let rows = [];
  /** Null unless the selection is among `rows`. */
  let selected = null;
  const body = el("div", { class: "rows" });
  const grid = el(
    "div",
    { class: "scrolls", tabindex: 0, role: "treegrid", "aria-label": "Contexts", onscroll: draw },
    body,
  );
  const modeButton = (mode) =>
    el("button", { onclick: () => go({ ...switchingTo(mode), node: selectedPathIn(mode) }) }, mode);
  const modes = MODES.map(modeButton);
  const hot = el(
    "button",
    { id: "hot-path", title: "Follow the costliest path down from the selected row (h)", onclick: followHotPath },
    "Hot path",
  );
  const hint = el("span", { class: "faint" }, "A caller has the part of the top row's costs that came through it.");
  const order = sortOrder("sort-tree", TREE_COLUMNS, () => USUAL_ORDERS[chosenMode()]);
  const [source, empty] = [sourcePane(), el("p", { class: "empty" })];
  const left = el(
    "div",
    { class: "column" },
    el("div", { class: "toolbar plain" }, el("span", { class: "choice" }, modes), hot, hint),
    fewSamplesNote(),
    treeTitles(order),
    empty,
    grid,
  );

  function select(row, changes = {}) {
    if (!row?.parent) return;
    adjust({ ...selecting(row.path), ...changes });
    scrollToSelection();
  }
  const toggle = (row) =>
    row && select(row, row.children.length === 0 ? {} : isOpen(row) ? closing(row) : opening(row));
  const stepBy = (offset) => select(rows[Math.max(0, Math.min(rows.indexOf(selected) + offset, rows.length - 1))]);
  const page = () => Math.floor(grid.clientHeight / ROW_PIXELS);

  function followHotPath() {
    const start = selected ?? root.children.find((row) => rules.isShown(row) && row.children.length > 0);
    if (!start) return;
    const end = endOfHotPath(start, rules.isShown);
    select(end, opening(end));
    focusPane(grid);
  }

  function rowElement(row, position) {
    const hasChildren = row.children.length > 0;
    const twist = el("span", { class: "twist" }, hasChildren && (isOpen(row) ? "▾" : "▸"));
    const attributes = {
      class: "row",
      role: "row",
      id: `row-${position}`,
      style: { top: `${position * ROW_PIXELS}px` },
      "aria-level": row.depth,
      "aria-selected": String(row === selected),
      "aria-expanded": hasChildren && String(isOpen(row)),
      onclick: (event) => (event.target === twist || event.detail === 2 ? toggle(row) : select(row)),
    };
    return el("div", attributes, treeCells(row, root.inclusive, twist, searchResult()?.matches[row.frame]));
  }

  function draw() {
    const first = Math.max(0, Math.floor(grid.scrollTop / ROW_PIXELS) - 5);
    const inSight = rows.slice(first, first + Math.ceil(innerHeight / ROW_PIXELS) + 10);
    fill(
      body,
      inSight.map((row, offset) => rowElement(row, first + offset)),
    );
  }

  /** A selection that is far off goes to the middle, where its children are in sight too. */
  function scrollToSelection() {
    if (!selected) return;
    const top = rows.indexOf(selected) * ROW_PIXELS;
    const least = Math.min(top, Math.max(grid.scrollTop, top + ROW_PIXELS - grid.clientHeight));
    grid.scrollTop = Math.abs(least - grid.scrollTop) > 2 * ROW_PIXELS ? top - grid.clientHeight / 2 : least;
  }

  /** Opens the way to the selection, which may have been made elsewhere. */
  function listRows(wanted) {
    isOpen = openTest(root, rules.isOpenAtFirst);
    if (wanted && !wanted.parent.ancestry.every(isOpen)) {
      amend(opening(wanted.parent));
      isOpen = openTest(root, rules.isOpenAtFirst);
    }
    rows = listedRows(root, { isShown: rules.isShown, isOpen, sorted: order.sorted });
    selected = rows.includes(wanted) ? wanted : null;
  }

  const [isOtherTree, isOtherOrder, isOtherSelection] = [changeDetector(), changeDetector(), changeDetector()];

  function update() {
    const [mode, search] = [chosenMode(), searchResult()];
    root = rootRow(chosenCosts(), mode);
    if (isOtherTree(root, search)) rules = outlineRules(root, search);
    const wanted = selectedRowIn(mode);
    listRows(wanted);
    modes.forEach((button, at) => (button.ariaPressed = String(MODES[at] === mode)));
    [hot.hidden, hint.hidden, empty.hidden] = [mode === "flat", mode !== "callers", rows.length > 0];
    fill(empty, !empty.hidden && (root.inclusive > 0 ? "No frame matches the search." : whyNoCosts()));
    body.style.height = `${rows.length * ROW_PIXELS}px`;
    if (wanted && !selected) source.hide();
    else source.show(selected);
    grid.setAttribute("aria-activedescendant", selected ? `row-${rows.indexOf(selected)}` : "");
    if (isOtherOrder(rules, state["sort-tree"])) grid.scrollTop = 0;
    if (isOtherSelection(rules, state["sort-tree"], selected)) scrollToSelection();
    draw();
  }

  const isUnfolded = () => selected?.children.length > 0 && isOpen(selected);
  addKeys(grid, {
    ArrowUp: () => stepBy(-1),
    ArrowDown: () => stepBy(1),
    PageUp: () => stepBy(-page()),
    PageDown: () => stepBy(page()),
    Home: () => select(rows[0]),
    End: () => select(rows.at(-1)),
    ArrowLeft: () => (isUnfolded() ? toggle(selected) : select(selected?.parent)),
    ArrowRight: () => (!selected || isUnfolded() ? stepBy(1) : toggle(selected)),
    Enter: () => toggle(selected),
    Escape: () => adjust(selecting()),
    h: followHotPath,
  });
  return { element: el("div", { class: "split" }, left, source.element), update, controls: ["costs"] };
}
