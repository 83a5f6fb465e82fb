"""Giving everything that lay in memory a home of its own.

- A global that changes, or that the host sets, is a part of the *context*: one structure, which a
  function takes if anything under it needs that. Any other global is a constant.
- A structure that the context points to is taken to be the only one of its type. So every pointer
  of that type means the context's, and storing such a pointer does nothing.
- An object on the stack becomes a local variable, and a pointer parameter becomes an object.
- A call through a function pointer becomes a call of a method of a member of the context.

Any other use of an address is refused.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from samebits.decompile.algebra import split_sum
from samebits.decompile.expressions import (
    Access,
    ElementOf,
    Invocation,
    MemberOf,
    Part,
    Routine,
    Variable,
    variables_in,
)
from samebits.decompile.layouts import (
    FLOATS,
    VEC3,
    ArrayOf,
    DataType,
    Member,
    Pointer,
    Scalar,
    Struct,
    struct_behind,
)
from samebits.decompile.objects.bodies import count_reads, map_each_body, with_inputs
from samebits.decompile.objects.nodes import (
    CLEAR,
    Aggregate,
    ObjectVariable,
    Passing,
    layout_of,
    store,
)
from samebits.decompile.statements import (
    Assignment,
    Body,
    Definition,
    Evaluation,
    Statement,
    all_nodes,
    assigned,
    descend,
)
from samebits.ir.expressions import Const, Expr, Operation, map_parts
from samebits.ir.operators import Operator
from samebits.ir.types import BOOL, I32
from samebits.support.errors import BadInput

CONTEXT_NAME = "m"
MemberPath = tuple[Member, ...]
"""From the context inwards."""


@dataclass(frozen=True)
class Homes:
    """What replaces the memory."""

    context: Struct
    globals: Struct
    """The platform's."""
    in_context: Mapping[Member, MemberPath]
    constant: Callable[[Member], Expr]
    """The value of any other global: a `Named`, a `Table` or an `Aggregate`."""
    methods: Mapping[Member, MemberPath]
    """For each function pointer, its method. One that returns an object replaces a function that
    writes that through its first argument."""
    locals: Callable[[Routine], Mapping[int, Member]]
    """What a person has declared of a function's frame, by offset."""

    def only(self, layout: DataType | None) -> Member | None:
        """The member of the context that points to the one structure of this type."""
        pointers = (each for each in self.context.members.values() if struct_behind(each.type))
        return next((each for each in pointers if struct_behind(each.type) is layout), None)


def converted_to_objects(definitions: Sequence[Definition], homes: Homes) -> list[Definition]:
    """In the same order. Their variables are not yet named or declared, before or after."""
    users = _context_users(definitions, homes)
    functions = {
        each.routine: _Function(each, homes, each.routine in users) for each in definitions
    }
    return [each.converted(functions) for each in functions.values()]


def _context_users(definitions: Sequence[Definition], homes: Homes) -> set[Routine]:
    users, calls = set[Routine](), dict[Routine, set[Routine]]()
    for each in definitions:
        nodes = all_nodes(each.body)
        calls[each.routine] = {node.routine for node in nodes if isinstance(node, Invocation)}
        members = (node.member for node in nodes if isinstance(node, MemberOf))
        if any(m in homes.in_context or homes.only(struct_behind(m.type)) for m in members):
            users.add(each.routine)
    while more := {routine for routine, callees in calls.items() if callees & users} - users:
        users |= more
    return users


class _Function:
    def __init__(self, definition: Definition, homes: Homes, has_context: bool) -> None:
        self._definition, self._homes = definition, homes
        self._functions: Mapping[Routine, _Function] = {}
        self._context = ObjectVariable(
            I32, CONTEXT_NAME, layout=homes.context, passing=Passing.SHARED
        )
        self._objects: dict[Variable, Expr] = {}
        """The place that each pointer variable leads to."""
        self.has_context = has_context
        self.passed: dict[int, Variable] = {}
        """The parameters that remain, by their position in the original."""
        old, reads = definition.routine, count_reads(definition.body)
        for position, parameter in enumerate(old.parameters):
            if has_context and (only := homes.only(parameter.points_to)):
                self._objects[parameter] = self._in_context((only,))
            elif reads[parameter] and parameter.points_to:
                self.passed[position] = self._objects[parameter] = self._object_for(parameter)
            elif reads[parameter]:
                self.passed[position] = parameter
        parameters = [*([self._context] if has_context else []), *self.passed.values()]
        self.routine = Routine(old.name, parameters, old.results, address=old.address)

    def converted(self, functions: Mapping[Routine, "_Function"]) -> Definition:
        self._functions, body = functions, self._definition.body
        self._find_objects(body)
        return replace(self._definition, routine=self.routine, body=map_each_body(body, self._body))

    def _refusal(self, what: str) -> BadInput:
        return BadInput(
            f"{self._definition.routine.name} {what}, so it needs the original's memory",
            hint="A names file can give it a type.",
        )

    def _in_context(self, path: MemberPath) -> Expr:
        place: Expr = self._context
        for member in path:
            outer = layout_of(place)
            assert isinstance(outer, Struct)
            place = MemberOf(place, outer, member)
        return place

    def _object_for(self, pointer: Variable, declared: Member | None = None) -> ObjectVariable:
        """A pointer to floats is taken to lead to one vector."""
        layout = VEC3 if pointer.points_to == FLOATS else pointer.points_to
        if declared:
            layout = declared.type
        elif layout != VEC3 and not isinstance(layout, Struct):
            raise self._refusal("has a pointer to something whose size is not known")
        return ObjectVariable(
            I32,
            pointer.name,
            points_to=pointer.points_to,
            in_frame=pointer.in_frame,
            is_named=pointer.is_named,
            layout=layout,
        )

    def _find_objects(self, body: Body) -> None:
        """A pointer that is given one place, which no variable chooses, is a name for that."""
        declared = self._homes.locals(self._definition.routine)
        for statement in descend(body):
            pointer = assigned(statement)
            if not (pointer and isinstance(statement, Assignment)):
                continue
            if pointer.in_frame:
                local = declared.get(split_sum(statement.value)[1])
                self._objects[pointer] = self._object_for(pointer, local)
            elif pointer.points_to:
                place = self._place(statement.value)
                is_fixed = all(isinstance(each, ObjectVariable) for each in variables_in(place))
                is_fixed &= not any(isinstance(n, Access) for n in all_nodes((Evaluation(place),)))
                if not is_fixed or self._objects.setdefault(pointer, place) != place:
                    raise self._refusal("has a pointer that moves")

    # Statements.

    def _body(self, body: Body) -> Body:
        return tuple(filter(None, map(self._statement, body)))

    def _statement(self, statement: Statement) -> Statement | None:
        match statement:
            case Assignment(Variable() as target) if target in self._objects:
                return None
            case Assignment(Access(MemberOf(layout=layout))) if self._homes.only(
                struct_behind(layout)
            ):
                return None
            case Assignment(Access() as target, value):
                place = self._value(target)
                if not isinstance(place, Access):
                    raise self._refusal("changes a global that was taken to be constant")
                return Assignment(place, self._value(value))
            case Evaluation(Invocation() as call):
                return self._call_statement(call)
        return with_inputs(statement, self._value)

    def _call_statement(self, call: Invocation) -> Statement:
        if call.routine.is_copy or call.routine is CLEAR:
            length = call.operands[-1]
            size = length.word if isinstance(length, Const) else None
            target = self._start_of(call.operands[0], lambda layout: layout.size == size)
            layout = layout_of(target)
            assert layout
            if call.routine is CLEAR:
                return store(target, Aggregate(layout))
            return store(target, self._as(call.operands[1], layout))
        converted = self._call(call)
        if isinstance(result := converted.routine.result, ObjectVariable):
            return store(self._as(call.operands[1], result.layout), converted)
        return Evaluation(converted)

    # Expressions.

    def _value(self, expr: Expr) -> Expr:
        match expr:
            case Access(MemberOf() | ElementOf() as address, cell):
                place = self._place(address)
                return Access(place, cell) if isinstance(place, Part) else place
            case Operation(Operator.EQ | Operator.NE as op, (Variable() as pointer, Const(0))) if (
                pointer in self._objects
            ):
                return Const(int(op is Operator.NE), BOOL)
            case Invocation():
                return self._call(expr)
        if isinstance(expr, Access | Part) or (
            isinstance(expr, Variable) and expr in self._objects
        ):
            raise self._refusal("computes with an address")
        return map_parts(expr, self._value)

    def _place(self, address: Expr) -> Expr:
        homes = self._homes
        match address:
            case Variable() if address in self._objects:
                return self._objects[address]
            case Access(MemberOf(layout=layout)) if only := homes.only(struct_behind(layout)):
                return self._in_context((only,))
            case MemberOf(_, struct, member) if struct is homes.globals:
                path = homes.in_context.get(member)
                return self._in_context(path) if path else homes.constant(member)
            case MemberOf(base, struct, member):
                return MemberOf(self._as(base, struct), struct, member)
            case ElementOf(base, index, item):
                array = self._start_of(base, lambda a: isinstance(a, ArrayOf) and a.element == item)
                outer = layout_of(array)
                assert isinstance(outer, ArrayOf)
                if isinstance(index, Const) and index.word >= outer.count:
                    raise self._refusal("reads past the end of an array")
                return ElementOf(array, self._value(index), item)
        raise self._refusal("follows a pointer of no known type")

    def _as(self, address: Expr, layout: DataType) -> Expr:
        return self._start_of(address, lambda found: found == layout)

    def _start_of(self, address: Expr, is_wanted: Callable[[DataType], bool]) -> Expr:
        """An object shares its address with its first member or element."""
        place = self._place(address)
        while (layout := layout_of(place)) and not isinstance(layout, Scalar | Pointer):
            if is_wanted(layout):
                return place
            if isinstance(layout, ArrayOf):
                place = ElementOf(place, Const(0, I32), layout.element)
            elif first := next((m for m in layout.members.values() if m.offset == 0), None):
                place = MemberOf(place, layout, first)
            else:
                break
        raise self._refusal("uses an object as one of another type")

    def _call(self, call: Invocation) -> Invocation:
        match call.operands:
            case (Access(MemberOf(member=pointer)), *arguments) if pointer in self._homes.methods:
                return self._method_call(self._homes.methods[pointer], arguments)
        if not (callee := self._functions.get(call.routine)):
            raise self._refusal(f"calls {call.routine.name}")
        given = dict(enumerate(call.operands))
        passed = (
            self._argument(given.get(position, Const(0, each.type)), each)
            for position, each in callee.passed.items()
        )
        context = [self._context] if callee.has_context else []
        return Invocation(callee.routine, (*context, *passed))

    def _argument(self, given: Expr, parameter: Variable) -> Expr:
        if isinstance(parameter, ObjectVariable):
            return self._as(given, parameter.layout)
        return self._value(given)

    def _method_call(self, path: MemberPath, arguments: Sequence[Expr]) -> Invocation:
        """Its first operand is the method, and the others are the method's."""
        signature = path[-1].signature
        assert signature
        parameters = [_typed_variable(each.name, each.type) for each in signature.parameters]
        results = [_typed_variable("", signature.returns)] if signature.returns else []
        routine = Routine(path[-1].name, [Variable(I32), *parameters], results, is_indirect=True)
        passed = map(self._argument, arguments[len(arguments) - len(parameters) :], parameters)
        return Invocation(routine, (self._in_context(path), *passed))


def _typed_variable(name: str, layout: DataType) -> Variable:
    if isinstance(layout, Scalar):
        return Variable(layout.value_type, name)
    return ObjectVariable(I32, name, is_named=True, layout=layout)
