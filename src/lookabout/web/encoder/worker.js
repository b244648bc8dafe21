// Makes packets away from the page's thread. It only ever downloads: no picture leaves it.

import { RequestError, request } from "../request.js";
import { encodeAnchors } from "./anchors.js";
import { loadEngine, RUNTIME_URL } from "./engine.js";
import { parseJson, unpackFile } from "./files.js";
import { withSpread } from "./geo.js";
import { encodeMcvd } from "./mcvd.js";
import { pack, payloadBytes } from "./packet.js";

const BITS = 128;
const MOST_KEPT_FILES = 128;

let loaded = null;
let codecFiles = new Map();

function downlink(path) {
  return new URL(`../downlink/${path}`, import.meta.url).href;
}

// The present model, with its engine ready. After a refit this downloads the new one.
async function currentModel() {
  const card = parseJson(await (await request(downlink("current/model.json"))).arrayBuffer());
  if (loaded?.fingerprint !== card.fingerprint) {
    await loaded?.engine.release();
    loaded = null;
    loaded = { fingerprint: card.fingerprint, engine: await downloadEngine(card) };
  }
  return card;
}

async function downloadEngine(card) {
  // A browser's own cache may drop so large a file, or refuse it from a self-signed server.
  const name = `encoder-${card.fingerprint}`;
  const store = await self.caches?.open(name).catch(() => null);
  for (const old of store ? await caches.keys() : []) {
    if (old.startsWith("encoder-") && old !== name) await caches.delete(old);
  }
  let received = 0;
  const counted = () =>
    new TransformStream({
      transform(chunk, stream) {
        received += chunk.length;
        postMessage({ received });
        stream.enqueue(chunk);
      },
    });
  async function download(url, isFrozen) {
    const kept = isFrozen && (await store?.match(url));
    const response = kept || (await request(url, { signal: null }));
    const data = await new Response(response.body.pipeThrough(counted())).arrayBuffer();
    if (isFrozen && !kept) await store?.put(url, new Response(data)).catch(() => {}); // It is full.
    return data;
  }
  const files = {};
  for (const file of Object.keys(card.engine_files)) {
    files[file] = await download(downlink(`${card.fingerprint}/engine/${file}`), true);
  }
  const check = card.checked ? await download(downlink(`${card.fingerprint}/check.onnx`)) : null;
  return loadEngine(card.inputs, files, check, await download(RUNTIME_URL));
}

async function encode({ picture, context }) {
  const card = await currentModel();
  const { signature, details } = await loaded.engine.describe(picture);
  let channelBytes = 0;
  if (codecFiles.size > MOST_KEPT_FILES) codecFiles = new Map();
  function read(name) {
    const isFrozen = card.codec !== "anchors" || name.startsWith("tree");
    return fetched(`codec/${name}${isFrozen ? "" : `?revision=${card.revision}`}`);
  }
  async function check(viewId) {
    return loaded.engine.evidence(details, await fetched(`details/${viewId}`));
  }
  async function fetched(path) {
    const url = downlink(`${card.fingerprint}/${path}`);
    if (!codecFiles.has(url)) {
      const data = await (await request(url)).arrayBuffer();
      channelBytes += data.byteLength;
      codecFiles.set(url, await unpackFile(data));
    }
    return codecFiles.get(url);
  }
  const encoder = card.codec === "anchors" ? encodeAnchors : encodeMcvd;
  const fix = withSpread(context.fix, card.radius_m);
  const size = payloadBytes(BITS, context);
  const payload = await encoder(read, signature, fix, size, card.checked && check);
  return { packet: pack(payload, context, card.fingerprint), channelBytes };
}

let queue = Promise.resolve();

self.onmessage = ({ data, ports: [port] }) => {
  queue = queue
    .then(() => (data.picture ? encode(data) : currentModel()))
    .then(
      (result) => port.postMessage({ result }),
      (error) => {
        const known = error instanceof RequestError;
        const message = known ? error.message : `The encoder failed: ${error.message ?? error}`;
        port.postMessage({ message, status: error.status });
      },
    );
};
