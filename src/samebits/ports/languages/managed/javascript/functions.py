"""What JavaScript's functions, calls and classes mean."""

from collections.abc import Sequence
from functools import partial

from samebits.ir.statements import FaultKind
from samebits.ports.languages.managed import tree
from samebits.ports.languages.managed.javascript.objects import Closure
from samebits.ports.languages.managed.javascript.reader import bound_names
from samebits.ports.languages.managed.javascript.semantics import TOO_EARLY, JavaScriptSemantics
from samebits.ports.languages.managed.translator import Scope
from samebits.ports.languages.managed.tree import Node
from samebits.ports.languages.managed.values import (
    ABSENT,
    UNDEFINED,
    Instance,
    ManagedValue,
    Nothing,
    Opaque,
    Scalar,
    Text,
    describe,
)

_CLASS, _HOME, _MADE = "#class", "#home", "#made"
"""Hidden variables: the class whose constructor runs, the object whose method does, and the object
that becomes a derived class's `this` when it calls `super`."""
_BEFORE_SUPER = Opaque("a constructor that uses `this`, or ends, before `super()`", is_trap=True)


class FunctionRunner(JavaScriptSemantics):
    def own_expression(self, node: Node) -> ManagedValue:
        match node:
            case tree.Invocation():
                return self._invocation(node)
            case tree.Routine():
                return self.closure(node)
            case tree.ClassLiteral():
                return self._class(node)
            case tree.Creation() if isinstance(node.made, Node):
                made, arguments = self.evaluate(node.made), self.spread(node.arguments)
                self.mark(node)
                return self.flow.each(made, partial(self._new, arguments))
        return super().own_expression(node)

    def closure(self, routine: tree.Routine) -> Closure:
        flow = self.flow
        made = Closure(flow.cell(ABSENT), routine=routine, scope=self.scope.capture())
        if routine.name:
            made.scope = Scope(made.scope, {routine.name: flow.cell(made, is_final=True)}, True)
        if routine.modifiers & {"function_declaration", "function_expression"}:
            made.cells["prototype"] = flow.cell(flow.instance())
        return made

    def _invocation(self, node: tree.Invocation) -> ManagedValue:
        callee = node.callee
        this: ManagedValue = UNDEFINED
        if isinstance(callee, tree.Name) and callee.name == "super":
            return self._call_base(self.spread(node.arguments))
        if isinstance(callee, tree.Member | tree.Index):
            is_super = isinstance(callee.owner, tree.Name) and callee.owner.name == "super"
            holder = this = self.evaluate(tree.Name(None, "this") if is_super else callee.owner)
            if is_super:
                home = self.flow.read(self.variable(_HOME))
                base = home.family if isinstance(home, Instance) else None
                holder = base if isinstance(base, Instance) else self.flow.refuse("this `super`")
            function = self.objects.get(holder, self.key_of(callee))
        else:
            function = self.evaluate(callee)
        arguments = self.spread(node.arguments)
        self.mark(node)
        return self.call(function, this, arguments)

    def call(
        self, function: ManagedValue, this: ManagedValue, arguments: Sequence[ManagedValue]
    ) -> ManagedValue:
        def enter(callee: ManagedValue) -> ManagedValue:
            if not isinstance(callee, Closure) or callee.definition:
                self.flow.refuse(f"a call of {describe(callee)}")
            if callee.native:
                is_array = callee.is_native_class and "isArray" in callee.cells
                if callee.is_native_class and not is_array:
                    self.flow.stop(FaultKind.EXCEPTION, "it calls a class without `new`")
                return callee.native([this, *arguments])
            return self._enter(callee, this, arguments)

        return self.flow.each(function, enter)

    def _enter(
        self, callee: Closure, this: ManagedValue, arguments: Sequence[ManagedValue]
    ) -> ManagedValue:
        flow, routine = self.flow, callee.routine
        assert routine
        is_derived = callee.definition and callee.definition.base
        awaited = flow.cell(_BEFORE_SUPER) if is_derived else None

        def body() -> ManagedValue:
            with self.inside(callee.scope) as scope:
                if "arrow_function" not in routine.modifiers:
                    # A script's `this` is the global object, or a number's wrapper, in these cases.
                    is_odd = isinstance(this, Nothing | Scalar | Text)
                    scope.cells["this"] = flow.cell(Opaque("this `this`") if is_odd else this)
                    scope.cells["arguments"] = flow.cell(Opaque("`arguments`", is_trap=True))
                if awaited:
                    scope.cells |= {"this": awaited, _MADE: flow.cell(this)}
                self._bind_formals(routine, arguments)
                if callee.definition and not is_derived:
                    self._copy_parameter_fields(routine)
                if scope.is_captured and routine.hoisted:
                    flow.refuse("a function in a parameter's default, together with `var`,")
                self.open_body(routine)
                return self.run_all(routine.body or [])

        result = self.run_body(body)
        if awaited and flow.read(awaited) is not this:
            flow.refuse(_BEFORE_SUPER.what)
        return result

    def _bind_formals(self, routine: tree.Routine, arguments: Sequence[ManagedValue]) -> None:
        for formal in routine.formals:
            for name in bound_names(formal.target):
                self.scope.cells[name] = self.flow.cell(TOO_EARLY)
        for position, formal in enumerate(routine.formals):
            if isinstance(formal.target, tree.Spread):
                self.bind(formal.target.value, self.flow.array(arguments[position:]), is_new=True)
            else:
                value = arguments[position] if position < len(arguments) else UNDEFINED
                self.bind(formal.target, self.or_default(value, formal.default), is_new=True)

    def _class(self, node: tree.ClassLiteral) -> ManagedValue:
        flow = self.flow
        base = self.evaluate(node.base) if node.base else None
        if base is not None and not (isinstance(base, Closure) and base.definition):
            flow.refuse("a class with this base")
        prototype = flow.instance(base and self.objects.get(base, "prototype"))
        made = Closure(flow.cell(ABSENT), base, routine=node.constructor, definition=node)
        made.cells["prototype"] = flow.cell(prototype)
        made.cells["prototype"].frozen = "a change to a class's prototype"
        own = {node.name: flow.cell(made, is_final=True), _CLASS: flow.cell(made)}
        made.scope = Scope(self.scope, own | {_HOME: flow.cell(prototype)}).capture()
        static = Scope(made.scope, {_HOME: flow.cell(made), "this": flow.cell(made)}, True)
        for name, routine, is_static in node.methods:
            with self.inside(static if is_static else made.scope):
                (made if is_static else prototype).cells[name] = flow.cell(self.evaluate(routine))
        for field, value in node.statics:
            with self.inside(static):
                if field is None:
                    self.run(value)
                else:
                    flow.write(self.objects.cell(made, field), self.evaluate(value))
        return made

    def _new(self, arguments: Sequence[ManagedValue], made: ManagedValue) -> ManagedValue:
        if isinstance(made, Closure) and made.native and made.is_native_class:
            return made.native([UNDEFINED, *arguments])
        is_class = isinstance(made, Closure) and "prototype" in made.cells
        if not is_class or not isinstance(
            prototype := self.objects.get(made, "prototype"), Instance
        ):
            self.flow.refuse(f"`new` of {describe(made)} of this kind")
        assert isinstance(made, Closure)
        this = self.flow.instance(prototype)
        self._construct(made, this, arguments)
        return this

    def _construct(
        self, made: Closure, this: ManagedValue, arguments: Sequence[ManagedValue]
    ) -> None:
        base = made.family if isinstance(made.family, Closure) else None
        if base and not made.routine:
            self._construct(base, this, arguments)
        if not base or not made.routine:
            self._set_fields(made, this)
        if made.routine and self._enter(made, this, arguments) not in (UNDEFINED, this):
            self.flow.refuse("a constructor that returns a value")

    def _call_base(self, arguments: Sequence[ManagedValue]) -> ManagedValue:
        made, this = (self.flow.read(self.variable(name)) for name in (_CLASS, _MADE))
        assert isinstance(made, Closure) and isinstance(made.family, Closure) and made.routine
        self._construct(made.family, this, arguments)
        if self.flow.peek(self.variable("this")) is not _BEFORE_SUPER:
            self.flow.refuse("a second call of `super`")
        self.flow.write(self.variable("this"), this)
        self._set_fields(made, this)
        self._copy_parameter_fields(made.routine)
        return this

    def _set_fields(self, made: Closure, this: ManagedValue) -> None:
        assert isinstance(this, Instance)
        for name, value in made.definition.fields if made.definition else ():
            with self.inside(made.scope) as scope:
                scope.cells["this"] = self.flow.cell(this)
                self.flow.write(self.objects.cell(this, name), self.evaluate(value))

    def _copy_parameter_fields(self, constructor: tree.Routine) -> None:
        """TypeScript's `constructor(public x: number)`."""
        for formal in constructor.formals:
            for name in bound_names(formal.target) if "field" in formal.modifiers else ():
                this, value = (self.flow.read(self.variable(each)) for each in ("this", name))
                self.objects.set(this, name, value)
