import pytest
from PIL import Image


def test_the_demo_repairs_the_port_and_draws_a_map(cli, tmp_path, program):
    program("clang")
    pytest.importorskip("pypcode")
    outcome = cli("demo", "-o", tmp_path, "--json")
    naive, repaired, binary32 = (outcome.json[key] for key in ("naive", "repaired", "binary32"))
    assert outcome.status == 0
    assert naive["exact"] < repaired["exact"] == binary32["exact"] == naive["total"] == 400
    assert "f32(" in (tmp_path / "repaired.py").read_text()
    assert len(Image.open(tmp_path / "nauvis.png").convert("RGB").getcolors()) > 10
    assert outcome.json["native"]["proof"]["verdict"] == "proved"
    assert "1.01f" in (tmp_path / "repaired.c").read_text()
