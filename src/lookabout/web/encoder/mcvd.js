// The paper's codec, in the simplest form that its decoder takes: one channel, and plain bits.

import { ranking, similarities } from "./files.js";
import { apartM, cartesianM } from "./geo.js";

const VISUAL_PRECISION = 60;

export async function encodeMcvd(read, signature, fix, size) {
  const channel = chooseChannel(await read("division"), signature, fix);
  const bits = new Uint8Array(size - 2);
  const { header } = await read(`${channel}-0`);
  for (let part = 0, n = 0; part < header.parts && n < 8 * bits.length; part++) {
    const file = await read(`${channel}-${part}`);
    similarities(file, signature).forEach((coordinate, direction) => {
      if (coordinate > file.statistics[direction]) bits[n >> 3] |= 128 >> (n & 7);
      n++;
    });
  }
  return [channel >> 8, channel & 255, ...bits];
}

function chooseChannel(division, signature, fix) {
  const { cue } = division.header;
  const densities = similarities(division, signature).map((similarity, n) => {
    const visual = VISUAL_PRECISION * similarity;
    if (!fix || cue === "visual" || cue === "tag") return visual;
    const apart = apartM(cartesianM(fix.lat, fix.lon), division.places_m.subarray(3 * n));
    const variance = division.variances_m2[n];
    const spatial = division.log_weights[n] - apart ** 2 / (2 * variance) - Math.log(variance);
    return cue === "both" ? spatial + visual : spatial;
  });
  return ranking(densities)[0];
}
