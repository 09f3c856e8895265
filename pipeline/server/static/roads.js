// The Leaflet layer that draws the roads, coloured by speed.

import { project, rasterize } from "./raster.js";

export const RAMP = ["#ff3b5c", "#ff7a3d", "#ffc94d", "#8fd977", "#2fc4b2", "#3f9bff"]; // slow to fast

/** The ramp in 256 steps, as the bytes of pixels without their opacity. */
function palette() {
  const context = new OffscreenCanvas(256, 1).getContext("2d");
  const gradient = context.createLinearGradient(0, 0, 256, 0);
  RAMP.forEach((colour, i) => gradient.addColorStop(i / (RAMP.length - 1), colour));
  context.fillStyle = gradient;
  context.fillRect(0, 0, 256, 1);
  return new Uint32Array(context.getImageData(0, 0, 256, 1).data.buffer).map((pixel) => pixel & 0xffffff);
}

export class RoadLayer extends L.GridLayer {
  #palette = palette();
  #drawn = new Map(); // by canvas

  constructor(roads) {
    super({ className: "roads", zIndex: 2, maxZoom: 19, keepBuffer: 0, updateWhenZooming: false });
    this.roads = roads;
    this.shapes = project(roads);
    this.speed = new Float32Array(roads.bestSpeed); // tenths of km/h
    this.colour = new Uint32Array(roads.bestSpeed.length);
    this.on("tileunload", ({ tile }) => this.#drawn.delete(tile));
  }

  /** Each tile is drawn in a task of its own, so that the page responds between them. */
  createTile(tile, done) {
    const canvas = document.createElement("canvas");
    canvas.width = canvas.height = 1;
    setTimeout(() => {
      const size = devicePixelRatio > 1.2 ? 512 : 256;
      const raster = canvas.isConnected && rasterize(this.shapes, tile, size);
      if (raster) {
        canvas.width = canvas.height = size;
        this.#drawn.set(canvas, { ...raster, tile, image: new ImageData(size, size) });
        this.#paint(canvas);
      }
      done(null, canvas);
    });
    return canvas;
  }

  /** Show speeds a share of the way between two hours'. The scale is of km/h, or of each road's best speed. */
  recolour(before, after, share, { slow, fast, relative }) {
    const { speed, colour } = this;
    const [best, steps] = [this.roads.bestSpeed, this.#palette];
    for (let edge = 0; edge < speed.length; edge++) {
      speed[edge] = 1 / ((1 - share) / before[edge] + share / after[edge]);
      const value = speed[edge] / (relative ? best[edge] : 10);
      colour[edge] = steps[Math.min(Math.max((255 * (value - slow)) / (fast - slow), 0), 255) | 0];
    }
    for (const canvas of this.#drawn.keys()) this.#paint(canvas);
  }

  /** The edge that is drawn at a place, if any. */
  edgeAt(map, place) {
    for (const { tile, edge, alpha, image } of this.#drawn.values()) {
      const { x, y } = map.project(place, tile.z).divideBy(256).subtract(tile).multiplyBy(image.width).floor();
      const isInside = Math.min(x, y) >= 0 && Math.max(x, y) < image.width;
      if (isInside && alpha[y * image.width + x]) return edge[y * image.width + x];
    }
  }

  #paint(canvas) {
    const { edge, alpha, image } = this.#drawn.get(canvas);
    const [pixels, colour] = [new Uint32Array(image.data.buffer), this.colour];
    for (let i = 0; i < pixels.length; i++) if (alpha[i]) pixels[i] = colour[edge[i]] | (alpha[i] << 24);
    canvas.getContext("2d").putImageData(image, 0, 0);
  }
}
