// One visitor's exchange with the server. Only this module sends anything of theirs.

import { smallJpeg } from "./camera.js";
import { withoutTags } from "./heif.js";
import { RequestError, requestJson } from "./request.js";

// Statuses that mean the model or the channels changed while a packet was being made.
const CHANGED = [404, 409];
const UNREADABLE = "This browser cannot read that file. Try a JPEG, or the camera.";

export class Visit {
  #position;
  #onSend;
  #saved = null;
  #sendsNear = false;

  // `position` is asked for its fix at each sending. `onSend` is told what is about to leave.
  constructor(position, onSend) {
    this.#position = position;
    this.#onSend = onSend;
  }

  async lookByPacket(encoder, shot, mayRetry = true) {
    if (!shot.canvas) throw new RequestError(UNREADABLE);
    try {
      const context = { ...shot.angles, fix: this.#position.fix };
      const { packet, channelBytes } = await encoder.encode(shot.canvas, context);
      // Making the first packet takes long enough for a change of mind.
      if (context.fix && !this.#position.fix) return this.lookByPacket(encoder, shot, mayRetry);
      this.#sendsNear = false;
      this.#onSend({ packet, channelBytes, context, visitBytes: this.#saved?.length });
      return await this.#post("look/packet", packet);
    } catch (error) {
      if (!mayRetry || !CHANGED.includes(error.status)) throw error;
      return this.lookByPacket(encoder, shot, false);
    }
  }

  // Most browsers cannot decode a HEIC, and the server can.
  async lookByPhoto({ canvas, file, angles }) {
    const photo = await (canvas ? smallJpeg(canvas) : withoutTags(file));
    if (!photo) throw new RequestError(UNREADABLE);
    const known = Object.entries(angles).filter(([, angle]) => angle !== null);
    const context = { ...angles, fix: this.#position.fix };
    this.#sendsNear = true;
    this.#onSend({ photo, isFullSize: !canvas, context, visitBytes: this.#saved?.length });
    return this.#post(`look/photo?${new URLSearchParams(known)}`, photo);
  }

  reject() {
    return this.#post("reject");
  }

  advice() {
    return this.#post("advice");
  }

  async #post(path, body) {
    const { fix } = this.#position;
    const headers = {};
    // What follows the full stop are the fixes of earlier packets.
    if (this.#saved) headers["Lookabout-Visit"] = fix ? this.#saved : this.#saved.split(".")[0];
    if (fix && this.#sendsNear)
      headers["Lookabout-Near"] = `${fix.lat},${fix.lon},${fix.accuracy_m}`;
    const reply = await requestJson(`api/${path}`, { method: "POST", headers, body });
    this.#saved = reply.visit;
    return reply;
  }
}
