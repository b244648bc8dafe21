// Showing an answer, and what left the phone to get it.

import { candidateCard } from "./candidate.js";
import { $, element, formatBytes } from "./dom.js";
import { createMap } from "./map.js";
import { requestJson } from "./request.js";

let map = null;
let marks = null;

export function showAnswer({ found, confidence, candidates: [best] }) {
  const percent = Math.min(Math.round(100 * confidence), 99);
  const verdict = found ? `Found, ${percent}% sure` : `Not found. Best guess, ${percent}% sure:`;
  $("answer").hidden = false;
  $("answer").classList.toggle("found", found);
  $("result").replaceChildren(best ? candidateCard(best, verdict) : element("h2", {}, "Not found"));
  $("reject").hidden = !best;
  $("place").hidden = best?.lat === undefined;
  if (!$("place").hidden) showPlace(best);
}

export function hideAnswer() {
  $("answer").hidden = $("reject").hidden = true;
}

async function showPlace({ lat, lon, view_id: viewId }) {
  map ??= createMap($("map"), $("tiles"));
  marks?.remove();
  const shown = (marks = L.layerGroup().addTo(map.invalidateSize().setView([lat, lon], 17)));
  const here = { radius: 9, color: "white", fillColor: "#0b6bcb", fillOpacity: 1 };
  const answer = L.circleMarker([lat, lon], here).addTo(shown);
  // The other photos only give the map some shape, so it can do without them.
  for (const point of await requestJson(`api/coverage/${viewId}`).catch(() => [])) {
    L.circleMarker(point, { radius: 3, stroke: false, color: "#7c8796", fillOpacity: 1 }).addTo(
      shown,
    );
  }
  answer.bringToFront();
}

export function showSent({ packet, channelBytes, photo, isOriginal, context, visitBytes }) {
  const sensed = [
    context.fix && "your position",
    context.heading !== null && "the compass",
    context.turned_deg !== null && "your turn",
  ].filter(Boolean);
  const along = sensed.length ? `, with ${new Intl.ListFormat("en").format(sensed)}` : "";
  const notes = [visitBytes && `Earlier looks: ${formatBytes(visitBytes)}.`];
  let what, proof;
  if (packet) {
    what = `${packet.length} bytes${along}. No picture.`;
    proof = element(
      "code",
      {},
      Array.from(packet, (byte) => byte.toString(16).padStart(2, "0")).join(""),
    );
    notes.push(channelBytes && `Fetched: ${formatBytes(channelBytes)}.`);
  } else if (isOriginal) {
    what = `your whole file of ${formatBytes(photo.size)}, tags included${along}.`;
  } else {
    what = `this picture, ${formatBytes(photo.size)}${along}.`;
    proof = element("img", { src: URL.createObjectURL(photo), alt: "The picture that was sent" });
    proof.onload = () => URL.revokeObjectURL(proof.src);
  }
  const text = [`Left the phone: ${what}`, ...notes.filter(Boolean)].join(" ");
  $("sent").replaceChildren(element("p", {}, text), proof ?? "");
}
