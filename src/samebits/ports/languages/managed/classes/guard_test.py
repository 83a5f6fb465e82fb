"""A JUnit test of a Java port, or an NUnit test of a C# one."""

import json
import re
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from samebits.bits import to_words, type_of
from samebits.ports.languages.guard_test import GuardTest
from samebits.ports.languages.managed.classes.reflection import Target
from samebits.ports.languages.managed.signatures import array_lengths


def guard_text(guard: GuardTest, target: Target, suffix: str) -> str:
    slots = target.signature.slots
    outputs = [each.name for each in target.signature.outputs(target.name)]
    words = [
        to_words(each).tolist() for each in (*guard.arguments.values(), *guard.expected.values())
    ]
    test_class = re.sub(r"\W|^(?=\d)", "_", guard.path.stem)
    is_taken = test_class == re.split(r"[$+]", target.owner)[0].rpartition(".")[2]
    template = Path(__file__).with_name(f"guard_test{suffix}.jinja").read_text("utf-8")
    environment = Environment(
        undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    return environment.from_string(template).render(
        name=target.name,
        owner=target.owner,
        key=target.key,
        package=target.owner.rpartition(".")[0],
        test_class=f"{test_class}Test" if is_taken else test_class,
        port=_commented(guard.relative(guard.port_path)),
        provenance=_commented(dict(guard.provenance)),
        lengths=[length for slot in slots if slot.is_given for length in array_lengths(slot.shape)],
        changed=[position for position, slot in enumerate(slots) if slot.is_changed],
        output_count=len(outputs),
        checks=[
            (name, outputs.index(name), type_of(each)) for name, each in guard.expected.items()
        ],
        columns=[*guard.arguments, *guard.expected],
        rows=[" ".join(f"{word:x}" for word in row) for row in zip(*words, strict=True)],
        ignore_zero_sign=guard.ignore_zero_sign,
        ignore_nan_payload=guard.ignore_nan_payload,
    )


def _commented(value: object) -> str:
    """Text that cannot leave a `//` comment, even in Java, which reads `\\u` escapes there too."""
    return json.dumps(value).replace("\\", "/")
