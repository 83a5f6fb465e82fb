// One planet of one map, as far as it has come from the server, and what to ask for next.
//
// First comes a backdrop, one coarse picture of the whole screen. Then come square pieces at the
// scale that suits the zoom, from the middle outwards, and last the ore patches. The server cannot
// stop a question that it has begun, so only a few are ever open, and each next one is chosen when
// there is room for it. A seed or a place that the user has already left thus costs almost nothing.

/** The side of a piece in pixels, and of a block of patches in tiles. */
export const SIDE = 256;
// It should cost no more than one piece.
const BACKDROP_PIXELS = SIDE * SIDE;
// A piece may be shrunk to this before a coarser one takes its place. Only scale 1 is exact, and
// this lets it serve a little longer.
const SMALLEST_PIECE_ZOOM = 0.7;
// Patches are found tile by tile. Farther out than this, only those under the pointer are asked for.
export const SMALLEST_AMOUNTS_ZOOM = 0.45;
// 256 KiB each. A 4K screen shows up to 300.
const PIECES_KEPT = 512;

export async function ask(topic, question = {}) {
  const response = await fetch(`api/${topic}`, { method: "POST", body: JSON.stringify(question) }).catch(() => {
    throw new Error("the server does not answer. Is samebits factorio view still running?");
  });
  if (!response.ok) throw new Error((await response.json()).error);
  return topic === "picture" ? createImageBitmap(await response.blob()) : response.json();
}

/** Tiles per pixel of the pieces that suit a zoom: a power of two. */
export const scaleFor = (zoom) => 2 ** Math.max(Math.ceil(Math.log2(SMALLEST_PIECE_ZOOM / zoom)), 0);

/** The squares of `size` tiles that the bounds touch, as [column, row], from the middle outwards. */
export function squaresIn({ left, top, right, bottom }, size) {
  const squares = [];
  for (let row = Math.floor(top / size); row * size < bottom; row++) {
    for (let column = Math.floor(left / size); column * size < right; column++) squares.push([column, row]);
  }
  const x = (left + right) / 2 / size - 0.5, y = (top + bottom) / 2 / size - 0.5;
  return squares.sort((a, b) => Math.hypot(a[0] - x, a[1] - y) - Math.hypot(b[0] - x, b[1] - y));
}

const covers = (outer, inner) =>
  outer.left <= inner.left && outer.top <= inner.top && outer.right >= inner.right && outer.bottom >= inner.bottom;

export class Scene {
  /** Sliders, legend, spawns, notes and the exchange string. */
  description = null;
  /** A picture is {image, scale, bounds}. */
  backdrop = null;
  pieces = new Map();
  patches = new Map();
  /** The last answer about a single tile, with its `x` and `y`. */
  place = null;
  error = null;
  /** How many pictures and blocks of patches have come. */
  arrivals = 0;
  #open = new Set();

  constructor(subject) {
    this.subject = subject;
  }

  get isBusy() { return this.#open.size > 0; }
  get canBeShown() { return Boolean(this.description && this.backdrop); }

  close() {
    for (const picture of [this.backdrop, ...this.pieces.values()]) picture?.image.close();
  }

  /** Ask the most urgent question that is not open yet. Returns its promise, or null if none is left. */
  askNext(camera, pointer, withAmounts) {
    if (this.error) return null;
    for (const [key, answer] of this.#questions(camera, pointer, withAmounts)) {
      if (this.#open.has(key)) continue;
      this.#open.add(key);
      return answer().catch((error) => { this.error = error.message; }).finally(() => this.#open.delete(key));
    }
    return null;
  }

  *#questions(camera, pointer, withAmounts) {
    const { bounds } = camera, scale = scaleFor(camera.zoom), hasOre = this.subject.layers.includes("ore");
    const missing = squaresIn(bounds, SIDE * scale).filter((square) => !this.pieces.has(`${scale},${square}`));
    if (!this.backdrop || (missing.length && !covers(this.backdrop.bounds, bounds))) {
      yield ["backdrop", () => this.#getBackdrop(bounds)];
    }
    if (!this.description) yield ["scene", async () => { this.description = await this.#ask("scene"); }];
    if (!this.canBeShown) return;
    if (pointer) {
      const [x, y] = pointer.map(Math.floor);
      if (this.place?.x !== x || this.place?.y !== y) {
        yield ["place", async () => { this.place = { ...(await this.#ask("place", { x, y })), x, y }; }];
      }
      const block = [Math.floor(x / SIDE), Math.floor(y / SIDE)];
      if (hasOre && !this.patches.has(`${block}`)) yield ["pointed block", () => this.#getPatches(block)];
    }
    // A glide passes through scales that nobody will look at.
    if (camera.isGliding) return;
    for (const square of missing) yield [`piece ${scale},${square}`, () => this.#getPiece(scale, square)];
    if (hasOre && withAmounts && camera.zoom >= SMALLEST_AMOUNTS_ZOOM) {
      for (const block of squaresIn(bounds, SIDE)) {
        if (!this.patches.has(`${block}`)) yield [`block ${block}`, () => this.#getPatches(block)];
      }
    }
  }

  #ask(topic, question) {
    return ask(topic, { scene: this.subject, ...question });
  }

  async #getPicture(scale, left, top, right, bottom) {
    const image = await this.#ask("picture", { scale, left, top, right, bottom });
    this.arrivals++;
    return { image, scale, bounds: { left: left * scale, top: top * scale, right: right * scale, bottom: bottom * scale } };
  }

  async #getBackdrop({ left, top, right, bottom }) {
    const tiles = (right - left) * (bottom - top);
    const scale = 2 ** Math.max(Math.ceil(Math.log2(tiles / BACKDROP_PIXELS) / 2), 1);
    // The server works in blocks of 32 samples, so the rest of each is free, and serves a short pan.
    const down = (edge) => Math.floor(edge / scale / 32) * 32, up = (edge) => down(edge) + 32;
    const picture = await this.#getPicture(scale, down(left), down(top), up(right), up(bottom));
    this.backdrop?.image.close();
    this.backdrop = picture;
  }

  async #getPiece(scale, [column, row]) {
    const left = column * SIDE, top = row * SIDE;
    this.pieces.set(`${scale},${column},${row}`, await this.#getPicture(scale, left, top, left + SIDE, top + SIDE));
    if (this.pieces.size > PIECES_KEPT) {
      const [[key, oldest]] = this.pieces;
      oldest.image.close();
      this.pieces.delete(key);
    }
  }

  async #getPatches([column, row]) {
    this.patches.set(`${column},${row}`, await this.#ask("patches", { column, row }));
    this.arrivals++;
  }
}
