// What the user asks to see, kept in the URL: #time=2027-03-02T08:30&from=lat,lon&to=lat,lon&view=lat,lon,zoom
// Controls call `change`, and nothing else alters the state. A time of null follows the clock.

import { isoOf, timeOf } from "./time.js";

const SAVE_EVERY_MS = 350; // browsers limit how often the URL may change
const CHOICES = { mode: ["trip", "reach", "street"], colour: ["speed", "delay", "today"] }; // defaults first
const listeners = [];
let saving;

export let state = readUrl();
export const onChange = (listener) => listeners.push(listener);

/** With `undoable`, the browser's Back returns to the state before. */
export function change(fields, { undoable = false } = {}) {
  if (undoable) {
    save();
    history.pushState(null, "");
  }
  saving ??= setTimeout(save, SAVE_EVERY_MS);
  become({ ...state, ...fields });
}

export const textOf = (numbers) => numbers?.map((number) => Number(number.toFixed(6))).join(",");

/** "lat,lon" and then `more` numbers; or null. */
export function pointOf(text, more = 0) {
  const numbers = text
    .trim()
    .split(/\s*[,;]\s*|\s+/)
    .map((part) => Number(part || NaN));
  const isOnGlobe = Math.abs(numbers[0]) <= 90 && Math.abs(numbers[1]) <= 180;
  return isOnGlobe && numbers.length === 2 + more && numbers.every(Number.isFinite) ? numbers : null;
}

function become(next) {
  state = next;
  for (const listener of listeners) listener();
}

function readUrl() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const text = (name) => fields.get(name) ?? "";
  const choice = (name) => (CHOICES[name].includes(text(name)) ? text(name) : CHOICES[name][0]);
  const [from, to, street] = ["from", "to", "street"].map((name) => pointOf(text(name)));
  const view = pointOf(text("view"), 1);
  return { time: timeOf(text("time")), from, to, street, mode: choice("mode"), colour: choice("colour"), view };
}

function save() {
  saving = clearTimeout(saving);
  const texts = Object.entries({ ...state, time: state.time && isoOf(state.time) })
    .filter(([name, value]) => value && value !== CHOICES[name]?.[0])
    .map(([name, value]) => `${name}=${Array.isArray(value) ? textOf(value) : value}`);
  history.replaceState(null, "", `#${texts.join("&")}`);
}

addEventListener("popstate", () => become(readUrl()));
