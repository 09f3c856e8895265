// The map, and which part of the city it shows.

import { element, make } from "./dom.js";
import { change, state } from "./state.js";

const CREDIT = 'Map data © <a href="https://www.openstreetmap.org/copyright">OpenStreetMap</a> contributors';
const TILES = "https://tile.openstreetmap.org/{z}/{x}/{y}.png";
const MARGIN_DEG = 0.005; // a pin works this far outside the roads

export const map = L.map("map", { zoomControl: false, minZoom: 3, maxZoom: 19, zoomSnap: 0.25, fadeAnimation: false });
let city, shownView;

export const fit = (bounds) => map.fitBounds(bounds, { padding: [32, 32], maxZoom: 17, animate: false });

/** Move the view if it misses any of these points. */
export function reveal(points) {
  if (city && !map.getBounds().pad(-0.04).contains(points)) fit(L.latLngBounds(points).pad(0.1));
}

export function showView(scene) {
  const isNewCity = scene.city !== city;
  city = scene.city;
  if (!city) return;
  if (state.view && state.view !== shownView) map.setView(state.view.slice(0, 2), state.view[2], { animate: false });
  const pins = [state.from, state.to].filter(Boolean);
  const isElsewhere = state.view && isNewCity && !extent().intersects(map.getBounds());
  if (!state.view || isElsewhere) {
    const isHere = (point) => point && extent().contains(point);
    fit(pins.length === 2 && pins.every(isHere) ? L.latLngBounds(pins).pad(0.3) : extent(0));
    if (isElsewhere && ![...pins, state.street].some(isHere)) change({ from: null, to: null, street: null });
  }
}

function extent(margin = MARGIN_DEG) {
  const [south, west, north, east] = city.bounds;
  return L.latLngBounds([south - margin, west - margin], [north + margin, east + margin]);
}

map.on("moveend", () => {
  shownView = [map.getCenter().lat, map.getCenter().lng, map.getZoom()];
  change({ view: shownView });
});
new ResizeObserver(() => map.invalidateSize()).observe(element("map"));

map.attributionControl.setPrefix(false).addAttribution(CREDIT);
L.control.zoom({ position: "topright" }).addTo(map);
const whole = make("button", { id: "whole", title: "Show the whole map", onclick: () => city && fit(extent(0)) });
L.DomEvent.disableClickPropagation(whole);
Object.assign(L.control({ position: "topright" }), { onAdd: () => whole }).addTo(map);

const tiles = L.tileLayer(TILES, { className: "background", zIndex: 1, maxZoom: 19 });
element("tiles").checked = false;
element("tiles").onchange = ({ target }) => (target.checked ? tiles.addTo(map) : tiles.remove());

/** A function that redraws a GeoJSON geometry, once for each CSS class; or nothing. */
export function drawing(classes, pane = "overlayPane") {
  const layers = classes.map((className) => L.geoJSON(null, { className, pane, interactive: false }).addTo(map));
  return (geometry) => layers.forEach((layer) => layer.clearLayers().addData(geometry ?? []));
}
