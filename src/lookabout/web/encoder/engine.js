// From a picture to its signature and details, with the index's own ONNX graphs.

import * as ort from "../vendor/ort.wasm.min.mjs";
import { parseJson, readTensors } from "./files.js";
import { sized } from "./pixels.js";

export const RUNTIME_URL = new URL("../vendor/ort-wasm-simd-threaded.wasm", import.meta.url).href;

// `files` are the engine's, by name. A signature is one dense array.
export async function loadEngine(inputs, files, checkGraph, runtime) {
  // Threads need cross-origin isolation, and have failed on iOS.
  Object.assign(ort.env.wasm, { numThreads: 1, wasmBinary: runtime });
  const shares = files["shares.json"] ? parseJson(files["shares.json"]) : {};
  const parts = [];
  for (const [folder, sizing] of Object.entries(inputs)) {
    const weight = Math.sqrt(shares[folder.slice(0, -1)] ?? 1);
    parts.push({ folder, ...(await loadPart((name) => files[folder + name], sizing, weight)) });
  }
  const check = checkGraph && (await ort.InferenceSession.create(checkGraph));
  let checking = Promise.resolve();
  return {
    async describe(picture) {
      const blocks = [];
      const details = {};
      for (const part of parts) {
        const [block, arrays] = await part.describe(picture);
        blocks.push(block);
        for (const name in arrays) details[part.folder + name] = arrays[name].data;
      }
      const signature = new Float32Array(blocks.reduce((sum, block) => sum + block.length, 0));
      let at = 0;
      for (const block of blocks) {
        signature.set(block, at);
        at += block.length;
      }
      return { signature, details };
    },
    // The runtime takes one run at a time.
    evidence(ours, theirs) {
      const feeds = check.inputNames.map((input) => {
        const [, side, name] = input.match(/(\w+)\/(.*)/);
        return [input, new ort.Tensor({ ours, theirs }[side][name])];
      });
      const run = () => check.run(Object.fromEntries(feeds));
      checking = checking.then(run, run);
      return checking.then(({ evidence }) => evidence.data[0]);
    },
    release: () =>
      Promise.all([check, ...parts.flatMap((part) => part.graphs)].map((one) => one?.release())),
  };
}

async function loadPart(file, sizing, weight) {
  const extract = await ort.InferenceSession.create(file("extract.onnx"));
  const pool = await ort.InferenceSession.create(file("describe.onnx"));
  const idf = file("idf.safetensors") && readTensors(file("idf.safetensors")).idf;
  async function describe(picture) {
    const { width, height, data } = sized(picture, sizing);
    const pixels = new ort.Tensor("uint8", new Uint8Array(data.buffer), [height, width, 3]);
    const features = await extract.run({ pixels });
    features.size = { data: Float32Array.of(width, height) };
    if (features.descriptors?.size === 0) {
      const none = { cells: { data: new BigInt64Array() }, codes: { data: new Uint8Array() } };
      return [new Float32Array(idf.length), { ...features, ...none }];
    }
    const found = await pool.run(Object.fromEntries(pool.inputNames.map((n) => [n, features[n]])));
    const values = idf
      ? histogram(found, idf, parseJson(file("options.json")))
      : found.signature.data;
    return [values.map((value) => value * weight), { ...features, ...found }];
  }
  return { describe, graphs: [extract, pool] };
}

// The twin of `WordsEngine._signature`.
function histogram({ words, weights }, idf, { weighting, kernel }) {
  const values = new Float32Array(idf.length);
  const columns = Array.from(words.data, Number);
  for (const [n, word] of columns.entries()) values[word] += weights.data[n];
  for (const word of new Set(columns)) {
    if (weighting === "sqrt-tf-idf") values[word] = Math.sqrt(values[word]);
    if (weighting !== "tf") values[word] *= idf[word];
    if (kernel === "intersection") values[word] = Math.sqrt(values[word]);
  }
  const length = Math.sqrt(values.reduce((sum, value) => sum + value * value, 0)) + 1e-12;
  return values.map((value) => value / length);
}
