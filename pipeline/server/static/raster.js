// Works out, once for each tile, which road covers each pixel and how fully. Recolouring the tile is then one
// look-up for each pixel, however many roads there are, and needs no graphics card.

// By road class, from motorway to ferry.
const WIDTHS = [3, 1.6, 3, 1.6, 2.4, 1.4, 2, 1.3, 1.6, 1.2, 1, 1, 0.9, 0.7, 0.7];
const OPACITIES = [1, 0.9, 1, 0.9, 1, 0.9, 0.95, 0.85, 0.9, 0.85, 0.7, 0.7, 0.65, 0.45, 0.45];

/** The roads in Web Mercator, where the world is a unit square, with a box for each edge. Minor ones come first. */
export function project({ first, latE7, lonE7, roadClass, twoWay }) {
  const x = new Float64Array(lonE7).map((lon) => lon / 360e7 + 0.5);
  const y = new Float64Array(latE7).map((lat) => 0.5 - Math.asinh(Math.tan((lat * Math.PI) / 180e7)) / (2 * Math.PI));
  const order = Int32Array.from(roadClass.keys()).sort((a, b) => roadClass[b] - roadClass[a]);
  const boxes = new Float64Array(4 * order.length);
  order.forEach((edge, i) => {
    let [west, north, east, south] = [1, 1, 0, 0];
    for (let point = first[edge]; point < first[edge + 1]; point++) {
      west = Math.min(west, x[point]);
      north = Math.min(north, y[point]);
      east = Math.max(east, x[point]);
      south = Math.max(south, y[point]);
    }
    boxes.set([west, north, east, south], 4 * i);
  });
  return { first, x, y, roadClass, twoWay, order, boxes };
}

/** For each pixel of a tile, `size` across, the edge on top and its opacity from 0 to 255; or nothing. */
export function rasterize({ first, x, y, roadClass, twoWay, order, boxes }, tile, size) {
  let target;
  const span = 2 ** -tile.z;
  const [west, north, scale, margin] = [tile.x * span, tile.y * span, size / span, span / 16];
  const thickness = (size / 256) * Math.min(Math.max(1.38 ** (tile.z - 13.5), 0.45), 4);

  for (let i = 0; i < order.length; i++) {
    if (boxes[4 * i] > west + span + margin || boxes[4 * i + 2] < west - margin) continue;
    if (boxes[4 * i + 1] > north + span + margin || boxes[4 * i + 3] < north - margin) continue;
    target ??= { size, edge: new Int32Array(size * size), alpha: new Uint8Array(size * size) };
    const edge = order[i];
    const radius = (WIDTHS[roadClass[edge]] * thickness) / 2;
    const pen = { edge, radius, opacity: OPACITIES[roadClass[edge]], aside: twoWay[edge] * radius * 0.8 };
    let x0 = (x[first[edge]] - west) * scale;
    let y0 = (y[first[edge]] - north) * scale;
    for (let point = first[edge] + 1; point < first[edge + 1]; point++) {
      const x1 = (x[point] - west) * scale;
      const y1 = (y[point] - north) * scale;
      if (Math.abs(x1 - x0) + Math.abs(y1 - y0) < 2 && point < first[edge + 1] - 1) continue;
      stroke(target, pen, x0, y0, x1 - x0, y1 - y0);
      x0 = x1;
      y0 = y1;
    }
  }
  return target;
}

/** One segment with round ends and soft sides, moved to its right by `pen.aside`. */
function stroke({ size, edge, alpha }, pen, x0, y0, dx, dy) {
  const squared = dx * dx + dy * dy + 1e-9;
  const length = Math.sqrt(squared);
  x0 -= (pen.aside * dy) / length + 0.5;
  y0 += (pen.aside * dx) / length - 0.5;
  const reach = Math.max(pen.radius, 0.5) + 0.5;
  const ink = 255 * pen.opacity * Math.min(2 * pen.radius, 1);
  const slope = dx / (dy || 1e-9);
  const across = (reach * length) / Math.abs(dy || 1e-9); // half the line's width along a row

  const lastRow = Math.min(Math.max(y0, y0 + dy) + reach, size - 1);
  for (let row = Math.max(Math.ceil(Math.min(y0, y0 + dy) - reach), 0); row <= lastRow; row++) {
    const middle = x0 + (row - y0) * slope;
    const left = Math.max(Math.min(x0, x0 + dx) - reach, middle - across, 0);
    const right = Math.min(Math.max(x0, x0 + dx) + reach, middle + across, size - 1);
    for (let column = Math.ceil(left); column <= right; column++) {
      const along = Math.min(Math.max(((column - x0) * dx + (row - y0) * dy) / squared, 0), 1);
      const offX = column - x0 - along * dx;
      const offY = row - y0 - along * dy;
      const cover = Math.min(reach - Math.sqrt(offX * offX + offY * offY), 1);
      if (cover <= 0) continue;
      const pixel = row * size + column;
      if (cover > 0.6 || cover * ink >= alpha[pixel]) edge[pixel] = pen.edge;
      alpha[pixel] = Math.max(alpha[pixel], cover * ink);
    }
  }
}
