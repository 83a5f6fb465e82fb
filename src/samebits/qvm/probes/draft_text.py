"""A drafted probe as a Python file."""

import json
from collections.abc import Mapping
from pathlib import Path

from samebits.qvm.probes.declaration import Declaration
from samebits.qvm.probes.places import Place, Returned


def probe_source(probe: Declaration) -> str:
    """A file that declares it as `probe`."""
    places = [*probe.inputs.values(), *probe.outputs.values()]
    imported = sorted({"QvmProbe", *(type(place).__name__ for place in places)})
    # A name that is no file is one of ours, such as "quake3".
    names = [str(Path(each).resolve() if Path(each).is_file() else each) for each in probe.names]
    options = {
        "stop": probe.stop,
        "sha256": probe.sha256,
        "module": probe.module,
        "names": names,
        "arguments": list(probe.arguments),
        "memory": probe.memory,
        "supplied": probe.supplied,
    }
    lines = [f"from samebits.qvm import {', '.join(imported)}", "", "probe = QvmProbe("]
    lines += [f"    {_literal(probe.name)},", f"    entry={_literal(probe.entry)},"]
    lines += [f"    {option}={_literal(value)}," for option, value in options.items() if value]
    for role, cells in (("inputs", probe.inputs), ("outputs", probe.outputs)):
        lines.append(f"    {role}={{")
        lines += [f'        "{name}": {_place_source(place)},' for name, place in cells.items()]
        lines.append("    },")
    return "\n".join([*lines, ")", ""])


def _literal(value: object) -> str:
    if isinstance(value, Mapping):
        return (
            f"{{{', '.join(f'{_literal(key)}: {_literal(each)}' for key, each in value.items())}}}"
        )
    return json.dumps(value, ensure_ascii=False)


def _place_source(place: Place) -> str:
    parts = [] if isinstance(place, Returned) else [_literal(place.at)]
    parts.append(_literal(place.type))
    if place.bits is not None:
        parts.append(f"bits={place.bits:#x}")
    if place.low is not None:
        parts.append(f"low={place.low}, high={place.high}")
    return f"{type(place).__name__}({', '.join(parts)})"
