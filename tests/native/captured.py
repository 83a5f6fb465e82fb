"""The reference captures of real machine code."""

import json
from hashlib import sha256
from itertools import pairwise
from typing import NamedTuple

from samebits import check, load_port
from samebits.emit.languages import PRINTERS
from samebits.native import NativeFunction
from samebits.native.lifter import lift
from tests import resources


class Case(NamedTuple):
    name: str
    entry: dict

    @property
    def capture(self):
        return resources.shared() / "captures" / "native" / self.entry["capture"]

    def open(self):
        entry, folder = self.entry, resources.native_binaries()
        binary, options = folder / entry["binary"], entry["options"]
        if sha256(binary.read_bytes()).hexdigest() != entry["sha256"]:
            raise resources.NotDistributed(f"Debian has rebuilt the reference data's {binary.name}")
        value_of = dict(pairwise(options))
        return NativeFunction(
            binary,
            entry["function"],
            entry["signature"],
            x87=int(value_of.get("--x87", 64)),
            rounding=value_of.get("--rounding", "nearest"),
            flush_subnormals="--flush-subnormals" in options,
            link=[folder / each for each in entry["link"]],
        )

    def check_lifted(self, language, folder):
        lifted = lift(self.open(), language)
        path = folder / f"{self.name.replace('-', '_')}{PRINTERS[language].suffix}"
        path.write_text(lifted.source)
        return check(load_port(f"{path}:{lifted.name}"), self.capture)


def cases():
    lines = (resources.shared() / "captures" / "native" / "cases.jsonl").read_text().splitlines()
    entries = map(json.loads, lines)
    return {(name := each["capture"].removesuffix(".csv.gz")): Case(name, each) for each in entries}
