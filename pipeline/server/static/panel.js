// The panel's controls: what to ask, typed places, and what to do next.

import { element, make, whenChanged, write } from "./dom.js";
import { isFar } from "./pins.js";
import { findStreets, pointOn } from "./search.js";
import { change, pointOf, state, textOf } from "./state.js";
import { fit, reveal } from "./view.js";

const FIELDS = ["from", "to", "street"];
const REFUSALS = { NoRoute: "No open road leads from A to B.", NoSegment: "No street is near that place." };
const STREET_ZOOM = 15.5;
let city;

export function showPanel(scene) {
  city = scene.city;
  for (const button of document.querySelectorAll("[data-mode]"))
    button.ariaPressed = button.dataset.mode === state.mode;
  for (const part of document.querySelectorAll("[data-modes]")) part.hidden = !part.dataset.modes.includes(state.mode);
  element("example").disabled = !city;
  element("swap").disabled = !state.to;
  element("clear").disabled = !state.from && !state.to;
  fillIn.from(textOf(state.from));
  fillIn.to(textOf(state.to));
  fillIn.street(scene.street?.week.name);
  write("message", scene.time ? advice(scene) : "");
}

function advice({ refusal }) {
  if (refusal) return REFUSALS[refusal.code] ?? refusal.message;
  if (state.mode === "street") return state.street ? "" : "Click a street, or type its name.";
  if (!state.from) return "Click where you start.";
  if (isFar("from")) return "Pin A is too far from the roads. Click nearer to them.";
  if (state.mode === "reach") return "";
  if (isFar("to")) return "Pin B is too far from the roads. Click nearer to them.";
  return state.to ? "" : "Now click where you want to go.";
}

const filler = (field) =>
  whenChanged((text = "") => Object.assign(element(field), { value: text }).setCustomValidity(""));
const fillIn = Object.fromEntries(FIELDS.map((field) => [field, filler(field)]));

function takeTyped(field) {
  const input = element(field);
  const [name] = city ? findStreets(city, input.value) : [];
  const point = pointOf(input.value) ?? (name ? pointOn(city, name) : null);
  if (!point && input.value.trim()) {
    input.setCustomValidity("No street has that name. Write coordinates as lat,lon.");
    return input.reportValidity();
  }
  change({ [field]: point }, { undoable: true });
  if (point && field === "street") change({ view: [...point, STREET_ZOOM] });
  else if (point) reveal([state.from, state.mode === "trip" && state.to].filter(Boolean));
}

for (const field of FIELDS) {
  const input = Object.assign(element(field), { placeholder: "Street or lat,lon", autocomplete: "off" });
  input.onfocus = () => input.select();
  input.onchange = () => takeTyped(field);
  input.oninput = () => {
    input.setCustomValidity("");
    const names = city ? findStreets(city, input.value) : [];
    element("names").replaceChildren(...names.map((name) => make("option", { value: city.names[name] })));
  };
}
for (const button of document.querySelectorAll("[data-mode]")) {
  button.onclick = () => change({ mode: button.dataset.mode }, { undoable: true });
}
element("swap").onclick = () => change({ from: state.to, to: state.from }, { undoable: true });
element("clear").onclick = () => change({ from: null, to: null }, { undoable: true });
element("example").onclick = () => {
  change({ from: city.examples[0], to: city.examples[1] }, { undoable: true });
  fit(L.latLngBounds(city.examples).pad(0.3));
};
