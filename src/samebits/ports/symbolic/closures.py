"""From a Python function to the syntax that the model walks, and the names that are local to it."""

import ast
import dis
import inspect
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType, FunctionType

from samebits.ports.source import FunctionSource, read_function
from samebits.ports.source.functions import builtins_of
from samebits.ports.symbolic.values import Closure, Scope
from samebits.support.errors import BadInput
from samebits.symbolic.terms import Unmodelled

_CACHED_FUNCTIONS = 256
"""More than any one port has, and few enough that a long session does not keep them all."""
_INNER_SCOPES = (
    *(ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda),
    *(ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp),
)
_SUSPENDS = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
_CALL_SET_UP = ("PUSH_NULL", "NOP", "EXTENDED_ARG")


def closure_of(function: FunctionType) -> Closure:
    code = function.__code__
    if code.co_flags & _SUSPENDS:
        raise Unmodelled(f"{function.__name__} is a generator, which is not modelled")
    source = _source_of(function, code)
    positional = code.co_varnames[: code.co_argcount]
    defaults = dict(zip(positional[::-1], (function.__defaults__ or ())[::-1], strict=False))
    return Closure(source.node, source, None, defaults | (function.__kwdefaults__ or {}))


@lru_cache(maxsize=_CACHED_FUNCTIONS)
def _source_of(function: FunctionType, loaded: CodeType) -> FunctionSource:
    """The function's text, which must compile to the code that really runs."""
    # A copy has no `__wrapped__`, so a decorator's wrapper is followed and not skipped.
    bare = FunctionType(loaded, function.__globals__, None, None, function.__closure__)
    if type(function.__globals__) is not dict or builtins_of(bare) is not builtins_of(function):
        raise Unmodelled(f"the globals of {function.__name__} are not a plain module's")
    try:
        source = read_function(bare)
    except BadInput as error:
        raise Unmodelled(error.message) from None
    on_disk = compile(source.module.text, source.module.filename, "exec", dont_inherit=True)
    place = loaded.co_name, loaded.co_firstlineno
    namesakes = (code for code in _within(on_disk) if (code.co_name, code.co_firstlineno) == place)
    # pytest rewrites the asserts of a port that is written in a test file.
    is_rewritten = any("@pytest_ar" in code.co_names for code in _within(loaded))
    if not is_rewritten and _instructions(loaded) not in map(_instructions, namesakes):
        raise Unmodelled(f"{source.module.label} has changed since {source.name} was loaded")
    return source


def _within(code: CodeType) -> list[CodeType]:
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    return [code, *(nested for each in inner for nested in _within(each))]


def _instructions(code: CodeType) -> list[tuple[str, str]]:
    """A function's code, less the set-up of calls, which a notebook's cell compiles differently."""
    listed = []
    for each in _within(code):
        steps = [step for step in dis.get_instructions(each) if step.opname not in _CALL_SET_UP]
        for step in steps:
            operand = repr(step.argval)
            if step.opcode in dis.hasjrel:
                operand = str(sum(earlier.offset < step.argval for earlier in steps))
            elif isinstance(step.argval, CodeType):
                operand = step.argval.co_name
            elif isinstance(step.argval, frozenset):
                operand = str(sorted(map(repr, step.argval)))
            listed.append((step.opname.replace("LOAD_METHOD", "LOAD_ATTR"), operand))
    return listed


def scope_for(function: Closure, arguments: dict[str, object]) -> Scope:
    return Scope(function.source, function.parent, arguments, _local_names(function))


def body_of(function: Closure) -> list[ast.stmt]:
    node = function.node
    if isinstance(node, ast.Lambda):
        return [ast.copy_location(ast.Return(node.body), node)]
    return node.body


def own_nodes(function: ast.AST) -> list[ast.AST]:
    """The nodes of a function, without the insides of the scopes nested in it."""
    nodes = list(ast.iter_child_nodes(function))
    for node in nodes:
        if not isinstance(node, _INNER_SCOPES):
            nodes.extend(ast.iter_child_nodes(node))
    return nodes


def _local_names(function: Closure) -> frozenset[str]:
    names, unlisted = _bindings(function.node)
    if unlisted:
        node, what = unlisted
        error = Unmodelled(f"{what} is not modelled")
        error.place = function.source.module.place(node) if function.source else None
        raise error
    return names


@lru_cache(maxsize=_CACHED_FUNCTIONS)
def _bindings(
    function: ast.FunctionDef | ast.Lambda,
) -> tuple[frozenset[str], tuple[ast.AST, str] | None]:
    """A function's local names, and the first construct that the model cannot scope.

    These constructs decide what a name means even where they never run, so they are looked for
    in the whole function.
    """
    bound, outer = set[str](), set[str]()
    for node in own_nodes(function):
        match node:
            case ast.Name(id=name, ctx=ast.Store() | ast.Del()) | ast.arg(arg=name):
                bound.add(name)
            case (
                ast.FunctionDef(name=name)
                | ast.AsyncFunctionDef(name=name)
                | ast.ClassDef(name=name)
                | ast.ExceptHandler(name=str(name))
                | ast.MatchAs(name=str(name))
                | ast.MatchStar(name=str(name))
                | ast.MatchMapping(rest=str(name))
            ):
                bound.add(name)
            case ast.alias():
                bound.add(node.asname or node.name.partition(".")[0])
            case ast.Nonlocal():
                outer.update(node.names)
    return frozenset(bound - outer), next(_unlisted(function), None)


def _unlisted(function: ast.FunctionDef | ast.Lambda) -> Iterator[tuple[ast.AST, str]]:
    for node in own_nodes(function):
        if isinstance(node, ast.Global | ast.Yield | ast.YieldFrom):
            yield node, f"`{ast.unparse(node)}`"
        elif isinstance(node, (*_INNER_SCOPES, ast.arguments)):
            outside = node.args if isinstance(node, ast.FunctionDef | ast.Lambda) else node
            for part in ast.walk(outside):
                if isinstance(part, ast.NamedExpr | ast.Yield | ast.YieldFrom):
                    yield part, f"`{ast.unparse(part)}` inside a comprehension or a default"
    for node in ast.walk(function):
        match node:
            case ast.Name(id=name) | ast.Attribute(attr=name) | ast.arg(arg=name):
                if name.startswith("__") and not name.endswith("__"):
                    yield node, f"the private name {name}, which a class would mangle,"
