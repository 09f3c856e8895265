// A scene is all that the page shows of one state, from one model. It is fetched whole and shown at once.

import { connect, ModelChanged } from "./api.js";
import { project } from "./raster.js";
import { midnightOf, mondayOf, now } from "./time.js";

const ROUTE = "overview=full&geometries=geojson&steps=true";
let city; // what changes only with the model

export async function loadScene(state, signal) {
  try {
    return await load(await connect(signal), state);
  } catch (error) {
    if (error instanceof ModelChanged) return loadScene(state, signal);
    throw error;
  }
}

/** The roads alone, for when there are no answers. */
export const emptyScene = () => ({ city });

async function load(server, state) {
  const { model, live } = server.health;
  if (city?.model !== model) {
    const [facts, roads] = await Promise.all([server.facts(), server.roads()]);
    city = { model, ...facts, roads, shapes: project(roads) };
  }
  const time = state.time ?? now(city.zone);
  const colour = state.colour === "today" && !live ? "speed" : state.colour;
  const [speeds, usualSpeeds, weekKph, answers] = await Promise.all([
    server.speeds(time),
    colour === "today" && server.speeds(time, true),
    server.week(mondayOf(time)),
    QUESTIONS[state.mode](server, state, time),
  ]);
  return { city, live, time, colour, speeds, usualSpeeds, weekKph, ...answers };
}

/** For each pin, its `point`, and its place on the `road` if one is near. */
async function place(server, pins) {
  const placed = Object.entries(pins).map(async ([end, point]) => {
    const reply = point && (await server.ask("nearest", null, [point]));
    return [end, point && { point, road: reply.waypoints?.[0] }];
  });
  return Object.fromEntries(await Promise.all(placed));
}

const refusalIn = (...replies) => replies.find(({ code }) => code !== "Ok");

const QUESTIONS = {
  async trip(server, { from, to }, time) {
    const pins = await place(server, { from, to });
    if (!pins.from?.road || !pins.to?.road) return { pins };
    const [fastest, limits, day] = await Promise.all([
      server.ask("route", time, [from, to], ROUTE),
      server.ask("route", time, [from, to], `${ROUTE}&prefer=speed-limits`),
      server.ask("departures", midnightOf(time), [from, to], "until=23:59&every_min=15"),
    ]);
    const refusal = refusalIn(fastest, limits, day);
    return refusal ? { pins, refusal } : { pins, trip: { fastest, limits, day } };
  },

  async reach(server, { from }, time) {
    const pins = await place(server, { from });
    if (!pins.from?.road) return { pins };
    const reach = await server.ask("isochrone", time, [from]);
    const refusal = refusalIn(reach);
    return refusal ? { pins, refusal } : { pins, reach };
  },

  async street(server, { street }, time) {
    if (!street) return {};
    const [week, moment] = await Promise.all([
      server.ask("street", mondayOf(time), [street]),
      server.ask("street", time, [street], "hours=1"),
    ]);
    const refusal = refusalIn(week, moment);
    return refusal ? { refusal } : { street: { week, moment } };
  },
};
