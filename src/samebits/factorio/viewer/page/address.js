// The page's state, to and from the part of its address after "#".

export const LAST_SEED = 2 ** 32 - 1;
export const randomSeed = () => crypto.getRandomValues(new Uint32Array(1))[0];

/** Overlays that the page draws itself, beside the server's layers. */
export const OVERLAYS = ["amounts", "grid"];

/** `opening` is what the command line chose. It stands in for whatever is missing or unreadable. */
export function readAddress(opening) {
  const fields = new URLSearchParams(location.hash.slice(1));
  const number = (key, otherwise) => {
    const value = Number(fields.get(key) || NaN);
    return Number.isFinite(value) ? value : otherwise;
  };
  const known = [...opening.layers, ...OVERLAYS];
  const layers = fields.get("layers")?.split(",") ?? known.filter((name) => name !== "grid");
  const sliders = [...fields.keys()].filter((key) => key.includes(":"));
  return {
    choices: {
      seed: number("seed", opening.seed ?? randomSeed()),
      planet: fields.get("planet") ?? opening.planet,
      view: fields.get("view") === "preview" ? "preview" : "surface",
      layers: known.filter((name) => layers.includes(name)),
      preset: fields.get("preset"),
      exchange: fields.get("exchange"),
      sliders: Object.fromEntries(sliders.map((key) => [key, number(key, 1)])),
      hit: number("hit", null),
    },
    position: { x: number("x", 0), y: number("y", 0), zoom: number("zoom", null) },
  };
}

export function addressOf(choices, camera) {
  const { seed, planet, view, layers, preset, exchange, sliders, hit } = choices;
  const rounded = (value) => Math.round(value * 10) / 10;
  const position = { x: rounded(camera.x), y: rounded(camera.y), zoom: Number(camera.zoom.toPrecision(4)) };
  const fields = { seed, planet, ...position, view, layers, hit, preset, ...sliders, exchange };
  const given = new URLSearchParams(Object.entries(fields).filter(([, value]) => value !== null));
  return `#${given}`.replaceAll("%2C", ",").replaceAll("%3A", ":");
}
