// Ties the page together: the user's choices give a scene, which is fetched and drawn frame by frame.

import { addressOf, readAddress } from "./address.js";
import { Camera } from "./camera.js";
import { drawMap } from "./canvas.js";
import { byId, showProblem } from "./dom.js";
import { Panel } from "./panel.js";
import { Scene, ask, scaleFor } from "./scene.js";
import { patchAt, showTooltip } from "./tooltip.js";

// Enough to flip between planets, or between a few hits, with no wait.
const SCENES_KEPT = 6;
// A browser opens no more connections than this to one server.
const MOST_QUESTIONS = 6;
// Browsers refuse to rewrite the address on every frame.
const ADDRESS_MILLISECONDS = 200;
const PIXELS_PER_KEY = 120;

const opening = await ask("opening").catch((error) => {
  showProblem(error.message);
  throw error;
});
const camera = new Camera(byId("map"), requestFrame);
const panel = new Panel(opening, choose);
const scenes = new Map();
let choices = null;
/** The scene of the choices, and the one on the screen, which stays until the other has a picture. */
let chosen = null, shown = null;
let described, pointedPixel = null, openQuestions = 0, isFrameDue = false, addressTimer;

function choose(changes) {
  const isStep = choices && ["seed", "planet", "exchange", "preset"].some((key) => key in changes);
  if (isStep) writeAddress();
  choices = { ...choices, ...changes };
  const { seed, planet, view, preset, exchange, sliders } = choices;
  const layers = choices.layers.filter((name) => opening.layers.includes(name));
  const subject = { seed, planet, view, preset, exchange, sliders, layers }, key = JSON.stringify(subject);
  chosen = scenes.get(key) ?? new Scene(subject);
  chosen.error = null;
  scenes.delete(key);
  scenes.set(key, chosen);
  if (scenes.size > SCENES_KEPT) {
    const [oldKey, old] = [...scenes].find(([, scene]) => scene !== shown);
    old.close();
    scenes.delete(oldKey);
  }
  showProblem(null);
  panel.showChoices(choices);
  update();
  // Back then returns to the seed before, which a random one would otherwise lose for good.
  if (isStep) history.pushState(null, "", addressOf(choices, camera));
}

function pointer() {
  return pointedPixel && !camera.isDragged && camera.toWorld(...pointedPixel);
}

/** Keeps the server busy and the panel true. It does not wait for a frame, as drawing does. */
function update() {
  // One more than the server has threads, so that it works while an answer travels.
  while (openQuestions < Math.min(opening.threads + 1, MOST_QUESTIONS)) {
    const scene = chosen, answer = scene.askNext(camera, pointer(), choices.layers.includes("amounts"));
    if (!answer) break;
    openQuestions++;
    answer.then(() => {
      openQuestions--;
      if (scene === chosen && scene.error) showProblem(scene.error);
      update();
    });
  }
  if (described !== chosen.description) panel.showDescription((described = chosen.description));
  // The old map must not stand in for one that cannot be drawn.
  if (chosen.canBeShown || chosen.error) shown = chosen.canBeShown ? chosen : null;
  showStatus();
  requestFrame();
}

function showStatus() {
  const { planet, seed, view } = (shown ?? chosen).subject, scale = scaleFor(camera.zoom);
  const exactness = scale > 1 ? `one tile in ${scale} × ${scale} sampled: zoom in for the ${view}` : view;
  const waiting = chosen.error ? "no map" : "drawing… The very first map takes a while, to compile";
  const text = `${planet} · seed ${seed} · ${shown ? exactness : waiting}`;
  if (byId("status").textContent !== text) byId("status").textContent = text;
  byId("status").ariaBusy = openQuestions > 0 || camera.isGliding;
}

function requestFrame() {
  if (!isFrameDue) requestAnimationFrame(drawFrame);
  isFrameDue = true;
}

function drawFrame() {
  camera.advance();
  update();
  const at = shown && pointer(), patch = (at && patchAt(shown, at, camera.zoom)) || null;
  drawMap(shown, camera, choices.layers, patch);
  showTooltip(shown, camera, at, patch);
  addressTimer ??= setTimeout(writeAddress, ADDRESS_MILLISECONDS);
  isFrameDue = false;
  if (camera.isGliding) requestFrame();
}

function writeAddress() {
  const address = addressOf(choices, camera);
  addressTimer = null;
  if (address !== location.hash) history.replaceState(null, "", address);
}

function openAddress() {
  const address = readAddress(opening), { hit } = address.choices;
  const namesSeed = new URLSearchParams(location.hash.slice(1)).has("seed");
  choices = null;
  camera.jumpTo(address.position);
  choose({ ...address.choices, hit: null });
  if (!namesSeed && (hit || opening.seed === null)) {
    panel.goToHit(hit ?? 1, (changes) => {
      const whole = { ...choices, ...changes };
      choices = null;
      choose(whole);
    });
  } else if (hit) {
    // The address may be from another search, whose hit of that number is another map.
    panel.goToHit(hit, (found) => found.seed === choices.seed && choose({ hit: found.hit }));
  }
}

const click = (id) => () => byId(id).click();
const KEYS = new Map([
  ["ArrowLeft", () => camera.panBy(-PIXELS_PER_KEY, 0)],
  ["ArrowRight", () => camera.panBy(PIXELS_PER_KEY, 0)],
  ["ArrowUp", () => camera.panBy(0, -PIXELS_PER_KEY)],
  ["ArrowDown", () => camera.panBy(0, PIXELS_PER_KEY)],
  ["+", click("zoom-in")],
  ["=", click("zoom-in")],
  ["-", click("zoom-out")],
  ["0", click("home")],
  ["r", click("random-seed")],
  ["n", click("next-hit")],
  ["p", click("previous-hit")],
  ["c", click("copy")],
]);

document.addEventListener("keydown", (event) => {
  const { key, target } = event, action = KEYS.get(key);
  const isTaken = target.type === "range" ? key.startsWith("Arrow") : target.matches("input, select");
  if (key === "Enter" && target.matches("input")) byId("map").focus();
  if (!action || isTaken || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
});
byId("zoom-in").onclick = () => camera.zoomBy(2);
byId("zoom-out").onclick = () => camera.zoomBy(1 / 2);
byId("home").onclick = () => {
  const [x, y] = shown?.description.spawns[0] ?? [0, 0];
  camera.jumpTo({ x, y });
};
byId("problem").onclick = () => showProblem(null);
for (const type of ["pointermove", "pointerdown", "pointerleave"]) {
  byId("map").addEventListener(type, (event) => {
    pointedPixel = type === "pointerleave" ? null : [event.offsetX, event.offsetY];
    requestFrame();
  });
}
addEventListener("popstate", openAddress);
openAddress();
new ResizeObserver(requestFrame).observe(byId("map"));
