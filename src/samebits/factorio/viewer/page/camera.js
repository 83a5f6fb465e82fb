// Which part of the world the canvas shows, and the gestures that move it.

// In screen pixels per tile.
const FARTHEST_ZOOM = 1 / 64, CLOSEST_ZOOM = 48, HOME_ZOOM = 2;
const WORLD_EDGE = 1_000_000;
// A notch of a wheel is about 100 units, and zooms by a third. A touchpad's pinch sends far fewer.
const ZOOM_PER_WHEEL_UNIT = 0.003, ZOOM_PER_PINCH_UNIT = 0.012, UNITS_PER_WHEEL_LINE = 33;
// A glide covers two thirds of what is left in this time: soft, and still felt as immediate.
const GLIDE_MILLISECONDS = 60;

const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

export class Camera {
  /** The tile position in the middle, and the screen pixels per tile. */
  x = 0;
  y = 0;
  zoom = HOME_ZOOM;
  #canvas;
  #onMove;
  #pointers = new Map();
  #glide = null;

  constructor(canvas, onMove) {
    this.#canvas = canvas;
    this.#onMove = onMove;
    canvas.addEventListener("pointerdown", (event) => this.#press(event));
    canvas.addEventListener("pointermove", (event) => this.#drag(event));
    canvas.addEventListener("lostpointercapture", (event) => this.#release(event));
    canvas.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    canvas.addEventListener("dblclick", (event) => this.zoomBy(2, event.offsetX, event.offsetY));
  }

  get width() { return this.#canvas.clientWidth; }
  get height() { return this.#canvas.clientHeight; }
  get isDragged() { return this.#pointers.size > 0; }

  /** The visible part of the world, in tiles. */
  get bounds() {
    const [left, top] = this.toWorld(0, 0), [right, bottom] = this.toWorld(this.width, this.height);
    return { left, top, right, bottom };
  }

  toWorld(across, down) {
    return [this.x + (across - this.width / 2) / this.zoom, this.y + (down - this.height / 2) / this.zoom];
  }

  toScreen(x, y) {
    return [(x - this.x) * this.zoom + this.width / 2, (y - this.y) * this.zoom + this.height / 2];
  }

  jumpTo({ x, y, zoom }) {
    this.#glide = null;
    this.#place(x, y, zoom ?? HOME_ZOOM);
  }

  /** The tile under the given pixel stays under it. */
  zoomBy(factor, across = this.width / 2, down = this.height / 2) {
    const zoom = clamp((this.#glide ?? this).zoom * factor, FARTHEST_ZOOM, CLOSEST_ZOOM);
    this.#glideTo(this.#holding(this.toWorld(across, down), across, down, zoom));
  }

  panBy(across, down) {
    const { x, y, zoom } = this.#glide ?? this;
    this.#glideTo({ x: x + across / zoom, y: y + down / zoom, zoom });
  }

  /** Move one frame along a glide. Position and 1 / zoom move in step, which keeps the anchor still. */
  advance() {
    const glide = this.#glide;
    if (!glide) return;
    const now = performance.now(), share = 1 - Math.exp((glide.time - now) / GLIDE_MILLISECONDS);
    const toward = (from, to) => from + (to - from) * share;
    const pixelsLeft = Math.hypot(glide.x - this.x, glide.y - this.y) * glide.zoom;
    glide.time = now;
    if (pixelsLeft < 0.5 && Math.abs(glide.zoom / this.zoom - 1) < 0.002) this.jumpTo(glide);
    else this.#place(toward(this.x, glide.x), toward(this.y, glide.y), 1 / toward(1 / this.zoom, 1 / glide.zoom));
  }

  get isGliding() { return this.#glide !== null; }

  #glideTo({ x, y, zoom }) {
    const [insideX, insideY] = [x, y].map((value) => clamp(value, -WORLD_EDGE, WORLD_EDGE));
    this.#glide = { x: insideX, y: insideY, zoom, time: this.#glide?.time ?? performance.now() };
    this.#onMove();
  }

  #holding([x, y], across, down, zoom) {
    return { x: x - (across - this.width / 2) / zoom, y: y - (down - this.height / 2) / zoom, zoom };
  }

  #place(x, y, zoom) {
    this.x = clamp(x, -WORLD_EDGE, WORLD_EDGE);
    this.y = clamp(y, -WORLD_EDGE, WORLD_EDGE);
    this.zoom = clamp(zoom, FARTHEST_ZOOM, CLOSEST_ZOOM);
    this.#onMove();
  }

  #press(event) {
    if (event.button === 2) return;
    this.#canvas.setPointerCapture(event.pointerId);
    this.#pointers.set(event.pointerId, [event.offsetX, event.offsetY]);
  }

  #release(event) {
    this.#pointers.delete(event.pointerId);
    this.#canvas.classList.toggle("dragged", this.isDragged);
    this.#onMove();
  }

  /** The middle of one or two pointers, and how far they are apart. */
  #grip() {
    const [first, second = first] = this.#pointers.values();
    const spread = Math.hypot(first[0] - second[0], first[1] - second[1]) || 1;
    return [(first[0] + second[0]) / 2, (first[1] + second[1]) / 2, spread];
  }

  #drag(event) {
    if (!this.#pointers.has(event.pointerId)) return;
    const [oldAcross, oldDown, oldSpread] = this.#grip();
    this.#pointers.set(event.pointerId, [event.offsetX, event.offsetY]);
    const [across, down, spread] = this.#grip();
    const zoom = clamp((this.zoom * spread) / oldSpread, FARTHEST_ZOOM, CLOSEST_ZOOM);
    this.#canvas.classList.add("dragged");
    this.jumpTo(this.#holding(this.toWorld(oldAcross, oldDown), across, down, zoom));
  }

  #wheel(event) {
    event.preventDefault();
    const units = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : UNITS_PER_WHEEL_LINE);
    const rate = event.ctrlKey ? ZOOM_PER_PINCH_UNIT : ZOOM_PER_WHEEL_UNIT;
    this.zoomBy(Math.exp(-units * rate), event.offsetX, event.offsetY);
  }
}
