// The page: one state, the controls that change it, and the parts that show it.

import { oneAtATime, readFacts, readRoads, readSpeeds } from "./api.js";
import { drawRhythm } from "./charts.js";
import { RAMP, RoadLayer } from "./roads.js";
import { readState, saveState } from "./state.js";
import { labelOf, now, WEEK } from "./time.js";
import { explain, Trip } from "./trip.js";

const CREDIT = 'Map data © <a href="https://www.openstreetmap.org/copyright">OpenStreetMap</a> contributors';
const TILES = "https://tile.openstreetmap.org/{z}/{x}/{y}.png";
const PLAY_STEP_MS = 60;

const element = (id) => document.getElementById(id);
const [facts, roads] = await Promise.all([readFacts(), readRoads()]).catch((error) => {
  explain(error);
  throw error;
});
const state = {};
const map = L.map("map", { zoomControl: false, minZoom: 3, maxZoom: 19, zoomSnap: 0.25, fadeAnimation: false });
const layer = new RoadLayer(roads);
const trip = new Trip(map, state, change);

function change(fields) {
  Object.assign(state, fields);
  saveState(state);
  element("slider").value = state.time;
  element("slider").ariaValueText = element("time").textContent = labelOf(state.time);
  element("colour").value = state.colour;
  element("example").hidden = Boolean(state.from);
  element("clear").hidden = !state.from;
  element("swap").hidden = !state.to;
  if ("time" in fields || "colour" in fields) recolour().catch(explain);
  trip.update();
}

const recolour = oneAtATime(async () => {
  const { time, colour } = state;
  const hour = Math.floor(time / 60);
  const [before, after] = await Promise.all([readSpeeds(hour), readSpeeds(hour + 1)]);
  const slow = 5 * Math.floor(facts.usual_kph[0] / 5);
  const fast = Math.max(5 * Math.ceil(facts.usual_kph[1] / 5), slow + 20);
  const relative = colour === "delay";
  layer.recolour(before, after, (time % 60) / 60, relative ? { slow: 0.4, fast: 1, relative } : { slow, fast });
  element("slow").textContent = relative ? "40%" : slow;
  element("fast").textContent = relative ? "100%" : `${fast}+`;
  element("map").dataset.showing = `${labelOf(time)} ${colour}`;
  await new Promise(requestAnimationFrame);
});

function fit(points) {
  const card = element("trip").getBoundingClientRect();
  const covered = card.top < map.getSize().y / 2 ? card.right : 0;
  map.fitBounds(points, { paddingTopLeft: [covered + 20, 20], paddingBottomRight: [20, 20], maxZoom: 17 });
}

function followUrl() {
  const wanted = readState();
  change({ ...wanted, time: wanted.time ?? now(facts.zone) });
  if (wanted.view) map.setView(wanted.view.slice(0, 2), wanted.view[2]);
  else if (wanted.from && wanted.to) fit(L.latLngBounds(wanted.from, wanted.to).pad(0.3));
  else fit([facts.bounds.slice(0, 2), facts.bounds.slice(2)]);
}

function wireMap() {
  map.attributionControl.setPrefix(false).addAttribution(CREDIT);
  L.control.zoom({ position: "topright" }).addTo(map);
  map.on("click", ({ latlng }) => change({ [state.from ? "to" : "from"]: [latlng.lat, latlng.lng] }));
  map.on("moveend", () => {
    state.view = [map.getCenter().lat, map.getCenter().lng, map.getZoom()];
    saveState(state);
  });
  new ResizeObserver(() => map.invalidateSize()).observe(element("map"));

  const label = document.createElement("span"); // Leaflet would read a string as HTML
  const tooltip = L.tooltip({ direction: "top", offset: [0, -6] }).setContent(label);
  map.on("mouseout", () => tooltip.close());
  map.on("mousemove", ({ latlng }) => {
    const edge = layer.edgeAt(map, latlng);
    if (edge === undefined) return tooltip.close();
    const street = facts.names[roads.name[edge]] || "Unnamed road";
    label.textContent = `${street} · ${Math.round(layer.speed[edge] / 10)} km/h`;
    tooltip.setLatLng(latlng).addTo(map);
  });
}

function wireControls() {
  element("slider").oninput = ({ target }) => change({ time: target.valueAsNumber });
  element("colour").onchange = ({ target }) => change({ colour: target.value });
  element("swap").onclick = () => change({ from: state.to, to: state.from });
  element("clear").onclick = () => change({ from: null, to: null });
  element("example").onclick = () => change({ from: facts.examples[0], to: facts.examples[1] });

  const tiles = L.tileLayer(TILES, { className: "background", zIndex: 1, maxZoom: 19 });
  element("tiles").checked = false;
  element("tiles").onchange = ({ target }) => (target.checked ? tiles.addTo(map) : tiles.remove());

  let playing = null;
  element("play").onclick = () => {
    clearInterval(playing);
    playing = playing ? null : setInterval(() => change({ time: (state.time + 5) % WEEK }), PLAY_STEP_MS);
    element("play").ariaPressed = String(Boolean(playing));
  };
  addEventListener("hashchange", followUrl);
}

element("zone").textContent = facts.zone.replaceAll("_", " ");
element("ramp").style.background = `linear-gradient(to right, ${RAMP})`;
drawRhythm(element("rhythm"), facts.week_kph);
wireMap();
wireControls();
followUrl();
layer.addTo(map);
