// Building elements. Children that are strings stay text, whatever they hold.

export function $(id) {
  return document.getElementById(id);
}

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function formatBytes(count) {
  if (count < 1000) return `${count} bytes`;
  return count < 1e6 ? `${Math.round(count / 1e3)} KB` : `${Math.round(count / 1e6)} MB`;
}

// Empty for a thing that has no position.
export function formatPosition({ lat, lon, x, y }) {
  if (x !== undefined) return `${x.toFixed(1)} m, ${y.toFixed(1)} m on the plan`;
  return lat === undefined ? "" : `${lat.toFixed(5)}, ${lon.toFixed(5)}`;
}
