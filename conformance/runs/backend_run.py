"""One backend's part of a run: its scoreboard, and the findings that explain it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from ...model import Case
from ..execute.assessment import Judged
from ..execute.batch import Rows
from ..execute.outcome import Grade, message_lines
from ..execute.rows import CHAINS, Address, CaseList, Given, Row, Traits
from ..explain.bug import Counterexample, finding_of
from ..explain.causes import is_about_support
from ..explain.task import Explanation, FindingWithCase, Task
from ..gate.entries import Entry
from ..gate.scoreboard import Scoreboard
from ..isolation import BackendInfo
from ..results import Finding, Outcomes, grouped
from ..storage.cases import save_case, save_rewritten
from ..storage.files import slug
from .records import Records

_CAVEATS = {
    "uncompared": "case(s) passed on their bounds alone, since the reference gave no right answer, or differs "
    "only where it may have overflowed",
    "excused": "case(s) passed only under the value policy",
    "untested": "rewritten model(s) are untested, and count as unsupported: the oracle does not cover them, and "
    "LiteRT could not stand in",
    "stateless": "case(s) with state were checked on their first invocation only, since it keeps no loaded model",
    "compiled": "case(s) went no further than compiling, so no answer was checked",
}
_EXITS_SHOWN = 5


class BackendRun:
    def __init__(self, info: BackendInfo, records: Records) -> None:
        self.info, self.name, self._settings = info, info.name, records.settings
        entries, self.labels = records.entries(info.name, info.version, info.profile)
        self.board = Scoreboard(info.name, entries, records.baseline(info.name))
        self._is_left_out = bool(records.sections) and not self.board.baseline.sections  # of the user's baseline
        self.paths: dict[str, str] = {}  # of the cases in the user's corpus, by digest
        self.lost: list[str] = []  # the digests of the stored cases that the baseline has, and the corpus lacks
        self.summaries: dict[str, str] = {}  # of the given cases, by name
        self.bad_exits: set[str] = set()  # of its driver
        self.new: list[Finding] = []
        self.folders: dict[str, str] = {}  # by the name of a given case, that of its finding
        self._found: dict[Entry, Finding] = {}  # the new findings, as entries that may explain chains
        self._known: dict[object, Finding] = {}  # by cause
        self._taken: set[str] = set()  # the folders of both
        self._excused: list[str] = []
        self._unfinished = 0

    def add(self, rows: Rows, *, complete: bool = True) -> list[Row]:
        """Gives the failures among them that nothing known explains."""
        before = len(self.board.failures)
        self.summaries |= rows.summaries
        self.bad_exits |= rows.bad_exits
        self.board.add(rows, complete=complete)
        failures, explaining = self.board.failures[before:], self.board.entries.explaining
        return [row for row, was in failures if was or not explaining(row.traits, row.grade)]

    def tasks(self, *, chains: bool) -> Iterator[Task]:
        board, restriction = self.board, self._settings.restriction()
        for group, failures in grouped(board.failures, lambda failure: failure.row.traits.group).items():
            if (group == CHAINS) == chains:
                known = [entry for entry in (*board.entries, *self._found) if chains or entry.group == group]
                sources = (row.source for row, _ in failures if isinstance(row.source, Address))
                restrictions = frozenset({restriction, *(source.cases.selection.restriction for source in sources)})
                answers = {key: own for key, own in board.answers.items() if key[0] == group}
                yield Task(self.name, known, failures, answers, restrictions, self._settings.shrink)

    def enter(self, task: Task, explanation: Explanation) -> None:
        new = [self._recorded(self._labelled(shown)) for shown in explanation.new]
        for place, shown in explanation.known.items():
            if task.known[place] not in self._found and (cause := _cause(task.known[place])) not in self._known:
                self._known[cause] = self._recorded(shown)
        for (row, was), known, found in explanation.rows:
            entry = None if known is None else task.known[known]
            finding = self._found.get(entry) if entry else None if found is None else new[found]
            self.board.settle(row, was, entry=entry, is_new=finding is not None)
            finding = finding or (self._known.get(_cause(entry)) if entry else None)
            if isinstance(row.source, Given) and finding:
                self.folders[row.source.name] = finding.case
        self.new += new
        self._found |= {replace(Entry.of(finding), is_new=True): finding for finding in new}
        self._excused += explanation.excused
        self._unfinished += explanation.unfinished

    def _labelled(self, shown: FindingWithCase) -> FindingWithCase:
        """With the note of an entry that would explain it."""
        label = self.label_of(shown.case, shown.result.grade)
        return shown._replace(finding=replace(shown.finding, note=label.note)) if label else shown

    def label_of(self, case: Case, grade: Grade) -> Entry | None:
        return next(iter(self.labels.explaining(Traits.of(Judged.of(case)), grade)), None)

    def _recorded(self, shown: FindingWithCase) -> Finding:
        """With a folder of its own."""
        finding, case, result = shown
        terms = "-".join(term for term in finding.trigger if "|" not in term)
        name, tag = f"{slug(self.name, 24)}-{slug(f'{finding.op}-{terms}', 56)}", case.digest().hex()[:6]
        while (folder := f"findings/{name}-{tag}") in self._taken:
            name += "-again"
        self._taken.add(folder)
        path = self._settings.out / folder
        save_rewritten(path, result.rewritten)
        save_case(path, case, failed_on={self.name: finding.kind}, received=result.received, reference=result.reference)
        address = re.sub(r"#\d+$", "", finding.address)  # `replay` takes whole files
        return replace(finding, case=folder, address=address)

    def findings(self) -> Iterator[Finding]:
        yield from self.new
        hit = (entry for entry in self.board.hits if not entry.limit)
        for cause, entries in grouped(hit, _cause).items():
            finding = self._known.get(cause) or self._from_row(entries[0])
            yield replace(finding, known=True, hits=sum(self.board.hits[entry] for entry in entries))

    def limits(self) -> Iterator[Finding]:
        for entry in self.board.hits if not self.board.baseline.sections else ():
            if entry.limit and not is_about_support(entry.trigger.terms):
                yield replace(self._from_row(entry), known=True, limit=True, hits=self.board.hits[entry])

    def _from_row(self, entry: Entry) -> Finding:
        """It has an address in the place of a folder, since a green gate runs no case twice."""
        row = self.board.smallest_hits[entry]
        finding = finding_of(self.name, entry, Counterexample(row.source.load(), row.result))
        return replace(finding, address=row.source.name)

    def upheld(self) -> set[Entry]:
        """The entries that are not fixed. New findings count as entries, so that accepting them changes nothing."""
        disputed = (each for each in self.board.disputed if not any(new.explains(*each[1:]) for new in self._found))
        return self.board.upheld | {entry for entry, _, _ in disputed}

    def lucky(self) -> Iterator[tuple[CaseList, dict[int, int]]]:
        return self.board.lucky([*self.board.entries, *self._found])

    def outcomes(self) -> list[Outcomes]:
        return self.board.outcomes(self.paths, self.lost)

    def notes(self) -> Iterator[str]:
        counts = self.board.caveats + Counter(compiled=sum(n["compiled"] for n in self.board.counts.values()))
        yield from (f"{self.name}: {counts[name]:,} {text}." for name, text in _CAVEATS.items() if counts[name])
        yield from self.notes_on_exits()
        if self._excused:
            yield (
                f"{self.name}: {len(self._excused):,} case(s) failed only by the luck of a stray access that another "
                f"finding has: {_some(self._excused)}."
            )
        if self._unfinished:
            yield f"{self.name}: time ran out before {self._unfinished:,} finding(s) were confirmed and shrunk."

    def notes_on_exits(self) -> list[str]:
        """An exit belongs to no case, so it has no grade."""
        exits = {message_lines(text): "; ".join(text.splitlines()[:2]) for text in sorted(self.bad_exits)}
        return [f"{self.name}, when it was asked to exit: {text}" for text in exits.values()][:_EXITS_SHOWN]

    def problems(self, command: str) -> Iterator[str]:
        """Those that `accept` clears."""
        # Under another name, its baseline may have more cases, or better grades for those that were given.
        has_lesser = any(n["unsupported"] or n["known"] or n["compiled"] for n in self.board.counts.values())
        may_be_worse = command == "check" or (has_lesser and command != "sweep")
        if self._is_left_out and may_be_worse and not self.new:
            yield f"The baseline is of other backends. Name {self.name} as it does, or accept this run to add it."
        if self.board.stale:
            yield (
                f"The baseline of {self.name} has other cases than this opsieve makes, in {_some(self.board.stale)}. "
                "Use the opsieve that wrote it; or run a build that you trust, and accept that run."
            )
        if self.lost:
            paths = (self.board.baseline.paths[digest] for digest in self.lost)
            yield (
                f"The baseline of {self.name} has stored cases that are missing or changed: {_some(paths)}. "
                "Restore them, or accept this run to drop them."
            )
        if self.board.unaccepted and self._settings.known:
            yield (
                f"{self._settings.profile} excuses {self.board.unaccepted:,} failure(s) of {self.name} that are in no "
                "baseline, so nothing shows whether they are new. Accept this run to record them."
            )


def _cause(entry: Entry) -> object:
    return entry.is_own, entry.table, entry.case, entry.note


def _some(names: Iterable[str]) -> str:
    first, *rest = sorted(set(names))
    return f"{first} and {len(rest):,} more" if rest else first
