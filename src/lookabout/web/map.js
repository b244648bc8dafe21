// A Leaflet map that contacts nobody until its street tiles are switched on.

export function createMap(container, tilesSwitch) {
  const map = L.map(container, { preferCanvas: true, maxZoom: 19, zoomAnimation: false });
  map.attributionControl.setPrefix(false);
  L.control.scale({ imperial: false }).addTo(map);
  const streets = L.tileLayer("https://tile.openstreetmap.org/{z}/{x}/{y}.png", {
    maxZoom: 19,
    attribution:
      '© <a href="https://www.openstreetmap.org/copyright">OpenStreetMap</a> contributors',
  });
  tilesSwitch.checked = false;
  tilesSwitch.onchange = () => (tilesSwitch.checked ? streets.addTo(map) : streets.remove());
  return map;
}
