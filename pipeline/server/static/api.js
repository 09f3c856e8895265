// Questions to the server. Points are [lat, lon] here, and longitude first on the wire.

import { DAY, slugOf } from "./time.js";

const KEPT_HOURS = 48;
const speedsByHour = new Map();
let model;

async function get(url) {
  const response = await fetch(url);
  if (!response.ok) {
    const { code, message } = await response.json();
    throw Object.assign(new Error(message), { code });
  }
  const version = response.headers.get("x-model") ?? model;
  model ??= version;
  if (version === model) return response;
  location.reload(); // the model was retrained, perhaps on other roads
  return new Promise(() => {});
}

const json = async (url) => (await get(url)).json();
const buffer = async (url) => (await get(url)).arrayBuffer();
const coordinates = (...points) => points.map(([lat, lon]) => `${lon.toFixed(6)},${lat.toFixed(6)}`).join(";");

export const readFacts = () => json("page/map");

/** Edge `e` runs through points `first[e]` to `first[e + 1] - 1`. */
export async function readRoads() {
  const bytes = await buffer("page/roads");
  let offset = 0;
  const take = (Type, count) => {
    const array = new Type(bytes, offset, count);
    offset += array.byteLength;
    return array;
  };
  const [edges, points] = take(Int32Array, 2);
  return {
    first: take(Int32Array, edges + 1),
    latE7: take(Int32Array, points),
    lonE7: take(Int32Array, points),
    name: take(Int32Array, edges),
    bestSpeed: take(Uint16Array, edges),
    roadClass: take(Uint8Array, edges),
    twoWay: take(Uint8Array, edges),
  };
}

/** Each edge's speed in tenths of km/h at an hour of the week. */
export async function readSpeeds(hour) {
  hour %= 7 * 24;
  if (!speedsByHour.has(hour)) speedsByHour.set(hour, new Uint16Array(await buffer(`page/speeds/${hour}`)));
  const speeds = speedsByHour.get(hour);
  if (speedsByHour.size > KEPT_HOURS) speedsByHour.delete(speedsByHour.keys().next().value);
  return speeds;
}

export async function readRoute(from, to, time, prefer) {
  const options = `prefer=${prefer}&overview=full&geometries=geojson&steps=true`;
  return (await json(`route/v1/${slugOf(time)}/${coordinates(from, to)}?${options}`)).routes[0];
}

export async function readDay(from, to, day) {
  const options = "until=23:50&every_min=10";
  return (await json(`departures/v1/${slugOf(day * DAY)}/${coordinates(from, to)}?${options}`)).departures;
}

/** A function that runs a task without overlap. Calls during a run make for one more run. */
export function oneAtATime(task) {
  let running = false;
  let again = false;
  return async () => {
    again = true;
    if (running) return;
    running = true;
    try {
      while (again) {
        again = false;
        await task();
      }
    } finally {
      running = false;
    }
  };
}
