// What is under the pointer.

import { colorOf } from "./canvas.js";
import { byId, element, inFull, swatch } from "./dom.js";
import { SIDE } from "./scene.js";

// In screen pixels: how near its centre a small patch counts as pointed at, and the tooltip's gap.
const REACH = 10, GAP = 16;

/** A ray from the point crosses the outline an odd number of times. */
function encloses(outline, x, y) {
  const crossings = outline.filter(([x1, y1], at) => {
    const [x0, y0] = outline.at(at - 1);
    return y0 > y !== y1 > y && x < x0 + ((y - y0) * (x1 - x0)) / (y1 - y0);
  });
  return crossings.length % 2 === 1;
}

/** The smallest, since the hull of an oil field can hold a patch of ore. */
export function patchAt(scene, [x, y], zoom) {
  const patches = scene.patches.get(`${Math.floor(x / SIDE)},${Math.floor(y / SIDE)}`) ?? [];
  const extent = ({ outline, center }) => Math.max(...outline.map(([a, b]) => Math.hypot(a - center[0], b - center[1])));
  const around = patches.filter(({ outline }) => encloses(outline, x, y)).sort((a, b) => extent(a) - extent(b));
  return around[0] ?? patches.find(({ center }) => Math.hypot(center[0] - x, center[1] - y) * zoom < REACH);
}

export function showTooltip(scene, camera, pointer, patch) {
  const tooltip = byId("tooltip");
  tooltip.hidden = !pointer;
  if (!pointer) return;
  const [x, y] = pointer.map(Math.floor), lines = [];
  const add = (className, ...content) => lines.push(element("div", { className: `entry ${className}` }, ...content));
  if (patch) {
    const amount = (patch.cut ? "at least " : "") + inFull(patch.amount);
    add("patch", swatch(colorOf(scene, patch.resource)), `${patch.resource}: ${amount}`);
    add("dim", `${inFull(patch.entities)} × ${inFull(Math.round(patch.amount / patch.entities))} on average`);
  }
  // The last answer stays while the next is on its way, if it is of a tile close by.
  const { place } = scene;
  if (place && Math.hypot(place.x - x, place.y - y) * camera.zoom < 3 * GAP + 2 * camera.zoom) {
    for (const [name, amount] of place.entities) {
      add("", swatch(colorOf(scene, name)), amount === null ? name : `${name}: ${inFull(amount)} here`);
    }
    add("", swatch(colorOf(scene, place.tile)), place.tile);
    if (place.guard) add("", `territory of a ${place.guard}`);
  }
  const distance = Math.min(...scene.description.spawns.map(([a, b]) => Math.hypot(x - a, y - b)));
  add("dim", `${x}, ${y}`, Number.isFinite(distance) ? ` · ${inFull(Math.round(distance))} from the spawn` : "");
  tooltip.replaceChildren(...lines);
  const [across, down] = camera.toScreen(...pointer);
  const beside = (at, size, room) => (at + GAP + size > room ? at - GAP - size : at + GAP);
  const left = beside(across, tooltip.offsetWidth, camera.width), top = beside(down, tooltip.offsetHeight, camera.height);
  tooltip.style.translate = `${Math.round(left)}px ${Math.round(top)}px`;
}
