// The default codec's encoder: the twin of phone/anchors.py and of what that imports.

import { ranking, similarities } from "./files.js";
import { apartM, cartesianM, EARTH_RADIUS_M, RADIANS } from "./geo.js";

const LEAVES_PER_LOOK = 4;
const MOST_VIEWS_PER_LOOK = 3000;
const MOST_TILES = 12;
const TILE_DEG = 0.002;
const REACH_SIGMAS = 2.75;
const DISTANCE_PENALTY = 0.07;
const FARTHEST_NEARNESS = 1e-4;
const CHECKED_ANCHORS = 6;
const EVIDENCE_POWER = 0.5;
const ONE_IN = 4;
const [WIDTH_BITS, FIRST_LEVEL_BITS, LEVEL_BITS, EVIDENCE_BITS] = [5, 7, 5, 5];
const EVIDENCE_LEVELS_PER_DOUBLING = 5;

// `read` gives an unpacked file of the codec by name, and `check` the evidence for a view's id.
export async function encodeAnchors(read, signature, fix, size, check) {
  const names = await channels(read, signature, fix);
  const files = (await Promise.all(names.map((name) => channelFiles(read, name)))).flat();
  const byId = new Map();
  for (const file of files) {
    similarities(file, signature).forEach((score, row) => {
      const id = file.view_ids[row];
      const place = file.lat_lon.subarray(2 * row, 2 * row + 2);
      const penalty = fix ? -Math.log(nearness(fix, place) + FARTHEST_NEARNESS) : 0;
      if (!byId.has(id)) byId.set(id, { id, score, penalty, evidence: 0 });
    });
  }
  const anchors = [...byId.values()];
  if (!anchors.some(({ score }) => score > 0)) return [];
  if (check) {
    const checked = bestFirst(anchors).slice(0, CHECKED_ANCHORS);
    const found = await Promise.all(checked.map(({ id }) => check(id)));
    for (const [n, anchor] of checked.entries()) anchor.evidence = found[n];
  }
  return packAnchors(bestFirst(anchors).slice(0, size), size, Boolean(check));
}

function bestFirst(anchors) {
  const scores = anchors.map(({ score, evidence }) => score * (1 + evidence) ** EVIDENCE_POWER);
  const unaided = ranking(scores);
  const worth = anchors.map(
    (one, n) => scores[n] / scores[unaided[0]] - DISTANCE_PENALTY * one.penalty,
  );
  const ranks = [];
  for (const [rank, n] of ranking(worth).entries()) ranks[n] = rank;
  for (const [rank, n] of unaided.entries()) ranks[n] = Math.min(ranks[n], ONE_IN * rank + 0.5);
  return ranking(ranks.map((rank) => -rank)).map((n) => anchors[n]);
}

export function packAnchors(anchors, size, isChecked) {
  const digits = (value, count) =>
    Math.min(value, 2 ** count - 1)
      .toString(2)
      .padStart(count, "0");
  const width = Math.max(...anchors.map(({ id }) => id)).toString(2).length;
  let text = (isChecked ? digits(0, WIDTH_BITS) : "") + digits(width, WIDTH_BITS);
  const spare = 8 * size - text.length - (FIRST_LEVEL_BITS - LEVEL_BITS);
  const count = Math.floor(spare / (width + LEVEL_BITS + (isChecked ? EVIDENCE_BITS : 0)));
  const kept = anchors.slice(0, count).sort((a, b) => b.score - a.score);
  let top = 1;
  for (const [rank, { id, score, evidence }] of kept.entries()) {
    const bits = rank ? LEVEL_BITS : FIRST_LEVEL_BITS;
    const share = Math.max(score / top, 0) ** (rank ? 1 : 0.5);
    const level = Math.min(Math.floor(share * 2 ** bits), 2 ** bits - 1);
    text += digits(id, width) + digits(level, bits);
    if (!rank) top = ((level + 0.5) / 2 ** bits) ** 2;
    const doublings = Math.log2(1 + 2 * Math.max(evidence, 0));
    if (isChecked)
      text += digits(Math.round(EVIDENCE_LEVELS_PER_DOUBLING * doublings), EVIDENCE_BITS);
  }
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
  const names = await nearestLeaves(read, signature);
  let views = 0;
  for (const tile of near.slice(0, MOST_TILES)) {
    views += tile.views;
    if (views <= MOST_VIEWS_PER_LOOK) names.push(`tile-${tile.key}`);
  }
  return names;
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
