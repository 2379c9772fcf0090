"""The table of operators and backends."""

from typing import NamedTuple

from ...conformance.results import Finding, Report, grouped
from .. import digest


class Square(NamedTuple):
    counts: digest.Counts
    new: dict[str, str]  # by the number of each cause, that of its first finding here
    known: dict[str, str]

    @property
    def state(self) -> str:
        if self.new or self.counts.new:
            return "new"
        if self.known or self.counts.known:
            return "known"
        return next((name for name in ("passed", "compiled", "unsupported") if getattr(self.counts, name)), "idle")


def matrix(report: Report, findings: list[tuple[str, Finding]]) -> dict[str, list[Square]]:
    """For each operator, a square for each backend. Each finding comes with its number on the page."""
    tallies = grouped(report.tallies, lambda tally: (tally.op, tally.backend))
    rows = {tally.op for tally in report.tallies}
    found: dict[tuple[str, str, bool], dict[str, str]] = {}
    for number, finding in findings:
        for op in [finding.op] if finding.op in rows else digest.operators(finding):
            found.setdefault((op, finding.backend, finding.known), {}).setdefault(number.partition(".")[0], number)
    return {
        op: [
            Square(
                digest.total(tallies.get((op, backend), ())),
                found.get((op, backend, False), {}),
                found.get((op, backend, True), {}),
            )
            for backend in digest.backend_names(report)
        ]
        for op in sorted(rows | {op for op, _, _ in found})
    }
