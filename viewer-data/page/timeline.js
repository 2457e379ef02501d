// The timeline, above the flame graph that its selected range filters. Times are nanoseconds.
import { GPU_COLOUR, PART_COLOURS, legend } from "./colours.js";
import { describeSlice, isLoad, slicesIn } from "./devices.js";
import { addTooltip, el, fill } from "./dom.js";
import { chosenLoads, chosenRange, chosenThreads, isFiltered, parseRange } from "./filters.js";
import { flameView } from "./flame-view.js";
import { counted, duration } from "./format.js";
import { addKeys } from "./keys.js";
import { NONE, data, frames, kindOf, nameOf, nearest } from "./profile.js";
import { spansIn, trackOf } from "./range.js";
import { adjust, go, state } from "./state.js";
import { drawRows, regionOf } from "./timeline-drawing.js";

const SHORTEST_WINDOW = 1000;
const LEAST_DRAG_PIXELS = 3;

const rangeText = (times) => times.map(Math.round).join("-");

/** Round times across the window, each with just the digits that tell it from its neighbours. */
function ticks([from, to]) {
  const power = 10 ** Math.floor(Math.log10((to - from) / 10));
  const step = power * [1, 2, 5, 10].find((factor) => (to - from) / (factor * power) <= 10);
  const [size, unit] = [
    [1e9, "s"],
    [1e6, "ms"],
    [1e3, "µs"],
  ].find(([size]) => to >= size) ?? [1, "ns"];
  const decimals = Math.max(0, -Math.floor(Math.log10(step / size) + 1e-9));
  const times = Array.from({ length: 11 }, (_, at) => (Math.ceil(from / step) + at) * step).filter((time) => time < to);
  return times.map((time) => [time, `${(time / size).toFixed(decimals)} ${unit}`]);
}

function describeSpan(thread, span) {
  const task = nearest(span.context, (context) => ["task", "parallel", "teams"].includes(kindOf(context)));
  const region = regionOf(span) === NONE ? "outside any region" : `in ${frames.name[regionOf(span)]}`;
  return [
    `${thread.name}: ${duration((span.end - span.start) / 1e9)} from ${duration(span.start / 1e9)}`,
    ...span.times.map((time, at) => time > 0 && `${data.states[at][0]}: ${duration(time / 1e9)}`),
    span.isMixed ? `Short stretches, summed. One of them was ${region}.` : region,
    task !== NONE && kindOf(task) === "task" && `in ${nameOf(task)}`,
  ];
}

export function timelineView() {
  const runEnd = data.threads.reduce(
    (end, thread) => Math.max(end, trackOf(thread).spans.at(-1)?.end ?? 0),
    SHORTEST_WINDOW,
  );
  const flame = flameView();
  const [canvas, names, axis] = [el("canvas"), el("div", { class: "names" }), el("div", { class: "axis" })];
  const selection = el("div", { class: "selection" });
  const plot = el("div", { class: "plot" }, canvas, selection);
  const sheet = el("div", {}, el("div", { class: "pinned" }, names, plot));
  const lanes = el("div", { class: "lanes", tabindex: 0, "aria-label": "Timeline", onscroll: draw }, sheet);
  let rows, rowHeight, drag;

  const visible = () => parseRange(state.window) ?? [0, runEnd];
  const shareOf = (time) => (time - visible()[0]) / (visible()[1] - visible()[0]);
  const shareAt = (event) =>
    Math.max(0, Math.min(1, (event.clientX - plot.getBoundingClientRect().left) / plot.clientWidth));
  const timeAt = (share) => visible()[0] + share * (visible()[1] - visible()[0]);

  /** Scales the window's length around the time at `pivot`, and moves it by `shift` lengths. */
  function reframe(scale, shift, pivot = 0.5) {
    const length = Math.max(SHORTEST_WINDOW, Math.min(runEnd, (timeAt(1) - timeAt(0)) * scale));
    const from = Math.max(0, Math.min(runEnd - length, timeAt(pivot) + (shift - pivot) * length));
    adjust({ window: length < runEnd ? rangeText([from, from + length]) : "" });
  }

  function drawSelection(range) {
    selection.hidden = !range;
    const [left, right] = (range ?? []).map((time) => 100 * Math.max(-0.01, Math.min(1.01, shareOf(time))));
    if (range) Object.assign(selection.style, { left: `${left}%`, width: `${right - left}%` });
  }

  function draw() {
    const height = Math.min(rows.length * rowHeight, Math.round(innerHeight * 0.4));
    [lanes.style.height, sheet.style.height] = [`${height}px`, `${rows.length * rowHeight}px`];
    const first = Math.floor(lanes.scrollTop / rowHeight);
    const inSight = rows.slice(first, first + Math.ceil(height / rowHeight) + 1);
    const top = first * rowHeight - lanes.scrollTop;
    const style = (at) => ({ top: `${top + at * rowHeight}px`, "line-height": `${rowHeight}px` });
    fill(
      names,
      inSight.map((row, at) => el("div", { style: style(at) }, row.name)),
    );
    drawRows(canvas, inSight, visible(), { width: plot.clientWidth, height, rowHeight, top });
    axis.style.width = `${plot.clientWidth}px`;
    fill(
      axis,
      ticks(visible()).map(([time, label]) => el("span", { style: { left: `${shareOf(time) * 100}%` } }, label)),
    );
    drawSelection(chosenRange());
  }

  const dragged = (event) => [drag.share, shareAt(event)].map(timeAt).sort((a, b) => a - b);
  plot.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    drag = { share: shareAt(event), pans: event.shiftKey };
    plot.setPointerCapture(event.pointerId);
  });
  plot.addEventListener("pointermove", (event) => {
    if (!drag) return;
    if (!drag.pans) return drawSelection(dragged(event));
    reframe(1, drag.share - shareAt(event));
    drag.share = shareAt(event);
  });
  plot.addEventListener("pointerup", (event) => {
    const isClick = drag && Math.abs(shareAt(event) - drag.share) * plot.clientWidth < LEAST_DRAG_PIXELS;
    if (drag && !drag.pans) go({ range: isClick ? "" : rangeText(dragged(event)) });
  });
  plot.addEventListener("lostpointercapture", () => (drag = null));
  plot.addEventListener("wheel", (event) => {
    const sideways = event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY);
    if (!sideways && !event.ctrlKey && !event.metaKey && lanes.scrollHeight > lanes.clientHeight) return;
    event.preventDefault();
    if (sideways) reframe(1, (event.deltaX || event.deltaY) / plot.clientWidth);
    else reframe(Math.exp(event.deltaY / 300), 0, shareAt(event));
  });
  addTooltip(plot, (event) => {
    const row = rows[Math.floor((event.clientY - sheet.getBoundingClientRect().top) / rowHeight)];
    const time = timeAt(shareAt(event));
    if (!row || drag) return null;
    const [partsIn, describe] = isLoad(row) ? [slicesIn, describeSlice] : [spansIn, describeSpan];
    const [part] = partsIn(row, [time, time + 1]);
    return part && describe(row, part);
  });

  const actions = {
    "+": () => reframe(0.5, 0),
    "-": () => reframe(2, 0),
    z: () => chosenRange() && go({ window: state.range }),
    0: () => go({ window: "" }),
    ArrowLeft: () => reframe(1, -0.2),
    ArrowRight: () => reframe(1, 0.2),
    Enter: () => go({ range: rangeText(visible()) }),
    Escape: () => go({ range: "" }),
  };
  addKeys(lanes, { ...actions, "=": actions["+"] });
  const button = ([key, label]) => el("button", { onclick: actions[key], title: `Key: ${key}` }, label);
  const buttons = [
    ["+", "Zoom in"],
    ["-", "Zoom out"],
    ["z", "Zoom to range"],
    ["0", "Whole run"],
  ].map(button);
  const colours = [["region", "var(--blue)"], ...data.states.map(([name, part]) => [name, PART_COLOURS[part]])];
  if (data.loads.length > 0) colours.push(["GPU busy", GPU_COLOUR]);
  const hint = el("span", { class: "faint" }, "Drag to filter the flame graph; Shift-drag pans.");
  const unfold = el("button", { id: "sleepers", onclick: () => go({ sleepers: state.sleepers ? "" : "shown" }) });
  const footer = el("footer", {}, legend(colours), hint, el("span", { class: "choice" }, unfold, buttons));

  function update() {
    // A thread that was asked for by its number is never folded away.
    const isSleeper = (thread) => thread.only_sleeps && !isFiltered("thread");
    const threads = chosenThreads();
    const sleepers = threads.filter(isSleeper).length;
    unfold.hidden = sleepers === 0;
    fill(unfold, `${state.sleepers ? "Hide" : "Show"} ${counted(sleepers, "sleeping thread")}`);
    rows = [...threads.filter((thread) => state.sleepers || !isSleeper(thread)), ...chosenLoads()];
    rows.sort((a, b) => a.rank - b.rank);
    rowHeight = Math.max(14, Math.min(56, Math.floor((innerHeight * 0.4) / rows.length)));
    buttons[2].disabled = !chosenRange();
    draw();
    flame.update();
  }
  return {
    element: el(
      "div",
      { class: data.summary.processes > 1 ? "column timeline ranks" : "column timeline" },
      axis,
      lanes,
      footer,
      flame.element,
    ),
    update,
    controls: ["costs"],
  };
}
