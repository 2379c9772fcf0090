"""The table of operators and backends."""

from typing import NamedTuple

from ...conformance.results import Report, grouped
from .. import digest


class Square(NamedTuple):
    counts: digest.Counts
    new: list[int]  # findings, by their numbers on the page
    known: list[int]

    @property
    def state(self) -> str:
        if self.new or self.counts.new:
            return "new"
        if self.known or self.counts.known:
            return "known"
        return next((name for name in ("passed", "compiled", "unsupported") if getattr(self.counts, name)), "idle")


def matrix(report: Report, numbers: list[int]) -> dict[str, list[Square]]:
    """For each operator, a square for each backend. `numbers` has one for each of the report's findings."""
    tallies = grouped(report.tallies, lambda tally: (tally.op, tally.backend))
    rows = {tally.op for tally in report.tallies}
    found: dict[tuple[str, str, bool], list[int]] = {}
    for number, finding in sorted(zip(numbers, report.findings, strict=True), key=lambda pair: pair[0]):
        for op in [finding.op] if finding.op in rows else digest.operators(finding):
            found.setdefault((op, finding.backend, finding.known), []).append(number)
    return {
        op: [
            Square(
                digest.total(tallies.get((op, backend), ())),
                found.get((op, backend, False), []),
                found.get((op, backend, True), []),
            )
            for backend in digest.backend_names(report)
        ]
        for op in sorted(rows | {op for op, _, _ in found})
    }
