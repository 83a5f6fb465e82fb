"""Each Urban Terror port on 100,000 generated cases, which its planted faults must fail."""

import sys

import samebits
from samebits.compare.samples import samples_for
from samebits.urt import ports, probes
from tests import resources
from tests.urt.planted import FAULTS, planted

CASES = 100_000
CASES_FOR_FAULTS = 10_000


def main() -> int:
    all_well = True
    for name in probes.__all__:
        port = getattr(ports, name)
        probe = getattr(probes, name).bind(resources.game_file("urt434-qagame"))
        samples = samples_for(port, probe, count=CASES, seed=1)
        verdict = samebits.check(port, samples)
        first = samples.take(slice(CASES_FOR_FAULTS))
        missed = [
            new for old, new in FAULTS[name] if samebits.check(planted(name, old, new), first)
        ]
        caught = f"{len(FAULTS[name]) - len(missed)} of {len(FAULTS[name])} faults caught"
        print(f"{name:22} {verdict.exact:,} of {verdict.total:,} exact, {caught}", *missed)
        all_well &= verdict.same and not missed
    return 0 if all_well else 1


if __name__ == "__main__":
    sys.exit(main())
