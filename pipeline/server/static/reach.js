// The isochrone from pin A.

import { element, keyed, whenChanged } from "./dom.js";
import { drawing, map } from "./view.js";

map.createPane("land"); // translucent as a whole, so that the bands do not mix
const drawBands = [2, 1, 0].map((series) => drawing([`reach series-${series}`], "land")); // the largest first, as they come

export const showReach = ({ reach }) => showBands(reach?.features);

const showBands = whenChanged((bands) => {
  element("reach").hidden = !bands;
  drawBands.forEach((draw, i) => draw(bands?.[i].geometry));
  const figures = (bands ?? []).map(({ properties }) => properties).reverse();
  const rows = figures.flatMap(({ minutes, area_km2 }, i) =>
    keyed(i, `${minutes} minutes`, `${area_km2.toFixed(1)} km²`),
  );
  element("bands").replaceChildren(...rows);
});
