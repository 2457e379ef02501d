// The way from a region's row to its slowest instance on the timeline.
import { el, prose } from "../dom.js";
import { chosenThreads } from "../filters.js";
import { stateLink } from "../links.js";
import { data, hasTimeline } from "../profile.js";
import { choosing, eventNamed, eventText } from "./chosen-event.js";
import { rangeText } from "./window.js";
import { lengthAndStart } from "./words.js";

function showingSlowest({ thread, window, ...instance }) {
  const filters = chosenThreads().includes(data.threads[thread]) ? {} : { rank: "", thread: "" };
  const event = eventNamed(eventText(thread, instance));
  return { view: "timeline", window: rangeText(window), range: "", ...filters, ...choosing(event) };
}

function whyNoSlowest() {
  if (!hasTimeline) return "To see its slowest instance, measure with `omprun -t`.";
  return ["None of its instances was recorded singly.", ...data.detail.notes.slice(-1)].join(" ");
}

export function slowestInstance({ slowest }) {
  if (!slowest) return el("p", { id: "slowest", class: "faint" }, prose(whyNoSlowest()));
  return el(
    "p",
    { id: "slowest" },
    stateLink(() => showingSlowest(slowest), "Slowest instance", { title: "Key: s" }),
    `: ${lengthAndStart(slowest)} on ${data.threads[slowest.thread].name}. `,
    prose(slowest.notes.join(" ")),
  );
}
