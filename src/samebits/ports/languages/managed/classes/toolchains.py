"""Compiling Java and C#, and the command lines that start their harnesses."""

import json
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cache, cached_property, partial
from pathlib import Path

from samebits.bits.libm import MathServer, math_server
from samebits.codegen.toolchains import DOTNET, JAVA, JAVAC, MCS, MONO, Tool
from samebits.ports.languages.builds import Build, cached_build, run_compiler, tool_key
from samebits.ports.languages.managed.classes.declarations import Runtime
from samebits.ports.languages.managed.runtime_math import RuntimeMath
from samebits.ports.languages.options import BuildOptions
from samebits.support.errors import BadInput

JAVAP = Tool(("javap",), JAVAC.how_to_install)
_QUICK_START = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData")
"""A JVM that runs for a second gains nothing from its optimizing compiler."""
_BOM = b"\xef\xbb\xbf"


class Toolchain(ABC):
    runtime: Runtime
    source_suffix: str
    library_suffix: str

    @abstractmethod
    def compiler(self) -> list[str]: ...

    @abstractmethod
    def arguments(self, libraries: Sequence[Path], *, is_harness: bool) -> list[str]:
        """For the compiler, which runs in the folder that it builds in."""

    @abstractmethod
    def start(self, products: Sequence[Path]) -> list[str]:
        """The harness's command line, up to its mode. With no products, it is for `math`."""

    @abstractmethod
    def product(self, build: Build) -> Path: ...

    def libraries(self, options: BuildOptions) -> list[Path]:
        named = (each for each in options.sources if each.suffix.lower() == self.library_suffix)
        return [each.resolve() for each in named]

    def compile(
        self, sources: Mapping[Path, bytes], options: BuildOptions, *, is_harness: bool = False
    ) -> Build:
        """Copies of the files are compiled, so that it is these very bytes that run."""
        libraries = self.libraries(options)
        command = [
            *self.compiler(),
            *self.arguments(libraries, is_harness=is_harness),
            *options.flags,
        ]
        copies = {
            path: Path("sources", str(at), path.stem + self.source_suffix)
            for at, path in enumerate(sources)
        }

        def make(folder: Path) -> list[Path]:
            for path, copy in copies.items():
                (folder / copy).parent.mkdir(parents=True)
                (folder / copy).write_bytes(sources[path].removeprefix(_BOM))
            (folder / "built").mkdir()
            try:
                run_compiler(
                    [*command, *map(str, copies.values())], folder, str(next(iter(sources)))
                )
            except BadInput as error:
                message = error.message
                for path, copy in copies.items():
                    message = message.replace(str(copy), str(path))
                raise BadInput(message) from None
            return libraries

        key = (tool_key(command), [(path.name, content) for path, content in sources.items()])
        return cached_build(key, ["built/**/*"], make, may_keep=not options.flags)

    @cached_property
    def harness(self) -> Build:
        path = Path(__file__).with_name(f"SamebitsHarness{self.source_suffix}")
        return self.compile({path: path.read_bytes()}, BuildOptions(), is_harness=True)

    @cached_property
    def math(self) -> RuntimeMath:
        if self.runtime is Runtime.JAVA:
            return RuntimeMath("java", partial(math_server, "java"))
        return RuntimeMath("csharp", cache(lambda: MathServer([*self.start([]), "math"])))


class JavaToolchain(Toolchain):
    runtime, source_suffix, library_suffix = Runtime.JAVA, ".java", ".jar"

    def compiler(self) -> list[str]:
        return [*JAVAC.command("a Java port"), *(f"-J{flag}" for flag in _QUICK_START)]

    def arguments(self, libraries: Sequence[Path], *, is_harness: bool) -> list[str]:
        path = os.pathsep.join(["built", *map(str, libraries)])
        return [
            "-d",
            "built",
            "-cp",
            path,
            "-parameters",
            "-encoding",
            "UTF-8",
            "-proc:none",
            "-nowarn",
        ]

    def product(self, build: Build) -> Path:
        return build.folder / "built"

    def start(self, products: Sequence[Path]) -> list[str]:
        path = os.pathsep.join(map(str, [self.product(self.harness), *products]))
        return [*JAVA.command("a Java port"), *_QUICK_START, "-cp", path, "SamebitsHarness"]


class MonoToolchain(Toolchain):
    runtime, source_suffix, library_suffix = Runtime.MONO, ".cs", ".dll"

    def compiler(self) -> list[str]:
        return MCS.command("a C# port")

    def arguments(self, libraries: Sequence[Path], *, is_harness: bool) -> list[str]:
        if is_harness:
            return ["-out:built/harness.exe"]
        common = ["-target:library", "-out:built/port.dll", "-unsafe", "-debug", "-warn:0"]
        return [*common, "-langversion:latest", *self.references(), *(f"-r:{p}" for p in libraries)]

    def references(self) -> list[str]:
        return ["-r:System.Numerics"] if self._has_numerics() else []

    def _has_numerics(self) -> bool:
        prefix = Path(MONO.command("a C# port")[0]).resolve().parent.parent
        return (prefix / "lib/mono/4.5/System.Numerics.dll").exists()

    def product(self, build: Build) -> Path:
        return build.folder / "built" / "port.dll"

    def launcher(self) -> list[str]:
        # Older versions work out `float` in binary64 unless they are told not to.
        return [*MONO.command("a C# port"), "--debug", "-O=float32"]

    def start(self, products: Sequence[Path]) -> list[str]:
        assemblies = [os.pathsep.join(map(str, products))] if products else []
        return [*self.launcher(), str(self.harness.folder / "built" / "harness.exe"), *assemblies]


class DotnetToolchain(MonoToolchain):
    """It calls the SDK's compiler itself, since a project would take seconds and the network."""

    runtime = Runtime.DOTNET

    @cached_property
    def _framework(self) -> Path:
        return self._newest("shared/Microsoft.NETCore.App")

    def _newest(self, folder: str) -> Path:
        listing = "--list-sdks" if folder == "sdk" else "--list-runtimes"
        lines = run_compiler(
            [*DOTNET.command("a C# port"), listing], Path.cwd(), "a C# port"
        ).decode()
        found = re.findall(r"^(?:Microsoft\.NETCore\.App )?(\d\S*) \[(.*)\]", lines, re.MULTILINE)
        if not found:
            raise BadInput(
                "a C# port needs the .NET SDK, which is not installed", DOTNET.how_to_install
            )
        return Path(found[-1][1], found[-1][0])

    def compiler(self) -> list[str]:
        csc = self._newest("sdk") / "Roslyn" / "bincore" / "csc.dll"
        return [*DOTNET.command("a C# port"), str(csc), "-nologo", "-noconfig"]

    def references(self) -> list[str]:
        core = ("Private.CoreLib", "Runtime", "Console", "Linq", "Collections", "Numerics.Vectors")
        more = ("Runtime.Serialization.Formatters", "Diagnostics.StackTrace", "Runtime.Numerics")
        return [f"-r:{self._framework / f'System.{name}.dll'}" for name in (*core, *more)]

    def arguments(self, libraries: Sequence[Path], *, is_harness: bool) -> list[str]:
        own = ["-warn:0", *self.references()] if is_harness else ["-debug:portable"]
        return [*super().arguments(libraries, is_harness=is_harness), *own]

    def launcher(self) -> list[str]:
        settings = self.harness.folder / "harness.runtimeconfig.json"
        if not settings.exists():
            framework = {"name": "Microsoft.NETCore.App", "version": self._framework.name}
            settings.write_text(json.dumps({"runtimeOptions": {"framework": framework}}), "utf-8")
        return [*DOTNET.command("a C# port"), "exec", "--runtimeconfig", str(settings)]


@cache
def _toolchain(runtime: Runtime) -> Toolchain:
    kinds: dict[Runtime, Callable[[], Toolchain]] = {
        Runtime.JAVA: JavaToolchain,
        Runtime.MONO: MonoToolchain,
        Runtime.DOTNET: DotnetToolchain,
    }
    return kinds[runtime]()


def toolchain_for(path: Path) -> Toolchain:
    """For C#, .NET if it is installed and `SAMEBITS_CSHARP` does not say `mono`."""
    if path.suffix.lower() in (".java", ".jar"):
        return _toolchain(Runtime.JAVA)
    is_dotnet = DOTNET.find() is not None and os.environ.get("SAMEBITS_CSHARP") != "mono"
    return _toolchain(Runtime.DOTNET if is_dotnet else Runtime.MONO)
