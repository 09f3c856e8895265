// Questions to the server. Points are [lat, lon] here, and longitude first on the wire.

import { isoOf } from "./time.js";

const KEPT_REPLIES = 60;
const replies = new Map(); // by model and URL, the last used last

/** The server took another model into service between two questions. */
export class ModelChanged extends Error {}

/** The server's health, and questions that are all answered by the model that it holds now. */
export async function connect(signal) {
  const first = await request("health", signal);
  const version = first.headers.get("x-model");

  async function get(url, read = (response) => response.json()) {
    const key = `${version} ${url}`;
    let reply = replies.get(key);
    if (!reply) {
      const response = await request(url, signal);
      if (response.headers.get("x-model") !== version) throw new ModelChanged();
      reply = await read(response);
    }
    replies.delete(key);
    replies.set(key, reply);
    if (replies.size > KEPT_REPLIES) replies.delete(replies.keys().next().value);
    return reply;
  }

  const coordinates = (points) => points.map(([lat, lon]) => `${lon.toFixed(6)},${lat.toFixed(6)}`).join(";");
  return {
    health: await first.json(),
    facts: () => get("page/map"),
    roads: () => get("page/roads", readRoads),
    /** Each edge's speed in tenths of km/h; 0 where no route can go. */
    speeds: (time, usual = false) => get(`page/speeds/${isoOf(time)}?usual=${usual}`, readSpeeds),
    week: (monday) => get(`page/week/${isoOf(monday)}`),
    /** A service's reply. A refusal is a reply too, with its `code` and `message`. */
    ask: (service, time, points, options = "") =>
      get(`${service}/v1/${time ? isoOf(time) : "driving"}/${coordinates(points)}?${options}`),
  };
}

async function request(url, signal) {
  const response = await fetch(url, { signal });
  if (!response.headers.has("x-model") || response.status >= 500) throw new Error(`HTTP ${response.status}`);
  return response;
}

const readSpeeds = async (response) => new Uint16Array(await response.arrayBuffer());

/** Edge `e` runs through points `first[e]` to `first[e + 1] - 1`. */
async function readRoads(response) {
  const bytes = await response.arrayBuffer();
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
