"""Differences that lie outside a plain `name=value`, and must still be found."""

import pytest

import samebits

FRAMES, ODD_FRAME = 120, 70


def _diff(folder, line, usual, odd):
    for name in ("mine", "game"):
        cells = (odd if (name, n) == ("mine", ODD_FRAME) else usual for n in range(FRAMES))
        text = "".join(line.format(n=n, x=n / 8, cell=cell) + "\n" for n, cell in enumerate(cells))
        (folder / name).write_text(text)
    return samebits.diff(folder / "mine", folder / "game")


@pytest.mark.parametrize(
    ("line", "usual", "odd"),
    [
        ("frame={n} x={x} state=on {cell} z=1", "ground", "wall"),
        ("frame={n} x={x} keys=[true, {cell}]", "false", "true"),
        ("frame={n} x={x} state={cell}(3)", "Jumping", "Falling"),
        ("frame={n} p=P {{ x: {x}, s: State::{cell} {{ t: 1 }} }}", "Ground", "Air"),
        ("frame={n} x={x}{cell}", "", " EXPLODED"),
        ("player.x: {cell} frame: {n} y: {x}", "1.5", "2.5"),
        ("frame={n} format=1 version={cell} x={x}", "1", "2"),
        ("x {cell} frame {n} y {x}", "1.5", "2.5"),
        ("[Frame {n}]\npos: {x} {cell}\nhp: 3", "1.5", "2.5"),
        ('{{"frame": {n}, "x": {x}, "hp": [1, 2{cell}]}}', "", ", 3"),
    ],
)
def test_a_difference_is_found_wherever_it_is_on_the_line(tmp_path, line, usual, odd):
    assert _diff(tmp_path, line, usual, odd).frame == ODD_FRAME
    assert _diff(tmp_path, line, usual, usual).same


def test_logs_in_other_words_are_still_the_same(tmp_path):
    for name, verb in (("mine", "moved"), ("game", "went")):
        (tmp_path / name).write_text("".join(f"frame={n} {verb} to x={n}\n" for n in range(50)))
    result = samebits.diff(tmp_path / "mine", tmp_path / "game")
    assert (result.same, result.compared, result.notes) == (True, ("x",), ())


def test_a_cent_of_a_million_is_not_taken_for_the_same_f32(tmp_path):
    for name, extra in (("mine", 0.01), ("game", 0)):
        sums = (1e6 + n / 4 + extra * (n == ODD_FRAME) for n in range(FRAMES))
        rows = "".join(f"{n},{each:.2f}\n" for n, each in enumerate(sums))
        (tmp_path / name).write_text(f"frame,money\n{rows}")
    assert samebits.diff(tmp_path / "mine", tmp_path / "game").frame == ODD_FRAME
