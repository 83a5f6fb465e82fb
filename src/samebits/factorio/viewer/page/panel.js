// The controls beside the map, the legend and the notes.

import { LAST_SEED, OVERLAYS, randomSeed } from "./address.js";
import { byId, element, inFull, showProblem, swatch } from "./dom.js";
import { ask } from "./scene.js";
import { showSliders } from "./sliders.js";

const VIEWS = { surface: "Surface, as played", preview: "The game's preview" };
const PLANET_ORDER = ["nauvis", "vulcanus", "gleba", "fulgora", "aquilo"];
const COPIED_MILLISECONDS = 1200;

export class Panel {
  #opening;
  #choose;
  #choices = null;
  #exchange = null;
  /** The hit that was asked for last, which may not have come yet. */
  #hit = 0;

  /** `choose` takes the choices that change. */
  constructor(opening, choose) {
    this.#opening = opening;
    this.#choose = choose;
    byId("version").textContent = `Factorio ${opening.version}`;
    this.#setUpSeed();
    this.#setUpChips();
    this.#setUpSettings();
    this.#setUpHits();
  }

  #setUpSeed() {
    const stepped = (step) => (this.#choices.seed + step + LAST_SEED + 1) % (LAST_SEED + 1);
    byId("previous-seed").onclick = () => this.#chooseSeed(stepped(-1));
    byId("next-seed").onclick = () => this.#chooseSeed(stepped(1));
    byId("random-seed").onclick = () => this.#chooseSeed(randomSeed());
    byId("seed").onfocus = ({ target }) => target.select();
    byId("seed").onchange = ({ target }) => {
      const digits = target.value.replace(/[\s,_]/g, "");
      if (/^\d+$/.test(digits) && Number(digits) <= LAST_SEED) this.#chooseSeed(Number(digits));
      else showProblem(`a seed is a whole number from 0 to ${LAST_SEED}`);
    };
  }

  #chooseSeed(seed) {
    this.#choose({ seed, hit: null });
  }

  #setUpChips() {
    const chips = (id, names, choice, labels = null) => {
      const chip = (name) => element("button", { name, onclick: () => this.#choose(choice(name)) }, labels?.[name] ?? name);
      byId(id).replaceChildren(...names.map(chip));
    };
    const { planets } = this.#opening, layers = [...this.#opening.layers, ...OVERLAYS];
    const ordered = new Set([...PLANET_ORDER.filter((name) => planets.includes(name)), ...planets]);
    chips("planets", [...ordered], (planet) => ({ planet }));
    chips("views", Object.keys(VIEWS), (view) => ({ view }), VIEWS);
    chips("layers", layers, (toggled) => ({
      layers: layers.filter((name) => this.#choices.layers.includes(name) !== (name === toggled)),
    }));
  }

  #setUpSettings() {
    const presets = this.#opening.presets.map((name) => element("option", { value: name }, name));
    byId("preset").replaceChildren(element("option", { value: "", hidden: true }, "from an exchange string"), ...presets);
    byId("preset").onchange = ({ target }) => this.#choose({ preset: target.value, exchange: null, sliders: {}, hit: null });
    byId("reset").onclick = () => this.#choose({ sliders: {} });
    byId("copy").onclick = () => this.#copy();
    byId("exchange").onfocus = ({ target }) => target.select();
    byId("exchange").onchange = ({ target }) => this.#paste(target.value);
    document.addEventListener("paste", (event) => {
      const text = event.clipboardData.getData("text");
      const isNumber = /^[\d\s,_]*$/.test(text);
      if (isNumber && event.target instanceof HTMLInputElement) return;
      event.preventDefault();
      if (isNumber) Object.assign(byId("seed"), { value: text }).dispatchEvent(new Event("change"));
      else this.#paste(text);
    });
  }

  async #paste(text) {
    try {
      this.#choose({ ...(await ask("paste", { text })), preset: null, sliders: {}, hit: null });
    } catch (error) {
      showProblem(error.message);
    }
  }

  async #copy() {
    try {
      await navigator.clipboard.writeText(this.#exchange);
      byId("copy").textContent = "Copied";
      setTimeout(() => { byId("copy").textContent = "Copy string"; }, COPIED_MILLISECONDS);
    } catch {
      byId("exchange").focus();
      showProblem("the browser refused the clipboard. The string is selected: copy it with the keyboard");
    }
  }

  #setUpHits() {
    byId("hits").hidden = !this.#opening.hits;
    byId("hit-count").textContent = `of ${inFull(this.#opening.hits)}, best first`;
    byId("previous-hit").onclick = () => this.goToHit(this.#hit - 1);
    byId("next-hit").onclick = () => this.goToHit(this.#hit + 1);
    byId("hit").onchange = ({ target }) => this.goToHit(Number.parseInt(target.value) || 1);
  }

  /** Hits count from 1. `andThen` replaces the choice of its map. */
  async goToHit(number, andThen = this.#choose) {
    if (!this.#opening.hits) return;
    const hit = (this.#hit = Math.min(Math.max(number, 1), this.#opening.hits));
    try {
      const { seed, exchange, score, values } = await ask("hit", { hit });
      if (hit !== this.#hit) return;
      byId("hit-values").replaceChildren(
        ...[["score", score], ...Object.entries(values)].flatMap(([name, value]) => [
          element("dt", {}, name),
          element("dd", {}, value === null ? "none" : inFull(value)),
        ]),
      );
      andThen({ hit, seed, ...(exchange && { exchange, preset: null, sliders: {} }) });
    } catch (error) {
      showProblem(error.message);
    }
  }

  showChoices(choices) {
    this.#choices = choices;
    const { seed, planet, view, layers, preset, exchange, sliders, hit } = choices;
    document.title = `${seed} · ${planet} · samebits`;
    byId("seed").value = seed;
    for (const [id, pressed] of [["planets", [planet]], ["views", [view]], ["layers", layers]]) {
      for (const chip of byId(id).children) chip.ariaPressed = pressed.includes(chip.name);
    }
    byId("preset").value = exchange ? "" : preset ?? this.#opening.preset ?? "";
    byId("reset").disabled = Object.keys(sliders).length === 0;
    byId("hit").value = hit ?? "";
    byId("hit-values").hidden = hit === null;
  }

  /** Until the chosen scene is described, the string on show would be that of another map. */
  showDescription(description) {
    this.#exchange = byId("exchange").value = description?.exchange ?? "";
    byId("copy").disabled = !this.#exchange;
    if (!description) return;
    showSliders(description.sliders, (key, value) => {
      this.#choose({ sliders: { ...this.#choices.sliders, [key]: value }, hit: null });
    });
    this.#showLegend(description.legend);
    const { notes, caveats } = description;
    byId("notes").classList.toggle("warning", notes.length > 0);
    byId("notes-title").textContent = notes.length ? `Warnings (${notes.length})` : "How exact is this?";
    byId("note-list").replaceChildren(
      ...notes.map((note) => element("li", {}, note)),
      ...Object.entries(caveats).map(([layer, text]) => element("li", { className: "dim" }, element("b", {}, layer), `: ${text}`)),
    );
  }

  /** Ore by name, other entities by layer where they share one colour, and the many tiles folded away. */
  #showLegend(legend) {
    const shown = this.#opening.layers.filter((layer) => this.#choices.layers.includes(layer));
    const entries = (layer) => {
      const own = legend.filter((entry) => entry.layer === layer);
      return own.map(({ color, names }) => {
        const text = own.length === 1 && names.length > 1 && layer !== "ore" ? layer : names.join(", ");
        return element("div", { className: "entry", title: names.join(", ") }, swatch(color), text);
      });
    };
    const wasOpen = byId("tile-swatches")?.open ?? false;
    const tiles = element("details", { id: "tile-swatches", open: wasOpen }, element("summary", { className: "dim" }, "tiles"));
    tiles.append(...entries("terrain"));
    tiles.hidden = !shown.includes("terrain");
    byId("swatches").replaceChildren(...shown.filter((layer) => layer !== "terrain").flatMap(entries), tiles);
  }
}
