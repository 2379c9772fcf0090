"""How much of the error that the rules allow each backend used."""

from ..conformance.results import Report, grouped

TITLE = "Largest error, as a share of its bound"
HEADS = ("Operator", "float32", "quantized")


def tables(report: Report) -> dict[str, list[tuple[str, ...]]]:
    """For each backend, a row under HEADS for each operator that had room for an error."""
    tallies = grouped((tally for tally in report.tallies if tally.bound_used), lambda tally: tally.backend)
    return {
        backend: [
            (tally.op, *(f"{tally.bound_used[kind]:.0%}" if kind in tally.bound_used else "" for kind in HEADS[1:]))
            for tally in own
        ]
        for backend, own in tallies.items()
    }


def largest_text(report: Report, backend: str) -> str:
    """Such as "float32 40% (CONV_2D), quantized 99% (MEAN)"."""
    own = [tally for tally in report.tallies if tally.backend == backend]
    shares = {kind: [(t.bound_used[kind], t.op) for t in own if kind in t.bound_used] for kind in HEADS[1:]}
    return ", ".join(f"{kind} {max(each)[0]:.0%} ({max(each)[1]})" for kind, each in shares.items() if each)
