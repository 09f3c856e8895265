// Choosing places on the map: clicks, taps, the Enter key, and the two pins.

import { element, whenChanged } from "./dom.js";
import { change, state } from "./state.js";
import { drawing, map } from "./view.js";

const DOUBLE_CLICK_MS = 300; // a click waits this long, in case it begins a zoom

const markers = { from: pin("from", "A", "Start"), to: pin("to", "B", "Destination") };
const drawLines = drawing(["link"]);
let placed = {};
const clicks = [];

/** Whether a pin, where it is now, is known to have no road near it. */
export const isFar = (end) =>
  Boolean(placed[end]) && String(placed[end].point) === String(state[end]) && !placed[end].road;

export function showPins({ city, pins = {} }) {
  placed = pins;
  for (const [end, marker] of Object.entries(markers)) {
    const isShown = city && state[end] && (state.mode === "trip" || (state.mode === "reach" && end === "from"));
    if (isShown) marker.setLatLng(state[end]).addTo(map).getElement().classList.toggle("far", isFar(end));
    else marker.remove();
  }
  showLinks(pins);
}

/** From each pin to where its route begins or ends. */
const showLinks = whenChanged((pins) => {
  const links = Object.values(pins).filter((each) => each?.road);
  const coordinates = links.map(({ point: [lat, lon], road }) => [[lon, lat], road.location]);
  drawLines(links.length ? { type: "MultiLineString", coordinates } : null);
});

function choose(place) {
  const next = { trip: !state.from || isFar("from") ? "from" : "to", reach: "from", street: "street" }[state.mode];
  change({ [next]: [place.lat, place.wrap().lng] }, { undoable: true });
}

function pin(end, letter, title) {
  const icon = L.divIcon({ className: "pin", html: letter, iconSize: [28, 28] });
  return L.marker([0, 0], { icon, title, draggable: true, autoPan: true, keyboard: false })
    .on("dragstart", () => change({}, { undoable: true }))
    .on("drag", ({ latlng }) => change({ [end]: [latlng.lat, latlng.wrap().lng] }));
}

map.on("click", ({ latlng }) => clicks.push(setTimeout(choose, DOUBLE_CLICK_MS, latlng)));
map.on("dblclick", () => clicks.splice(-2).forEach(clearTimeout));
element("map").addEventListener("keydown", ({ key, target }) => {
  if (key === "Enter" && target === element("map") && state.view) choose(map.getCenter());
});
