import pytest

from tests.native import machines


@pytest.fixture
def build(tmp_path):
    """`build(source, target, *flags)` gives a shared library, unless flags say otherwise."""

    def compile_c(source, target=machines.AMD64, *flags, name="game.so", suffix=".c"):
        path = tmp_path / f"{name}{suffix}"
        path.write_text(source)
        linking = flags or ("-shared", "-fPIC")
        return machines.clang(
            target, tmp_path, name, "-O2", "-nostdlib", "-fuse-ld=lld", *linking, path
        )

    return compile_c
