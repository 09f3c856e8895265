// The two pins, the two routes between them, and the card that tells of them.

import { oneAtATime, readDay, readRoute } from "./api.js";
import { DayChart } from "./charts.js";
import { clockOf, DAY, dayOf, DAYS, duration, exactDuration } from "./time.js";

const PROBLEMS = {
  NoSegment: "A pin is too far from the roads. Drag it closer.",
  NoRoute: "No road leads from A to B.",
};

const element = (id) => document.getElementById(id);
const write = (id, text) => (element(id).textContent = text);
const kilometres = (route) => `${(route.distance / 1000).toFixed(1)} km`;

export function say(message) {
  write("message", message);
  element("message").hidden = !message;
  element("answer").hidden = Boolean(message);
}

export function explain(error) {
  say(PROBLEMS[error.code] ?? (error.code ? error.message : "The server does not answer. Is it still running?"));
}

export class Trip {
  #charted;

  /** `change` takes the fields of the state that the user changed. */
  constructor(map, state, change) {
    Object.assign(this, { map, state });
    this.pins = { from: pin("A", "Start"), to: pin("B", "Destination") };
    for (const [end, marker] of Object.entries(this.pins)) {
      marker.on("drag", ({ latlng }) => change({ [end]: [latlng.lat, latlng.lng] }));
    }
    this.lines = { limits: line(map, "limits"), fastest: line(map, "fastest") };
    this.chart = new DayChart(element("chart"), (minute) => change({ time: dayOf(state.time) * DAY + minute }));
  }

  update() {
    for (const [end, marker] of Object.entries(this.pins)) {
      if (this.state[end]) marker.setLatLng(this.state[end]).addTo(this.map);
      else marker.remove();
    }
    this.#updateRoutes();
    this.#updateChart();
  }

  #updateRoutes = oneAtATime(async () => {
    const { from, to, time } = this.state;
    if (!from || !to) return this.#showNone(from ? "Now click where you want to go." : "Click where you start.");
    try {
      const routes = ["fastest", "speed-limits"].map((prefer) => readRoute(from, to, time, prefer));
      this.#show(...(await Promise.all(routes)), time);
    } catch (error) {
      this.#showNone("");
      explain(error);
    }
  });

  #updateChart = oneAtATime(async () => {
    const { from, to, time } = this.state;
    const wanted = JSON.stringify([from, to, dayOf(time)]);
    if (!from || !to || wanted === this.#charted) return;
    const trips = await readDay(from, to, dayOf(time)).catch(() => null); // the routes report any problem
    if (!trips) return;
    this.chart.draw(trips);
    write("chart-title", `Minutes on a ${DAYS[dayOf(time)]}, by time of leaving`);
    this.#charted = wanted;
  });

  #show(fastest, limits, time) {
    const isSame = String(fastest.geometry.coordinates) === String(limits.geometry.coordinates);
    this.lines.fastest(fastest.geometry.coordinates);
    this.lines.limits(isSame ? [] : limits.geometry.coordinates);
    say("");
    write("eta", duration(fastest.duration));
    write("arrival", `${clockOf(time)} → ${clockOf(time + Math.round(fastest.duration / 60))}`);
    const [low, high] = [duration(fastest.eta_low_s), duration(fastest.eta_high_s)];
    const hasInterval = fastest.eta_high_s > fastest.eta_low_s;
    write("interval", hasInterval ? `8 trips in 10 take ${high.includes("h") ? low : low.replace(" min", "")} to ${high}` : "");
    write("fastest-figure", `${exactDuration(fastest.duration)} · ${kilometres(fastest)}`);
    write("fastest-streets", fastest.legs[0].summary);
    const lost = exactDuration(Math.max(limits.duration - fastest.duration, 0));
    write("limits-figure", isSame ? "the same route" : `+${lost} · ${kilometres(limits)}`);
    write("limits-streets", isSame ? "" : limits.legs[0].summary);
    this.chart.mark(time % DAY, fastest.duration);
  }

  #showNone(message) {
    for (const draw of Object.values(this.lines)) draw([]);
    say(message);
  }
}

function pin(letter, title) {
  const icon = L.divIcon({ className: "pin", html: letter, iconSize: [28, 28] });
  return L.marker([0, 0], { icon, title, draggable: true, autoPan: true });
}

/** A function that redraws one route, over a dark casing, from GeoJSON coordinates. */
function line(map, name) {
  const strokes = ["casing", name].map((className) => L.polyline([], { className, interactive: false }).addTo(map));
  return (coordinates) => strokes.forEach((stroke) => stroke.setLatLngs(L.GeoJSON.coordsToLatLngs(coordinates)));
}
