"""Running cases through lifted code and the interpreter alike."""

import re
from dataclasses import replace

from samebits.qvm.lift.engines import ENGINES
from samebits.qvm.lift.verification import differs_only_in_nans
from samebits.qvm.profiles import DEFAULT
from samebits.qvm.runner import case_profile, run_cases

BUDGET = 200_000
LANGUAGES = list(ENGINES)


def expecting(image, cases, profile=DEFAULT):
    """Each case with the interpreter's outcome, or with no expectation if that is a fault."""
    return [
        replace(result.case, expect=result.outcome and result.outcome.to_json())
        for result in run_cases(image, cases, profile=profile, budget=BUDGET)
    ]


def disagreements(image, cases, language, profile=DEFAULT, **options):
    engine = ENGINES[language](image, case_profile(profile), BUDGET, **options)
    return [
        (result.case.name, result.fault or result.differences or "no fault")
        for result in run_cases(image, cases, engine=engine)
        if not _agrees(result)
    ]


def _agrees(result):
    if result.case.expect is None:
        return result.fault is not None
    return result.same or differs_only_in_nans(result)


def header_command(path, *extra):
    """The command that a lifted file's own header gives, completed for that file."""
    line = re.search(r"^// {5}(.*)$", path.read_text(), re.MULTILINE)[1]
    before, after = line.split("...")
    # Newer compilers refuse this anyway.
    extra += ("-Werror=implicit-function-declaration",) if path.suffix == ".c" else ()
    return [*before.split(), *map(str, extra), path.name, *after.split()]
