// The tree table. Only the rows in sight are in the document.
import { colourOfKind, stackedBar, swatch } from "./colours.js";
import { addKeys, el, fill } from "./dom.js";
import { percent, ratio } from "./format.js";
import { NONE, contextCount, frames, parentOf, placeOf } from "./profile.js";
import { MODES, rootRow } from "./rows.js";
import { sourcePane } from "./source.js";
import { adjust, amount, chosenCosts, emptyReason, go, searchResult, state } from "./state.js";

const ROW_PIXELS = 24;
const MOST_INDENTS = 24;
/** A top-down tree starts with the rows that have this share of the total open. */
const OPEN_SHARE = 0.1;
/** The hot path goes on while one child has this share of its parent. */
const HOT_SHARE = 0.5;

/** Opens each row that passes the test, as far down as its ancestors do. */
function openWhile(root, test) {
  for (const pending = [root]; pending.length > 0; ) {
    const row = pending.pop();
    row.isOpen = true;
    for (const child of row.children) if (test(child)) pending.push(child);
  }
}

/** Says which rows a search leaves, after opening the way to its matches. */
function applySearch(root, search) {
  if (root.view.mode !== "top-down") return (row) => row.depth > 1 || search.matches[row.frame];
  const leads = new Uint8Array(contextCount);
  for (let context of search.found)
    for (; context !== NONE && !leads[context]; context = parentOf[context]) leads[context] = 1;
  const isOnTheWay = (row) => row.members.some(({ context }) => leads[context]);
  openWhile(root, (row) => isOnTheWay(row) && !search.matches[row.frame]);
  return (row) => isOnTheWay(row) || (row.depth > 1 && (search.matches[row.parent.frame] || !isOnTheWay(row.parent)));
}

function openRows(root, isShown) {
  const rows = [];
  for (const pending = root.children.toReversed(); pending.length > 0; ) {
    const row = pending.pop();
    if (!isShown(row)) continue;
    rows.push(row);
    if (row.isOpen) for (const child of row.children.toReversed()) pending.push(child);
  }
  return rows;
}

export function tableView() {
  let root, search, selected, isShown;
  let rows = [];
  const body = el("div", { class: "rows" });
  const grid = el(
    "div",
    { class: "scrolls", tabindex: 0, role: "treegrid", "aria-label": "Contexts", onscroll: draw },
    body,
  );
  const modeButton = (mode) => el("button", { onclick: () => go({ mode, node: "", line: "" }) }, mode);
  const modes = MODES.map(modeButton);
  const hot = el(
    "button",
    { id: "hot-path", title: "Follow the costliest path down from the selected row (h)", onclick: followHotPath },
    "Hot path",
  );
  const titles = ["Total", "", "Self", "", "Frame", "Hottest line"].map((title) => el("span", {}, title));
  const [source, empty] = [sourcePane(), el("p", { class: "empty" })];
  const left = el(
    "div",
    { class: "column" },
    el("div", { class: "toolbar plain" }, el("span", { class: "choice" }, modes), hot),
    el("div", { class: "row titles" }, titles),
    empty,
    grid,
  );

  const select = (row) => row?.parent && adjust({ node: row.path, line: "" });
  const stepBy = (offset) => select(rows[Math.max(0, Math.min(rows.indexOf(selected) + offset, rows.length - 1))]);
  const page = () => Math.floor(grid.clientHeight / ROW_PIXELS);

  function toggle(row) {
    row.isOpen = !row.isOpen;
    select(row);
  }

  function followHotPath() {
    let row = selected.parent ? selected : rows.find((it) => it.children.length > 0);
    while (row?.children[0]?.inclusive >= HOT_SHARE * row?.inclusive) row = row.children[0];
    if (row) row.isOpen = true;
    select(row);
    grid.focus();
  }

  function rowElement(row, position) {
    const [colour, hasChildren] = [colourOfKind(frames.kind[row.frame]), row.children.length > 0];
    const cell = (name, ...content) => el("span", { class: name, role: "gridcell" }, content);
    const cost = (name, value) => [
      cell(name, value > 0 && amount(value)),
      cell("faint", value > 0 && percent(ratio(value, root.inclusive))),
    ];
    const twist = el("span", { class: "twist" }, hasChildren && (row.isOpen ? "▾" : "▸"));
    const name = cell(
      "frame",
      twist,
      swatch(colour),
      el(search?.matches[row.frame] ? "mark" : "span", { class: "name" }, row.name),
    );
    name.style.paddingLeft = `${Math.min(row.depth - 1, MOST_INDENTS) * 12 + 8}px`;
    name.title = row.name;
    const place = placeOf(row.hottest) || frames.module[row.frame];
    const attributes = {
      class: "row",
      role: "row",
      id: `row-${position}`,
      style: { top: `${position * ROW_PIXELS}px` },
      "aria-level": row.depth,
      "aria-selected": String(row === selected),
      "aria-expanded": hasChildren && String(row.isOpen),
      onclick: (event) => (event.target === twist || event.detail === 2 ? toggle(row) : select(row)),
    };
    const bar = stackedBar([[colour, row.inclusive]], root.inclusive);
    return el(
      "div",
      attributes,
      cost("total", row.inclusive),
      cost("self", row.exclusive),
      name,
      cell("faint place", place),
      bar,
    );
  }

  function draw() {
    const first = Math.max(0, Math.floor(grid.scrollTop / ROW_PIXELS) - 5);
    const inSight = rows.slice(first, first + Math.ceil(innerHeight / ROW_PIXELS) + 10);
    fill(
      body,
      inSight.map((row, offset) => rowElement(row, first + offset)),
    );
  }

  function update() {
    const costs = chosenCosts();
    const mode = MODES.includes(state.mode) ? state.mode : MODES[0];
    const newRoot = rootRow(costs, mode);
    if (newRoot !== root || searchResult() !== search) {
      [root, search] = [newRoot, searchResult()];
      if (!root.isOpen) openWhile(root, (row) => mode === "top-down" && row.inclusive >= OPEN_SHARE * costs.total);
      isShown = search ? applySearch(root, search) : () => true;
      grid.scrollTop = 0;
    }
    selected = root.find(state.node);
    for (let row = selected.parent; row; row = row.parent) row.isOpen = true;
    rows = openRows(root, isShown);
    modes.forEach((button, at) => (button.ariaPressed = String(MODES[at] === mode)));
    hot.hidden = mode === "flat";
    empty.hidden = rows.length > 0;
    fill(empty, costs.total > 0 ? "No frame matches the search." : emptyReason());
    body.style.height = `${rows.length * ROW_PIXELS}px`;
    source.show(selected);
    const position = rows.indexOf(selected);
    grid.setAttribute("aria-activedescendant", position < 0 ? "" : `row-${position}`);
    const top = position * ROW_PIXELS;
    if (position >= 0) grid.scrollTop = Math.min(top, Math.max(grid.scrollTop, top + ROW_PIXELS - grid.clientHeight));
    draw();
  }

  addKeys(grid, {
    ArrowUp: () => stepBy(-1),
    ArrowDown: () => stepBy(1),
    PageUp: () => stepBy(-page()),
    PageDown: () => stepBy(page()),
    Home: () => select(rows[0]),
    End: () => select(rows.at(-1)),
    ArrowLeft: () => (selected.isOpen && selected.children.length > 0 ? toggle(selected) : select(selected.parent)),
    ArrowRight: () => (selected.isOpen ? select(selected.children.find(isShown)) : toggle(selected)),
    Enter: () => toggle(selected),
    Escape: () => adjust({ node: "", line: "" }),
    h: followHotPath,
  });
  return { element: el("div", { class: "split" }, left, source.element), update, controls: ["costs"] };
}
