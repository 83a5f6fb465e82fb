"""Math functions that no C library on this machine gives. Each runs the real thing.

"Correctly rounded" is computed by mpmath with bits to spare. Java's and JavaScript's functions run
in a child process of their own runtime, which answers one call a line. A call costs tens of
microseconds, so the answers are remembered.
"""

import atexit
import math
import shutil
import struct
import subprocess
import tempfile
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import cache, lru_cache
from pathlib import Path

from samebits.support.children import mortal_group
from samebits.support.errors import BadInput

CORRECTLY_ROUNDED, STRICT_MATH, JAVA_MATH = "correctly rounded", "StrictMath", "java.lang.Math"
JAVASCRIPT_MATH = "JavaScript Math"
FUNCTIONS = (
    "sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh",
    "exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "pow", "cbrt", "hypot",
)  # fmt: skip
"""Those of C's library whose results depend on who wrote it."""
_LACKING = {STRICT_MATH: ("exp2", "log2"), JAVA_MATH: ("exp2", "log2"), JAVASCRIPT_MATH: ("exp2",)}
_RUNTIMES = {STRICT_MATH: "java", JAVA_MATH: "java", JAVASCRIPT_MATH: "node"}
_WORKING_BITS = 200
"""The hardest known cases of these functions in binary64 are settled by about 160 bits."""
_REMEMBERED_CALLS = 1 << 16
_REQUESTS_AT_ONCE = 150
"""Their answers fit in the smallest pipe, so neither side can block the other."""

# A request is the library, the function and its arguments' words. The answer is a word.
_JAVA_SERVER = """
import java.io.*;
import java.util.Arrays;
public class Server {
    public static void main(String[] unused) throws Exception {
        BufferedReader requests = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = requests.readLine()) != null; ) {
            String[] words = line.split(",");
            Object[] values = new Object[words.length - 2];
            Class<?>[] types = new Class<?>[values.length];
            Arrays.fill(types, double.class);
            for (int i = 0; i < values.length; i++)
                values[i] = Double.longBitsToDouble(Long.parseLong(words[i + 2]));
            Class<?> owner = words[0].equals("StrictMath") ? StrictMath.class : Math.class;
            double result = (Double) owner.getMethod(words[1], types).invoke(null, values);
            System.out.println(Double.doubleToRawLongBits(result));
        }
    }
}
"""
_NODE_SERVER = """
const words = new BigInt64Array(1), values = new Float64Array(words.buffer);
require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const [, name, ...operands] = line.split(",");
  values[0] = Math[name](...operands.map((each) => ((words[0] = BigInt(each)), values[0])));
  console.log(String(words[0]));
});
"""


def is_available(name: str, library: str) -> bool:
    has_runtime = library not in _RUNTIMES or _is_installed(_RUNTIMES[library])
    return has_runtime and name in FUNCTIONS and name not in _LACKING.get(library, ())


@cache
def math_function(name: str, library: str) -> Callable[..., float]:
    """A binary64 function such as "sin", as that library computes it.

    `library` is "correctly rounded", "StrictMath", "java.lang.Math" or "JavaScript Math". The last
    three need `java` (a JDK) or `node` on the PATH.
    """
    if library not in (CORRECTLY_ROUNDED, *_RUNTIMES):
        raise BadInput(f"there is no math library {library!r}")
    if not is_available(name, library):
        needs = f", or `{_RUNTIMES[library]}` is not on the PATH" if library in _RUNTIMES else ""
        raise BadInput(f"{library} has no function {name!r}{needs}")

    @lru_cache(_REMEMBERED_CALLS)
    def of_words(*words: int) -> float:
        if library == CORRECTLY_ROUNDED:
            return _correctly_rounded(name, *map(_value, words))
        request = ",".join(map(str, (library, name, *words)))
        return _value(math_server(_RUNTIMES[library]).answer(request))

    # By their words, since as keys -0.0 would equal 0.0.
    return lambda *values: of_words(*map(_word, values))


def _word(value: float) -> int:
    return int(struct.unpack("<q", struct.pack("<d", value))[0])


def _value(word: int) -> float:
    return float(struct.unpack("<d", struct.pack("<q", word))[0])


def _correctly_rounded(name: str, *values: float) -> float:
    import mpmath
    import numpy as np

    # mpmath has no -0, and gives complex numbers where C gives NaN. C fixes all such results.
    with np.errstate(all="ignore"):
        usual = float(vars(np)[name](*values))
    if not all(math.isfinite(each) and each for each in (usual, *values)):
        return usual
    special = {
        "exp2": lambda x: mpmath.power(2, x),
        "log2": lambda x: mpmath.log(x, 2),
        "cbrt": lambda x: mpmath.sign(x) * mpmath.cbrt(abs(x)),
        "pow": mpmath.power,
    }
    with mpmath.workprec(_WORKING_BITS):
        exact = (special.get(name) or vars(mpmath)[name])(*map(mpmath.mpf, values))
        # Python divides integers with one correct rounding, to a subnormal number too.
        top, bottom = mpmath.libmp.to_rational(exact._mpf_)
        return int(top) / int(bottom)


@cache
def _is_installed(program: str) -> bool:
    return shutil.which(program) is not None


class MathServer:
    """A process that reads requests such as `Math,sin,WORD`, and answers each with a word."""

    def __init__(self, command: Sequence[str]) -> None:
        self._runtime, self._lock, resources = Path(command[0]).stem, threading.Lock(), ExitStack()
        atexit.register(resources.close)
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            bufsize=1,
            process_group=resources.enter_context(mortal_group()),
        )
        resources.enter_context(self._process)

    def answers(self, requests: Sequence[str]) -> list[int]:
        starts = range(0, len(requests), _REQUESTS_AT_ONCE)
        return [word for at in starts for word in self._ask(requests[at : at + _REQUESTS_AT_ONCE])]

    def answer(self, request: str) -> int:
        return self._ask([request])[0]

    def _ask(self, requests: Sequence[str]) -> list[int]:
        assert self._process.stdin and self._process.stdout
        try:
            with self._lock:
                self._process.stdin.write("\n".join(requests) + "\n")
                return [int(self._process.stdout.readline()) for _ in requests]
        except (OSError, ValueError):
            raise BadInput(f"`{self._runtime}` did not answer a call of its math library") from None


@cache
def math_server(runtime: str) -> MathServer:
    """Of `java` or `node`."""
    folder = tempfile.TemporaryDirectory()
    atexit.register(folder.cleanup)
    source = Path(folder.name, "Server.java" if runtime == "java" else "server.cjs")
    source.write_text(_JAVA_SERVER if runtime == "java" else _NODE_SERVER, encoding="utf-8")
    options = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"] if runtime == "java" else []
    return MathServer([runtime, *options, str(source)])
