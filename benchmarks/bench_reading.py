"""The reading commands on Urban Terror's qagame, each as a whole process."""

from collections.abc import Iterator

from benchmarks.harness import Figure, command_seconds
from tests import resources


def figures() -> Iterator[Figure]:
    game, quake = resources.game_file("urt434-qagame"), resources.game_file("qvmd-qagame")
    whole = command_seconds("qvm", "disasm", game, repeats=2)
    yield Figure("disasm, all 298,900 instructions", whole, "s", at_most=5)
    yield Figure("disasm, one function", command_seconds("qvm", "disasm", game, "landing"), "s")
    yield Figure("xref of a field", command_seconds("qvm", "xref", game, "ps+184"), "s")
    yield Figure("match with Quake 3's qagame", command_seconds("qvm", "match", quake, game), "s")
    yield Figure("urt verify", command_seconds("urt", "verify", "--qvm", game), "s")
