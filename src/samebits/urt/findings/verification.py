"""Rerunning every finding against the binary."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from samebits.bits import to_word
from samebits.qvm import Fault
from samebits.qvm.analysis.named_image import NamedImage, open_program
from samebits.qvm.image import Image
from samebits.support.errors import BadInput
from samebits.support.files import StrPath
from samebits.urt.findings import acceleration, falls, live, meanings
from samebits.urt.findings.bench import Bench, NotedFinding
from samebits.urt.layouts import SHA256

FINDINGS = (*acceleration.FINDINGS, *falls.FINDINGS, *meanings.FINDINGS, *live.FINDINGS)


@dataclass(frozen=True)
class Result:
    finding: str
    claim: str
    passed: bool
    exact: int
    total: int
    instructions: int
    strict: bool
    evaluated: list[str]
    supplied: list[str]
    recorded: list[str]
    first_failure: str | None


def verify(qvm: StrPath | Image, *, profile: str = "default") -> Iterator[Result]:
    program = open_program(qvm, module="game")
    if program.image.sha256 != SHA256:
        raise BadInput(
            f"{program.image.name} has the sha256 {program.image.sha256}, "
            f"and the findings are about Urban Terror 4.3.4's qagame.qvm, which has {SHA256}"
        )
    return (rerun(finding, program, profile=profile) for finding in FINDINGS)


def rerun(finding: NotedFinding, program: NamedImage, *, profile: str = "default") -> Result:
    bench = Bench(program, profile=profile, strict=finding.strict)
    exact, failures = 0, []
    try:
        for name, got, expected in finding.fixtures(bench):
            if _bits(got) == _bits(expected):
                exact += 1
            else:
                failures.append(f"{name}: the binary gave {got}, and the claim is {expected}")
    except Fault as fault:
        failures.append(fault.message)
    return Result(
        finding=finding.name,
        claim=finding.claim,
        passed=exact > 0 and not failures,
        exact=exact,
        total=exact + len(failures),
        instructions=bench.instructions,
        strict=finding.strict,
        evaluated=list(bench.handled["evaluated"]),
        supplied=list(bench.handled["supplied"]),
        recorded=list(bench.handled["recorded"]),
        first_failure=failures[0] if failures else None,
    )


def _bits(value: object) -> object:
    """The value with each float as its word, so that `==` tells the zeros apart and NaN is NaN."""
    if isinstance(value, float):
        return "float", to_word(value, "f64")
    if isinstance(value, Mapping):
        return {key: _bits(item) for key, item in value.items()}
    return list(map(_bits, value)) if isinstance(value, tuple | list) else value
