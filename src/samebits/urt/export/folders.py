"""The text of the crate and of the C library: generated modules, and templates around them."""

from collections.abc import Iterator, Sequence
from importlib.resources import files
from string import Template

from samebits.decompile.layouts import ArrayOf, DataType, Member, Struct
from samebits.emit.c_projects import CProjectPrinter
from samebits.emit.projects import Project, is_interface
from samebits.emit.rust_projects import RustProjectPrinter
from samebits.emit.structs import StructTable
from samebits.emit.text import INDENT
from samebits.urt.export.recording import VERSION

_HEADER = "urt_movement.h"
_RECORDED = ("playerState_t", "pmove_t", "trace_t", "settings")


def _filled(names: dict[str, str], **values: str) -> dict[str, str]:
    """`names` has each file's template."""
    folder = files("samebits.urt.export") / "templates"
    return {
        path: Template((folder / f"{name}.txt").read_text("utf-8")).substitute(
            values, version=VERSION
        )
        for path, name in names.items()
    }


def _readme(project: Project, origin: str, usage: str) -> dict[str, str]:
    rows = "\n".join(f"| `{each.name}` | {each.about} |" for each in project.modules)
    (text,) = _filled({"": usage}).values()
    return _filled({"README.md": "README.md"}, origin=origin, modules=rows, usage=text.strip())


def _recorded_structs(project: Project) -> Iterator[tuple[Struct, Sequence[Member]]]:
    """Those in `frames.bin`, and those inside them."""
    wanted = {each for each in project.structs if each.name in _RECORDED}
    for struct, members in reversed(list(project.structs.items())):
        inner = (_item(each.type) for each in members if struct in wanted)
        wanted.update([each for each in inner if isinstance(each, Struct)])
    return ((s, m) for s, m in project.structs.items() if s in wanted and not is_interface(s))


def _item(layout: DataType) -> DataType:
    return _item(layout.element) if isinstance(layout, ArrayOf) else layout


def rust_files(project: Project, origin: str) -> dict[str, str]:
    printer = RustProjectPrinter(project)
    modules, names = printer.files(), printer.structs
    layouts = [
        line
        for struct, members in _recorded_structs(project)
        for line in (
            f"layout!({names.name(struct)}, {struct.size}, {{",
            *(f"{INDENT}{names.name_in(struct, each)}: {each.offset}," for each in members),
            "});",
        )
    ]
    templates = {
        "Cargo.toml": "Cargo.toml",
        "src/lib.rs": "lib.rs",
        "tests/replay.rs": "replay.rs",
        "tests/recording/mod.rs": "recording.rs",
    }
    around = _filled(
        templates,
        origin=origin,
        modules="\n".join(f"mod {name};" for name in sorted(modules)),
        entry=project.entry.name,
        layouts="\n".join(layouts),
    )
    sources = {f"src/{name}.rs": text for name, text in modules.items()}
    return sources | around | _readme(project, origin, "usage.rs") | {".gitignore": "/target\n"}


def c_files(project: Project, origin: str) -> dict[str, str]:
    printer = CProjectPrinter(project)
    declarations, modules = printer.public_declarations(), printer.files(_HEADER)
    copiers = (_c_copier(*each, printer.structs) for each in _recorded_structs(project))
    templates = {
        "Makefile": "Makefile",
        f"include/{_HEADER}": "header.h",
        "src/urt_movement.c": "entry.c",
        "tests/replay.c": "replay.c",
    }
    around = _filled(
        templates,
        origin=origin,
        declarations=declarations.strip(),
        entry=project.c_prefix + project.entry.name,
        layouts="\n\n".join(copiers),
    )
    sources = {f"src/{name}": text for name, text in modules.items()}
    return sources | around | _readme(project, origin, "usage.c") | {".gitignore": "/build\n"}


def _c_copier(struct: Struct, members: Sequence[Member], names: StructTable) -> str:
    name = names.name(struct)
    lines = []
    for member in members:
        field, item = f"value->{names.name_in(struct, member)}", _item(member.type)
        if not isinstance(item, Struct):
            lines.append(f"FIELD({field}, {member.offset});")
        else:
            count = member.type.size // item.size
            lines.append(f"STRUCTS({names.name(item)}, {field}, {count}, {member.offset});")
    head = f"static void copy_{name}({name} *value, uint8_t *bytes, Direction direction) {{"
    body = "\n".join(INDENT + each for each in lines)
    return f"enum {{ SIZE_{name} = {struct.size} }};\n{head}\n{body}\n}}"
