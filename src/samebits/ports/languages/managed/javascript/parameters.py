"""Finding a function's parameters in the source, with the shapes that TypeScript gives them."""

from collections.abc import Iterable, Iterator, Sequence

from tree_sitter import Node as Syntax

from samebits.bits import DTYPES, WordType
from samebits.ports.languages.managed.javascript.buffers import ELEMENTS
from samebits.ports.languages.managed.javascript.reader import (
    FUNCTIONS,
    PROPERTY_MARKS,
    formals_of,
)
from samebits.ports.languages.managed.reader import child, first_of
from samebits.ports.languages.managed.signatures import (
    BigInt,
    ClassRecord,
    Slot,
    Stated,
    TypedArray,
    with_lengths,
)
from samebits.ports.languages.syntax import SyntaxTree, descendants, parts_of, text_of
from samebits.ports.shapes import Number, Record, Repeated, Shape
from samebits.support.errors import BadInput, suggest

NUMBER = Number("f64")
_SIMPLE: dict[str, Shape] = {
    "number": NUMBER,
    "any": NUMBER,
    "bigint": BigInt("i64"),
    "boolean": Number("u8", is_truth=True),
}
_NAMING = {
    "variable_declarator": "name",
    "assignment_expression": "left",
    "pair": "key",
    "field_definition": "property",
    "public_field_definition": "name",
}
"""What can give a function its name, and the field that holds the name."""
_DEEPEST_TYPE = 8


def _functions(source: SyntaxTree) -> Iterator[tuple[str, Syntax]]:
    """Each function outside of other functions, with its dotted name."""
    pending = [("", source.root)]
    while pending:
        prefix, node = pending.pop()
        is_own = node.type in ("function_declaration", "method_definition") or "class" in node.type
        name = node.child_by_field_name("name" if is_own else _NAMING.get(node.type, "#none"))
        if name is not None:
            prefix = f"{prefix}.{text_of(name)}".lstrip(".")
            prefix = prefix.removeprefix("module.").removeprefix("exports").lstrip(".")
        if node.type not in FUNCTIONS:
            pending += [(prefix, each) for each in reversed(node.named_children)]
            continue
        yield prefix or "default", node
        if node.parent and first_of(node.parent, "default"):
            yield "default", node


def find_slots(
    sources: Sequence[SyntaxTree], function: str, stated: Sequence[Stated] | None
) -> list[Slot]:
    """The first source is the file that the user named."""
    found = [pair for source in sources for pair in _functions(source)]
    last = function.rpartition(".")[2]
    named = [node for name, node in found if name == function]
    named = named or [node for name, node in found if name.rpartition(".")[2] == last]
    if stated is not None:
        names = [_name(each, at) for at, each in enumerate(formals_of(named[0]))] if named else []
        names += [f"arg{at}" for at in range(len(names), len(stated))]
        return [
            Slot(each.name or name, _stated(each), is_settled=0 not in each.lengths)
            for each, name in zip(stated, names, strict=False)
        ]
    if not named:
        hint = suggest(function, dict.fromkeys(name for name, _ in found)) or ""
        hint += f" If a call makes it, state its parameters, as in '{function}(number x)'."
        raise BadInput(f"{sources[0].path} declares no function {function}", hint.strip())
    # A parameter with a default, or an optional one, is left to it.
    formals = formals_of(named[0])
    while formals and _is_optional(formals[-1]):
        formals.pop()
    types = _Types(sources)
    return [
        Slot(_name(each, at), types.of(each.child_by_field_name("type"), 0))
        for at, each in enumerate(formals)
    ]


def _is_optional(formal: Syntax) -> bool:
    is_defaulted = formal.type == "assignment_pattern" or first_of(formal, "=") is not None
    return is_defaulted or formal.type == "optional_parameter"


def _name(formal: Syntax, position: int) -> str:
    target = formal.child_by_field_name("pattern") or formal.child_by_field_name("left") or formal
    if target.type == "rest_pattern":
        raise BadInput(f"{text_of(target)} does not show how many numbers it takes")
    return text_of(target) if target.type == "identifier" else f"arg{position}"


def _typed_array(name: str, length: int) -> Shape | None:
    kind = ELEMENTS.get(name.removesuffix("Array")) if name.endswith("Array") else None
    if kind is None:
        return None
    word_type = next(each for each in DTYPES if each == kind.name)
    return TypedArray(scalar_shape(word_type), length, name)


def scalar_shape(word_type: WordType) -> Number:
    return BigInt(word_type) if word_type in ("i64", "u64") else Number(word_type)


def _stated(stated: Stated) -> Shape:
    if len(stated.lengths) == 1 and (array := _typed_array(stated.type, stated.lengths[0])):
        return array
    known = _SIMPLE | {name: scalar_shape(name) for name in DTYPES}
    if stated.type not in known:
        raise BadInput(
            f"{stated.type} is no type of a parameter", suggest(stated.type, known, list_up_to=20)
        )
    return with_lengths(known[stated.type], stated.lengths)


class _Types:
    def __init__(self, sources: Iterable[SyntaxTree]) -> None:
        self._sources = sources

    def of(self, node: Syntax | None, depth: int) -> Shape:
        if node is None:
            return NUMBER
        parts, text = parts_of(node), text_of(node)
        if depth > _DEEPEST_TYPE:
            raise BadInput(f"the type {text} is nested too deeply for columns")
        if simple := _SIMPLE.get(text) or _typed_array(text, 0):
            return simple
        match node.type:
            case "type_annotation" | "readonly_type" | "parenthesized_type":
                return self.of(parts[0], depth)
            case "required_parameter":
                return self.of(node.child_by_field_name("type"), depth)
            case "array_type":
                return Repeated(self.of(parts[0], depth + 1), 0)
            case "generic_type" if text_of(parts[0]) in ("Array", "ReadonlyArray", "ArrayLike"):
                return Repeated(self.of(parts_of(parts[1])[0], depth + 1), 0)
            case "generic_type" if text_of(parts[0]) == "Readonly":
                return self.of(parts_of(parts[1])[0], depth + 1)
            case "literal_type" if parts[0].type in ("number", "unary_expression"):
                return NUMBER
            case "tuple_type" | "union_type":
                if len(shapes := {self.of(each, depth + 1) for each in parts}) == 1:
                    is_tuple = node.type == "tuple_type"
                    return Repeated(shapes.pop(), len(parts)) if is_tuple else shapes.pop()
            case "object_type" | "interface_body":
                return Record(self._members(parts, depth))
            case "type_identifier":
                if shape := self._declared(text, depth + 1):
                    return shape
        raise BadInput(f"a parameter of the type {text} cannot be put in columns")

    def _members(self, parts: Sequence[Syntax], depth: int) -> tuple[tuple[str, Shape], ...]:
        members = []
        for each in parts:
            is_field = each.type in ("property_signature", "public_field_definition")
            if is_field and not first_of(each, "static"):
                members.append((child(each, "name"), each))
            elif each.type == "method_definition":
                marked = [one for one in formals_of(each) if first_of(one, *PROPERTY_MARKS)]
                members += [(child(one, "pattern"), one) for one in marked]
        return tuple(
            (text_of(name), self.of(each.child_by_field_name("type"), depth + 1))
            for name, each in members
        )

    def _declared(self, name: str, depth: int) -> Shape | None:
        for node in (each for source in self._sources for each in descendants(source.root)):
            if not node.type.endswith("_declaration"):
                continue
            if not (own := node.child_by_field_name("name")) or text_of(own) != name:
                continue
            match node.type:
                case "type_alias_declaration":
                    return self.of(child(node, "value"), depth)
                case "enum_declaration":
                    return NUMBER
                case "interface_declaration" if not first_of(node, "extends_type_clause"):
                    return self.of(child(node, "body"), depth)
                case "class_declaration":
                    return ClassRecord(self._members(parts_of(child(node, "body")), depth), name)
        return None
