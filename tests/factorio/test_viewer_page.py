"""The viewer's page, used in Chromium as a player would."""

import base64
import io
from contextlib import ExitStack
from urllib.parse import parse_qsl

import numpy as np
import pytest
from PIL import Image
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
from selenium.webdriver.support.wait import WebDriverWait

from samebits.factorio import decode_exchange, draw_map, encode_exchange, load_data, open_surface
from samebits.factorio.viewer.hit_list import ListedHit
from tests.factorio.modding import write_mod
from tests.factorio.viewing import chromium, serving

# The panel takes 356 pixels, which leaves a map of 512 x 512.
SCREEN, MAP_SIDE = (868, 512), 512
# Kernels may have to be compiled first.
PATIENCE = 300
MARKUP = "<img src=x onerror=alert(1)>"
MOD = f"""
local name = "{MARKUP}"
local tile = table.deepcopy(data.raw.tile["grass-1"])
tile.name, tile.autoplace = name, {{probability_expression = 1}}
data:extend{{tile, {{type = "autoplace-control", name = name, category = "terrain"}}, {{
  type = "planet", name = name, map_gen_settings = {{
    autoplace_controls = {{[name] = {{}}}},
    property_expression_names = {{[name] = "undefined"}},
    autoplace_settings = {{tile = {{settings = {{[name] = {{}}}}}}, entity = {{settings = {{}}}}}},
  }},
}}}}
"""


class Page:
    def __init__(self, browser, url):
        self.browser, self.url = browser, url

    def __getitem__(self, selector):
        return self.browser.find_element("css selector", selector)

    def until(self, condition):
        return WebDriverWait(self.browser, PATIENCE, 0.1).until(lambda _: condition())

    def open(self, state):
        self.browser.get("about:blank")
        self.browser.get(f"{self.url}#{state}")

    @property
    def state(self):
        return dict(parse_qsl(self.browser.current_url.partition("#")[2]))

    def text(self, selector):
        return self[selector].get_attribute("textContent")

    def point(self, across, down):
        """From the middle of the map."""
        chain = ActionChains(self.browser, duration=0)
        return chain.move_to_element_with_offset(self["#map"], across, down)

    def paste(self, text):
        script = """const clipboardData = new DataTransfer();
        clipboardData.setData("text", arguments[0]);
        document.body.dispatchEvent(new ClipboardEvent("paste", {clipboardData, bubbles: true}));"""
        self.browser.execute_script(script, text)

    def assert_shows(self, surface, center=(0, 0), layers="terrain,ore"):
        """Pixel for pixel at zoom 2, but for the spawn's mark."""
        options = {"size": MAP_SIDE, "scale": 0.5, "layers": layers, "view": "surface"}
        expected = draw_map(surface, center=center, **options)
        wanted = f"{surface.settings.planet} · seed {surface.map_seed} · surface"
        status = self["#status"]
        self.until(lambda: status.text == wanted and status.get_attribute("aria-busy") == "false")
        script = """const done = arguments[0];
        requestAnimationFrame(() => done(document.getElementById("map").toDataURL()));"""
        png = base64.b64decode(self.browser.execute_async_script(script).partition(",")[2])
        wrong = (np.asarray(Image.open(io.BytesIO(png)).convert("RGB")) != expected).any(2)
        x, y = (MAP_SIDE // 2 - 2 * value for value in center)
        mark = wrong[y - 16 : y + 16, x - 16 : x + 16]
        assert wrong.sum() == mark.sum() > 0


@pytest.fixture(scope="module")
def viewer(tmp_path_factory):
    mods = write_mod(tmp_path_factory.mktemp("mods"), "m", {"data.lua": MOD}).parent
    string = encode_exchange({"seed": 6000, "autoplace_controls": {"coal": {"size": 6}}})
    hits = [ListedHit(5000, 2.0, {MARKUP: 1234.0}, None), ListedHit(6000, 1.0, {}, string)]
    with ExitStack() as stack:
        browser = stack.enter_context(chromium(*SCREEN))
        yield Page(browser, stack.enter_context(serving(load_data(mods=mods), hits)).url)


@pytest.fixture
def page(viewer):
    yield viewer
    # The browser also logs each question that the server refuses.
    assert [it for it in viewer.browser.get_log("browser") if "of 400" not in it["message"]] == []


def test_the_map_pans_and_zooms_and_its_address_brings_it_back(page):
    nauvis = open_surface(seed=123456)
    page.open("seed=123456&layers=terrain,ore")
    page.assert_shows(nauvis)
    assert page.text("#scale-text") == "50 tiles" and "uranium-ore" in page.text("#legend")
    page.point(0, 0).click_and_hold().move_by_offset(-100, 40).release().perform()
    page.until(lambda: (page.state.get("x"), page.state.get("y")) == ("50", "-20"))
    page["#layers [name=cliffs]"].click()
    page.until(lambda: "cliffs" in page.state["layers"])
    page.browser.refresh()
    page.assert_shows(nauvis, (50, -20), "terrain,ore,cliffs")

    page.point(93, -9).perform()
    page.until(lambda: "380,781" in page.text("#tooltip") and "1,470 here" in page.text("#tooltip"))
    origin = ScrollOrigin.from_element(page["#map"], 93, -9)
    ActionChains(page.browser).scroll_from_origin(origin, 0, -400).perform()
    page.until(lambda: page.state["zoom"] == "6.64")
    assert "96, -25" in page.text("#tooltip") and page.text("#scale-text") == "20 tiles"


def test_the_seed_the_planet_and_a_slider_redraw_it_and_back_returns(page):
    page.open("seed=123456&layers=terrain,ore")
    slider = page.until(lambda: page["input[name='iron-ore:size']"])
    page["#seed"].send_keys(Keys.CONTROL, "a", Keys.NULL, "4,000,000,000", Keys.ENTER)
    slider.send_keys(Keys.END)
    settings = {"autoplace_controls": {"iron-ore": {"size": 6}}}
    page.assert_shows(open_surface(seed=4_000_000_000, settings=settings))
    page["#planets [name=aquilo]"].click()
    page.assert_shows(open_surface("aquilo", seed=4_000_000_000))
    assert "lithium" in page.text("#sliders") and page.state["iron-ore:size"] == "6"
    page.browser.back()
    page.assert_shows(open_surface(seed=4_000_000_000, settings=settings))


def test_a_string_is_pasted_in_and_copied_out(page):
    string = encode_exchange({"seed": 42, "autoplace_controls": {"water": {"size": 4}}})
    page.open("seed=1&layers=terrain,ore")
    page.until(lambda: page["#copy"].is_enabled() and page["#exchange"].get_attribute("value"))
    page.paste(string[:100])
    page.until(lambda: "cut short" in page["#problem"].text)
    page.paste(f"Try this:\n{string}")
    page.assert_shows(open_surface(exchange=string))
    assert not page["#problem"].is_displayed()
    page["#next-seed"].click()
    page.until(lambda: "seed 43" in page.text("#status"))
    page.browser.set_permissions("clipboard-read", "granted")
    page["#copy"].click()
    page.until(lambda: page.text("#copy") == "Copied")
    copied = page.browser.execute_async_script("navigator.clipboard.readText().then(arguments[0])")
    settings = decode_exchange(copied)["map_gen_settings"]
    assert (settings["seed"], settings["autoplace_controls"]["water"]["size"]) == (43, 4)


def test_it_opens_at_the_best_hit_and_steps_to_the_next_with_its_settings(page):
    page.open("layers=terrain,ore")
    page.until(lambda: "1,234" in page["#hit-values"].text and "seed 5000" in page.text("#status"))
    assert MARKUP in page.text("#hit-values")
    page["#map"].send_keys("n")
    page.until(lambda: page.state.get("hit") == "2")
    page.browser.refresh()
    settings = {"autoplace_controls": {"coal": {"size": 6}}}
    page.assert_shows(open_surface(seed=6000, settings=settings))
    page.until(lambda: page["#hit"].get_attribute("value") == "2")


def test_a_mods_text_stays_text(page):
    page.open("seed=1&planet=nowhere&layers=terrain")
    page.until(lambda: MARKUP in page["#problem"].text)
    page["#planets :last-child"].click()
    page.point(20, 20).perform()
    for part in ("#planets", "#status", "#sliders", "#legend", "#notes", "#tooltip"):
        page.until(lambda part=part: MARKUP in page.text(part))
    assert page.browser.find_elements("tag name", "img") == []
