import { el } from "./dom.js";

const KEYS = [
  [
    "Anywhere",
    [
      ["1 to 5", "change the view"],
      ["/", "search"],
      ["m", "next metric"],
      ["t", "light or dark"],
      ["?", "this list"],
    ],
  ],
  [
    "Flame graph",
    [
      ["arrows", "move"],
      ["Enter", "zoom in"],
      ["Esc", "zoom out"],
    ],
  ],
  [
    "Tree",
    [
      ["↑ ↓", "move"],
      ["← →", "close, open"],
      ["h", "follow the hot path"],
      ["Esc", "close the source"],
    ],
  ],
  [
    "Regions",
    [
      ["↑ ↓", "move"],
      ["Enter", "show it in the tree"],
      ["s", "show its slowest instance"],
    ],
  ],
  [
    "Timeline",
    [
      ["+ - wheel", "zoom"],
      ["← →", "pan"],
      ["n p", "next, previous region, task or kernel"],
      ["w W", "next, previous wait"],
      ["↑ ↓", "the same on another row"],
      ["f", "zoom to the event"],
      ["Enter", "select what is in sight"],
      ["z", "zoom to the range"],
      ["0", "whole run"],
      ["Esc", "drop the event, or the range"],
    ],
  ],
];

export function helpDialog() {
  const pair = ([key, meaning]) => [el("dt", {}, el("kbd", {}, key)), el("dd", {}, meaning)];
  const groups = KEYS.map(([title, keys]) => el("section", {}, el("h3", {}, title), el("dl", {}, keys.map(pair))));
  return el(
    "dialog",
    { "aria-label": "Keys" },
    el("div", {}, groups),
    el("form", { method: "dialog" }, el("button", {}, "Close")),
  );
}
