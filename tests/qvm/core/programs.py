"""Small programs for the tests of the QVM core."""

from samebits.ports.modules import load_object
from samebits.qvm import Machine, assemble
from samebits.qvm.opcodes import BRANCHES, Op
from tests.resources import REPOSITORY

EXAMPLES = REPOSITORY / "examples" / "qvm"
EXAMPLE = EXAMPLES / "example.qasm"
DATA = REPOSITORY / "tests" / "qvm" / "core" / "data"


def example_probe(name):
    return load_object(f"{EXAMPLES / 'probes.py'}:{name}")


def function(body, rest=""):
    """An image whose `main` has this body and 56 bytes of frame from offset 8."""
    return assemble(f"main: ENTER 64\n{body}\nPUSH LEAVE\n{rest}")


def run(body, *args, rest="", **options):
    return Machine(function(body, rest), **options).call("main", *args)


def arg(number):
    return f"LOCAL @args+{4 * number} LOAD4"


def operation(op, operands):
    """The body that returns an operation's result, or for a branch 1 if it is taken."""
    pushed = " ".join(operands)
    if Op[op] in BRANCHES:
        return f"{pushed} {op} @taken CONST 0 LEAVE @taken: CONST 1 LEAVE"
    return f"{pushed} {op} LEAVE"
