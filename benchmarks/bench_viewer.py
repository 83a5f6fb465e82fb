"""The Factorio viewer: the wait for the first picture of a new seed, with warm kernels."""

import time
from collections.abc import Iterator
from statistics import median

from benchmarks.harness import Figure, perlin_seconds
from samebits.factorio import load_data
from tests.factorio.viewing import ask, chromium, serving

TARGET = 30
UNIT = "million Perlin"
SEEDS = range(1000, 8000, 1000)
SCREEN = (1920, 1080)
# What the page asks for first on that screen.
BACKDROP = {"scale": 4, "left": -128, "top": -96, "right": 128, "bottom": 96}
# Milliseconds from a typed seed to the end of the frame that first shows it.
_TIME_A_SEED = """
const [seed, done] = arguments, status = document.getElementById("status");
const input = document.getElementById("seed");
let started = null;
const observer = new MutationObserver(look);
function look() {
  if (started && status.textContent.includes(`seed ${seed} `)) {
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => done(performance.now() - started)));
  } else if (!started && status.ariaBusy === "false") {
    started = performance.now();
    Object.assign(input, { value: seed }).dispatchEvent(new Event("change"));
  }
}
observer.observe(status, { attributes: true, childList: true });
look();
"""


def server_seconds(server: object, scene: dict[str, object]) -> float:
    """Processor time of all threads, the asking one included."""
    started = time.process_time()
    ask(server, "picture", scene, **BACKDROP)
    ask(server, "scene", scene)
    return time.process_time() - started


def figures() -> Iterator[Figure]:
    million, data = 1e6 * perlin_seconds(), load_data()
    with serving(data) as server:
        for planet in data.planets:
            seconds = median(server_seconds(server, {"planet": planet, "seed": it}) for it in SEEDS)
            name = f"first picture of a new seed, {planet}, server"
            yield Figure(name, seconds / million, UNIT, at_most=TARGET)
        moved = ({"sliders": {"water:size": size}} for size in (2, 3, 4))
        seconds = median(server_seconds(server, scene) for scene in moved)
        yield Figure("first picture of new settings, nauvis, server", seconds / million, UNIT)
        with chromium(*SCREEN) as page:
            page.set_script_timeout(300)
            page.get(f"{server.url}#seed=1")
            seconds = median(page.execute_async_script(_TIME_A_SEED, it) for it in SEEDS) / 1000
        name = "first picture of a new seed, nauvis, in Chromium"
        yield Figure(name, seconds / million, UNIT, at_most=TARGET)
