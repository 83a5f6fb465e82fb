// Drawing a scene, and what lies over it: the grid, amounts, the spawn and the scale.

import { byId, compact, cssColor, inFull } from "./dom.js";
import { SIDE, SMALLEST_AMOUNTS_ZOOM, scaleFor, squaresIn } from "./scene.js";

const CHUNK = 32;
// In screen pixels.
const CLOSEST_GRID_LINES = 12, LONGEST_SCALE_BAR = 160, LABEL_HEIGHT = 17;

const canvas = byId("map"), context = canvas.getContext("2d", { alpha: false });
let lastInputs = [];

export const colorOf = (scene, name) =>
  scene.description.legend.find((entry) => entry.names.includes(name))?.color ?? [255, 0, 255];

export function drawMap(scene, camera, overlays, pointedPatch) {
  const width = Math.round(camera.width * devicePixelRatio), height = Math.round(camera.height * devicePixelRatio);
  // Without a graphics card a redraw takes tens of milliseconds, and most frames only move the tooltip.
  const inputs = [scene, scene?.arrivals, camera.x, camera.y, camera.zoom, width, height, `${overlays}`, pointedPatch];
  if (inputs.every((input, at) => input === lastInputs[at])) return;
  lastInputs = inputs;
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  context.resetTransform();
  context.fillStyle = "#161719";
  context.fillRect(0, 0, width, height);
  drawScale(camera);
  if (!scene) return;
  drawPictures(scene, camera);
  context.scale(devicePixelRatio, devicePixelRatio);
  if (overlays.includes("grid")) drawGrid(camera);
  if (pointedPatch) drawOutline(pointedPatch, camera);
  if (overlays.includes("amounts") && camera.zoom >= SMALLEST_AMOUNTS_ZOOM) drawAmounts(scene, camera);
  for (const spawn of scene.description.spawns) drawSpawn(...camera.toScreen(...spawn));
}

/** Coarse pictures first, so that finer ones cover them. They fill in until the right pieces come. */
function drawPictures(scene, camera) {
  const wanted = scaleFor(camera.zoom), screen = camera.bounds;
  const isVisible = ({ left, top, right, bottom }) =>
    right > screen.left && left < screen.right && bottom > screen.top && top < screen.bottom;
  const pieces = [...scene.pieces.values()].filter(({ bounds }) => isVisible(bounds));
  const suited = pieces.filter(({ scale }) => scale === wanted);
  const isComplete = suited.length === squaresIn(screen, SIDE * wanted).length;
  const others = isComplete ? [] : [scene.backdrop, ...pieces.filter(({ scale }) => scale !== wanted)];
  for (const { image, scale, bounds } of [...others.sort((a, b) => b.scale - a.scale), ...suited]) {
    // Whole device pixels, so that neighbours leave no seam.
    const corner = (x, y) => camera.toScreen(x, y).map((value) => Math.round(value * devicePixelRatio));
    const [left, top] = corner(bounds.left, bounds.top), [right, bottom] = corner(bounds.right, bounds.bottom);
    // Tiles are crisp squares once they are large enough to be told apart.
    context.imageSmoothingEnabled = scale > 1 || camera.zoom * devicePixelRatio < 2;
    context.drawImage(image, left, top, right - left, bottom - top);
  }
}

function drawGrid(camera) {
  const { left, top, right, bottom } = camera.bounds;
  for (const [step, color] of [[1, "#00000030"], [CHUNK, "#00000070"]]) {
    if (step * camera.zoom < CLOSEST_GRID_LINES) continue;
    context.fillStyle = color;
    for (let x = Math.ceil(left / step) * step; x < right; x += step) {
      context.fillRect(Math.round(camera.toScreen(x, 0)[0]), 0, 1, camera.height);
    }
    for (let y = Math.ceil(top / step) * step; y < bottom; y += step) {
      context.fillRect(0, Math.round(camera.toScreen(0, y)[1]), camera.width, 1);
    }
  }
}

/** White with a dark rim, which shows on snow and on lava alike. */
function strokeWithRim() {
  for (const [lineWidth, strokeStyle] of [[4, "#000000a0"], [2, "#ffffff"]]) {
    Object.assign(context, { lineWidth, strokeStyle, lineJoin: "round", lineCap: "round" });
    context.stroke();
  }
}

function drawOutline(patch, camera) {
  context.beginPath();
  for (const corner of patch.outline) context.lineTo(...camera.toScreen(...corner));
  context.closePath();
  strokeWithRim();
}

function drawSpawn(x, y) {
  context.beginPath();
  context.arc(x, y, 6, 0, 2 * Math.PI);
  for (const [across, down] of [[1, 0], [-1, 0], [0, 1], [0, -1]]) {
    context.moveTo(x + 6 * across, y + 6 * down);
    context.lineTo(x + 12 * across, y + 12 * down);
  }
  strokeWithRim();
}

/** A label under each patch. Where two would overlap, the larger amount wins. */
function drawAmounts(scene, camera) {
  const patches = squaresIn(camera.bounds, SIDE).flatMap((block) => scene.patches.get(`${block}`) ?? []);
  const taken = [];
  Object.assign(context, { font: "bold 11px system-ui, sans-serif", textBaseline: "middle" });
  for (const patch of patches.sort((a, b) => b.amount - a.amount)) {
    const text = compact(patch.amount) + (patch.cut ? "+" : ""), width = context.measureText(text).width + 22;
    const [middle, level] = camera.toScreen(...patch.center);
    const [, below] = camera.toScreen(0, Math.max(...patch.outline.map(([, y]) => y)));
    // It stays on the screen for as long as the patch's centre does.
    const lowest = Math.max(camera.height - LABEL_HEIGHT, level);
    const left = Math.round(middle - width / 2), top = Math.round(Math.min(below + 3, lowest));
    const overlaps = (other) =>
      left < other.left + other.width && other.left < left + width && Math.abs(top - other.top) < LABEL_HEIGHT;
    if (taken.some(overlaps)) continue;
    taken.push({ left, top, width });
    context.beginPath();
    context.roundRect(left, top, width, LABEL_HEIGHT, 4);
    context.fillStyle = "#161719c8";
    context.fill();
    context.fillStyle = "#ffffff90";
    context.fillRect(left + 4, top + 4, 9, 9);
    context.fillStyle = cssColor(colorOf(scene, patch.resource));
    context.fillRect(left + 5, top + 5, 7, 7);
    context.fillStyle = "#ffffff";
    context.fillText(text, left + 17, top + LABEL_HEIGHT / 2 + 0.5);
  }
}

function drawScale(camera) {
  const longest = LONGEST_SCALE_BAR / camera.zoom, unit = 10 ** Math.floor(Math.log10(longest));
  const tiles = [5, 2, 1].map((digit) => digit * unit).find((length) => length <= longest);
  byId("scale-text").textContent = `${inFull(tiles)} tiles`;
  byId("scale-bar").style.width = `${tiles * camera.zoom}px`;
}
