// The table of sliders. They stop only where the game's do, so each map can be set up by hand too.

import { byId, element } from "./dom.js";

const FACTORS = [1 / 6, 1 / 4, 1 / 3, 1 / 2, 3 / 4, 1, 4 / 3, 3 / 2, 2, 3, 4, 6];
const BIASES = Array.from({ length: 21 }, (_, step) => (step - 10) / 20);
const STOPS = { frequency: FACTORS, size: [0, ...FACTORS], richness: FACTORS, bias: BIASES };
const COLUMNS = { frequency: 2, size: 3, bias: 3, richness: 4 };

/** By key, such as "iron-ore:size": a function that shows a value. */
let setters = new Map();

function label(kind, value) {
  if (kind === "bias") return `bias ${value > 0 ? "+" : ""}${value.toFixed(2)}`;
  return value === 0 ? "off" : `${Math.round(value * 100)}%`;
}

function slider(name, kind, onChange) {
  const key = `${name}:${kind}`, stops = key === "starting_area:size" ? FACTORS : STOPS[kind];
  const input = element("input", { type: "range", min: 0, max: stops.length - 1, name: key, ariaLabel: `${name} ${kind}` });
  const output = element("output"), cell = element("div", { className: "slider" }, input, output);
  cell.style.gridColumn = COLUMNS[kind];
  const show = (value) => {
    const gaps = stops.map((stop) => Math.abs(stop - value));
    input.value = gaps.indexOf(Math.min(...gaps));
    input.ariaValueText = output.textContent = label(kind, value);
    cell.style.setProperty("--fill", `${(100 * input.value) / input.max}%`);
    cell.classList.toggle("changed", value !== (kind === "bias" ? 0 : 1));
  };
  input.addEventListener("input", () => {
    show(stops[input.value]);
    onChange(key, stops[input.value]);
  });
  setters.set(key, show);
  return cell;
}

/** The table is built anew only for another planet, so that a drag goes on while the map redraws. */
export function showSliders(rows, onChange) {
  const values = rows.flatMap(({ name, values }) => Object.entries(values).map(([kind, value]) => [`${name}:${kind}`, value]));
  if (values.map(([key]) => key).join() !== [...setters.keys()].join()) {
    setters = new Map();
    byId("sliders").replaceChildren(
      ...["", "frequency", "size", "richness"].map((heading) => element("span", { className: "dim" }, heading)),
      ...rows.flatMap(({ name, values }) => [
        element("span", { className: "name", title: name }, name.replaceAll("_", " ")),
        ...Object.keys(values).map((kind) => slider(name, kind, onChange)),
      ]),
    );
  }
  byId("sliders").hidden = rows.length === 0;
  for (const [key, value] of values) setters.get(key)(value);
}
