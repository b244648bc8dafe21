// The operator's survey map.

import { $, element } from "./dom.js";
import { createMap } from "./map.js";

const SHADES = ["#440154", "#3b528b", "#21918c", "#5ec962", "#fde725"];
// Eight wedges for each of more places than this would be slow, and too small to read.
const MOST_WITH_DIRECTIONS = 300;
const RADIUS_PX = 14;

let map = null;
let marks = null;
let surveyed = [];

function shade(chance) {
  return SHADES[Math.round(chance * (SHADES.length - 1))];
}

export function showSurvey({ features }) {
  surveyed = features
    .filter(({ geometry }) => geometry)
    .map(
      ({
        geometry: {
          coordinates: [lon, lat],
        },
        properties,
      }) => ({ at: L.latLng(lat, lon), ...properties }),
    );
  $("survey").hidden = !surveyed.length;
  if (!surveyed.length) return;
  map ??= createMap($("map"), $("tiles"))
    .fitBounds(
      surveyed.map(({ at }) => at),
      { padding: [30, 30], maxZoom: 18 },
    )
    .on("moveend", draw);
  draw();
}

function draw() {
  const places = surveyed.filter(({ at }) => map.getBounds().contains(at));
  marks?.remove();
  marks = L.layerGroup().addTo(map);
  const hasDirections = places.length <= MOST_WITH_DIRECTIONS;
  for (const place of places) {
    if (hasDirections)
      place.confidence_by_direction.forEach((chance, n) => wedge(place.at, 45 * n, chance));
    const look = {
      radius: hasDirections ? RADIUS_PX + 3 : 4,
      stroke: Boolean(place.photograph_next),
      color: "#e0457b",
      weight: 2,
      fillColor: shade(place.best_confidence),
      fillOpacity: hasDirections ? 0 : 1,
    };
    // Leaflet would read a string as HTML.
    L.circleMarker(place.at, look)
      .bindTooltip(() => element("span", {}, caption(place)))
      .addTo(marks);
  }
}

function wedge(at, headingDeg, chance) {
  const centre = map.latLngToLayerPoint(at);
  const corners = [-22.5, 22.5].map((offsetDeg) => {
    const angle = ((headingDeg + offsetDeg) * Math.PI) / 180;
    return map.layerPointToLatLng(
      centre.add([RADIUS_PX * Math.sin(angle), -RADIUS_PX * Math.cos(angle)]),
    );
  });
  const look = { stroke: false, fillColor: shade(chance), fillOpacity: 1, interactive: false };
  L.polygon([at, ...corners], look).addTo(marks);
}

function caption({ label, path, grade, good_views: good, confused_with: rival }) {
  return `${label ?? path}: ${grade}, ${good} good views of 8${rival ? `; looks like ${rival}` : ""}`;
}
