"""The table of the types and ranks that a runtime gets right, in place of a finding for each that it refused."""

from collections.abc import Sequence
from typing import NamedTuple

from ..conformance.results import Finding, Report, grouped
from ..model.dtypes import DTYPES
from ..oracle.vocabulary import is_rank
from .refusals import RefusalGroup, refusals

CAPTION = "gave right answers with these"
HEADS = ("Types", "Ranks", "Operators")

_FEW = 8  # so few limits are each named. In a gate they are the news, which a table would hide
_SHORT = (("bfloat", "bf"), ("float", "f"), ("uint", "u"), ("int", "i"))


class Support(NamedTuple):
    backend: str
    rows: list[tuple[str, str, str]]  # under HEADS
    refusals: list[RefusalGroup]  # those that the rows do not show


def support(report: Report, limits: Sequence[Finding]) -> Support:
    """Of the one backend that has these limits. Only `check` records what was right."""
    backend = limits[0].backend
    tallies = [tally for tally in report.tallies if (tally.backend, tally.suite) == (backend, "valid")]
    if len(limits) <= _FEW or not any(tally.right for tally in tallies):
        return Support(backend, [], refusals(limits))
    alike = grouped(tallies, lambda tally: (_types(tally.right), _ranks(tally.right)))
    rows = [(*key, ", ".join(sorted(tally.op for tally in own))) for key, own in alike.items()]
    rest = [finding for finding in limits if len(finding.trigger) > 1 or not all(map(_is_shown, finding.trigger))]
    return Support(backend, sorted(rows, key=lambda row: (-len(row[0]), row)), refusals(rest))


def _is_shown(term: str) -> bool:
    return term.startswith(("dtype.", "rank."))


def _types(features: Sequence[str]) -> str:
    names = " ".join(name for name in DTYPES if f"dtype.{name}" in features)
    for long, short in _SHORT:
        names = names.replace(long, short)
    return names or "none"


def _ranks(features: Sequence[str]) -> str:
    ranks = sorted(int(name.removeprefix("rank.")) for name in features if is_rank(name))
    runs = grouped(enumerate(ranks), lambda pair: pair[1] - pair[0]).values()
    return ",".join(f"{run[0][1]}-{run[-1][1]}" if len(run) > 1 else str(run[0][1]) for run in runs)
