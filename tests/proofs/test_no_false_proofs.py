import builtins
import math

import pytest

from samebits import BadInput
from samebits.ports.modules import load_object
from samebits.ports.python import PythonPort
from samebits.ports.symbolic import calls
from samebits.proofs.branches import branch_inputs
from samebits.proofs.prover import prove
from tests.proofs.random_pairs import CARRIERS, MODELLED, REFUSED, outcome, pair
from tests.proofs.writing import functions

K = 319.96875


def decide(folder, source, **options):
    return prove(*functions(folder, source, "port", "plain"), **{"count": 20} | options)


def returning(ours, theirs, parameters="x"):
    return f"def port({parameters}): return {ours}\ndef plain({parameters}): return {theirs}"


def carried(folder, name):
    """The port, which differs from the original at K alone, its harmless twin, and the original."""
    source = (
        f"import collections\n{CARRIERS[name]}\ndef plain(x): return x\n"
        f"def port(x): return {name}(x, x == {K})\ndef twin(x): return {name}(x, x > math.inf)"
    )
    port, twin, plain = functions(folder, source, "port", "twin", "plain")
    assert outcome(port, K) != outcome(plain, K)
    assert outcome(port, 2.5) == outcome(twin, 2.5) == outcome(plain, 2.5)
    return port, twin, plain


@pytest.fixture
def model_alone(monkeypatch):
    """Without the real runs on each branch, which would hide a wrong model from the test."""
    monkeypatch.setattr("samebits.proofs.attempt.witnesses", lambda *_: iter(()))


@pytest.mark.parametrize("name", MODELLED)
def test_a_listed_feature_is_followed_exactly(name, tmp_path, model_alone):
    port, twin, plain = carried(tmp_path, name)
    proof = prove(port, plain, count=10)
    assert proof.status == "counterexample", proof
    assert (proof.found_by, proof.inputs["x"].number) == ("solver", K)
    assert (proof := prove(twin, plain, count=10)), proof


@pytest.mark.parametrize("name", REFUSED)
def test_any_other_feature_is_refused_with_its_line(name, tmp_path, model_alone, monkeypatch):
    monkeypatch.setattr("samebits.proofs.evidence.RealRuns.replay", lambda *_: [])
    port, _, plain = carried(tmp_path, name)
    proof = prove(port, plain, count=10)
    assert proof.status == "undecided", proof
    assert ".py, line " in proof.reason


@pytest.mark.parametrize("seed", range(25))
def test_random_pairs_that_differ_at_one_input_are_never_proved(seed, tmp_path):
    case = pair(seed)
    path = case.write(tmp_path, "pair")
    proof = prove(load_object(f"{path}:port"), load_object(f"{path}:original"), count=10)
    assert not proof, case.source
    if set(case.carriers) <= set(MODELLED):
        assert {name: value.number for name, value in proof.inputs.items()} == case.rare


@pytest.mark.parametrize(
    ("usual", "ours", "theirs"),
    [
        ('{"v": x, "events": []}', '{"v": x, "events": [7]}', '{"v": x, "events": [9]}'),
        ('{"v": x}', '{"v": x}', '{"v": x, "damage": 9}'),
        ('{"v": x}', '{"v": x, "damage": 9}', '{"v": x}'),
        ('{"v": x}', '{"V": x}', '{"v": x}'),
        ("(x, 0.0)", "(x, 0.0, 7)", "(x, 0.0, 9)"),
        ("(x, 0.0)", "[x, 0.0]", "(x, 0.0)"),
        ("((x, x), x)", "(x, (x, x))", "((x, x), x)"),
        ("x", "None", "'none'"),
        ("x", "2**60 + 1", "2.0**60"),
        ("x", "1 / 0", "math.sqrt(-1)"),
        ("x", "None", "1 / 0"),
    ],
)
def test_what_is_returned_on_a_rare_path_is_compared(usual, ours, theirs, tmp_path):
    rare = (f"{each} if x == {K} else {usual}" for each in (ours, theirs, theirs))
    ours, theirs, again = rare
    assert decide(tmp_path, returning(ours, theirs)).inputs["x"].number == K
    assert decide(tmp_path, returning(again, theirs))


def test_containers_may_differ_only_if_each_side_keeps_to_one(tmp_path):
    always = decide(tmp_path, returning("np.array([x, x])", "(x, x)"))
    assert always.notes == ("The port returns ndarray(_, _) and the original tuple(_, _).",)
    assert always
    once = decide(tmp_path, returning(f"(x, x) if x == {K} else [x, x]", "(x, x)"))
    assert (once.got[:13], once.expected[:14]) == ("returned list", "returned tuple")
    assert decide(tmp_path, returning('{"a": x}', '{"b": x}')).status == "counterexample"
    assert decide(tmp_path, returning('{"a": x, "b": 1}', '{"b": 1, "a": x}'))


def test_a_chosen_output_must_be_there_on_every_path(tmp_path):
    source = returning(
        f'{{"b": 1, "c": 2}} if x == {K} else {{"a": x, "b": 1}}', '{"a": x, "b": 2}'
    )
    assert "but no 'a'" in decide(tmp_path, source, outputs=["a"]).got
    assert decide(tmp_path, source, outputs=["a"], assume="x < 300")
    with pytest.raises(BadInput, match="no output 'd'"):
        decide(tmp_path, source, outputs=["d"])


def test_state_is_seen_as_the_first_caller_sees_it(tmp_path):
    source = f"""
        SEEN = []
        def port(x):
            if not SEEN:
                SEEN.append(x)
                return 0.0 if x == {K} else x
            return x
        def plain(x): return x
    """
    assert "outlives the call" in decide(tmp_path, source).reason


@pytest.mark.parametrize(("module", "name"), [(math, "fabs"), (builtins, "divmod")])
def test_a_replaced_library_is_refused(module, name, tmp_path, monkeypatch):
    genuine = getattr(module, name)
    monkeypatch.setattr(module, name, lambda *args: genuine(*args))
    assert f"{name} has been replaced" in decide(tmp_path, returning("x", "x")).reason


def test_code_that_is_not_its_source_is_refused(tmp_path):
    source = f"""
        def port(x): return {{"a": x, "b": 0.0}}[("a", "c")[x == {K}]]
        def plain(x): return x
        swapped = tuple(("a", "b") if c == ("a", "c") else c for c in port.__code__.co_consts)
        port.__code__ = port.__code__.replace(co_consts=swapped)
    """
    assert "has changed" in decide(tmp_path, source).reason


def test_lambdas_on_one_line_are_told_apart(tmp_path):
    source = f"plain, port = (lambda x: x), (lambda x: not x == {K} and x)"
    assert decide(tmp_path, source).inputs["x"].number == K


@pytest.mark.parametrize(
    "body",
    [
        f"return math.fabs(-x) if x == {K} else -x",
        f"while x == {K}:\n        return math.fabs(-x)\n    return -x",
        f"try:\n        1 / (x != {K})\n    except ZeroDivisionError:\n"
        "        return math.fabs(-x)\n    return -x",
    ],
)
def test_a_wrong_model_is_caught_on_the_branch_that_uses_it(body, tmp_path, monkeypatch):
    monkeypatch.setitem(calls._MODELS, math.fabs, lambda effects, value: value)
    proof = decide(tmp_path, f"def plain(x): return -x\ndef port(x):\n    {body}")
    assert proof.inputs["x"].number == K


def test_there_is_an_input_for_each_side_of_each_branch(tmp_path):
    source = """
        def port(x, n):
            if n == 2**40 + 3 and f32(x * 3) == 7.5:
                return 1
            return 2 // (n - 77)
    """
    (port,) = functions(tmp_path, source, "port")
    rows = branch_inputs(PythonPort(port), {"x": "f32", "n": "i64"}, 60)
    assert {"1", "0", "ZeroDivisionError"} <= {outcome(port, **row) for row in rows}


def test_a_spent_budget_names_the_output_and_the_operation(tmp_path):
    source = """
        def port(x):
            tripled = f32(x * 3)
            return {"same": x, "tripled": tripled}
        def plain(x): return {"same": x, "tripled": f32(f32(x + x) + x)}
    """
    reason = decide(tmp_path, source, budget=1e-9).reason
    assert "Still open: the output tripled;" in reason
    assert "f32 multiplication at" in reason
    assert reason.endswith("line 7")


@pytest.mark.parametrize(
    ("word_type", "rare"),
    [
        ("i8", -128),
        ("u8", 255),
        ("i16", -777),
        ("u16", 65000),
        ("i64", -(2**62) - 1),
        ("u64", 2**64 - 3),
    ],
)
def test_inputs_and_outputs_take_every_integer_type(word_type, rare, tmp_path):
    options = {"inputs": [f"n:{word_type}"], "outputs": [f"result:{word_type}"]}
    proof = decide(tmp_path, returning(f"n + (n == {rare})", "n", "n"), **options)
    assert (proof.inputs["n"].number, proof.domain) == (rare, {"n": f"every {word_type}"})
    assert proof.to_json()["counterexample"]["inputs"]["n"]["value"] == str(rare)
    assert decide(tmp_path, returning(f"n + 2**{word_type[1:]}", "n", "n"), **options)
