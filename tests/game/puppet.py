"""Making a trap call from Python, through the small game in puppet.qasm."""

import struct
from pathlib import Path

from samebits.bsp import Map, Trace
from samebits.game import Game
from samebits.qvm import load_image
from samebits.qvm.memory import bytes_of
from samebits.qvm.opcodes import signed
from samebits.qvm.trap_tables import trap_number, trap_numbers
from tests.bsp.building import yard

QVM = Path(__file__).with_name("puppet.qasm")
BODY, NONE = 0x200_0000, 1023
FIELDS = {
    "model": 160,
    "solid": 176,
    "linked": 416,
    "link_count": 420,
    "mins": 436,
    "maxs": 448,
    "contents": 460,
    "absmin": 464,
    "origin": 488,
    "angles": 500,
    "owner": 512,
}


def floats(*values):
    return struct.pack(f"<{len(values)}f", *values)


class Puppet:
    def __init__(self, engine="jit", level=None, **options):
        self.game = Game(QVM, level or Map(yard(), name="yard.bsp"), engine=engine, **options)
        self.server, self.memory = self.game.server, self.game.server.memory
        self.names = {symbol.name: symbol.value for symbol in load_image(QVM).symbols}
        self.out = self.names["scratch"] + 2048

    def word(self, address):
        address = self.names.get(address, address)
        return int.from_bytes(self.memory.read(address, 4), "little", signed=True)

    def trap(self, name, *arguments):
        """Text, bytes and tuples of floats are passed by pointer. Results go to `self.out`."""
        words, free = [], self.names["scratch"]
        for argument in arguments:
            if isinstance(argument, str):
                argument = argument.encode() + b"\0"
            if isinstance(argument, tuple):
                argument = floats(*argument)
            if isinstance(argument, bytes):
                self.memory.write(free, argument)
                argument, free = free, free + len(argument)
            words.append(argument)
        target = trap_number(trap_numbers("game").get(name, name))
        self.memory.write(self.names["request"], bytes_of([target, *words]).ljust(32, b"\0"))
        self.game.command("call with  three")
        return signed(self.word("answer"))

    def text(self, name, *arguments, size=64):
        self.trap(name, *arguments, self.out, size)
        return self.memory.read_string(self.out, size).decode()

    def entity(self, number, **fields):
        """Its address, after setting these fields."""
        address = self.server.entity_address(number)
        self.memory.write(address, bytes_of(number))
        for name, value in fields.items():
            content = floats(*value) if isinstance(value, tuple) else bytes_of(value)
            self.memory.write(address + FIELDS[name], content)
        return address

    def field(self, number, name):
        return self.word(self.server.entity_address(number) + FIELDS[name])

    def box(self, number, origin, size=10, **fields):
        shape = {"mins": (-size,) * 3, "maxs": (size,) * 3, "contents": BODY, "owner": NONE}
        self.trap("LinkEntity", self.entity(number, origin=origin, **(shape | fields)))

    def brush(self, number, model, **fields):
        self.trap("SetBrushModel", self.entity(number, owner=NONE, **fields), f"*{model}")

    def trace(self, start, end, *, mins=0, maxs=0, skip=NONE, mask=BODY | 1):
        self.trap("Trace", self.out, start, mins, maxs, end, skip, mask)
        return Trace.from_bytes(self.memory.read(self.out, 56))

    def in_box(self, low, high, most=16):
        count = self.trap("EntitiesInBox", low, high, self.out, most)
        return [self.word(self.out + 4 * index) for index in range(count)]
