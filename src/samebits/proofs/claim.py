"""From a port, an original and options to the exact claim that is to be proved."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field, replace

from samebits.bits import is_integer_type
from samebits.captures.field_specs import parse_field
from samebits.captures.names import find_name
from samebits.captures.probe import Field, Probe
from samebits.compare.samples import as_probe
from samebits.ports.as_original import PortProbe, inputs_like, typed_outputs
from samebits.ports.port import Port
from samebits.ports.python import PythonPort
from samebits.ports.typed import TypedPort
from samebits.proofs import shapes
from samebits.proofs.domain import Domain
from samebits.proofs.sides import OutputType, ProbeSide, PythonSide, Side
from samebits.proofs.typed_side import TypedSide, input_ranges
from samebits.support.errors import BadInput, suggest
from samebits.symbolic.paths import Row
from samebits.symbolic.terms import Range


@dataclass(frozen=True)
class Options:
    assume: Sequence[str]
    finite: bool
    in_range: bool
    rename: Mapping[str, str]
    inputs: Sequence[str]
    outputs: Sequence[str]
    constants: Mapping[str, object]


@dataclass
class Claim:
    domain: Domain
    port: Side
    original: Side
    outputs: Mapping[str, OutputType]
    """Empty if the whole results are compared, as they are returned."""
    provenance: Mapping[str, object] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    containers: tuple[shapes.Shape, shapes.Shape] | None = None
    """What the two sides have always returned so far, if it differs only in types of container.

    A port may return an array where its original returns a tuple, as in `check`. But that is a
    convention, so it must hold on every input.
    """

    @property
    def compares_exceptions(self) -> bool:
        """Only Python's failures have a class."""
        return isinstance(self.port, PythonSide) and isinstance(self.original, PythonSide)

    def pairing(self, got: shapes.Shape, expected: shapes.Shape) -> list[int] | None:
        return shapes.pairing(got, expected, any_container=(got, expected) == self.containers)

    def call_text(self, row: Row) -> str:
        if isinstance(self.port, PythonSide):
            return self.port.port.call_text(self.port.arguments(row))
        return f"{self.port.name}({', '.join(f'{name}={value!r}' for name, value in row.items())})"


def state_claim(port: Port, original: Probe | Port, options: Options) -> Claim:
    if isinstance(original, PythonPort) and isinstance(port, PythonPort):
        return _between_functions(port, original, options)
    if isinstance(original, PythonPort) and isinstance(port, TypedPort):
        return _against_function(port, original, options)
    probe = as_probe(original, inputs=options.inputs, outputs=options.outputs, like=port)
    wanted = [parse_field(spec, probe.outputs) for spec in options.outputs] or probe.outputs
    _require_known(wanted, probe.outputs, probe.name, "output")
    _require_known(
        [parse_field(spec, probe.inputs) for spec in options.inputs],
        probe.inputs,
        probe.name,
        "input",
    )
    outputs = {each.name: each.type for each in wanted}
    inputs = {each.name: each for each in probe.inputs}
    ours: Side
    theirs: Side
    if isinstance(original, TypedPort):
        original = original.for_columns({name: each.type for name, each in inputs.items()})
        theirs = TypedSide(original, inputs, outputs, {}, isinstance(port, PythonPort))
        limits = input_ranges(original.inputs)
    else:
        theirs = ProbeSide(probe, list(outputs))
        limits = dict(theirs.model.input_ranges()) if theirs.model else {}
    sources = _sources(port, probe.inputs, options) if port.parameters is not None else {}
    if isinstance(port, PythonPort):
        ours = PythonSide(port, sources, outputs, options.constants)
    elif isinstance(port, TypedPort):
        given = {name: inputs[source] for name, source in sources.items()}
        typed = port.for_columns({name: each.type for name, each in given.items()})
        ours = TypedSide(typed, given, outputs, options.constants)
    else:
        ours = ProbeSide(PortProbe(port, probe.inputs, wanted), list(outputs))
    domain = _domain(probe.inputs, limits, sources, options)
    notes = _held(port, sources, options.constants)
    if isinstance(ours, TypedSide):
        notes += ours.conversions()
    return Claim(domain, ours, theirs, outputs, probe.provenance(), notes)


def _against_function(port: TypedPort, original: PythonPort, options: Options) -> Claim:
    """Python states hardly any types, so the port's source gives those of the claim."""
    declared = [each for each in inputs_like(original, port) if each.name not in options.constants]
    stated = [parse_field(spec, declared) for spec in options.inputs]
    known = [Field(each.name) for each in original.parameters]
    _require_known([Field(each.name) for each in stated], known, original.name, "parameter")
    if not (inputs := {each.name: each for each in (*declared, *stated)}):
        raise BadInput(f"{original.name} has no inputs")
    fields = list(inputs.values())
    sources = _sources(port, fields, options)
    given = {name: inputs[source] for name, source in sources.items()}
    port = port.for_columns({name: each.type for name, each in given.items()})
    outputs = {each.name: each.type for each in typed_outputs(port, options.outputs)}
    ours = TypedSide(port, given, outputs, options.constants, faces_python=True)
    shared = _shared_constants(original, options)
    names = {name: name for name in inputs}
    theirs = PythonSide(original, names, outputs, shared, is_compared_whole=not options.outputs)
    limits = input_ranges(fields) | {
        name: Range(0, 1)
        for name, each in inputs.items()
        if _annotation(original, name) == "bool" and is_integer_type(each.type)
    }
    notes = [*_held(port, sources, options.constants), *_held(original, names, shared)]
    if narrowed := [name for name, kind in outputs.items() if kind == "f32"]:
        notes.append(f"What the original gives for {', '.join(narrowed)} is narrowed to f32.")
    notes = [*dict.fromkeys(notes), *ours.conversions()]
    return Claim(_domain(fields, limits, sources, options), ours, theirs, outputs, notes=notes)


def _shared_constants(original: PythonPort, options: Options) -> dict[str, object]:
    own = original.signature.parameters
    return {name: value for name, value in options.constants.items() if name in own}


def _require_known(given: Sequence[Field], known: Sequence[Field], owner: str, role: str) -> None:
    types = {each.name: each.type for each in known}
    for each in given:
        if each.name not in types:
            raise BadInput(f"{owner} has no {role} {each.name!r}", suggest(each.name, types))
        if each.type != types[each.name]:
            raise BadInput(f"{owner}'s {role} {each.name} is {types[each.name]}")


def _between_functions(port: PythonPort, original: PythonPort, options: Options) -> Claim:
    """The results are compared whole, as they are returned, unless `outputs` picks some."""
    fields = _function_inputs(port, original, options)
    notes = []
    required = [
        each.name
        for each in port.parameters
        if each.required and each.name not in options.constants
    ]
    names = [each.name for each in fields]
    if (
        not options.rename
        and len(required) == len(names)
        and not any(find_name(name, names) for name in required)
    ):
        options = replace(options, rename=dict(zip(names, required, strict=True)))
        notes.append(
            f"The parameters are paired in order: {', '.join(required)} are {', '.join(names)}."
        )
    sources = _sources(port, fields, options)
    signatures = [(port, sources), (original, {name: name for name in names})]
    limits = {}
    for function, given in signatures:
        for name, source in given.items():
            annotation = _annotation(function, name)
            if annotation in ("int", "bool") and not _is_typed(source, options):
                fields[names.index(source)] = replace(fields[names.index(source)], type="i32")
            if annotation == "bool":
                limits[source] = Range(0, 1)
    limits = {
        each.name: limits[each.name]
        for each in fields
        if each.name in limits and each.type == "i32"
    }
    domain = _domain(fields, limits, sources, options)
    shared = _shared_constants(original, options)
    outputs: dict[str, OutputType] = {
        (each := parse_field(spec)).name: each.type if ":" in spec else "number"
        for spec in options.outputs
    }
    theirs = PythonSide(original, signatures[1][1], outputs, shared, names_the_outputs=True)
    notes += dict.fromkeys(
        [*_held(port, sources, options.constants), *_held(original, names, shared)]
    )
    ours = PythonSide(port, sources, outputs, options.constants)
    return Claim(domain, ours, theirs, outputs, notes=notes)


def _annotation(port: PythonPort, name: str) -> str:
    parameter = port.signature.parameters.get(name)
    annotation = parameter.annotation if parameter else None
    return getattr(annotation, "__name__", None) or str(annotation)


def _is_typed(name: str, options: Options) -> bool:
    return any(spec.partition("=")[0].startswith(f"{name}:") for spec in options.inputs)


def _function_inputs(port: PythonPort, original: PythonPort, options: Options) -> list[Field]:
    """A parameter with a default is an input too if both annotate it and give the same default."""

    def varies(name: str) -> bool:
        theirs, ours = original.signature.parameters[name], port.signature.parameters.get(name)
        if theirs.default is theirs.empty or (ours and ours.default is ours.empty):
            return True
        is_number = _annotation(original, name) in ("int", "float", "bool")
        return bool(is_number and ours and repr(ours.default) == repr(theirs.default))

    known = [Field(each.name) for each in original.parameters if each.name not in options.constants]
    stated = [parse_field(spec, known) for spec in options.inputs]
    _require_known([Field(each.name) for each in stated], known, original.name, "parameter")
    fields = {each.name: each for each in known if varies(each.name)}
    if not (fields := fields | {each.name: each for each in stated}):
        raise BadInput(f"{original.name} has no inputs")
    return list(fields.values())


def _sources(port: Port, fields: Sequence[Field], options: Options) -> dict[str, str]:
    names = {each.name: each.name for each in fields}
    for old, new in options.rename.items():
        if (found := find_name(old, names)) is None:
            raise BadInput(f"there is no input {old!r} to rename", suggest(old, names))
        names[found] = new
    inputs = {new: old for old, new in names.items()}
    declared = [each.name for each in port.parameters or ()]
    for name in options.constants:
        if name not in declared and not port.takes_any_name:
            raise BadInput(f"{port.name} has no parameter {name!r}", suggest(name, declared))
    sources = {}
    for parameter in port.parameters or ():
        if parameter.name in options.constants:
            continue
        if found := find_name(parameter.name, inputs):
            sources[parameter.name] = inputs[found]
        elif parameter.required:
            hint = (
                f"Its inputs are {', '.join(inputs)}. Map one with --rename INPUT={parameter.name}."
            )
            raise BadInput(f"{port.name} takes {parameter.name!r}, but the original does not", hint)
    if port.takes_any_name:
        sources |= {new: old for new, old in inputs.items() if old not in sources.values()}
    return sources


def _held(port: Port, given: Container[str], constants: Mapping[str, object]) -> list[str]:
    if isinstance(port, TypedPort):
        held = (each.name for each in port.inputs if each.name not in given)
        return [f"{name} is held at {constants.get(name, 0)!r:.60}." for name in held]
    if not isinstance(port, PythonPort):
        return []
    values = {
        each.name: constants.get(each.name, port.signature.parameters[each.name].default)
        for each in port.parameters
        if each.name not in given
    }
    return [f"{name} is held at {value!r:.60}." for name, value in values.items()]


def _domain(
    fields: Sequence[Field],
    limits: Mapping[str, Range],
    sources: Mapping[str, str],
    options: Options,
) -> Domain:
    assumptions = list(options.assume)
    ranged = [parse_field(spec, fields) for spec in options.inputs if "=" in spec]
    bounded = {each.name: each for each in (*(fields if options.in_range else ()), *ranged)}
    for each in bounded.values():
        if each.low is not None or each.high is not None:
            low, high = (int(end) if is_integer_type(each.type) else end for end in each.bounds)
            assumptions.append(f"{low} <= {each.name} <= {high}")
    floats = [each.name for each in fields if each.type in ("f32", "f64")]
    if options.finite and floats:
        assumptions.append(" and ".join(f"isfinite({name})" for name in floats))
    return Domain(fields, limits, assumptions, sources)
