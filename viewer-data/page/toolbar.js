// The metric, the search and the filters, which all views share.
import { amount, chosenCosts, chosenMetric, searchResult, usableMetrics } from "./costs.js";
import { el, fill } from "./dom.js";
import { chosenRange, chosenThreads, filterProblem } from "./filters.js";
import { count, counted, duration, percent, ratio } from "./format.js";
import { addKeys, focusFirstPane, wasClicked } from "./keys.js";
import { data, hasThreadCosts } from "./profile.js";
import { adjust, go, state } from "./state.js";

const METRIC_MEANINGS = {
  time: "each thread's wall time",
  cpu: "CPU time",
  "idle-blame": "others' idling and waiting, on its cause",
  "serial-blame": "workers' idling, on the serial code",
  "mutex-blame": "lock wait, on the holder",
  "set-aside": "sleep and idling that are no loss",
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

/** `alongWith` has the other changes that a new text brings. */
function textField(name, attributes, alongWith = {}) {
  const input = el("input", { id: name, spellcheck: "false", autocomplete: "off", ...attributes });
  const set = (text) => adjust({ [name]: text, ...alongWith });
  input.addEventListener("input", () => set(input.value));
  addKeys(input, { Enter: focusFirstPane, Escape: () => (input.value ? set("") : focusFirstPane()) });
  return input;
}

function metricChoice() {
  const option = ({ name }) => el("option", { value: name }, [name, METRIC_MEANINGS[name]].filter(Boolean).join(": "));
  function onchange() {
    go({ metric: choice.value });
    if (wasClicked(choice)) focusFirstPane();
  }
  const choice = el("select", { id: "metric", onchange }, data.metrics.map(option));
  return choice;
}

/** Its `update` takes the names of the controls that the view uses. */
export function toolbar() {
  const metric = metricChoice();
  const list = { class: "list", placeholder: "all", title: "Numbers or ranges, as in 0,4-7" };
  const search = { type: "search", placeholder: "Search frames  ( / )", "aria-label": "Search frames" };
  const fields = {
    // A closed row could hide a match.
    search: textField("search", search, { closed: "" }),
    rank: textField("rank", list),
    thread: textField("thread", list),
  };
  const forCosts = [el("label", {}, "Metric", metric), fields.search];
  const range = el("button", { id: "range", title: "Show the whole run again", onclick: () => go({ range: "" }) });
  const status = el("span", { id: "status", class: "faint", role: "status" });
  const caveat = el("p", { id: "caveat", role: "status" });
  const element = el(
    "div",
    { class: "toolbar" },
    forCosts,
    data.rank_costs.length > 0 && el("label", {}, "Ranks", fields.rank),
    hasThreadCosts && el("label", {}, "Threads", fields.thread),
    range,
    status,
    caveat,
  );

  function update(controls) {
    element.hidden = controls.length === 0;
    if (element.hidden) return;
    const [hasCosts, times] = [controls.includes("costs"), chosenRange()];
    forCosts.forEach((control) => (control.hidden = !hasCosts));
    metric.value = chosenMetric().name;
    data.metrics.forEach((it, at) => (metric.options[at].disabled = !usableMetrics().includes(it)));
    for (const [name, input] of Object.entries(fields)) {
      if (input.value !== state[name]) input.value = state[name];
      input.ariaInvalid = String(name !== "search" && filterProblem(name) !== null);
    }
    range.hidden = !times || !hasCosts;
    if (times) fill(range, `${duration((times[1] - times[0]) / 1e9)} from ${duration(times[0] / 1e9)} ×`);
    fill(status, statusText(hasCosts));
    fill(caveat, filterProblem("rank") ?? filterProblem("thread"));
  }
  return { element, update };
}

function statusText(hasCosts) {
  const [chosen, all] = [chosenThreads().length, data.threads.length];
  const threads = (chosen < all ? `${count(chosen)} of ` : "") + counted(all, "thread");
  if (!hasCosts) return threads;
  const [{ total }, search] = [chosenCosts(), searchResult()];
  const matched = search ? `matches: ${amount(search.cost)} (${percent(ratio(search.cost, total))}) of ` : "";
  return `${matched}${amount(total)} on ${threads}${chosenRange() ? "; shares are estimates" : ""}`;
}
