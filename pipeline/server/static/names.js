// Street names along the roads, once the map is zoomed in. Main roads choose their places first.

import { make, whenChanged } from "./dom.js";
import { map } from "./view.js";

const FROM_ZOOM = 15;
const [CELL, LETTER, REPEAT] = [14, 6.2, 380]; // pixels: of the grid that keeps names apart, a letter, one name's gap

const labels = L.layerGroup().addTo(map);
let city;

export const showNames = (scene) => showCity(scene.city);

const showCity = whenChanged((shown) => {
  city = shown;
  draw();
});

function draw() {
  labels.clearLayers();
  if (!city || map.getZoom() < FROM_ZOOM) return;
  const [taken, placed] = [new Set(), new Map()];
  for (const { text, middle, angle } of stretchesInView()) {
    const others = placed.get(text) ?? [];
    if (others.some((other) => other.distanceTo(middle) < REPEAT)) continue;
    const cells = cellsUnder(middle, angle, LETTER * text.length);
    if (cells.some((cell) => taken.has(cell))) continue;
    for (const cell of cells) taken.add(cell);
    placed.set(text, [...others, middle]);
    const html = make("span", {}, text);
    html.style.rotate = `${angle}rad`;
    const icon = L.divIcon({ className: "name", html, iconSize: [0, 0] });
    labels.addLayer(L.marker(map.unproject(middle), { icon, pane: "shadowPane", interactive: false, keyboard: false }));
  }
}

/** The longest straight piece of each named edge, in pixels. Those of main roads, and long ones, come first. */
function stretchesInView() {
  const { x, y, first, roadClass } = city.shapes;
  const [view, scale, stretches] = [map.getPixelBounds(), 256 * 2 ** map.getZoom(), []];
  city.roads.name.forEach((name, edge) => {
    let best;
    for (let point = first[edge] + 1; name && point < first[edge + 1]; point++) {
      const middle = L.point(((x[point] + x[point - 1]) * scale) / 2, ((y[point] + y[point - 1]) * scale) / 2);
      if (!view.contains(middle)) continue;
      const [dx, dy] = [x[point] - x[point - 1], y[point] - y[point - 1]];
      const length = Math.hypot(dx, dy) * scale;
      if (length > (best?.length ?? CELL)) best = { middle, length, angle: Math.atan(dy / dx) };
    }
    if (best) stretches.push({ ...best, text: city.names[name], rank: roadClass[edge] });
  });
  return stretches.sort((a, b) => a.rank - b.rank || b.length - a.length);
}

function cellsUnder({ x, y }, angle, length) {
  const [cos, sin, cells] = [Math.cos(angle), Math.sin(angle), []];
  for (let along = -length / 2; along < length / 2 + CELL / 2; along += CELL / 2) {
    for (const across of [-CELL / 2, 0, CELL / 2]) {
      cells.push(
        `${Math.floor((x + along * cos - across * sin) / CELL)} ${Math.floor((y + along * sin + across * cos) / CELL)}`,
      );
    }
  }
  return cells;
}

map.on("moveend", draw);
