// Ranges of scene.c, which ends in a sleep of 300 ms.
import assert from "node:assert/strict";

import { assertShows, inBrowser, json, quantity, writePage } from "./harness.js";

const inTree = (name) => json("tree", "--thread", "0", "--focus", name).total;
const end = json("threads").processes[0].elapsed_s * 1e9;

await inBrowser(async (page, open) => {
  const file = writePage();
  const inRange = async (from, to, name) => {
    const range = `${Math.round(from)}-${Math.round(to)}`;
    await open(file, `#view=tree&mode=flat&thread=0&range=${range}&search=${encodeURIComponent(name)}`);
    return page.textContent("#status");
  };
  for (const name of ["prepare", "descend", "<omp barrier wait>"]) {
    assertShows(await inRange(0, 2 * end, name), inTree(name), name);
  }
  // An account without samples puts its few milliseconds on the CPU with its sleep, or the other way round.
  const offCpu = quantity(await inRange(0, 2 * end, "<off cpu>")).value;
  assert(offCpu > 0.28 && Math.abs(offCpu - inTree("<off cpu>")) < 0.02, `${offCpu} s off the CPU`);
});
