"""A viewer in this process, its questions over HTTP, and Chromium to open its page."""

import json
import os
import shutil
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from tempfile import TemporaryDirectory
from threading import Thread

from samebits.factorio.viewer.answers import Answers, Opening
from samebits.factorio.viewer.atlas import Atlas, NewGame
from samebits.factorio.viewer.server import open_server
from tests.resources import Missing

LAYERS = ["terrain", "ore", "cliffs", "enemies", "trees", "rocks", "territories"]
SCENE = {"planet": "nauvis", "seed": 123456, "view": "surface", "layers": LAYERS}
CHROMIUM_FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update", "--disable-dev-shm-usage"),
)


@contextmanager
def serving(data, hits=(), threads=1):
    opening = Opening(NewGame(None, None), "nauvis", None, threads)
    with open_server(Answers(Atlas(data, {}), opening, hits), 0) as server:
        Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def request(server, path, body=None, headers=None):
    """The response, and its body."""
    with closing(HTTPConnection(*server.server_address)) as connection:
        connection.request("GET" if body is None else "POST", path, body, headers or {})
        response = connection.getresponse()
        return response, response.read()


def ask(server, topic, scene=None, **question):
    """Bytes for a picture, and else JSON. `scene` holds what differs from `SCENE`."""
    question["scene"] = SCENE | (scene or {})
    response, body = request(server, f"/api/{topic}", json.dumps(question))
    return body if response.getheader("Content-Type") == "image/png" else json.loads(body)


@contextmanager
def chromium(width, height):
    from selenium import webdriver

    browser, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (browser and driver):
        raise Missing("chromium and chromedriver are not installed")
    options = webdriver.ChromeOptions()
    options.binary_location = browser
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    with TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        for flag in (*CHROMIUM_FLAGS, *as_root, f"--user-data-dir={profile}"):
            options.add_argument(flag)
        with webdriver.Chrome(options, webdriver.ChromeService(driver)) as page:
            size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
            page.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
            yield page
