"""Running a printed function `run(n, a, b, c)`, all of whose words have 64 bits, on many rows."""

import subprocess
import sys

from samebits.emit import source_of

LANGUAGES = ["python", "c", "rust", "typescript"]
TOOLS = {"c": "cc", "rust": "rustc", "typescript": "node"}

_MAINS = {
    "python": """
import sys
for row in sys.stdin:
    print(run(*map(int, row.split())))
""",
    "c": """
#include <stdio.h>
int main(void) {
    long long n, a, b, c;
    while (scanf("%lld %lld %lld %lld", &n, &a, &b, &c) == 4)
        printf("%lld\\n", (long long)run(n, a, b, c));
}
""",
    "rust": """
fn main() {
    MEMORY
    for row in std::io::stdin().lines() {
        let w: Vec<i64> = row.unwrap().split(' ').map(|word| word.parse().unwrap()).collect();
        println!("{}", run(VM w[0], w[1], w[2], w[3]));
    }
}
""",
    "typescript": """
import { readFileSync } from "node:fs";
const rows = readFileSync(0, "utf8").split("\\n");
console.log(rows.map((row) => run(...row.split(" ").map(BigInt))).join("\\n"));
""",
}
# No flag makes integers wrap: C stops at any undefined behaviour, and Rust at any overflow.
_STRICT_C = ["-O1", "-fsanitize=undefined,float-cast-overflow", "-fno-sanitize-recover=all"]
_COMMANDS = {
    "python": [[sys.executable, "port.py"]],
    "c": [["cc", *_STRICT_C, "-fno-sanitize=alignment", "port.c", "-lm", "-oport"], ["./port"]],
    "rust": [["rustc", "--edition=2021", "-Awarnings", "port.rs"], ["./port"]],
    "typescript": [["node", "port.mjs"]],
}


def run_printed(file, language, rows, folder):
    """The finished process. Its output has a line for each row."""
    has_memory = any(d.routine.name == "run" and d.routine.needs_memory for d in file.definitions)
    main = _MAINS[language].replace("MEMORY", "let vm = Vm::new();" if has_memory else "")
    main = main.replace("VM ", "&vm, " if has_memory else "")
    source = source_of(file, "javascript" if language == "typescript" else language)
    *builds, command = _COMMANDS[language]
    name = next(word for word in (*builds, command)[0] if word.startswith("port."))
    (folder / name).write_text(source + main, "utf-8")
    for build in builds:
        subprocess.run(build, cwd=folder, check=True)
    text = "\n".join(" ".join(str((word ^ 1 << 63) - (1 << 63)) for word in row) for row in rows)
    return subprocess.run(command, cwd=folder, input=text, capture_output=True, text=True)


def printed_results(file, language, rows, folder):
    done = run_printed(file, language, rows, folder)
    assert done.returncode == 0, done.stderr
    results = [int(line) for line in done.stdout.split()]
    assert all(-(1 << 63) <= each < 1 << 63 for each in results)
    return [each % (1 << 64) for each in results]
