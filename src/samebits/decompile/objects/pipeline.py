"""The stages from decompiled functions to functions with real structures, in order."""

from collections.abc import Sequence
from dataclasses import replace

from samebits.decompile.expressions import Invocation, Routine
from samebits.decompile.names import Namespace, name_and_declare
from samebits.decompile.objects.bodies import map_each_body, map_each_node
from samebits.decompile.objects.conversion import CONTEXT_NAME, Homes, converted_to_objects
from samebits.decompile.objects.dead_code import drop_dead_code
from samebits.decompile.objects.idioms import Idioms
from samebits.decompile.objects.initial_values import with_initial_values
from samebits.decompile.objects.liveness import with_slots_rejoined
from samebits.decompile.objects.references import settle_references
from samebits.decompile.objects.shapes import tidied
from samebits.decompile.objects.truth_values import give_truth_values
from samebits.decompile.objects.vector_values import with_vector_values
from samebits.decompile.statements import (
    Body,
    CountedLoop,
    Definition,
    Evaluation,
    Statement,
    all_nodes,
)
from samebits.decompile.vectors import VectorHelpers
from samebits.ir.expressions import Expr


def with_objects(
    entry: Routine,
    definitions: Sequence[Definition],
    vectors: VectorHelpers,
    homes: Homes,
    namespace: Namespace,
) -> list[Definition]:
    """`entry`, then all that it calls, named and declared. Only a helper has no address."""
    helpers = {each.routine: each for each in vectors.definitions.values()}
    inlined = [
        replace(each, body=map_each_body(each.body, lambda own: _inlined(own, helpers)))
        for each in (*definitions, *helpers.values())
    ]
    needed = _called_from(entry, inlined)
    functions = converted_to_objects(needed, homes)
    settle_references(functions)
    dot = vectors.definitions.get("dot_product")
    pairs = zip(needed, functions, strict=True)
    idioms = Idioms(next((b.routine for a, b in pairs if dot and a.routine is dot.routine), None))
    for each in functions:
        each.body = idioms.rewrite(with_vector_values(each.body))
    functions += idioms.definitions.values()
    drop_dead_code(functions)
    give_truth_values(functions)
    for each in functions:
        body = tidied(with_slots_rejoined(each.body, each.routine.parameters))
        each.body = with_initial_values(body, each.routine.parameters)
    for each in functions:
        if each.routine.address is None:
            each.routine.name = namespace.claim(each.routine.name)
    for each in functions:
        own = each.routine.parameters[:1]
        context = next((p for p in own if p.name == CONTEXT_NAME), None)
        name_and_declare(each, Namespace([CONTEXT_NAME], namespace), context)
    return functions


def _inlined(body: Body, helpers: dict[Routine, Definition]) -> Body:
    """A helper that only stores to a vector becomes its loop again, and then an assignment."""

    def expanded(statement: Statement) -> Statement:
        match statement:
            case Evaluation(Invocation(routine, operands)) if routine in helpers:
                given: dict[Expr, Expr] = dict(zip(routine.parameters, operands, strict=True))
                match helpers[routine].body:
                    case [CountedLoop()] as loop:
                        return map_each_node(tuple(loop), lambda node: given.get(node, node))[0]
        return statement

    return tuple(map(expanded, body))


def _called_from(entry: Routine, definitions: Sequence[Definition]) -> list[Definition]:
    by_routine, found = {each.routine: each for each in definitions}, [entry]
    for routine in found:
        calls = (
            n.routine for n in all_nodes(by_routine[routine].body) if isinstance(n, Invocation)
        )
        found += [each for each in dict.fromkeys(calls) if each in by_routine and each not in found]
    return [by_routine[each] for each in found]
