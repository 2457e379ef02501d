// Building elements. Strings only ever become text nodes or attribute values, never markup.

/** An attribute that starts with `on` is a listener, and `style` is an object. Absent values are skipped. */
export function el(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.entries(value).forEach((pair) => element.style.setProperty(...pair));
    else if (isPresent(value)) element.setAttribute(name, value);
  }
  return fill(element, ...children);
}

/** Replaces the children with these, which may be in nested arrays. */
export function fill(element, ...children) {
  element.replaceChildren();
  children
    .flat(Infinity)
    .filter(isPresent)
    .forEach((child) => element.append(child));
  return element;
}

function isPresent(value) {
  return value !== undefined && value !== null && value !== false;
}

/** One of the analyzer's sentences, which have commands and code in backticks. */
export function prose(text) {
  return text.split(/`([^`]+)`/).map((part, at) => (at % 2 ? el("code", {}, part) : part));
}

/** A name that loses its middle where there is no room, since the line at its end tells it from its neighbours. */
export function keepingLine(name) {
  const [, start, line] = /^(.*?)(:\d+)?$/s.exec(name);
  return el("span", { class: "keeps-line" }, el("span", {}, start), line);
}

export async function readData() {
  const text = atob(document.getElementById("data").textContent);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  const data = await new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).json();
  document.getElementById("unopened").remove();
  return data;
}

const tooltip = document.body.appendChild(el("div", { class: "tooltip", role: "tooltip", hidden: true }));

/** `linesAt(event)` gives the tooltip's lines, or nothing. */
export function addTooltip(element, linesAt) {
  element.addEventListener("pointerleave", hideTooltip);
  element.addEventListener("pointermove", (event) => {
    const lines = linesAt(event);
    tooltip.hidden = !lines;
    if (!lines) return;
    fill(
      tooltip,
      lines.filter(Boolean).map((line) => el("div", {}, line)),
    );
    tooltip.style.left = "0";
    const { offsetWidth: width, offsetHeight: height } = tooltip;
    const fitsBelow = event.clientY + height + 24 < innerHeight;
    tooltip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - width - 8))}px`;
    tooltip.style.top = `${fitsBelow ? event.clientY + 18 : event.clientY - height - 10}px`;
  });
}

export function hideTooltip() {
  tooltip.hidden = true;
}
