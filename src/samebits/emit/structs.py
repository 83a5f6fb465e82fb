"""The structures that printed code uses, and what they and their members are called there."""

import re
from collections import defaultdict

from samebits.decompile.expressions import MemberOf
from samebits.decompile.layouts import ArrayOf, DataType, Member, Struct, struct_behind, viewed_as
from samebits.decompile.names import Namespace, camel_case

_VIEWS_OWN = ("address", "view", "size", "constructor", "plus")


class StructTable:
    """Asking for a name is what marks it as used. Only those are declared."""

    def __init__(self, namespace: Namespace, globals_: Struct | None) -> None:
        self._namespace = namespace
        self._names: dict[Struct, str] = {globals_: "Globals"} if globals_ else {}
        self.members: dict[Struct, dict[Member, str]] = defaultdict(dict)
        self._taken: dict[Struct, Namespace] = defaultdict(lambda: Namespace(_VIEWS_OWN))

    def name(self, struct: Struct) -> str:
        if struct not in self._names:
            self._names[struct] = self._namespace.claim(camel_case(struct.name))
        self.members.setdefault(struct, {})
        return self._names[struct]

    def member_name(self, place: MemberOf) -> str:
        return self.name_in(place.struct, place.member)

    def name_in(self, struct: Struct, member: Member) -> str:
        names = self.members[struct]
        if member not in names:
            # C's macros start with a capital, and Rust's setters with set_.
            wanted = re.sub("^[^a-z]+", lambda start: start[0].lower(), member.name)
            wanted = re.sub("^[^a-z0-9]*(?=set[^a-zA-Z0-9])", "m_", wanted)
            names[member] = self._taken[struct].claim(wanted)
            if isinstance(inner := struct_behind(member.type) or viewed_as(member.type), Struct):
                self.name(inner)
        return names[member]

    def in_order(self) -> list[tuple[Struct, list[tuple[Member, str]]]]:
        """Each before those that hold it, with the members that are used."""
        return [
            (struct, sorted(self.members[struct].items(), key=lambda item: item[0].offset))
            for struct in sorted(self.members, key=_depth)
        ]


def _depth(outer: DataType) -> int:
    if isinstance(outer, Struct):
        return 1 + max((_depth(member.type) for member in outer.members.values()), default=0)
    return _depth(outer.element) if isinstance(outer, ArrayOf) else 0
