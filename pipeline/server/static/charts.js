// The trip's time over a day, and the city's slowness over the week.

import { DAY } from "./time.js";

const [LEFT, RIGHT, TOP, BOTTOM] = [26, 312, 10, 110]; // of the plot, in the chart's viewBox
const TICKS_MIN = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600];

function shape(name, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.textContent = text;
  return element;
}

const xOf = (minute) => LEFT + ((RIGHT - LEFT) * minute) / DAY;
const minuteOf = ({ depart }) => depart.slice(11, 13) * 60 + Number(depart.slice(14, 16));

export class DayChart {
  #line = shape("line", { class: "cursor", y1: TOP, y2: BOTTOM, opacity: 0.5 });
  #dot = shape("circle", { class: "cursor", r: 3.5 });
  #topS = 60;

  /** `onPick` gets the minute of the day at which the chart is pressed or dragged. */
  constructor(svg, onPick) {
    this.svg = svg;
    svg.onpointerdown = svg.onpointermove = (event) => {
      if (!event.buttons) return;
      svg.setPointerCapture(event.pointerId);
      const { x } = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
      const minute = 5 * Math.round((DAY * (x - LEFT)) / (RIGHT - LEFT) / 5);
      onPick(Math.min(Math.max(minute, 0), DAY - 5));
    };
  }

  draw(trips) {
    const mostMin = Math.max(...trips.map((trip) => trip.eta_high_s)) / 60;
    const tick = TICKS_MIN.find((minutes) => mostMin / minutes <= 4) ?? mostMin;
    const ticks = Math.max(Math.ceil(mostMin / tick), 1);
    this.#topS = 60 * tick * ticks;

    const axes = [];
    for (let i = 0; i <= ticks; i++) {
      const y = this.#yOf(60 * tick * i);
      axes.push(shape("line", { class: "grid", x1: LEFT, x2: RIGHT, y1: y, y2: y }));
      axes.push(shape("text", { x: LEFT - 6, y: y + 3, "text-anchor": "end" }, tick * i));
    }
    for (let hour = 0; hour < 24; hour += 4) {
      axes.push(shape("text", { x: xOf(60 * hour), y: BOTTOM + 15, "text-anchor": "middle" }, `${hour}:00`));
    }
    const curve = (field) => trips.map((trip) => [xOf(minuteOf(trip)), this.#yOf(trip[field])]);
    const band = shape("polygon", { class: "band", points: [curve("eta_low_s"), curve("eta_high_s").reverse()] });
    const eta = shape("polyline", { class: "eta", points: curve("eta_s") });
    this.svg.replaceChildren(...axes, band, eta, this.#line, this.#dot);
    this.#place();
  }

  mark(minute, seconds) {
    this.marked = { minute, seconds };
    this.#place();
  }

  #place() {
    const { minute = 0, seconds = 0 } = this.marked ?? {};
    this.#line.setAttribute("transform", `translate(${xOf(minute)})`);
    this.#dot.setAttribute("transform", `translate(${xOf(minute)} ${this.#yOf(seconds)})`);
  }

  #yOf(seconds) {
    return BOTTOM - ((BOTTOM - TOP) * seconds) / this.#topS;
  }
}

/** Hills where traffic is slow, from the mean speed at each hour. */
export function drawRhythm(svg, weekKph) {
  const pace = [...weekKph, weekKph[0]].map((kph) => 1 / kph);
  const [least, most] = [Math.min(...pace), Math.max(...pace)];
  const outline = pace.map((value, hour) => [hour, 0.95 - (0.9 * (value - least)) / (most - least || 1)]);
  svg.replaceChildren(shape("polygon", { points: [0, 1, outline, weekKph.length, 1] }));
}
