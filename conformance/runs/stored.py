"""Stored cases in a run: those of the user's corpus and profile, and those that a command is given."""

from collections.abc import Iterable, Sequence

from ...oracle.notation import expression
from ...oracle.verdict import first_trace
from ...strategies.restriction import UNRESTRICTED, Restriction
from ..errors import UsageError
from ..events import Phase
from ..execute.batch import Batch
from ..execute.outcome import Grade, grade_of
from ..execute.rows import Given
from ..results import Item, ItemOutcome
from ..storage.accept import relative_to
from ..storage.case_files import load_cases
from ..storage.cases import StoredCase
from ..storage.corpus import SHIPPED_CORPUS, cases_in_corpus
from .backend_run import BackendRun
from .run import Run

_BATCH = 100


def case_name(stored: StoredCase) -> str:
    return (stored.path.name if stored.path.is_relative_to(SHIPPED_CORPUS) else str(stored.path)) + stored.part


def own_cases(run: Run) -> list[StoredCase]:
    """Those of the corpus, and any others that the profile names."""
    entries = [entry for own in run.per_backend for entry in own.board.entries if entry.is_own]
    named = dict.fromkeys(path for entry in entries for path in (entry.case, entry.pins) if path)
    named |= dict.fromkeys(
        run.settings.profile.parent / p for own in run.per_backend for p in own.board.baseline.paths.values()
    )
    if lost := [path for entry in entries for path in (entry.case, entry.pins) if path and not path.exists()]:
        run.records.problems.append(
            f"{run.settings.profile} names {len(set(lost)):,} missing case(s), such as {lost[0]}. "
            "Restore them, or accept this run to drop them."
        )
    paths = {path.resolve(): path for path in (*cases_in_corpus(run.settings.corpus), *named) if path.exists()}
    try:
        return [stored for path in paths.values() for stored in load_cases(path)]
    except UsageError as error:
        raise UsageError(f"{error}. Restore it, or delete it") from None


def enter_corpus(run: Run, cases: Sequence[StoredCase]) -> None:
    """Record the paths of the user's corpus, and which stored cases of the baseline it lacks."""
    paths = {each.case.digest().hex(): relative_to(each.path, run.settings.profile) for each in cases}
    for own in run.per_backend:
        own.paths, own.lost = paths, [digest for digest in own.board.baseline.paths if digest not in paths]


def run_stored(run: Run, cases: Sequence[StoredCase], restriction: Restriction = UNRESTRICTED) -> None:
    for own in run.per_backend:
        _enter_pins(own, cases)
    given = [Given(case_name(each), each.case) for each in cases]
    assert run.backends is not None
    batch = Batch(run.backends, tuple(range(len(run.per_backend))), None, restriction=restriction)
    if given:
        batches = (batch._replace(given=given[start : start + _BATCH]) for start in range(0, len(given), _BATCH))
        run.execute(Phase("running stored cases", len(given)), batches)
    for own in run.per_backend:
        names = {name for name, (grade, _) in own.board.given.items() if grade == Grade.PASSED}
        passed = {each.path.resolve() for each in cases if case_name(each) in names}
        own.board.passing_cases.update(
            each for each in own.board.entries if each.case and each.case.resolve() in passed
        )


def _enter_pins(own: BackendRun, cases: Iterable[StoredCase]) -> None:
    """Until it is accepted, a pin has the grade with which it was stored."""
    files = {entry.pins.resolve() for entry in own.board.entries if entry.pins}
    for each in cases:
        if each.pinned and each.path.resolve() in files:
            own.board.baseline.stored.setdefault(each.case.digest().hex(), grade_of(each.pinned))


def items_of(run: Run, cases: Iterable[StoredCase]) -> list[Item]:
    return [
        item_of(own, case_name(each), expression(first_trace(each.verdict)), on_record=_is_on_record(own, each))
        for each in cases
        for own in run.per_backend
        if case_name(each) in own.board.given
    ]


def _is_on_record(own: BackendRun, stored: StoredCase) -> bool:
    """The case of an intermittent entry may pass by luck, which is no fix."""
    if own.name not in stored.failed_on:
        return False
    if own.board.given[case_name(stored)][0] != Grade.PASSED:
        return True
    flaky = {entry.case.resolve() for entry in own.board.entries if entry.intermittent and entry.case}
    return stored.path.resolve() not in flaky


def item_of(own: BackendRun, name: str, text: str, *, on_record: bool = False) -> Item:
    """`on_record`: the case is stored as one that fails on this backend."""
    grade, standing = own.board.given[name]
    outcomes: dict[str, ItemOutcome] = {
        "passed": "fixed" if on_record else "passed",
        "compiled": "fixed" if on_record else "compiled",
        "unspecified": "fixed" if on_record else "unspecified",
        "unsupported": "unsupported",
        "known": "still failing",
        "new": "still failing" if on_record and grade.is_failure else "failed",
    }
    detail = "" if grade == Grade.PASSED else own.summaries.get(name, "")
    return Item(name, own.name, outcomes[standing], text, detail, own.folders.get(name, ""))
