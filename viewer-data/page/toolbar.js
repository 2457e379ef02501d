// The metric, the search and the filters, which all views share.
import { addKeys, el, fill } from "./dom.js";
import { count, counted, duration, percent, ratio } from "./format.js";
import { data, hasThreadCosts } from "./profile.js";
import { adjust, amount, chosenCosts, chosenMetric, chosenThreads, go, isInTimeline } from "./state.js";
import { parseList, parseRange, searchResult, state } from "./state.js";

const METRIC_MEANINGS = {
  time: "each thread's wall time",
  cpu: "CPU time",
  "idle-blame": "others' idling and waiting, on its cause",
  "serial-blame": "workers' idling, on the serial code",
  "mutex-blame": "lock wait, on the holder",
  "fault-count": "page faults, estimated",
  "fault-time": "the kernel's time for page faults",
  "refault-time": "the part of that for memory that was held before",
  "kernel-time": "time in kernels, on the device",
  "kernel-count": "kernels launched",
  "copy-time": "time in copies, on the device",
  "copyin-bytes": "bytes copied to devices",
  "copyout-bytes": "bytes copied from devices",
  "gpu-idle-blame": "devices' idling, on the host code",
};

function textField(name, attributes) {
  const input = el("input", { id: name, spellcheck: "false", autocomplete: "off", ...attributes });
  input.addEventListener("input", () => adjust({ [name]: input.value }));
  const leave = () => document.querySelector("main [tabindex]")?.focus();
  addKeys(input, { Enter: leave, Escape: () => (input.value ? adjust({ [name]: "" }) : leave()) });
  return input;
}

/** Its `update` takes the names of the controls that the view uses. */
export function toolbar() {
  const option = ({ name }) => el("option", { value: name }, [name, METRIC_MEANINGS[name]].filter(Boolean).join(": "));
  const metric = el("select", { id: "metric", onchange: () => go({ metric: metric.value }) }, data.metrics.map(option));
  const list = { class: "list", placeholder: "all", title: "Numbers or ranges, as in 0,4-7" };
  const fields = {
    search: textField("search", { type: "search", placeholder: "Search frames  ( / )", "aria-label": "Search frames" }),
    rank: textField("rank", list),
    thread: textField("thread", list),
  };
  const forCosts = [el("label", {}, "Metric", metric), fields.search];
  const range = el("button", { id: "range", title: "Show the whole run again", onclick: () => go({ range: "" }) });
  const status = el("span", { id: "status", class: "faint", role: "status" });
  const element = el(
    "div",
    { class: "toolbar" },
    forCosts,
    data.rank_costs.length > 0 && el("label", {}, "Ranks", fields.rank),
    hasThreadCosts && el("label", {}, "Threads", fields.thread),
    range,
    status,
  );

  function update(controls) {
    element.hidden = controls.length === 0;
    if (element.hidden) return;
    const [hasCosts, times] = [controls.includes("costs"), parseRange(state.range)];
    forCosts.forEach((control) => (control.hidden = !hasCosts));
    metric.value = chosenMetric().name;
    data.metrics.forEach((it, at) => (metric.options[at].disabled = Boolean(times) && !isInTimeline(it)));
    for (const [name, input] of Object.entries(fields)) {
      if (input.value !== state[name]) input.value = state[name];
      input.ariaInvalid = String(name !== "search" && !parseList(state[name]));
    }
    range.hidden = !times || !hasCosts;
    if (times) fill(range, `${duration((times[1] - times[0]) / 1e9)} from ${duration(times[0] / 1e9)} ×`);
    fill(status, statusText(hasCosts));
  }
  return { element, update };
}

function statusText(hasCosts) {
  const [chosen, all] = [chosenThreads().length, data.threads.length];
  const threads = (chosen < all ? `${count(chosen)} of ` : "") + counted(all, "thread");
  if (!hasCosts) return threads;
  const [{ total }, search] = [chosenCosts(), searchResult()];
  const matched = search ? `matches: ${amount(search.cost)} (${percent(ratio(search.cost, total))}) of ` : "";
  return `${matched}${amount(total)} on ${threads}${parseRange(state.range) ? "; shares are estimates" : ""}`;
}
