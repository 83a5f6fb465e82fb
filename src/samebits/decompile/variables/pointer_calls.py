"""Giving a call through a function pointer the signature that a layout declares for that pointer.

This must come before the slots are judged, since the signature says how far the call follows the
addresses that it is given. But the pointer is often reached through a slot, as in `t = pm;
t->trace(...)`. So a slot whose load only one store can reach is taken here to hold that store.
"""

from collections.abc import Mapping

from samebits.decompile.expressions import Access, Invocation, MemberOf, Variable
from samebits.decompile.platform import CodePlatform
from samebits.decompile.statements import Assignment, Evaluation, FlowBlock, statements_of
from samebits.decompile.types.places import Places
from samebits.decompile.webs import Web
from samebits.ir.expressions import Expr, map_parts

_LONGEST_CHAIN = 4
"""Of slots, each assigned from the next. It also ends the search in a loop of them."""


def link_pointer_calls(
    blocks: list[FlowBlock], webs: list[Web], passed: Mapping[int, Variable], platform: CodePlatform
) -> None:
    """`passed` has the parameters by offset. Every call is still a statement of its own."""
    calls = [
        (statement, statement.value)
        for statement in statements_of(blocks)
        if isinstance(statement, Assignment | Evaluation)
        if isinstance(statement.value, Invocation) and statement.value.routine.is_indirect
    ]
    values: dict[int, Expr] = {}
    for web in webs if calls else ():
        sources = [store.value for store in web.stores]
        sources += [passed.get(web.offset, web.accesses[0])] if web.from_entry else []
        if len(sources) == 1:
            values.update((id(load), sources[0]) for _, load in web.loads)

    def resolved(expr: Expr, depth: int) -> Expr:
        if depth and id(expr) in values:
            return resolved(values[id(expr)], depth - 1)
        return map_parts(expr, lambda part: resolved(part, depth))

    places = Places(platform.globals, platform.space.address_type) if calls else None
    for statement, call in calls:
        callee = resolved(call.operands[0], _LONGEST_CHAIN)
        if places and isinstance(callee, Access):
            place = places.locate(callee.address, callee.cell.size)
            if isinstance(place, MemberOf) and place.member.signature:
                statement.value = platform.link_declared(call, place.member)
