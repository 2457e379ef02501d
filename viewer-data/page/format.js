// Quantities, written as ompanalyze writes them.

const TIME_UNITS = [
  [1, "s"],
  [1e-3, "ms"],
  [1e-6, "µs"],
];
const BYTE_UNITS = [
  [1e12, "TB"],
  [1e9, "GB"],
  [1e6, "MB"],
  [1e3, "kB"],
];

/** Three digits in the largest unit that fits, or else a whole number in the smallest. */
function scaled(quantity, units, smallest) {
  const [size, unit] = units.find(([size]) => Math.abs(quantity) >= 0.9995 * size) ?? smallest;
  const value = quantity / size;
  const decimals = size === smallest[0] ? 0 : [99.95, 9.995].filter((bound) => Math.abs(value) < bound).length;
  return `${value.toFixed(decimals)} ${unit}`;
}

export function duration(seconds) {
  return seconds === 0 ? "0" : scaled(seconds, TIME_UNITS, [1e-9, "ns"]);
}

export function bytes(number) {
  return scaled(number, BYTE_UNITS, [1, "B"]);
}

export function count(number) {
  return Math.round(number).toLocaleString("en-US");
}

export function counted(number, noun) {
  return `${count(number)} ${noun}${number === 1 ? "" : noun.endsWith("s") ? "es" : "s"}`;
}

export function percent(share, decimals = 1) {
  return `${(share * 100).toFixed(decimals)}%`;
}

export function ratio(part, whole) {
  return whole > 0 ? part / whole : 0;
}

export function baseName(path) {
  return path.slice(path.lastIndexOf("/") + 1);
}

export function placeName(site) {
  return site.line > 0 ? `${baseName(site.file)}:${site.line}` : site.function;
}
