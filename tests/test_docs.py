"""Every example in the README and docs/ is run, and must print what the page shows.

A `console` block holds commands after `$ `, each followed by its output, where a line `...` stands
for any lines, and `...` at the end of a line for its rest. A command must exit with status 0,
unless it ends in a comment such as `# exits 1`. A `python` block must run. A comment on the line
before a block can say `needs: game, shared, maps, gcc, rustc, node`.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests import resources

PAGES = [resources.REPOSITORY / "README.md", *sorted(resources.REPOSITORY.glob("docs/*.md"))]
BLOCK = re.compile(r"(?:^<!-- ([^\n]*) -->\n)?^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
LINKS = {
    "game": ("qagame.qvm", lambda: resources.game_file("urt434-qagame")),
    "shared": ("shared", resources.shared),
    "maps": ("pak1-maps.pk3", resources.openarena_maps),
}


def examples(page):
    blocks = BLOCK.findall(page.read_text(encoding="utf-8"))
    return [
        (re.findall(r"\w+", comment.removeprefix("needs:")), language, body)
        for comment, language, body in blocks
        if language in ("console", "python")
    ]


def provide(needs):
    for need in needs:
        if need in LINKS:
            name, find = LINKS[need]
            if not Path(name).exists():
                Path(name).symlink_to(find())
        elif not shutil.which(need):
            raise resources.Missing(f"{need} is not installed")


def run_command(command, cli):
    """The status, output and errors. Plain samebits commands stay in this process."""
    command = command.replace("\\\n", " ").removeprefix("uv run ")
    unquoted = re.sub(r"'[^']*'|\"[^\"]*\"", "", command)
    if command.startswith("samebits ") and not re.search(r"[|<>;&$*#]", unquoted):
        outcome = cli(*shlex.split(command)[1:])
        return outcome.status, outcome.out, outcome.err
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        command, shell=True, capture_output=True, text=True, env=os.environ | {"PATH": path}
    )
    return done.returncode, done.stdout, done.stderr


def _line_pattern(line):
    return re.escape(line[:-3]) + r".*\n" if line.endswith(" ...") else re.escape(line) + r"\n"


def matches(shown, printed):
    pattern = "".join(
        r"(?:.*\n)*?" if line.strip() == "..." else _line_pattern(line.rstrip())
        for line in shown.strip("\n").splitlines()
    )
    lines = [line.rstrip() for line in printed.strip("\n").splitlines()]
    return re.fullmatch(pattern, "".join(f"{line}\n" for line in lines))


def run_console(body, cli):
    for command, shown in re.findall(
        r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", body, re.MULTILINE
    ):
        command, _, expected = command.partition("# exits ")
        status, out, err = run_command(command.strip(), cli)
        err = re.sub(r"^Compiling .*\n", "", err, flags=re.MULTILINE)
        problem = f"$ {command}\nprinted:\n{out}{err}\nbut the page shows:\n{shown}"
        assert any(matches(shown, printed) for printed in (out, out + err, err + out)), problem
        assert "Traceback" not in err and ("error:" not in err or "error:" in shown), problem
        assert status == int(expected or 0), f"$ {command}\nexits {status}"


@pytest.mark.parametrize(
    "page", [page for page in PAGES if examples(page)], ids=lambda page: page.name
)
def test_the_examples_print_what_the_page_shows(page, tmp_path, monkeypatch, cli):
    shutil.copytree(resources.REPOSITORY / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    namespace = {"__name__": "__main__"}
    skipped = []
    for needs, language, body in examples(page):
        try:
            provide(needs)
        except resources.Missing as reason:
            skipped.append(reason)
            continue
        if language == "python":
            exec(compile(body, page.name, "exec"), namespace)
        else:
            run_console(body, cli)
    if skipped:
        raise min(skipped, key=lambda reason: isinstance(reason, resources.NotDistributed))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", re.sub(r"`[^`]*`", "", prose))
    assert [target for target in targets if not (page.parent / target).exists()] == []
