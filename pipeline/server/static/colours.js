// The roads in the colours of their speeds, the legend, and the speed under the pointer.

import { element, make, whenChanged, write } from "./dom.js";
import { RAMP, RoadLayer } from "./roads.js";
import { change } from "./state.js";
import { isoOf } from "./time.js";
import { map } from "./view.js";

const label = make("span"); // Leaflet would read a string as HTML
const tooltip = L.tooltip({ direction: "top", offset: [0, -8] }).setContent(label);
let layer, shown, pointer;

export function showColours(scene) {
  const { city, speeds, usualSpeeds, colour, time } = (shown = scene);
  if (!city) return;
  showRoads(city);
  recolour(city, speeds, usualSpeeds, colour);
  element("map").dataset.showing = time ? `${isoOf(time)} ${colour}` : "";
  showTooltip();
}

const showRoads = whenChanged((city) => {
  layer?.remove();
  layer = new RoadLayer(city.shapes).addTo(map);
});

const recolour = whenChanged(({ roads, usual_kph: [slowKph, fastKph] }, speeds, usualSpeeds, colour) => {
  if (!speeds) return layer.recolour(() => NaN);
  const slow = 5 * Math.floor(slowKph / 5);
  const { low, high, unit, reference } = {
    speed: { low: slow, high: Math.max(5 * Math.ceil(fastKph / 5), slow + 20), unit: "" },
    delay: { low: 40, high: 100, unit: "%", reference: roads.bestSpeed },
    today: { low: 40, high: 140, unit: "%", reference: usualSpeeds }, // the usual is green
  }[colour];
  const valueOf = (edge) => (reference ? (100 * speeds[edge]) / reference[edge] : speeds[edge] / 10);
  layer.recolour((edge) => (speeds[edge] ? (valueOf(edge) - low) / (high - low) : NaN));
  element("colour").value = colour;
  write("slow", low + unit);
  write("fast", high + (unit || "+"));
});

function showTooltip() {
  const edge = pointer && shown?.speeds ? layer.edgeNear(map, map.containerPointToLatLng(pointer)) : undefined;
  if (edge === undefined) return tooltip.close();
  const { city, speeds, usualSpeeds } = shown;
  const speed = speeds[edge] ? `${Math.round(speeds[edge] / 10)} km/h` : "closed or cut off";
  const usual = usualSpeeds?.[edge] ? `, usually ${Math.round(usualSpeeds[edge] / 10)}` : "";
  label.textContent = `${city.names[city.roads.name[edge]] || "Unnamed road"} · ${speed}${usual}`;
  tooltip.setLatLng(map.containerPointToLatLng(pointer)).addTo(map);
}

element("map").onpointermove = element("map").onpointerleave = (event) => {
  pointer = event.type === "pointermove" && event.pointerType === "mouse" && map.mouseEventToContainerPoint(event);
  showTooltip();
};
element("ramp").style.background = `linear-gradient(to right, ${RAMP})`;
element("colour").onchange = ({ target }) => change({ colour: target.value });
