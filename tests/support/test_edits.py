import codecs

import pytest

from samebits.support.edits import UserFile
from samebits.support.errors import BadInput
from samebits.support.files import read_json_lines, read_text, refuse_overwriting


@pytest.mark.parametrize(
    ("name", "before"),
    [
        ("a.py", b"a = 1\r\nb = OLD\r\n"),
        ("a.py", codecs.BOM_UTF8 + b"a = 1\nb = OLD"),
        ("a.py", b"a = 1\nb = OLD\r\nc = 3\r\n\x0c\n\r\n"),
        ("a.py", b"# coding: latin-1\n# caf\xe9\nb = OLD\n"),
        ("a.c", b"// caf\xe9\rint b = OLD;\r"),
        ("a.cs", "// caf\xe9\r\nOLD\r\n".encode("utf-16")),
    ],
)
def test_an_edit_changes_nothing_else_about_the_file(tmp_path, name, before):
    target, link = tmp_path / name, tmp_path / f"link-{name}"
    target.write_bytes(before)
    target.chmod(0o750)
    link.symlink_to(target)
    file = UserFile.read(link)
    assert "\r" not in file.text
    file.replace(file.text.replace("OLD", "NEW"))
    after = before.replace(b"OLD", b"NEW").replace(b"O\0L\0D", b"N\0E\0W")
    assert (target.read_bytes(), target.stat().st_mode & 0o777) == (after, 0o750)
    assert link.is_symlink()
    assert len(list(tmp_path.iterdir())) == 2


def test_a_file_edited_since_it_was_read_is_left_alone(tmp_path):
    path = tmp_path / "port.py"
    path.write_text("a = 1\n")
    file = UserFile.read(path)
    path.write_text("a = 2\n")
    with pytest.raises(BadInput, match="has changed"):
        file.replace("a = 3\n")
    assert path.read_text() == "a = 2\n"


def test_an_output_that_is_an_input_is_refused_under_any_name(tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text("x\n")
    (tmp_path / "soft").symlink_to(path)
    (tmp_path / "hard").hardlink_to(path)
    refuse_overwriting([tmp_path / "new", None], [path, None, "x" * 5000])
    for name in ("rows.csv", "soft", "hard"):
        with pytest.raises(BadInput, match="would overwrite the input"):
            refuse_overwriting([tmp_path / name], [path])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_text_is_read_as_powershell_and_notepad_save_it(tmp_path, encoding):
    path = tmp_path / "rows.jsonl"
    path.write_bytes('{"\xe9": 1}\r\n'.encode(encoding))
    assert read_text(path) == '{"\xe9": 1}\n'
    assert [record for _, record in read_json_lines(path)] == [{"\xe9": 1}]
