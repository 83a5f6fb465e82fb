"""Replaying captured movement through the lifted C of Pmove, as its header says to compile it."""

import ctypes
import subprocess

from samebits.qvm.analysis.name_resolution import names_for
from samebits.qvm.lift.sources import lift_unit, source_of
from samebits.support.files import read_json_lines
from tests.qvm.lift.running import header_command

PMOVE, TRACE, POINT_CONTENTS = 54475, 24, 25
HANDLER = ctypes.CFUNCTYPE(
    ctypes.c_int32, ctypes.c_int32, ctypes.POINTER(ctypes.c_int32), ctypes.c_int32
)


class LiftedPmove:
    def __init__(self, image, folder, optimisation):
        unit = lift_unit(image, [PMOVE], names_for(image), with_callees=True)
        (path := folder / "pmove.c").write_text(source_of(unit, "c"))
        command = header_command(path, optimisation, "-shared", "-fPIC", "-o", "pmove.so")
        subprocess.run(command, cwd=folder, check=True)
        self.image, self.library = image, ctypes.CDLL(str(folder / "pmove.so"))
        self.memory = ctypes.c_void_p.in_dll(self.library, "qvm_memory").value
        self.handler = HANDLER(self.answer)
        slot = ctypes.c_void_p.in_dll(self.library, "qvm_trap_handler")
        slot.value = ctypes.cast(self.handler, ctypes.c_void_p).value

    def read(self, address, length):
        return ctypes.string_at(self.memory + address, length).hex()

    def write(self, address, digits):
        ctypes.memmove(self.memory + address, bytes.fromhex(digits), len(digits) // 2)

    def answer(self, number, words, _count):
        """Gives the recorded answer, and notes the question in the recording's form."""
        *_, recorded = self.world[min(len(self.asked), len(self.world) - 1)]
        if number == POINT_CONTENTS:
            self.asked.append(["c", self.read(words[0], 12), recorded])
            return ctypes.c_int32(recorded).value
        vectors = "".join(self.read(at, 12) if at else "00" * 12 for at in words[1:5])
        self.asked.append(
            ["t" if number == TRACE else number, vectors, words[6] & 0xFFFF_FFFF, recorded]
        )
        self.write(words[0], recorded)
        return 0

    def replay(self, sequence):
        """For each frame, whether both structures and every collision query are as captured."""
        pm, ps = sequence["pm_addr"], sequence["ps_addr"]
        ctypes.memset(self.memory, 0, self.image.bss_end)
        self.library.qvm_load(self.image.content)
        for address, digits in [*sequence["memory"].items(), (ps, sequence["ps"])]:
            self.write(int(address), digits)
        for frame in sequence["frames"]:
            self.write(pm, sequence["pm"])
            self.write(pm + 4, frame["cmd"])
            self.world, self.asked = frame["world"], []
            self.library.qvm_pmove(self.image.entry_stack_pointer(), pm)
            got = self.read(ps, 468), self.read(pm, 268), self.asked
            yield got == (frame["ps"], frame["pm"], frame["world"])


def replay_all(image, shared, folder, optimisation):
    pmove = LiftedPmove(image, folder, optimisation)
    return [
        is_same
        for path in sorted((shared / "captures" / "qvm" / "pmove").iterdir())
        for _, sequence in read_json_lines(path)
        for is_same in pmove.replay(sequence)
    ]
