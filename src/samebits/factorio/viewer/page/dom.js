// Building the page. Names come from mods, so all text goes in as text nodes and never as markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const cssColor = ([red, green, blue]) => `rgb(${red} ${green} ${blue})`;

export function swatch(color) {
  const made = element("span", { className: "swatch" });
  made.style.background = cssColor(color);
  return made;
}

const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/** Such as 381k or 1.25M, as in the game. */
export const compact = (number) => COMPACT.format(number).replace("K", "k");

export const inFull = (number) =>
  number.toLocaleString("en", Math.abs(number) < 100 ? { maximumSignificantDigits: 4 } : { maximumFractionDigits: 0 });

export function showProblem(message) {
  byId("problem").textContent = message ?? "";
  byId("problem").hidden = !message;
}
