"""From a draft to the structured form that `emit` prints."""

from collections.abc import Iterator, Mapping
from itertools import pairwise

from samebits.bits import DTYPES, WordType, is_integer_type
from samebits.decompile import expressions as nodes
from samebits.decompile import statements as form
from samebits.decompile.control.scopes import declared
from samebits.decompile.expressions import ArrayVariable, Invocation, Routine, Variable, operation
from samebits.decompile.names import Namespace
from samebits.export import draft
from samebits.export.arithmetic import TYPES, Arithmetic
from samebits.export.choices import in_sort
from samebits.export.coalescing import Homes
from samebits.export.draft import Local, Procedure, Step, Steps
from samebits.export.jumps import without_labels
from samebits.export.loops import LONGEST_SPELLED_OUT
from samebits.export.python_operators import PythonOperators, number
from samebits.export.widths import word_for
from samebits.ir.build import resize
from samebits.ir.expressions import Const, Expr
from samebits.ir.operators import Operator
from samebits.ir.statements import Abort, FaultKind, Return
from samebits.ir.types import FLOAT_OF_SIZE, I32, I64, INTEGER_OF_SIZE, Type
from samebits.symbolic import build
from samebits.symbolic.terms import FLOAT_BITS, Range, Term, Unmodelled


def _declared_as(name: str, word_type: WordType) -> Variable:
    dtype = DTYPES[word_type]
    types = INTEGER_OF_SIZE if is_integer_type(word_type) else FLOAT_OF_SIZE
    return Variable(types[dtype.itemsize], name, is_unsigned=dtype.kind == "u")


class FileLowering:
    """What the functions of one file share."""

    def __init__(self, bodies: Mapping[Procedure, Steps], namespace: Namespace) -> None:
        """The last procedure is the entry, and each calls only earlier ones."""
        self.namespace, self.operators = namespace, PythonOperators(namespace)
        self.routines: dict[Procedure, Routine] = {}
        self.library_calls: set[str] = set()
        self._homes = {each: Homes(each, body) for each, body in bodies.items()}
        self._bodies = {
            each: without_labels(self._homes[each].without_copies(body))
            for each, body in bodies.items()
        }
        self._constants: dict[Local, Expr] = {}
        self._passed = {
            self._homes[procedure].of(array)
            for procedure, body in bodies.items()
            for array in (*procedure.parameters, *_arrays_passed(body))
            if array.length and array.sort == "int"
        }
        ranges = (
            homes.ranges.get(a, a.range) for homes in self._homes.values() for a in self._passed
        )
        # An array is passed as it is, so all that are passed need the same type of item.
        self._passed_type = word_for([Range(0, 0), *ranges]).type

    def definitions(
        self, inputs: Mapping[str, WordType], outputs: Mapping[str, WordType]
    ) -> list[form.Definition]:
        *helpers, entry = self._bodies
        for procedure in (entry, *helpers):
            self.routines[procedure] = Routine(self.namespace.claim(procedure.name))
        for body in self._bodies.values():
            for step in draft.walk(body):
                for local in draft.locals_in(draft.operands_of(step)):
                    if local.values:
                        self.constant(local)
        functions = [_FunctionLowering(self, each, self._homes[each]) for each in self._bodies]
        for function in functions[:-1]:
            function.declare_helper()
        functions[-1].declare_entry(inputs, outputs)
        bodies = zip(functions, self._bodies.values(), strict=True)
        definitions = [function.definition(body) for function, body in bodies]
        return [*self.operators.definitions.values(), *definitions]

    def type_of(self, local: Local, bounds: Range) -> Type:
        if local.sort != "int":
            return TYPES[local.sort]
        return self._passed_type if local in self._passed else word_for([bounds]).type

    def constant(self, local: Local) -> Expr:
        if local not in self._constants:
            kind, name = self.type_of(local, local.range), self.namespace.claim(local.name)
            values = tuple(number(term.detail, kind) for term in local.values or ())
            self._constants[local] = (
                ArrayVariable(kind, name, length=len(values), values=values)
                if local.length
                else nodes.Named(name, values[0])
            )
        return self._constants[local]


def _arrays_passed(body: Steps) -> Iterator[Local]:
    for step in draft.walk(body):
        terms = (each for each in draft.parts_of(draft.operands_of(step)) if isinstance(each, Term))
        for call in (step, *(term.detail for term in terms)):
            if isinstance(call, draft.CallHelper | draft.Outcome):
                yield from (each for _, each in call.arguments if isinstance(each, Local))


class _FunctionLowering:
    def __init__(self, file: FileLowering, procedure: Procedure, homes: Homes) -> None:
        self._file, self._procedure, self._homes = file, procedure, homes
        self._routine = file.routines[procedure]
        self._names = Namespace(outer=file.namespace)
        self._variables: dict[Local, Variable] = {}
        self._arithmetic = Arithmetic(self._read, file.operators)
        self._results = [each for each in procedure.results if each.is_used]
        self._counter_names: dict[tuple[str, int], str] = {}
        self._depth = 0

    def declare_entry(
        self, inputs: Mapping[str, WordType], outputs: Mapping[str, WordType]
    ) -> None:
        routine = self._routine
        routine.linkage = nodes.Linkage.FOREIGN
        for local, word_type in zip(self._procedure.parameters, inputs.values(), strict=True):
            self._variables[local] = _declared_as(self._names.claim(local.name), word_type)
        routine.parameters = list(self._variables.values())
        routine.results = [_declared_as(name, word_type) for name, word_type in outputs.items()]

    def declare_helper(self) -> None:
        procedure, routine = self._procedure, self._routine
        routine.parameters = [self._variable(each) for each in procedure.parameters if each.is_used]
        routine.results = [
            Variable(self._file.type_of(each, each.range), each.name) for each in self._results
        ]
        for parameter in procedure.written:
            if parameter.is_used:
                self._array(parameter).is_written = True

    def definition(self, steps: Steps) -> form.Definition:
        body = self._block(steps)
        if body and isinstance(last := body[-1], Return) and not last.values:
            body = body[:-1]
        self._file.library_calls |= self._arithmetic.library_calls
        paragraphs = [" ".join(each.split()) for each in self._procedure.about.split("\n\n")]
        body = _with_zeros(declared(body, self._routine.parameters))
        return form.Definition(self._routine, body, list(filter(None, paragraphs)))

    def _variable(self, local: Local) -> Variable:
        home = self._homes.of(local)
        if home not in self._variables:
            kind = self._file.type_of(home, self._homes.ranges.get(home, home.range))
            name = self._names.claim(home.name)
            self._variables[home] = (
                ArrayVariable(kind, name, length=home.length)
                if home.length
                else Variable(kind, name)
            )
        return self._variables[home]

    def _array(self, local: Local) -> ArrayVariable:
        array = self._file.constant(local) if local.values else self._variable(local)
        assert isinstance(array, ArrayVariable)
        return array

    def _written(self, local: Local) -> ArrayVariable:
        array = self._array(local)
        array.is_written = True
        return array

    def _read(self, place: Local | draft.Item | draft.Outcome) -> Expr:
        match place:
            case Local():
                return self._file.constant(place) if place.values else self._variable(place)
            case draft.Item(array, position):
                return nodes.Item(self._array(array), self._arithmetic.value(position, I32))
            case draft.Outcome(helper, _, arguments):
                return self._invocation(helper, arguments)

    def _invocation(self, helper: Procedure, arguments: draft.Arguments) -> Invocation:
        routine, given = self._file.routines[helper], dict(arguments)
        operands: list[Expr] = []
        used = (each for each in helper.parameters if each.is_used)
        for parameter, variable in zip(used, routine.parameters, strict=True):
            if isinstance(value := given[parameter], Term):
                operands.append(self._arithmetic.value(value, variable.type))
            else:
                operands.append(
                    (self._written if parameter in helper.written else self._array)(value)
                )
        return Invocation(routine, tuple(operands))

    def _block(self, steps: Steps) -> form.Body:
        statements: list[form.Statement] = []
        for step in steps:
            self._arithmetic.nodes = 0
            try:
                statements += self._statements(step)
            except Unmodelled as error:
                error.place = error.place or step.place
                raise
        return tuple(statements)

    def _statements(self, step: Step) -> form.Body:
        value = self._arithmetic.value
        match step:
            case draft.SetLocal():
                target = self._variable(step.target)
                return (form.Assignment(target, value(step.value, target.type)),)
            case draft.SetItem():
                item = nodes.Item(self._written(step.target), value(step.position, I32))
                return (form.Assignment(item, value(step.value, item.type)),)
            case draft.CopyArray():
                return self._copy(self._written(step.target), self._array(step.source))
            case draft.FillArray():
                return self._fill(self._written(step.target), step.values)
            case draft.CallHelper():
                return self._call(step)
            case draft.IfElse():
                return (self._if(step),)
            case draft.Repeat():
                return (self._loop(step),)
            case draft.LoopJump():
                return (form.Break() if step.is_break else form.Continue(),)
            case draft.GiveBack():
                pairs = zip(self._results, self._routine.results, strict=True)
                return (Return(tuple(self._output(step.values[a], b.type) for a, b in pairs)),)
            case draft.Stop():
                return (Abort(FaultKind.INSTRUCTION, step.error),)
        assert isinstance(step, draft.Remark)
        return (form.Comment(step.text),)

    def _if(self, step: draft.IfElse) -> form.If:
        if not step.then:
            step = draft.IfElse(build.negate(step.condition), step.otherwise, [])
        condition = self._arithmetic.value(step.condition)
        return form.If(condition, self._block(step.then), self._block(step.otherwise))

    def _output(self, term: Term, kind: Type) -> Expr:
        """As `narrow` stores a Python number in a word."""
        value = self._arithmetic.value
        if not kind.is_integer:
            sort = next(sort for sort, each in TYPES.items() if each is kind)
            return value(in_sort(term, sort))
        if term.sort not in FLOAT_BITS:
            return value(in_sort(term, "int"), kind)
        no_integer = number(I64.sign_bit if kind is I64 else I32.sign_bit, kind)
        is_finite = value(build.is_finite(term))
        return operation(Operator.SELECT, is_finite, value(build.to_int(term), kind), no_integer)

    def _call(self, step: draft.CallHelper) -> form.Body:
        call = self._invocation(step.helper, step.arguments)
        used = (each for each in step.helper.results if each.is_used)
        targets = [self._variable(step.targets[each]) for each in used]
        if len(targets) < 2:
            stores = (
                form.Assignment(each, resize(call, each.type, signed=True)) for each in targets
            )
            return tuple(stores) or (form.Evaluation(call),)
        receivers, widenings = [], []
        for target, result in zip(targets, call.routine.results, strict=True):
            if target.type is result.type:
                receivers.append(target)
            else:
                receivers.append(Variable(result.type, self._names.claim(result.name)))
                widenings.append(
                    form.Assignment(target, resize(receivers[-1], target.type, signed=True))
                )
        return form.Unpacking(tuple(receivers), call), *widenings

    def _counter(self, name: str, kind: Type) -> Variable:
        """Loops that follow each other use one name again."""
        key = name.strip("_") or "i", self._depth
        if key not in self._counter_names:
            self._counter_names[key] = self._names.claim(key[0])
        return Variable(kind, self._counter_names[key])

    def _loop(self, loop: draft.Repeat) -> form.Statement:
        if loop.counter:
            local, start, stop, step = loop.counter
            beyond = Range(local.range.low + step, local.range.high + step)
            kind = word_for([start.range, stop.range, beyond]).type
            counter = self._variables[local] = self._counter(local.name, kind)
            first, last = (self._arithmetic.value(each, kind) for each in (start, stop))
            self._depth += 1
            body = self._block(loop.body)
            self._depth -= 1
            return form.CountedLoop(counter, first, last, step, body)
        match loop.body:
            case [draft.IfElse(ends, [draft.LoopJump(is_break=True)], otherwise), *rest]:
                goes_on = self._arithmetic.value(build.negate(ends))
                return form.Loop(goes_on, self._block([*otherwise, *rest]))
        return form.Loop(None, self._block(loop.body))

    def _copy(self, target: ArrayVariable, source: ArrayVariable) -> form.Body:
        at = self._counter("i", I32)
        return _for_each(at, target, resize(nodes.Item(source, at), target.type, signed=True))

    def _fill(self, target: ArrayVariable, terms: tuple[Term, ...]) -> form.Body:
        kind = target.type
        if len(terms) > LONGEST_SPELLED_OUT and len(set(terms)) == 1:
            return _for_each(
                self._counter("i", I32), target, self._arithmetic.value(terms[0], kind)
            )
        if len(terms) <= LONGEST_SPELLED_OUT or not all(term.is_constant for term in terms):
            items = (nodes.Item(target, Const(at, I32)) for at in range(len(terms)))
            pairs = zip(items, terms, strict=True)
            return tuple(form.Assignment(a, self._arithmetic.value(b, kind)) for a, b in pairs)
        if kind.is_integer and all(b.detail - a.detail == 1 for a, b in pairwise(terms)):
            at = self._counter("i", I32)
            item = resize(at, kind, signed=True)
            start = terms[0].detail
            return _for_each(at, target, operation(Operator.ADD, item, start) if start else item)
        values = tuple(number(term.detail, kind) for term in terms)
        name = self._file.namespace.claim(self._names.claim(f"{target.name}_start".upper()))
        return self._copy(target, ArrayVariable(kind, name, length=len(values), values=values))


def _for_each(at: Variable, array: ArrayVariable, value: Expr) -> form.Body:
    store = form.Assignment(nodes.Item(array, at), value)
    return (form.CountedLoop(at, Const(0, I32), Const(array.length, I32), 1, (store,)),)


def _with_zeros(body: form.Body) -> form.Body:
    """A compiler cannot see that a variable is read only on the paths that assign it."""

    def changed(statement: form.Statement) -> form.Statement:
        match statement:
            case form.Declaration(variable, None) if not isinstance(variable, ArrayVariable):
                return form.Declaration(variable, Const(0, variable.type))
        return form.map_bodies(statement, _with_zeros)

    return tuple(map(changed, body))
