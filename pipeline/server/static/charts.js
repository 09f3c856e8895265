// Curves over a day or a week, and the city's slowness over the week.

import { change } from "./state.js";
import { DAY, WEEK } from "./time.js";

const [LEFT, RIGHT, TOP, BOTTOM] = [26, 312, 10, 110]; // of the plot, in the chart's viewBox
const TICKS = [1, 2, 5, 10, 15, 20, 30, 60, 120, 300, 600];

function shape(name, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.textContent = text;
  return element;
}

/**
 * Draw series over the `span` minutes from `start`, with a cursor at `time`. Pressing the chart sets the time.
 * A series has `values` at the `times`, and perhaps `low` and `high`. `labels` are pairs of a time and a text.
 */
export function drawChart(svg, { start, span, time, times, series, labels }) {
  const most = Math.max(...series.flatMap(({ values, high }) => high ?? values));
  const tick = TICKS.find((size) => most / size <= 4) ?? Math.ceil(most / 4);
  const top = tick * Math.max(Math.ceil(most / tick), 1);
  const xOf = (time) => LEFT + ((RIGHT - LEFT) * (time - start)) / span;
  const yOf = (value) => BOTTOM - ((BOTTOM - TOP) * value) / top;
  const curve = (values) => values.map((value, i) => [xOf(times[i]), yOf(value)]);

  const parts = labels.map(([at, text]) =>
    shape("text", { x: xOf(at), y: BOTTOM + 15, "text-anchor": "middle" }, text),
  );
  for (let value = 0; value <= top; value += tick) {
    parts.push(shape("line", { class: "grid", x1: LEFT, x2: RIGHT, y1: yOf(value), y2: yOf(value) }));
    parts.push(shape("text", { x: LEFT - 6, y: yOf(value) + 3, "text-anchor": "end" }, value));
  }
  series.forEach(({ values, low, high }, i) => {
    if (low) parts.push(shape("polygon", { class: `band series-${i}`, points: [curve(low), curve(high).reverse()] }));
    parts.push(shape("polyline", { class: `curve series-${i}`, points: curve(values) }));
  });
  svg.replaceChildren(...parts, shape("line", { class: "cursor", x1: xOf(time), x2: xOf(time), y1: TOP, y2: BOTTOM }));

  const pick = (event) => {
    const { x } = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
    const step = span === DAY ? 15 : 60;
    const minute = step * Math.round((span * (x - LEFT)) / (RIGHT - LEFT) / step);
    change({ time: start + Math.min(Math.max(minute, 0), span - step) });
  };
  svg.onpointerdown = (event) => svg.setPointerCapture(event.pointerId);
  svg.onpointermove = (event) => event.buttons && event.pointerType === "mouse" && pick(event);
  svg.onclick = pick; // a finger that scrolls past makes no click
}

/** Hills where traffic is slow, from the mean speed at each hour. */
export function drawRhythm(svg, weekKph) {
  if (!weekKph) return svg.replaceChildren();
  const pace = [...weekKph, weekKph[0]].map((kph) => 1 / Math.max(kph, 1));
  const [least, most] = [Math.min(...pace), Math.max(...pace)];
  const outline = pace.map((value, hour) => [
    hour,
    0.95 - (0.9 * (value - least)) / Math.max(most - least, least / 100),
  ]);
  svg.replaceChildren(shape("polygon", { points: [0, 1, outline, WEEK / 60, 1] }));
}
