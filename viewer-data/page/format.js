// Quantities, written as ompanalyze writes them.

const TIME_UNITS = [
  [1, "s"],
  [1e-3, "ms"],
  [1e-6, "µs"],
];

export function duration(seconds) {
  if (seconds === 0) return "0";
  const [size, unit] = TIME_UNITS.find(([size]) => Math.abs(seconds) >= 0.9995 * size) ?? [1e-9, "ns"];
  const value = seconds / size;
  const decimals = unit === "ns" ? 0 : [99.95, 9.995].filter((bound) => Math.abs(value) < bound).length;
  return `${value.toFixed(decimals)} ${unit}`;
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
