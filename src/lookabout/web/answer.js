// Showing an answer, and what left the phone to get it.

import { candidateCard } from "./candidate.js";
import { $, element, formatBytes } from "./dom.js";
import { PlaceMap, pointOf } from "./map.js";
import { requestJson } from "./request.js";

let map = null;
let marks = null;

export function showAnswer({ found, confidence, candidates: [best] }, about) {
  const percent = Math.min(Math.round(100 * confidence), 99);
  const verdict = found ? `Found, ${percent}% sure` : `Not found. Best guess, ${percent}% sure:`;
  $("answer").hidden = false;
  $("answer").classList.toggle("found", found);
  $("result").replaceChildren(best ? candidateCard(best, verdict) : element("h2", {}, "Not found"));
  $("reject").hidden = !best;
  $("place").hidden = (best?.lat ?? best?.x) === undefined;
  if (!$("place").hidden) showPlace(best, about);
}

export function hideAnswer() {
  $("answer").hidden = $("reject").hidden = true;
}

async function showPlace(best, { floors }) {
  const onPlan = best.x !== undefined;
  const name = "Map of the answer and the photos near it";
  map ??= new PlaceMap($("place"), name, onPlan ? floors : null);
  marks?.remove();
  const shown = L.layerGroup().addTo(
    map.leaflet.invalidateSize().setView(pointOf(best), map.nearZoom),
  );
  marks = shown;
  map.showFloor(best.floor);
  const here = { radius: 9, color: "white", fillColor: "#0b6bcb", fillOpacity: 1 };
  const answer = L.circleMarker(pointOf(best), here).addTo(shown);
  const other = { radius: 3, stroke: false, color: "#7c8796", fillOpacity: 1 };
  // The other photos only give the map some shape, so it can do without them.
  for (const point of await requestJson(`api/coverage/${best.view_id}`).catch(() => [])) {
    L.circleMarker(onPlan ? point.reverse() : point, other).addTo(shown);
  }
  answer.bringToFront();
}

export function showSent({ packet, channelBytes, photo, isFullSize, context, visitBytes }) {
  const sensed = [
    context.fix && "your position",
    context.heading !== null && "the compass",
    context.turned_deg !== null && "your turn",
  ].filter(Boolean);
  const along = sensed.length ? `, with ${new Intl.ListFormat("en").format(sensed)}` : "";
  const notes = [visitBytes && `Earlier looks: ${formatBytes(visitBytes)}.`];
  let what;
  let proof;
  if (packet) {
    what = `${packet.length} bytes${along}. No picture.`;
    proof = element(
      "code",
      {},
      Array.from(packet, (byte) => byte.toString(16).padStart(2, "0")).join(""),
    );
    notes.push(channelBytes && `Fetched: ${formatBytes(channelBytes)}.`);
  } else if (isFullSize) {
    what = `your photo at full size, ${formatBytes(photo.size)}, without its tags${along}.`;
  } else {
    what = `this picture, ${formatBytes(photo.size)}${along}.`;
    proof = element("img", { src: URL.createObjectURL(photo), alt: "The picture that was sent" });
    proof.onload = () => URL.revokeObjectURL(proof.src);
  }
  const text = [`Left the phone: ${what}`, ...notes.filter(Boolean)].join(" ");
  $("sent").replaceChildren(element("p", {}, text), proof ?? "");
}
