import os
import warnings
import zipfile

from samebits.support.pk3 import find_game_file, list_game_files


def pack(path, *members):
    path.parent.mkdir(parents=True, exist_ok=True)
    with warnings.catch_warnings(action="ignore"), zipfile.ZipFile(path, "w") as archive:
        for name, content in members:
            archive.writestr(name, content)
    return path


def found(source, name="vm/qagame.qvm"):
    return find_game_file(source, name).read(limit=99).decode()


def test_an_archive_that_cannot_be_read_is_skipped_with_a_warning(tmp_path, capsys):
    pack(tmp_path / "pak0.pk3", ("vm/qagame.qvm", "good"))
    (tmp_path / "._pak0.pk3").write_bytes(b"\0\5\x16\7Mac OS X")
    (tmp_path / "zz.pk3").write_bytes((tmp_path / "pak0.pk3").read_bytes()[:-9])
    assert found(tmp_path) == "good"
    assert "zz.pk3" in capsys.readouterr().err


def test_the_last_member_of_a_name_wins(tmp_path):
    members = ("vm/qagame.qvm", "1"), ("VM\\qagame.qvm", "2"), ("VM\\qagame.qvm", "3")
    assert found(pack(tmp_path / "a.pk3", *members)) == "3"


def test_a_mod_beats_the_base_game_in_either_path_and_home_beats_install(tmp_path):
    paths = f"{tmp_path / 'home'}{os.pathsep}{tmp_path / 'install'}"
    (tmp_path / "home").mkdir()
    for folder in ("install/baseq3", "home/baseq3", "install/defrag", "home/defrag"):
        pack(tmp_path / folder / "a.pk3", ("vm/qagame.qvm", folder))
        assert found(paths) == folder


def test_a_mods_folder_falls_back_on_the_base_game_beside_it(tmp_path):
    pack(tmp_path / "defrag/a.pk3", ("maps/own.bsp", "own"), ("top.cfg", "top"))
    pack(tmp_path / "baseq3/a.pk3", ("maps/own.bsp", "base"), ("maps/q3dm1.bsp", "base"))
    names = "maps/own.bsp", "maps/q3dm1.bsp", "top.cfg"
    assert [found(tmp_path / "defrag", name) for name in names] == ["own", "base", "top"]
    assert list(list_game_files(tmp_path / "defrag", "maps")) == ["maps/own.bsp"]
