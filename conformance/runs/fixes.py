"""Which entries of the user's profile are fixed: all their cases pass now."""

from collections.abc import Collection, Iterator

from ...model import Case
from ..execute.assessment import Judged
from ..execute.backend_set import BackendSet, subjects
from ..explain.experiments import Experiments
from ..gate.entries import Entry
from ..results import Gone, grouped
from ..storage.case_files import load_cases
from .backend_run import BackendRun
from .run import Run


def fixed_entries(run: Run, searched: Collection[tuple[str, str]]) -> Iterator[Gone]:
    """`searched` has the operators and suites whose cases were all run. An entry for several backends needs all."""
    names = {own.name for own in run.per_backend}
    for entries in grouped(run.records.own, lambda entry: entry.table).values():
        first, backends = (
            entries[0],
            [own for own in run.per_backend if any(each.applies_to(own.name) for each in entries)],
        )
        is_whole = names.issuperset(first.backends) and all(_was_searched(entry, searched) for entry in entries)
        if is_whole and all(_is_fixed(run, own, entries) for own in backends):
            yield from (as_gone(own.name, first) for own in backends)


def as_gone(backend: str, entry: Entry) -> Gone:
    return Gone(backend, entry.op, entry.trigger.terms, entry.limit, entry.suite, entry.kinds)


def _was_searched(entry: Entry, searched: Collection[tuple[str, str]]) -> bool:
    ops = {op for op, suite in searched if suite == entry.suite}
    return bool(ops) and ops >= entry.operators


def _is_fixed(run: Run, own: BackendRun, entries: list[Entry]) -> bool:
    board, first = own.board, entries[0]
    if first.intermittent or not own.upheld().isdisjoint(entries):
        return False
    if first not in board.passing_cases:
        return not (first.case and first.case.exists()) and not board.now_passing.isdisjoint(entries)
    assert first.case and run.backends
    task = run.backends, run.per_backend.index(own), load_cases(first.case)[0].case
    return not first.any_symptom or bool(next(run.pool.map(_always_passes, [task]), False))


def _always_passes(task: tuple[BackendSet, int, Case]) -> bool:
    """A stray access may do no harm by luck."""
    backends, position, case = task
    return all(result.is_right for result in Experiments(subjects(backends)[position]).relaunched(Judged.of(case)))
