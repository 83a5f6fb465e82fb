"""`samebits --help`, with the commands listed by the job that they do."""

from typing import TYPE_CHECKING

from typer.core import TyperGroup

if TYPE_CHECKING:
    from typer._click import Context, HelpFormatter

JOBS = {
    "Start": ("demo", "doctor", "cache"),
    "Run the original": ("capture", "native", "qvm"),
    "Compare a port with it": ("check", "diff", "ablate"),
    "Repair the port": ("explain", "fit", "constant"),
    "Prove it and take it along": ("prove", "export"),
    "Games": ("game", "urt", "bsp", "factorio"),
}
_WHOLE_SENTENCE = 200


class GroupedCommands(TyperGroup):
    def format_commands(self, ctx: "Context", formatter: "HelpFormatter") -> None:
        width = max(map(len, self.commands))
        for job, names in JOBS.items():
            rows = [
                (name.ljust(width), self.commands[name].get_short_help_str(_WHOLE_SENTENCE))
                for name in names
            ]
            with formatter.section(job):
                formatter.write_dl(rows)
