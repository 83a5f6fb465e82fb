from contextlib import suppress
from functools import cache
from random import Random

import pytest

from samebits.decompile import algebra
from samebits.decompile.control import jumps
from samebits.decompile.control.structure import FLAGS, STATE_MACHINE
from samebits.decompile.variables import temporaries
from samebits.ir.operators import Operator
from samebits.qvm.analysis.names import Names
from samebits.qvm.image import parse_image
from samebits.qvm.lift.sources import lift_unit, source_of
from samebits.qvm.loader import load_image
from samebits.qvm.opcodes import Op
from samebits.qvm.profiles import PROFILES
from samebits.support.errors import BadInput
from tests.qvm.lift.random_programs import layouts, random_cases, random_image
from tests.qvm.lift.running import LANGUAGES, disagreements, expecting
from tests.qvm.lift.test_shapes import SHAPES


@cache
def sample(seed):
    image = random_image(seed, 24)
    return image, expecting(image, random_cases(image, seed, 8))


def test_the_programs_use_every_opcode_and_may_not_nest():
    image, cases = sample(1)
    unit = lift_unit(image, image.entries, Names())
    assert set(image.ops) == set(range(Op.ENTER, Op.CVFI + 1))
    assert {each.fallback for each in unit.functions} == {None, STATE_MACHINE}
    assert 0 < sum(case.expect is None for case in cases) < len(cases) / 10


def test_lifted_code_agrees_with_the_interpreter(runnable):
    assert disagreements(*sample(0), runnable) == []


def test_layouts_change_no_result(runnable):
    image, cases = sample(1)
    assert disagreements(image, cases, runnable, names=layouts(image)) == []


def test_flags_serve_where_nothing_may_be_repeated(runnable, monkeypatch):
    monkeypatch.setattr(jumps, "_MOST_REPEATED", 0)
    image, cases = sample(2)
    assert FLAGS in {each.fallback for each in lift_unit(image, image.entries, Names()).functions}
    assert disagreements(image, cases, runnable) == []


@pytest.mark.parametrize(
    ("profile", "language"), list(zip(list(PROFILES)[1:], reversed(LANGUAGES), strict=True))
)
def test_each_profile_is_followed(program, profile, language):
    """The acceptance run tries each profile in every language."""
    program({"c": "cc", "rust": "rustc"}.get(language, "node"))
    image, cases = sample(1)
    expected = expecting(image, cases, profile)
    assert disagreements(image, expected, language, profile, names=layouts(image)) == []


def test_whole_frames_change_no_result():
    assert disagreements(*sample(2), "python", whole_frames=True) == []


def test_optimised_c_agrees_too(program, monkeypatch):
    monkeypatch.setenv("CC", f"{program('cc')} -O2")
    image, cases = sample(3)
    assert disagreements(image, cases, "c", names=layouts(image)) == []


@pytest.mark.parametrize(
    "plant",
    [
        lambda patch: patch.setitem(algebra._OPPOSITES, Operator.FLE, Operator.FGT),
        lambda patch: patch.setattr(temporaries, "_disturbs", lambda *_: False),
    ],
    ids=["not-less-is-greater", "folding-ignores-stores"],
)
def test_a_fault_in_the_lifter_would_be_seen(monkeypatch, plant):
    plant(monkeypatch)
    assert any(disagreements(*sample(seed), "python") for seed in range(4))


def _lifted_functions(content):
    lifted = 0
    with suppress(BadInput):
        image = parse_image(bytes(content), "damaged")
        for entry in image.entries:
            with suppress(BadInput):
                unit = lift_unit(image, [entry], Names())
                python, *_ = [source_of(unit, each) for each in LANGUAGES]
                compile(python, "lifted", "exec")
                lifted += 1
    return lifted


def test_damaged_code_gives_source_or_a_clear_error():
    whole, random, counts = load_image(SHAPES / "shapes.qasm").content, Random(0), []
    for _ in range(60):
        content = bytearray(whole)
        for _ in range(random.randint(1, 3)):
            content[random.randint(32, 800)] = random.randint(0, 60)
        counts.append(_lifted_functions(content))
    assert sum(map(bool, counts)) >= 10
    assert min(counts) < _lifted_functions(whole)
