// Draws the rows. A thread has its constructs' boxes above a band of its states. Where a pixel covers several states,
// they are stacked by their share of it. Hatching marks a sum, and boxes that are too narrow to tell apart.
import { GPU_COLOUR, PART_COLOURS } from "../colours.js";
import { isLoad, slicesIn } from "../devices.js";
import { NONE, contexts, data, kindOf, nameOf } from "../profile.js";
import { PART_COUNT, isRegion, isWaiting, regionAround, segmentsOf, statesOf, tracksOf } from "./content.js";
import { labelThatFits } from "./words.js";

const LEVEL_HEIGHT = 14;
const THIN_LEVEL_HEIGHT = 4;
const MOST_BOX_LEVELS = 3;
const NARROWEST_BOX = 2;
const NARROWEST_LABEL = 24;
const DARK_TEXT = "#111";

export const TRANSFER_COLOUR = `color-mix(in srgb, ${GPU_COLOUR} 45%, white)`;

const deepestNest = data.threads.reduce((most, thread) => Math.max(most, thread.events?.levels ?? 0), 1);
const wantedLevels = Math.min(deepestNest, MOST_BOX_LEVELS);

/**
 * How `rowCount` rows share about `room` pixels. A row has `levels` for boxes, of which the last also takes the deeper
 * ones. A low row has one thin level, and the boxes' labels on its band.
 */
export function rowLayout(rowCount, room) {
  const height = Math.max(LEVEL_HEIGHT, Math.min(LEVEL_HEIGHT * (3 + wantedLevels), Math.floor(room / rowCount)));
  const levels = Math.min(wantedLevels, Math.floor(height / LEVEL_HEIGHT) - 1);
  const levelHeight = levels > 0 ? LEVEL_HEIGHT : THIN_LEVEL_HEIGHT;
  const bandTop = Math.max(levels, 1) * levelHeight;
  const bandHeight = height - bandTop - (height >= 3 * LEVEL_HEIGHT ? 5 : 1);
  return { height, levels: Math.max(levels, 1), levelHeight, bandTop, bandHeight, isLow: levels === 0 };
}

/** A canvas takes no CSS variables. */
function resolved(canvas, colour) {
  canvas.style.color = colour;
  return getComputedStyle(canvas).color;
}

function hatching(pen, colour) {
  const tile = new OffscreenCanvas(6, 6).getContext("2d");
  tile.fillStyle = colour;
  for (let x = 0; x < 6; x++) tile.fillRect(x, 5 - x, 1, 1);
  return pen.createPattern(tile.canvas, "repeat");
}

function paints(canvas, pen) {
  const blue = (share, other) => resolved(canvas, `color-mix(in srgb, var(--blue) ${share}%, ${other})`);
  const plain = { gpu: GPU_COLOUR, transfer: TRANSFER_COLOUR, ink: "var(--ink)", paper: "var(--paper)" };
  return {
    ...Object.fromEntries(Object.entries(plain).map(([name, colour]) => [name, resolved(canvas, colour)])),
    parts: data.parts.map(([field]) => resolved(canvas, PART_COLOURS[field])),
    regions: [100, 75, 50].map((share) => blue(share, "black")),
    tasks: [40, 25].map((share) => blue(share, "white")),
    summedStates: hatching(pen, resolved(canvas, "color-mix(in srgb, var(--paper) 65%, transparent)")),
    summedBoxes: hatching(pen, blue(100, "black")),
  };
}

/** `top` is that of the first row. Without `wantsEvents`, only the summaries are drawn. */
export function drawRows(canvas, rows, window, { width, height, layout, top, wantsEvents, chosen }) {
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
  if (canvas.width === 0 || canvas.height === 0) return;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "11px system-ui, sans-serif";
  pen.textBaseline = "middle";
  const scale = width / (window[1] - window[0]);
  const within =
    ([from, to]) =>
    (time) =>
      (Math.max(from, Math.min(to, time)) - window[0]) * scale;
  const tools = { pen, paint: paints(canvas, pen), layout };
  pen.translate(0, top);
  for (const row of rows) {
    const segments = segmentsOf(row, window, wantsEvents).map((it) => ({ ...it, xOf: within(it.range) }));
    if (isLoad(row)) segments.forEach((segment) => drawStream(tools, row, segment));
    else {
      segments.forEach((segment) => (segment.states = statesOf(row, segment)));
      drawBand(tools, segments, width);
      segments.forEach((segment) => drawOverBand({ ...tools, xOf: segment.xOf }, row, segment));
    }
    if (row === chosen?.row) drawOutline({ ...tools, xOf: within(window) }, chosen.item);
    pen.translate(0, layout.height);
  }
}

function drawOverBand(tools, thread, segment) {
  const { pen, paint, layout, xOf } = tools;
  const { states } = segment;
  const runs = segment.hasEvents ? [] : runsOf(states);
  for (const { start, end } of runs.filter((run) => run.isSum)) {
    const [left, width] = [xOf(start), xOf(end) - xOf(start)];
    fillRect(pen, paint.summedStates, left, layout.bandTop, width, layout.bandHeight);
    fillRect(pen, paint.summedBoxes, left, 0, width, layout.levelHeight - 1);
    if (layout.isLow || width < 100) continue;
    fillRect(pen, paint.paper, left + 4, 0, pen.measureText("summed").width + 8, layout.levelHeight - 1);
    fillText(pen, paint.ink, "summed", left + 8, layout.levelHeight / 2);
  }
  const boxes = segment.hasEvents ? tracksOf(thread).boxes.itemsIn(segment.range) : runs.filter((run) => !run.isSum);
  for (let level = 0; level < layout.levels; level++) {
    drawLevel(
      tools,
      boxes.filter((box) => Math.min(box.depth, layout.levels - 1) === level),
      level * layout.levelHeight,
    );
  }
  if (layout.isLow || !segment.hasEvents) return;
  for (const { start, end, context } of states.filter(isWaiting)) {
    drawLabel(pen, DARK_TEXT, context, xOf(start), xOf(end), layout.bandTop + layout.bandHeight / 2);
  }
}

/** Joins neighbouring sums, and the neighbouring stretches of one region. A sum never joins a region. */
function runsOf(stretches) {
  const runs = [];
  for (const { start, end, context } of stretches) {
    const [isSum, region, last] = [context === NONE, regionAround(context), runs.at(-1)];
    if (last?.end === start && last.context === region && last.isSum === isSum) last.end = end;
    else if (isSum || region !== NONE) runs.push({ start, end, context: region, depth: 0, isSum });
  }
  return runs;
}

function drawBand({ pen, paint, layout }, segments, width) {
  const sums = new Float32Array(width * PART_COUNT);
  for (const { states, xOf } of segments) {
    for (const { start, end, shares } of states) {
      const [left, right] = [xOf(start), Math.min(xOf(end), width)];
      for (let x = Math.floor(left); x < right; x++) {
        const covered = Math.min(right, x + 1) - Math.max(left, x);
        for (let part = 0; part < PART_COUNT; part++) sums[x * PART_COUNT + part] += covered * shares[part];
      }
    }
  }
  const bottoms = new Float32Array(width).fill(layout.bandTop + layout.bandHeight);
  paint.parts.forEach((colour, part) => {
    pen.beginPath();
    for (let x = 0; x < width; x++) {
      const height = sums[x * PART_COUNT + part] * layout.bandHeight;
      if (height > 0.02) pen.rect(x, (bottoms[x] -= height), 1, height);
    }
    pen.fillStyle = colour;
    pen.fill();
  });
}

/** A construct has the same shade on every thread. A later box is drawn over the one that it is in. */
function drawLevel({ pen, paint, layout, xOf }, boxes, y) {
  const [height, crowd] = [layout.levelHeight - 1, new Path2D()];
  let crowdEnd = 0;
  boxes.forEach(({ start, end, context }, position) => {
    const [left, right] = [xOf(start), xOf(end)];
    if (right - left < NARROWEST_BOX) {
      const from = Math.max(Math.floor(left), crowdEnd);
      crowdEnd = Math.max(crowdEnd, Math.floor(right) + 1);
      if (from < crowdEnd) crowd.rect(from, y, crowdEnd - from, height);
      return;
    }
    const shades = isRegion(context) ? paint.regions : paint.tasks;
    fillRect(pen, paint.paper, left, y, right - left, height);
    fillRect(pen, shades[contexts.frame[context] % shades.length], left, y, right - left - 1, height);
    const room = Math.min(right, xOf(boxes[position + 1]?.start ?? end));
    if (layout.isLow) drawLabel(pen, DARK_TEXT, context, left, room, layout.bandTop + layout.bandHeight / 2);
    else drawLabel(pen, isRegion(context) ? "white" : DARK_TEXT, context, left, room, y + layout.levelHeight / 2);
  });
  for (const style of [paint.tasks[1], paint.summedBoxes]) {
    pen.fillStyle = style;
    pen.fill(crowd);
  }
}

const isTransfer = (context) => kindOf(context) === "device" && !nameOf(context).startsWith("<gpu kernel>");

function drawStream({ pen, paint, layout }, stream, { range, hasEvents, xOf }) {
  const height = layout.bandTop + layout.bandHeight;
  if (!hasEvents) {
    pen.beginPath();
    for (const { start, end, share } of slicesIn(stream, range)) {
      pen.rect(xOf(start), height * (1 - share), xOf(end) - xOf(start), height * share);
    }
    for (const style of [paint.gpu, paint.summedStates]) {
      pen.fillStyle = style;
      pen.fill();
    }
    return;
  }
  for (const { start, end, context } of tracksOf(stream).boxes.itemsIn(range)) {
    // A box that is narrower than a pixel only tints it, so a crowd of them shows the stream's load.
    const [left, width] = [xOf(start), xOf(end) - xOf(start)];
    const drawn = width > 2 * NARROWEST_BOX ? width - 1 : Math.max(width, 0.1);
    fillRect(pen, isTransfer(context) ? paint.transfer : paint.gpu, left, 0, drawn, height);
    drawLabel(pen, DARK_TEXT, context, left, left + width, height / 2);
  }
}

function drawOutline({ pen, paint, layout, xOf }, item) {
  const y = "depth" in item ? Math.min(item.depth, layout.levels - 1) * layout.levelHeight : layout.bandTop;
  const [left, right] = [xOf(item.start), xOf(item.end)];
  if (left === right && item.start < item.end) return;
  Object.assign(pen, { strokeStyle: paint.ink, lineWidth: 2 });
  pen.strokeRect(left - 1, y + 1, right - left + 1, layout.bandTop + layout.bandHeight - y - 1);
}

function drawLabel(pen, colour, context, left, right, y) {
  if (right - left < NARROWEST_LABEL) return;
  const label = labelThatFits(context, (text) => pen.measureText(text).width + 5 < right - left);
  fillText(pen, colour, label, left + 3, y);
}

function fillRect(pen, style, ...rectangle) {
  pen.fillStyle = style;
  pen.fillRect(...rectangle);
}

function fillText(pen, style, text, x, y) {
  pen.fillStyle = style;
  pen.fillText(text, x, y);
}
