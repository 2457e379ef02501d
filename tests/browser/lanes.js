// Reading the timeline's rows and its chosen event.
import { readFileSync } from "node:fs";

import { quantity } from "./harness.js";

/** The line of the test's program that has the mark. */
export function lineOf(mark) {
  const lines = readFileSync(process.env.SOURCE, "utf8").split("\n");
  return lines.findIndex((line) => line.endsWith(`// @${mark}`)) + 1;
}

export const nanoseconds = (...seconds) => seconds.map((time) => Math.round(time * 1e9)).join("-");

/** The chosen event's `title` and `row`, and its `start` and `length` in seconds. Null if there is none. */
export async function chosenEvent(page) {
  if (!(await page.isVisible("#event"))) return null;
  const [title, facts] = (await page.innerText("#event [role=status]")).split("\n");
  const [, length, start, row] = /^(.*) from ([\d.]+) s on (.*?)(?: · .*)?$/.exec(facts);
  return { title, facts, row, start: Number(start), length: quantity(length).value };
}

/** Presses the key until the event stays the same, and gives those on the way. */
export async function stepThrough(page, key) {
  const events = [];
  for (;;) {
    await page.keyboard.press(key);
    const event = await chosenEvent(page);
    if (JSON.stringify(event) === JSON.stringify(events.at(-1) ?? null)) return events;
    events.push(event);
  }
}

/** The screen position of a share of the window's width and a share of a row's height. */
export async function pointOn(page, row, across, down) {
  const plot = await page.locator(".plot").boundingBox();
  const name = await page.locator(".names").getByText(row, { exact: true }).boundingBox();
  return [plot.x + plot.width * across, name.y + name.height * down];
}

export async function tooltipOn(page, ...place) {
  await page.mouse.move(...(await pointOn(page, ...place)));
  return (await page.isVisible(".tooltip")) ? page.innerText(".tooltip") : null;
}

/** The texts that the canvas has. */
export function drawnLabels(page) {
  return page.evaluate(() => {
    const [labels, pen] = [[], document.querySelector("canvas").getContext("2d")];
    pen.fillText = (text) => labels.push(text);
    dispatchEvent(new Event("resize"));
    delete pen.fillText;
    return labels.filter(Boolean);
  });
}

/** The distinct colours, as `r,g,b,a`, in a short level line from this place on. */
export async function coloursOn(page, ...place) {
  const read = (canvas, [x, y]) => {
    // Chromium logs a warning if one canvas is read more than once.
    const [copy, box] = [new OffscreenCanvas(12, 1).getContext("2d"), canvas.getBoundingClientRect()];
    copy.drawImage(canvas, Math.round(box.x - x), Math.round(box.y - y));
    const { data } = copy.getImageData(0, 0, 12, 1);
    return [...new Set(Array.from({ length: 12 }, (_, at) => data.slice(4 * at, 4 * at + 4).join()))];
  };
  return page.locator("canvas").evaluate(read, await pointOn(page, ...place));
}
