// What the page shows, kept in the URL: #time=tue-0830&from=lat,lon&to=lat,lon&colour=delay&view=lat,lon,zoom

import { fromSlug, slugOf } from "./time.js";

const SAVE_AFTER_MS = 150; // browsers limit how often the URL may change
let saving;

export function readState() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const numbers = (name, count) => {
    const values = (fields.get(name) ?? "").split(",").map(parseFloat);
    return values.length === count && values.every(Number.isFinite) ? values : null;
  };
  return {
    time: fromSlug(fields.get("time") ?? ""),
    from: numbers("from", 2),
    to: numbers("to", 2),
    colour: fields.get("colour") === "delay" ? "delay" : "speed",
    view: numbers("view", 3),
  };
}

export function saveState({ time, from, to, colour, view }) {
  const text = (values) => values?.map((value) => Number(value.toFixed(6))).join(",");
  const fields = { time: slugOf(time), from: text(from), to: text(to), colour, view: text(view) };
  const pairs = Object.entries(fields).filter(([, value]) => value);
  clearTimeout(saving);
  saving = setTimeout(
    () => history.replaceState(null, "", `#${pairs.map((pair) => pair.join("=")).join("&")}`),
    SAVE_AFTER_MS,
  );
}
