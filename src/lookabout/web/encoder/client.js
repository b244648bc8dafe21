// The page's handle on the encoder's worker.

import { RequestError } from "../request.js";

export class Encoder {
  #worker = null;
  #onProgress;

  // `onProgress` is told how many bytes of the encoder have arrived.
  constructor(onProgress = () => {}) {
    this.#onProgress = onProgress;
  }

  load() {
    return this.#ask({});
  }

  // `context` may have a `fix`, a `heading` and `turned_deg`.
  encode(canvas, context) {
    const { width, height } = canvas;
    const { data } = canvas.getContext("2d").getImageData(0, 0, width, height);
    return this.#ask({ picture: { width, height, channels: 4, data }, context });
  }

  #ask(task) {
    this.#worker ??= new Worker(new URL("worker.js", import.meta.url), { type: "module" });
    this.#worker.onmessage = ({ data }) => this.#onProgress(data.received);
    return new Promise((resolve, reject) => {
      const { port1, port2 } = new MessageChannel();
      port1.onmessage = ({ data }) => {
        if (data.result) return resolve(data.result);
        // A worker remembers a module that failed to load, so the next try gets a new one.
        if (data.status === undefined) this.#discard();
        reject(new RequestError(data.message, data.status));
      };
      this.#worker.addEventListener("error", () => {
        this.#discard();
        reject(new RequestError("The encoder could not be loaded.", 0));
      });
      this.#worker.postMessage(task, [port2]);
    });
  }

  #discard() {
    this.#worker?.terminate();
    this.#worker = null;
  }
}
