"""Grammar, names, folding and errors."""

import zlib
from contextlib import suppress
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from samebits import BadInput, f32
from samebits.factorio import Surface, open_surface
from samebits.factorio.data.model import Definition
from samebits.factorio.language.functions import FUNCTIONS
from samebits.factorio.language.lowering import Lowering
from samebits.factorio.language.scopes import Names
from tests.factorio.mutations import damaged

NOISE = "basis_noise{{x = x, y = y, seed0 = {}, seed1 = {}, input_scale = 0.3}}"
SPOTS = (
    "spot_noise{x = x, y = y, seed0 = 1, seed1 = 1, density_expression = 1, basement_value = 0,"
    "spot_quantity_expression = 99, spot_radius_expression = 5, spot_favorability_expression = 1,"
)


@cache
def stock_surface():
    """For Hypothesis tests, which would spell out a fixture in every example."""
    return open_surface(seed=4_000_000_001)


@pytest.fixture
def nauvis():
    return stock_surface()


@pytest.fixture
def modded(nauvis):
    """A surface with more definitions: a function has parameters, and an expression has none."""

    def surface(*definitions, properties=()):
        data = nauvis.data
        data = replace(
            data,
            expressions=data.expressions | {d.name: d for d in definitions if not d.parameters},
            functions=data.functions | {d.name: d for d in definitions if d.parameters},
        )
        return Surface(data, nauvis.settings.with_properties(dict(properties)), 1)

    return surface


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("2 ^ 3 ^ 2", 512),
        ("-x ^ 2", -9),
        ("2 ^ -1 * 4", 2),
        ("10 - 4 - 3", 3),
        ("1 + 2 * x", 7),
        ("-7 % x", 2),
        ("-7 %% x", -1),
        ("1 < 2 == 1", 1),
        ("(x ~= 3) + (x != 4) * 2 + (x <= 3) * 4", 6),
        ("1 | 6 ~ x & 2", 5),
        ("~x + +1", -3),
        ("map_seed & 255", 4_000_000_001 & 255),
        (".5 + 0x1F + 25e-2 + 1.", 32.75),
        ("true + false + (e > 2.718) + (pi > 3.14)", 3),
        ("min(5, x, 4) + max(1, 2, y)", 7),
        ("clamp{max = 2, value = x, min = 0}", 2),
        ("if{false_branch = 1, condition = -x, true_branch = 2}", 1),
        ("pow(x, 3) + pow_precise(y, 1.5)", 35),
        ("ridge(x + 4, 0, 5) + ridge(-y, 0, 3) * 10 + ridge(x, 0, 5) * 100", 323),
        ("terrace{value = 17.5, offset = 0, width = 10, strength = 0.5}", 15),
        ("expression_in_range(2, 9, x, y, 0, 3.5, 10, 10)", 1),
        ('var("control:iron-ore:size") + control:moisture:bias\n\t+ starting_area_radius', 151),
        ("distance", 5),
        ("voronoi_spot_noise(3, 4, 1, 1, 10, 'manhattan', 0) > 0.29", 1),
        (True, 1),
    ],
)
def test_expressions_mean_what_the_grammar_says(nauvis, text, value):
    assert nauvis.at(text, 3, 4) == value


def test_constants_fold_in_binary32_and_are_never_reassociated(nauvis):
    assert nauvis.at("16777216 + 1 + 1", 0, 0) == 16777216
    assert nauvis.at("x + 16777216 - 16777216", 1, 0) == 0


def test_a_power_is_accurate_unless_it_varies_by_position(nauvis):
    assert nauvis.at("7 ^ 0.3", 7, 0) == f32(7 ** f32(0.3)) != nauvis.at("x ^ 0.3", 7, 0)
    small = 4_000_000_001 & 0xFFFF
    assert nauvis.at("map_seed_small ^ 0.3", 0, 0) == f32(small ** f32(0.3))


def test_seeds_keep_all_their_bits(nauvis, modded):
    def noise(seed0, seed1, surface=nauvis):
        return surface.at(NOISE.format(seed0, seed1), np.arange(9), 1).tolist()

    assert noise("map_seed", 1) == noise(4_000_000_001, 1) != noise(4_000_000_002, 1)
    crc = zlib.crc32(b"rocks")
    assert noise(1, "'rocks'") == noise(1, crc) == noise(1, "noise_layer_id('rocks')")
    assert noise(1, "same('rocks')", modded(Definition("same", "a", ("a",)))) == noise(1, crc)


def test_equal_sub_trees_are_merged(nauvis):
    lowering = Lowering(Names(nauvis.data, nauvis.settings))
    assert lowering.lower("elevation + x * 2") is lowering.lower(
        "(1 + 1) * x + elevation_nauvis * 1"
    )


def test_a_parameter_hides_a_global_only_in_its_own_body(modded):
    surface = modded(Definition("real_x", "x"), Definition("f", "x * 100 + real_x", ("x",)))
    assert surface.at("f(f(1))", 2, 0) == 10202


def test_local_functions_see_their_lexical_scope(modded):
    inner = Definition("g", "a + b + c", ("b",))
    outer = Definition("f", "g(10) + h(0)", ("a",), {"c": "a * 100"}, {"g": inner})
    surface = modded(outer, Definition("h", "c", ("unused",)), Definition("c", 5000))
    assert surface.at("f(1)", 0, 0) == 5111


def test_variables_and_functions_have_separate_names(modded):
    assert modded(Definition("f", "min(min, 3)", ("min",))).at("f(2) + f(4)", 0, 0) == 5


def test_settings_replace_names_everywhere(modded):
    properties = {"elevation": "my-height", "water_level": "0.5", "aux": "aux"}
    surface = modded(Definition("my-height", "x + water_level"), properties=properties)
    assert surface.at("starting_resources_lake_mask", 5.5, 0) == 0.5
    assert surface.at("aux", 1, 2) == surface.at("aux_nauvis", 1, 2)


def test_multisample_and_spots_move_x_inside_arguments(modded):
    shifted = Definition("shifted", "multisample(a, 1, 0) - a", ("a",))
    body = SPOTS.replace("radius_expression = 5", "radius_expression = r")
    spots = Definition("spots", body + "maximum_spot_basement_radius = 50}", ("r",))
    surface = modded(shifted, spots)
    assert surface.at("shifted(x * x)", 3, 0) == 7
    direct = spots.expression.replace("= r,", "= abs(x) / 9,")
    through_function = surface.grid("spots(abs(x) / 9)", 0, 0, 99, 99)
    assert through_function.tolist() == surface.grid(direct, 0, 0, 99, 99).tolist()
    assert through_function.max() > 0


def test_the_nearest_of_several_starting_points_is_found(nauvis):
    points = [{"x": 0, "y": 0}, {"x": 100, "y": 0}]
    surface = open_surface(seed=1, data=nauvis.data, settings={"starting_points": points})
    program = surface.compile(["distance", "x_from_start", "y_from_start"])
    assert program.at([3, 97], [4, -4]).tolist() == [[5, 5], [3, -3], [4, -4]]
    assert [rule.name for rule in program.unconfirmed] == ["several points"]


def test_a_constant_if_drops_a_branch_with_a_cycle(modded):
    assert modded(Definition("a", "if(1 > 2, a, 7)")).at("a", 0, 0) == 7


@pytest.mark.parametrize(
    ("text", "rules"),
    [
        ("elevation + moisture + sin(1) + log2(3)", []),
        ("sin(x) + cos(x) + log2(y)", ["varying cos", "varying log2"]),
        ("if(x, terrace(x, 0, 0, 1), e)", ["named constants", "terrace order", "varying if"]),
        ("enemy_base_probability", ["default spot spacing"]),
        (NOISE.format("map_seed + 1", 1), ["seed arithmetic"]),
        ("if(0, terrace(x, 0, 1, 0), x % 2)", ["%"]),
    ],
)
def test_a_program_names_the_unconfirmed_rules_that_it_rests_on(nauvis, text, rules):
    assert [rule.name for rule in nauvis.compile([text]).unconfirmed] == rules


def test_an_error_gives_the_place_the_chain_and_a_near_name(modded):
    surface = modded(
        Definition("outer", "1 + inner", local_expressions={"inner": "lerp(0, 1, deep)"}, mod="a"),
        Definition("deep", "2 *\nmoistrue", mod="b"),
    )
    with pytest.raises(BadInput) as caught:
        surface.at("outer", 0, 0)
    message, text, caret, chain, hint = str(caught.value).splitlines()
    assert message == "unknown name 'moistrue'"
    assert text[caret.index("^") :] == "moistrue"
    assert chain == "  in outer (a) > inner > lerp (core) > inner > deep (b)"
    assert hint.startswith("Did you mean moisture")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "ends too soon"),
        ("1 + (2", "ends too soon"),
        ("1 2", "unexpected '2'"),
        ("x $ 2", "unexpected '\\$'"),
        ("var('x", "quote is never closed"),
        ("clamp(value = 1)", "Named arguments go in braces"),
        ("clamp(1, 2)", "clamp needs max"),
        ("abs(1, 2)", "too many arguments"),
        ("abs{valeu = 1}", "Did you mean value"),
        ("abs{value = 1, value = 2}", "given twice"),
        ("min(1)", "at least two"),
        ("lrep(1, 2, 3)", "Did you mean lerp"),
        ("lerp", "is a function"),
        ("1 + tile:grass-1:probability", "A hyphen subtracts"),
        ("1 + control:iron-ore:size", "Did you mean var\\('control:iron-ore"),
        ("tile:gras-1:probability", "Did you mean tile:grass-1:probability"),
        ("'text' + 1", "not the string"),
        ("starting_positions", "not a list of points"),
        ("var(1)", "a name in quotes"),
        ("multisample(x, y, 0)", "must not depend on x or y"),
        (NOISE.format("x", 1), "seed0 must not depend on x or y"),
        ("multioctave_noise(x, y, 0.5, 1, 1, map_seed_small)", "must not depend on the seed"),
        ("voronoi_pyramid_noise(x, y, 1, 1, 9, 'minkowski3')", "cannot be minkowski3"),
        ("voronoi_cell_id(x, y, 1, 1, 9, 'euclid')", "Did you mean euclidean"),
        ("voronoi_cell_id(x, y, 1, 1, 0, 1)", "grid_size must be at least 1"),
        ("expression_in_range(1, 2, 3, 4)", "cannot take 4 arguments"),
        (SPOTS + "maximum_spot_basement_radius = inf}", "over the limit"),
        (SPOTS + "maximum_spot_basement_radius = 9, candidate_point_count = 1e9}", "must be from"),
        pytest.param("1" * 600_000, "longer than the limit", id="long"),
        pytest.param("-" * 30_000 + "x", "nested deeper than the limit", id="deep"),
    ],
)
def test_faults_are_named(nauvis, text, message):
    with pytest.raises(BadInput, match=message):
        nauvis.at(text, 0, 0)


@pytest.mark.parametrize(
    ("definitions", "message"),
    [
        ([Definition("a", "b"), Definition("b", "1 + a")], "(?s)a refers to itself.*in a > b"),
        ([Definition("a", "multisample(a, 1, 0)")], "a refers to itself"),
        ([Definition("a", "f(1)"), Definition("f", "f(n + 1)", ("n",))], "f calls itself"),
    ],
)
def test_cycles_are_refused(modded, definitions, message):
    with pytest.raises(BadInput, match=message):
        modded(*definitions).at("a", 0, 0)


def test_a_program_that_doubles_at_each_level_is_refused(modded):
    levels = [Definition(f"f{n}", f"f{n + 1}(a) + f{n + 1}(a)", ("a",)) for n in range(60)]
    with pytest.raises(BadInput, match="expands to more than the limit"):
        modded(*levels, Definition("f60", "a", ("a",))).at("f0(x)", 0, 0)


def test_long_chains_need_no_python_stack(modded):
    chain = [Definition(f"n{n}", f"n{n + 1} + 1") for n in range(3000)]
    assert modded(*chain, Definition("n3000", "(" * 3000 + "x" + ")" * 3000)).at("n0", 1, 0) == 3001


VALID = (
    "if(x > 1, lerp(1, y, .5) ^ 2, var('aux')) %% 0x10 + voronoi_facet_noise{x = x, y = -y, "
    f"seed0 = map_seed, seed1 = 'a', grid_size = 9, distance_type = 3}} * {SPOTS}"
    "maximum_spot_basement_radius = 20, region_size = 64, candidate_spot_count = 3}"
)


@settings(max_examples=300)
@given(damaged(VALID.encode()))
def test_damaged_text_gives_a_result_or_a_clear_error(text):
    with suppress(BadInput):
        assert stock_surface().at(text.decode("latin-1"), [1, 2], 3).shape == (2,)


EXTREMES = [
    "0",
    "1",
    "2",
    "-1",
    "0.01",
    "1e30",
    "inf",
    "-inf",
    "0/0",
    "x",
    "x * 1e30",
    "0 / (x - x)",
]


@settings(max_examples=400)
@given(st.sampled_from(sorted(FUNCTIONS)), st.data())
def test_extreme_arguments_give_a_result_or_a_clear_error(name, data):
    builtin = FUNCTIONS[name]
    arguments = ["3"] * (len((builtin.required or "a b c d e").split()) + len(builtin.optional))
    for _ in range(3):
        extreme = data.draw(st.sampled_from([*EXTREMES, "map_seed", "starting_positions", "'a'"]))
        arguments[data.draw(st.integers(0, len(arguments) - 1))] = extreme
    with suppress(BadInput):
        assert stock_surface().grid(f"{name}({', '.join(arguments)})", -2, -2, 4, 4).shape == (4, 4)


@pytest.mark.parametrize(
    ("text", "word"),
    [
        ("terrace(17.5 + x, 0.5, 0, 10)", 0x4170_0000),
        ("var{value = 'x'} + var{name = 'y'} + 1", 0x3F80_0000),
        ("max(x / 0, 1)", 0x3F80_0000),
        ("min(x / 0, 1)", 0x3F80_0000),
        ("clamp(x / 0, 1, 2)", 0x3F80_0000),
        ("max(x, -x)", 0x8000_0000),
        # From the edge, this would be the 1e-9 itself.
        ("expression_in_range(1, 9, x + 1e-9, 0, 2)", 0),
        ("expression_in_range(-1, 9, x, x, -1, -2, 1, 2)", 0xC000_0000),
    ],
)
def test_argument_orders_ties_and_nan_are_the_games(nauvis, text, word):
    assert nauvis.at(text, 0, 0).view("u4") == word


def test_the_normalized_seed_is_divided_by_the_largest_seed():
    surface = open_surface(seed=3526822528)
    assert surface.at("map_seed_normalized", 0, 0).view("u4") == 0x3F52_370B


def test_a_map_is_at_most_two_million_tiles_across():
    surface = open_surface(seed=1, settings={"width": 2**32 - 1, "height": 2_000_001})
    assert surface.at("map_width + map_height", 0, 0) == 4_000_000
