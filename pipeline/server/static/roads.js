// The Leaflet layer that draws the roads, each in a colour of its own.

import { rasterize } from "./raster.js";

export const RAMP = ["#ff3b5c", "#ff7a3d", "#ffc94d", "#8fd977", "#2fc4b2", "#3f9bff"]; // slow to fast
const GREY = 0x706056; // blue, green, red
const NEARBY_PIXELS = 6;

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

  constructor(shapes) {
    super({ className: "roads", zIndex: 2, maxZoom: 19, keepBuffer: 0, updateWhenZooming: false });
    this.shapes = shapes;
    this.colour = new Uint32Array(shapes.order.length);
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

  /** `shareOf` gives an edge's place on the ramp, from 0 to 1, or NaN for grey. */
  recolour(shareOf) {
    for (let edge = 0; edge < this.colour.length; edge++) {
      const step = Math.min(Math.max(255 * shareOf(edge), 0), 255);
      this.colour[edge] = Number.isNaN(step) ? GREY : this.#palette[step | 0];
    }
    for (const canvas of this.#drawn.keys()) this.#paint(canvas);
  }

  /** The edge that is drawn nearest to a place, if any is within a few pixels. */
  edgeNear(map, place) {
    let [nearest, least] = [undefined, Infinity];
    for (const {
      tile,
      edge,
      alpha,
      image: { width },
    } of this.#drawn.values()) {
      const { x, y } = map.project(place, tile.z).divideBy(256).subtract(tile).multiplyBy(width).floor();
      const reach = (NEARBY_PIXELS * width) / 256;
      for (let row = Math.max(y - reach, 0); row < Math.min(y + reach, width); row++) {
        for (let column = Math.max(x - reach, 0); column < Math.min(x + reach, width); column++) {
          const distance = Math.hypot(row - y, column - x);
          if (alpha[row * width + column] && distance < least)
            [nearest, least] = [edge[row * width + column], distance];
        }
      }
    }
    return nearest;
  }

  #paint(canvas) {
    const { edge, alpha, image } = this.#drawn.get(canvas);
    const [pixels, colour] = [new Uint32Array(image.data.buffer), this.colour];
    for (let i = 0; i < pixels.length; i++) if (alpha[i]) pixels[i] = colour[edge[i]] | (alpha[i] << 24);
    canvas.getContext("2d").putImageData(image, 0, 0);
  }
}
