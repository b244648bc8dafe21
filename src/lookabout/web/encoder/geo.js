// The parts of space/geo.py that choosing a channel needs.

export const EARTH_RADIUS_M = 6371008.8;
export const RADIANS = Math.PI / 180;

export function withSpread(fix, radiusM) {
  return fix && { ...fix, spreadM: Math.hypot(fix.accuracy_m / 2.4477, radiusM / 2) };
}

export function cartesianM(lat, lon) {
  const ring = EARTH_RADIUS_M * Math.cos(lat * RADIANS);
  const up = EARTH_RADIUS_M * Math.sin(lat * RADIANS);
  return [ring * Math.cos(lon * RADIANS), ring * Math.sin(lon * RADIANS), up];
}

export function apartM(first, second) {
  return Math.hypot(first[0] - second[0], first[1] - second[1], first[2] - second[2]);
}
