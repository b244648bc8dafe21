// The default codec's encoder: the twin of phone/anchors.py, phone/tree.py and space/tiles.py.

import { ranking, similarities } from "./files.js";
import { apartM, cartesianM, EARTH_RADIUS_M, RADIANS } from "./geo.js";

const LEAVES_PER_LOOK = 4;
const MOST_VIEWS_PER_LOOK = 3000;
const MOST_TILES = 12;
const TILE_DEG = 0.002;
const REACH_SIGMAS = 2.75;
const DISTANCE_PENALTY = 0.07;
const FARTHEST_NEARNESS = 1e-4;
const [WIDTH_BITS, FIRST_LEVEL_BITS, LEVEL_BITS] = [5, 7, 5];

// `read` gives an unpacked file of the codec by name.
export async function encodeAnchors(read, signature, fix, size) {
  const names = await channels(read, signature, fix);
  const files = (await Promise.all(names.map((name) => channelFiles(read, name)))).flat();
  const byId = new Map();
  for (const file of files) {
    similarities(file, signature).forEach((score, row) => {
      const id = file.view_ids[row];
      if (!byId.has(id))
        byId.set(id, { id, score, place: file.lat_lon.subarray(2 * row, 2 * row + 2) });
    });
  }
  const anchors = [...byId.values()];
  const best = anchors.reduce((most, anchor) => Math.max(most, anchor.score), 0);
  if (best <= 0) return [];
  const worth = ({ score, place }) =>
    score / best +
    (fix ? DISTANCE_PENALTY * Math.log(nearness(fix, place) + FARTHEST_NEARNESS) : 0);
  const order = ranking(anchors.map(worth)).slice(0, size);
  return packAnchors(
    order.map((n) => anchors[n]),
    size,
  );
}

export function packAnchors(anchors, size) {
  const digits = (value, count) => value.toString(2).padStart(count, "0");
  const width = Math.max(...anchors.map(({ id }) => id)).toString(2).length;
  const spare = 8 * size - WIDTH_BITS - (FIRST_LEVEL_BITS - LEVEL_BITS);
  const kept = anchors.slice(0, Math.floor(spare / (width + LEVEL_BITS)));
  let text = digits(width, WIDTH_BITS);
  let top = 1;
  kept
    .sort((a, b) => b.score - a.score)
    .forEach(({ id, score }, rank) => {
      const bits = rank ? LEVEL_BITS : FIRST_LEVEL_BITS;
      const share = Math.max(score / top, 0) ** (rank ? 1 : 0.5);
      const level = Math.min(Math.floor(share * 2 ** bits), 2 ** bits - 1);
      text += digits(id, width) + digits(level, bits);
      if (!rank) top = ((level + 0.5) / 2 ** bits) ** 2;
    });
  return text.match(/.{1,8}/g).map((byte) => parseInt(byte.padEnd(8, "0"), 2));
}

function nearness(fix, [lat, lon]) {
  const apart = apartM(cartesianM(fix.lat, fix.lon), cartesianM(lat, lon));
  return Number.isNaN(apart) ? 1 : Math.exp(-0.5 * (apart / fix.spreadM) ** 2);
}

async function channelFiles(read, name) {
  const { header } = await read(`${name}-0`);
  return Promise.all(Array.from({ length: header.parts }, (_, part) => read(`${name}-${part}`)));
}

async function channels(read, signature, fix) {
  const directory = fix && (await read("directory"));
  const near = directory?.header.leaves > LEAVES_PER_LOOK ? tilesNear(directory, fix) : [];
  const names = [];
  let views = 0;
  for (const tile of near.slice(0, MOST_TILES)) {
    views += tile.views;
    if (views <= MOST_VIEWS_PER_LOOK) names.push(`tile-${tile.key}`);
  }
  if (near.length && names.length === near.length) return names;
  return names.concat(await nearestLeaves(read, signature));
}

function tilesNear({ tiles, tile_views: views }, fix) {
  const reachDeg = (REACH_SIGMAS * fix.spreadM) / EARTH_RADIUS_M / RADIANS;
  const gap = (offsetDeg) => Math.max(Math.abs(offsetDeg) - TILE_DEG / 2, 0);
  return Array.from(tiles, (key, n) => {
    const lat = (Math.floor(key / 2 ** 18) + 0.5) * TILE_DEG - 90;
    const columns = Math.ceil((360 / TILE_DEG) * Math.cos(lat * RADIANS));
    const eastDeg = (((((key % 2 ** 18) + 0.5) / columns) * 360 - fix.lon + 360) % 360) - 180;
    const gapDeg = Math.hypot(gap(lat - fix.lat), gap(eastDeg * Math.cos(fix.lat * RADIANS)));
    return { key, views: views[n], gapDeg };
  })
    .filter(({ gapDeg }) => gapDeg <= reachDeg)
    .sort((a, b) => a.gapDeg - b.gapDeg);
}

async function nearestLeaves(read, signature) {
  const leaves = [];
  const branches = ranking(similarities(await read("tree"), signature)).slice(0, LEAVES_PER_LOOK);
  for (const branch of branches) {
    similarities(await read(`tree-${branch}`), signature).forEach((score, leaf) => {
      leaves.push({ name: `leaf-${branch * 2 ** 16 + leaf}`, score });
    });
  }
  return leaves
    .sort((a, b) => b.score - a.score)
    .slice(0, LEAVES_PER_LOOK)
    .map(({ name }) => name);
}
