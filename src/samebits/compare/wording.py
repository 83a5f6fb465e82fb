"""A verdict as text."""

from samebits.compare.verdict import FailingRow, Verdict

_BAR_WIDTH = 30


def headline(verdict: Verdict) -> str:
    rows = f"{verdict.exact:,} of {verdict.total:,} rows"
    if verdict.same:
        return f"SAME BITS: {verdict.port} matched {rows}"
    if verdict.status == "undecided":
        return f"UNDECIDED: the capture's decimals are too short to judge {verdict.port}"
    worst = f"worst {verdict.worst_ulp:,} ULP, absolute error {verdict.worst_abs:.3g}"
    return f"DIFFERENT: {verdict.port} matched {rows}; {worst}"


def describe(verdict: Verdict) -> str:
    sections = [[headline(verdict)]]
    if verdict.status == "different":
        sections.append(_histogram(verdict))
        if len(verdict.outputs) > 1:
            sections.append(_outputs(verdict))
        if verdict.first_divergence:
            sections.append(failing_row("First row that diverges", verdict.first_divergence))
        elif verdict.simplest_failure:
            sections.append(failing_row("Simplest failing row", verdict.simplest_failure))
    sections.append([f"Note: {note}" for note in verdict.notes])
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def _histogram(verdict: Verdict) -> list[str]:
    tallest = max(verdict.histogram.values())
    return [f"  {'ULP':>7}  {'rows':>9}"] + [
        f"  {label:>7}  {count:>9,}  {'#' * -(-count * _BAR_WIDTH // tallest)}".rstrip()
        for label, count in verdict.histogram.items()
    ]


def _outputs(verdict: Verdict) -> list[str]:
    wrong = [score for score in verdict.outputs if score.exact < verdict.total]
    width = max(len(score.name) for score in wrong)
    lines = [
        f"  {score.name:<{width}}  {score.exact:,} exact, worst {score.worst_ulp:,} ULP"
        for score in wrong
    ]
    if others := len(verdict.outputs) - len(wrong):
        lines.append(f"  The other {others} of {len(verdict.outputs)} outputs are exact.")
    return lines


def failing_row(title: str, failure: FailingRow) -> list[str]:
    lines = [f"{title} (row {failure.row}):", f"  {failure.call}"]
    for each in failure.differences:
        lines.append(
            f"  {each.output}: got {each.got} ({each.got_word}), "
            f"expected {each.expected} ({each.expected_word})"
        )
    return lines
