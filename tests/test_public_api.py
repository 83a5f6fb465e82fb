import re
from importlib import import_module

from tests.resources import REPOSITORY


def test_the_documented_names_are_exactly_the_public_ones():
    documented = {}
    page = (REPOSITORY / "docs/api.md").read_text(encoding="utf-8")
    for modules, names in re.findall(r"^\| (`samebits[^|]*)\|([^|]*)\|", page, re.MULTILINE):
        for module in re.findall(r"[\w.]+", modules):
            documented.setdefault(module, set()).update(re.findall(r"\w+", names))
    assert "samebits" in documented
    for name, expected in documented.items():
        module = import_module(name)
        assert {each for each in module.__all__ if hasattr(module, each)} == expected
