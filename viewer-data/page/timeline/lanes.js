// The rows with their names and their axis, and what the pointer does there.
import { describeSlice, isLoad, slicesIn } from "../devices.js";
import { addTooltip, el, fill } from "../dom.js";
import { chosenRange } from "../filters.js";
import { adjust, go } from "../state.js";
import { chosenEvent, choosing } from "./chosen-event.js";
import { isWaiting, segmentsOf, statesOf, tracksOf } from "./content.js";
import { drawRows, rowLayout } from "./drawing.js";
import { rangeText, reframing, shareOfWindow, ticks, timeInWindow, visibleWindow } from "./window.js";
import { describeBox, describeState } from "./words.js";

const LEAST_DRAG_PIXELS = 3;
const SHARE_OF_SCREEN = 0.4;

export function timelineLanes() {
  const [canvas, names, axis] = [el("canvas"), el("div", { class: "names" }), el("div", { class: "axis" })];
  const selection = el("div", { class: "selection" });
  const plot = el("div", { class: "plot" }, canvas, selection);
  const sheet = el("div", {}, el("div", { class: "pinned" }, names, plot));
  const element = el("div", { class: "lanes", tabindex: 0, "aria-label": "Timeline", onscroll: draw }, sheet);
  let rows, layout, wantsEvents, drag;

  const shareAt = (event) =>
    Math.max(0, Math.min(1, (event.clientX - plot.getBoundingClientRect().left) / plot.clientWidth));
  const firstInSight = () => Math.floor(element.scrollTop / layout.height);

  function drawSelection(range) {
    selection.hidden = !range;
    const [left, right] = (range ?? []).map((time) => 100 * Math.max(-0.01, Math.min(1.01, shareOfWindow(time))));
    if (range) Object.assign(selection.style, { left: `${left}%`, width: `${right - left}%` });
  }

  function draw() {
    const first = firstInSight();
    const inSight = rows.slice(first, first + Math.ceil(element.clientHeight / layout.height) + 1);
    const top = first * layout.height - element.scrollTop;
    const style = (at) => ({ top: `${top + at * layout.height}px`, "line-height": `${layout.height}px` });
    fill(
      names,
      inSight.map((row, at) => el("div", { style: style(at) }, row.name)),
    );
    const [width, height] = [plot.clientWidth, element.clientHeight];
    drawRows(canvas, inSight, visibleWindow(), { width, height, layout, top, wantsEvents, chosen: chosenEvent() });
    axis.style.width = `${width}px`;
    const tick = ([time, label]) => el("span", { style: { left: `${shareOfWindow(time) * 100}%` } }, label);
    fill(axis, ticks(visibleWindow()).map(tick));
    drawSelection(chosenRange());
  }

  /** `inSight` is a row to scroll to, if any. */
  function show(shownRows, withEvents, inSight) {
    const room = Math.round(innerHeight * SHARE_OF_SCREEN);
    [rows, wantsEvents, layout] = [shownRows, withEvents, rowLayout(shownRows.length, room)];
    element.style.height = `${Math.min(rows.length * layout.height, room)}px`;
    sheet.style.height = `${rows.length * layout.height}px`;
    const top = rows.indexOf(inSight) * layout.height;
    if (top >= 0) element.scrollTop = Math.min(top, Math.max(element.scrollTop, top + layout.height - room));
    draw();
  }

  /** The row under the pointer, the innermost box there, and on the band the `state` or a stream's `slice`. */
  function pointedAt(event) {
    const y = event.clientY - sheet.getBoundingClientRect().top;
    const [row, time] = [rows[Math.floor(y / layout.height)], Math.floor(timeInWindow(shareAt(event)))];
    if (!row) return {};
    const [segment] = segmentsOf(row, [time, time + 1], wantsEvents);
    const boxes = segment.hasEvents ? tracksOf(row).boxes.itemsIn(segment.range) : [];
    if (isLoad(row)) return { row, box: boxes.at(-1), slice: !segment.hasEvents && slicesIn(row, segment.range)[0] };
    const level = Math.floor((y % layout.height) / layout.levelHeight);
    const box = boxes.findLast(({ depth }) => depth <= level || level >= layout.levels - 1);
    return {
      row,
      box,
      state: (!box || level >= layout.levels) && statesOf(row, segment)[0],
      isSingle: segment.hasEvents,
    };
  }

  function click(event) {
    if (chosenRange()) return go({ range: "" });
    const { row, box, state, isSingle } = pointedAt(event);
    const item = state && isSingle && isWaiting(state) ? state : box;
    adjust(choosing(item && { row, item }));
  }

  const dragged = (event) => [drag.share, shareAt(event)].map(timeInWindow).sort((a, b) => a - b);
  plot.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    drag = { share: shareAt(event), pans: event.shiftKey };
    plot.setPointerCapture(event.pointerId);
  });
  plot.addEventListener("pointermove", (event) => {
    if (!drag) return;
    if (!drag.pans) return drawSelection(dragged(event));
    adjust(reframing(1, drag.share - shareAt(event)));
    drag.share = shareAt(event);
  });
  plot.addEventListener("pointerup", (event) => {
    if (!drag || drag.pans) return;
    if (Math.abs(shareAt(event) - drag.share) * plot.clientWidth < LEAST_DRAG_PIXELS) click(event);
    else go({ range: rangeText(dragged(event)), ...choosing(null) });
  });
  plot.addEventListener("lostpointercapture", () => (drag = null));
  plot.addEventListener("wheel", (event) => {
    const sideways = event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY);
    if (!sideways && !event.ctrlKey && !event.metaKey && element.scrollHeight > element.clientHeight) return;
    event.preventDefault();
    if (sideways) adjust(reframing(1, (event.deltaX || event.deltaY) / plot.clientWidth));
    else adjust(reframing(Math.exp(event.deltaY / 300), 0, shareAt(event)));
  });
  addTooltip(plot, (event) => {
    const { row, box, state, slice } = drag ? {} : pointedAt(event);
    if (state) return describeState(row, state);
    return box ? describeBox(row, box) : slice && describeSlice(row, slice);
  });

  return { axis, element, show, firstInSight, scrollRows: (count) => element.scrollBy(0, count * layout.height) };
}
