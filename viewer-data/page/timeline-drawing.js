// Draws the threads' and devices' rows. Where a pixel covers several states, they are stacked by their share of it.
import { GPU_COLOUR, PART_COLOURS } from "./colours.js";
import { isLoad, slicesIn } from "./devices.js";
import { NONE, contexts, data, frames, kindOf, nearest } from "./profile.js";
import { STATE_COUNT, spansIn } from "./range.js";

const STRIP_PIXELS = 15;
const LEAST_ROW_WITH_STRIP = 34;

/** The frame of the innermost region around a span, or NONE. */
export function regionOf(span) {
  span.region ??= nearest(span.context, (context) => ["parallel", "teams"].includes(kindOf(context)));
  return span.region === NONE ? NONE : contexts.frame[span.region];
}

/** A canvas takes no CSS variables. */
function resolved(canvas, colour) {
  canvas.style.color = colour;
  return getComputedStyle(canvas).color;
}

export function drawRows(canvas, rows, window, { width, height, rowHeight, top }) {
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "11px system-ui, sans-serif";
  const colours = {
    states: data.states.map(([, part]) => resolved(canvas, PART_COLOURS[part])),
    gpu: resolved(canvas, GPU_COLOUR),
    regions: [85, 55].map((share) => resolved(canvas, `color-mix(in srgb, var(--blue) ${share}%, black)`)),
  };
  const xOf = (time) => Math.max(0, Math.min(width, ((time - window[0]) / (window[1] - window[0])) * width));
  const strip = rowHeight >= LEAST_ROW_WITH_STRIP ? STRIP_PIXELS : 3;
  rows.forEach((row, position) => {
    const y = top + position * rowHeight;
    if (isLoad(row)) return drawLoad(pen, slicesIn(row, window), xOf, y + 1, rowHeight - 2, colours);
    const spans = spansIn(row, window);
    drawRegions(pen, spans, xOf, y + 1, strip, colours);
    drawStates(pen, sharesByPixel(spans, xOf, width), y + 1 + strip, rowHeight - strip - (strip > 3 ? 6 : 2), colours);
  });
}

function sharesByPixel(spans, xOf, width) {
  const shares = new Float32Array(width * STATE_COUNT);
  for (const { start, end, times } of spans) {
    const [left, right] = [xOf(start), xOf(end)];
    for (let x = Math.floor(left); x < right; x++) {
      const covered = (Math.min(right, x + 1) - Math.max(left, x)) / (end - start);
      for (let state = 0; state < STATE_COUNT; state++) shares[x * STATE_COUNT + state] += covered * times[state];
    }
  }
  return shares;
}

function drawStates(pen, shares, y, height, colours) {
  const bottoms = new Float32Array(shares.length / STATE_COUNT).fill(y + height);
  colours.states.forEach((colour, state) => {
    pen.beginPath();
    for (let x = 0; x < bottoms.length; x++) {
      const part = shares[x * STATE_COUNT + state] * height;
      if (part > 0) pen.rect(x, (bottoms[x] -= part), 1, part);
    }
    pen.fillStyle = colour;
    pen.fill();
  });
}

function drawLoad(pen, slices, xOf, y, height, colours) {
  pen.beginPath();
  for (const { start, end, share } of slices) {
    pen.rect(xOf(start), y + height * (1 - share), xOf(end) - xOf(start), height * share);
  }
  pen.fillStyle = colours.gpu;
  pen.fill();
}

function drawRegions(pen, spans, xOf, y, height, colours) {
  const runs = [];
  for (const span of spans) {
    if (runs.at(-1)?.frame === regionOf(span)) runs.at(-1).end = span.end;
    else runs.push({ frame: regionOf(span), start: span.start, end: span.end });
  }
  runs
    .filter((run) => run.frame !== NONE)
    .forEach(({ frame, start, end }, position) => {
      const [left, width] = [xOf(start), xOf(end) - xOf(start)];
      pen.fillStyle = colours.regions[position % 2];
      pen.fillRect(left, y, width, height - 1);
      if (height < STRIP_PIXELS || width < 20) return;
      const place = frames.name[frame].replace(/^<omp \w+> /, "");
      const label = [place, place.replace(/^.*:/, ":")].find((text) => pen.measureText(text).width + 4 < width) ?? "";
      pen.fillStyle = "white";
      pen.fillText(label, left + 3, y + 11);
    });
}
