// One visitor's exchange with the server. Only this module sends anything of theirs.

import { smallJpeg } from "./camera.js";
import { RequestError, requestJson } from "./request.js";

// Statuses that mean the model or the channels changed while a packet was being made.
const CHANGED = [404, 409];

export class Visit {
  #saved = null;
  #near = null;

  // `onSend` is told what is about to leave the phone.
  constructor(onSend) {
    this.onSend = onSend;
  }

  async lookByPacket(encoder, { canvas, context }, mayRetry = true) {
    if (!canvas) throw new RequestError("This browser cannot read that file. Try a JPEG.");
    try {
      const { packet, channelBytes } = await encoder.encode(canvas, context);
      this.#near = null;
      this.onSend({ packet, channelBytes, context, visitBytes: this.#saved?.length });
      return await this.#post("look/packet", packet);
    } catch (error) {
      if (!mayRetry || !CHANGED.includes(error.status)) throw error;
      return this.lookByPacket(encoder, { canvas, context }, false);
    }
  }

  // The server reads formats that a browser may not, so such a file goes as it is.
  async lookByPhoto({ canvas, file, context }) {
    const photo = canvas ? await smallJpeg(canvas) : file;
    const { fix, ...angles } = context;
    const known = Object.entries(angles).filter(([, angle]) => angle !== null);
    this.#near = fix && `${fix.lat},${fix.lon},${fix.accuracy_m}`;
    this.onSend({ photo, isOriginal: !canvas, context, visitBytes: this.#saved?.length });
    return this.#post(`look/photo?${new URLSearchParams(known)}`, photo);
  }

  reject() {
    return this.#post("reject");
  }

  advice() {
    return this.#post("advice");
  }

  async #post(path, body) {
    const headers = {};
    if (this.#saved) headers["Lookabout-Visit"] = this.#saved;
    if (this.#near) headers["Lookabout-Near"] = this.#near;
    const reply = await requestJson(`api/${path}`, { method: "POST", headers, body });
    this.#saved = reply.visit;
    return reply;
  }
}
