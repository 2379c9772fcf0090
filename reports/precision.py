"""How much of the error that the rules allow each backend used."""

from ..conformance.results import Report, Tally, grouped, largest

TITLE = "Largest error, as a share of its bound"
HEADS = ("Operator", "float32", "quantized")


def tables(report: Report) -> dict[str, list[tuple[str, ...]]]:
    """For each backend, a row under HEADS for each operator that had room for an error."""
    tallies = grouped((tally for tally in report.tallies if tally.bound_used), lambda tally: tally.backend)
    return {
        backend: [_row(op, suites) for op, suites in grouped(own, lambda tally: tally.op).items()]
        for backend, own in tallies.items()
    }


def _row(op: str, suites: list[Tally]) -> tuple[str, ...]:
    used = largest(*(tally.bound_used for tally in suites))
    return op, *(f"{used[kind]:.0%}" if kind in used else "" for kind in HEADS[1:])
