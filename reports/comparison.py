"""Two runs side by side: what is new, what is fixed, and what is unchanged."""

from dataclasses import dataclass, replace
from pathlib import PurePath

from ..conformance.attribution.bug import Bug
from ..conformance.results import Finding, Report
from . import digest
from .markdown import findings_table
from .markup import document, folded, section
from .text import one_line

_UNCHECKED = "Not exercised by the later run"


@dataclass(frozen=True)
class Comparison:
    new: tuple[Finding, ...]  # of the later run
    fixed: tuple[Finding, ...]  # of the earlier run
    unchanged: tuple[Finding, ...]  # of the later run; or of the earlier, if a new one takes it in
    unchecked: tuple[Finding, ...]  # of the earlier run; the later one gives no evidence either way

    def headline(self) -> str:
        counts = f"{len(self.new):,} new, {len(self.fixed):,} fixed, {len(self.unchanged):,} unchanged"
        return counts + (f", {len(self.unchecked):,} not exercised" if self.unchecked else "")

    def text(self) -> str:
        parts = {"New": self.new, "Fixed": self.fixed, _UNCHECKED: self.unchecked, "Unchanged": self.unchanged}
        passages = ["\n".join([heading, *map(_line, findings)]) for heading, findings in parts.items() if findings]
        return "\n\n".join([*passages, self.headline()]) + "\n"

    def markdown(self) -> str:
        return document(
            f"## opsieve compare: {self.headline()}",
            section("New", findings_table(self.new)),
            section("Fixed", findings_table(self.fixed)),
            section(_UNCHECKED, findings_table(self.unchecked)),
            folded("Unchanged", findings_table(self.unchanged)),
        )


def compare(before: Report, after: Report) -> Comparison:
    """Findings are matched as a gate would match them, with the earlier run for its profile."""
    earlier, later = digest.backend_names(before), digest.backend_names(after)
    # Two builds of one runtime often go by two names, such as the paths of their drivers.
    renamed = {earlier[0]: later[0]} if len(earlier) == len(later) == 1 else {}
    pairs = [
        (old, now)
        for old in before.findings
        for now in after.findings
        if renamed.get(old.backend, old.backend) == now.backend
    ]
    again = [(old, now) for old, now in pairs if _explains(old, now, after)]
    # As in a gate, a failure that needs less than before is news; but the earlier finding is not fixed either.
    widened = [old for old, now in pairs if _as_entry(now).covers(Bug.of_finding(old))]
    met, repeated = [old for old, _ in again], [now for _, now in again]
    absent = [finding for finding in before.findings if finding not in met and finding not in widened]
    fixed = [f for f in absent if _was_exercised(f, renamed.get(f.backend, f.backend), before, after)]
    return Comparison(
        new=tuple(finding for finding in after.findings if finding not in repeated),
        fixed=tuple(fixed),
        unchanged=(
            *(finding for finding in after.findings if finding in repeated),
            *(finding for finding in before.findings if finding in widened and finding not in met),
        ),
        unchecked=tuple(finding for finding in absent if finding not in fixed),
    )


def _as_entry(finding: Finding) -> Bug:
    return replace(Bug.of_finding(finding), entry=0)


def _explains(old: Finding, now: Finding, after: Report) -> bool:
    entry, found = _as_entry(old), Bug.of_finding(now)
    if now.known and found.trigger == entry.trigger:  # its profile has vouched for its symptoms
        found.symptoms, found.messages = entry.symptoms, entry.messages
    elif not now.known:
        entry.alive = not _is_gone(old, now.backend, after)
    return entry.covers(found)


def _is_gone(finding: Finding, backend: str, after: Report) -> bool:
    key = backend, finding.needs or finding.op, _terms(finding.trigger)
    return any((gone.backend, gone.op, _terms(gone.trigger)) == key for gone in after.gone)


def _terms(trigger: tuple[str, ...]) -> frozenset[frozenset[str]]:
    return frozenset(frozenset(term.split("|")) for term in trigger)


def _was_exercised(finding: Finding, backend: str, before: Report, after: Report) -> bool:
    """Whether the later run would have met the finding, had it still been there."""
    terms = _terms(finding.trigger)
    if _is_gone(finding, backend, after):
        return True
    if after.items:
        return _passed_again(finding, backend, before, after)
    if after.interrupted or after.shard not in ("", before.shard) or any(term <= {*after.excluded} for term in terms):
        return False
    ops = digest.operators(finding)
    tallies = [t for t in after.tallies if (t.backend, t.suite) == (backend, finding.suite) and t.op in ops]
    counts = digest.total(tallies)
    # A refusal may have been accepted as a limit.
    if not counts.passed + counts.compiled or (finding.limit and counts.unsupported):
        return False
    seen = after.coverage.get("chain" if finding.suite == "chain" else finding.op)
    if seen is None:
        return before.command == after.command or after.command == "check"
    return all(any(seen.get(feature, 1) for feature in term - {*after.excluded}) for term in terms)


def _passed_again(finding: Finding, backend: str, before: Report, after: Report) -> bool:
    """A run of stored cases speaks only for those very cases."""
    names = {PurePath(item.name).name for item in before.items if item.finding == finding.case}
    names.add(PurePath(finding.case).name)
    outcomes = {item.outcome for item in after.items if item.backend == backend and PurePath(item.name).name in names}
    return bool(outcomes) and outcomes <= {"passed", "compiled", "fixed"}


def _line(finding: Finding) -> str:
    line = f"  {one_line(digest.title(finding))} ({one_line(digest.trigger_text(finding.trigger))})"
    return f"{line}\n    {one_line(finding.expression, 160)}" if finding.expression else line
