"""Builders of mods, and of a tiny game of our own that loads in a blink."""

import json
import struct
import zipfile

DATALOADER = """
data = {raw = {}}
function data.extend(_, prototypes)
  for _, prototype in ipairs(prototypes) do
    data.raw[prototype.type] = data.raw[prototype.type] or {}
    data.raw[prototype.type][prototype.name] = prototype
  end
end
function define(name, value)
  data:extend{{type = "noise-expression", name = name, expression = value}}
end
"""


def write_mod(folder, name, files=None, *, zipped=False, version="1.0.0", **info):
    files = {"info.json": json.dumps({"name": name, "version": version, **info}), **(files or {})}
    folder.mkdir(parents=True, exist_ok=True)
    if zipped:
        path = folder / f"{name}_{version}.zip"
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for inner, text in files.items():
                archive.writestr(f"{name}-master/{inner}", text)
        return path
    for inner, text in files.items():
        path = folder / name / inner
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder / name


def write_tiny_game(folder):
    write_mod(folder, "core", {"lualib/dataloader.lua": DATALOADER})
    write_mod(folder, "base", {"data.lua": "define('elevation', 'x')"}, version="2.1.0")
    return folder


def property_tree(value):
    def string(text):
        return b"\0" + bytes([len(text)]) + text.encode()

    if isinstance(value, dict):
        items = b"".join(string(key) + property_tree(item) for key, item in value.items())
        return b"\5\0" + struct.pack("<I", len(value)) + items
    if isinstance(value, str):
        return b"\3\0" + string(value)
    kind, code = {bool: (1, "?"), float: (2, "d"), int: (6, "q")}[type(value)]
    return struct.pack(f"<Bx{code}", kind, value)


def mod_settings_dat(startup):
    tree = {"startup": {name: {"value": value} for name, value in startup.items()}}
    return struct.pack("<4Hx", 2, 1, 14, 1) + property_tree(tree)
