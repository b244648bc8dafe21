// A walk as a map, in the page that `lookabout track` writes.

import { element } from "./dom.js";
import { isSameFloor, PlaceMap, pointOf } from "./map.js";

const COLOUR = "#1f5fbf";
const END_COLOURS = ["#1a9850", "#d73027"];

export default class WalkMap {
  #parent;

  constructor(parent) {
    this.#parent = parent;
  }

  // `stretches` are runs of found pictures, each on one floor.
  show(stretches, floorPictures) {
    const pictures = stretches.flat();
    const floors = [...new Set(pictures.map(({ floor }) => floor ?? ""))];
    const choice = element(
      "select",
      {},
      ...floors.map((name) => new Option(name || "unnamed", name)),
    );
    const label = element("label", { hidden: floors.length < 2 }, "Floor", choice);
    this.#parent.append(
      element(
        "p",
        {},
        "It starts at the green dot and ends at the red. Point at a dot for its name.",
      ),
      element("div", { className: "map-controls" }, label),
    );
    const onPlan = pictures[0].lat === null; // On the Earth, `x` may be any column of the table.
    const map = new PlaceMap(this.#parent, "Map of the walk", onPlan ? floorPictures : null);
    const marks = L.featureGroup().addTo(map.leaflet);
    const ends = [pictures[0], pictures.at(-1)];
    choice.onchange = () => {
      const here = stretches.filter(([{ floor }]) => isSameFloor(floor, choice.value));
      const fit = { padding: [30, 30], maxZoom: map.nearZoom + 1, animate: false };
      map.leaflet.fitBounds(here.flat().map(pointOf), fit);
      map.showFloor(choice.value);
      marks.clearLayers();
      for (const stretch of here) draw(stretch, ends, marks);
    };
    choice.onchange();
  }
}

function draw(stretch, ends, marks) {
  L.polyline(stretch.map(pointOf), { color: COLOUR, weight: 2, interactive: false }).addTo(marks);
  for (const picture of stretch) {
    const end = END_COLOURS[ends.indexOf(picture)];
    const look = { radius: end ? 8 : 3.5, stroke: false, fillColor: end ?? COLOUR, fillOpacity: 1 };
    // Leaflet would read a string as HTML.
    L.circleMarker(pointOf(picture), look)
      .bindTooltip(() => element("span", {}, `${picture.name}, within ${picture.radius_m} m`))
      .addTo(marks);
  }
}
