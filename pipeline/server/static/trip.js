// The two routes between the pins, their figures, and the trip's day.

import { drawChart } from "./charts.js";
import { element, whenChanged, write } from "./dom.js";
import { dateOf, DAY, duration, exactDuration, isoOf, midnightOf, timeOf } from "./time.js";
import { drawing } from "./view.js";

const [drawLimits, drawFastest] = ["limits", "fastest"].map((name) => drawing(["casing", name]));
const kilometres = (route) => `${(route.distance / 1000).toFixed(1)} km`;

export function showTrip({ trip, time }) {
  element("trip").hidden = !trip;
  showRoutes(trip?.fastest.routes[0], trip?.limits.routes[0]);
  if (trip) showDay(trip.day.departures, time);
}

const showRoutes = whenChanged((fastest, limits) => {
  const isSame = String(fastest?.geometry.coordinates) === String(limits?.geometry.coordinates);
  drawLimits(isSame ? null : limits.geometry);
  drawFastest(fastest?.geometry);
  if (!fastest) return;
  write("eta", duration(fastest.duration));
  const arrive = timeOf(fastest.arrive) + (fastest.arrive.slice(17, 19) >= "30");
  write("arrival", `${fastest.depart.slice(11, 16)} → ${isoOf(arrive).slice(11)}`);
  const [low, high] = [duration(fastest.eta_low_s), duration(fastest.eta_high_s)];
  const hasInterval = fastest.eta_high_s > fastest.eta_low_s;
  write(
    "interval",
    hasInterval ? `8 trips in 10 take ${high.includes("h") ? low : low.replace(" min", "")} to ${high}` : "",
  );
  write("fastest-figure", `${exactDuration(fastest.duration)} · ${kilometres(fastest)}`);
  write("fastest-streets", fastest.legs[0].summary);
  const lost = exactDuration(Math.max(limits.duration - fastest.duration, 0));
  write("limits-figure", isSame ? "the same route" : `+${lost} · ${kilometres(limits)}`);
  write("limits-streets", isSame ? "" : limits.legs[0].summary);
});

const showDay = whenChanged((trips, time) => {
  const start = midnightOf(time);
  const minutes = (field) => trips.map((trip) => trip[field] / 60);
  write("day-title", `Minutes on ${dateOf(time)}, by time of leaving`);
  drawChart(element("day-chart"), {
    start,
    span: DAY,
    time,
    times: trips.map(({ depart }) => timeOf(depart)),
    series: [{ values: minutes("eta_s"), low: minutes("eta_low_s"), high: minutes("eta_high_s") }],
    labels: [0, 4, 8, 12, 16, 20].map((hour) => [start + 60 * hour, `${hour}:00`]),
  });
});
