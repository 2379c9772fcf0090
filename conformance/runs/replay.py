"""`replay` and `shrink`: stored cases, and cases of the fixed suite, run again."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ...oracle.registry import SPECS
from ...strategies.lists import Selection
from ..errors import UsageError
from ..events import Listener, Phase
from ..execute.assessment import op_of
from ..execute.batch import Batch
from ..execute.interrupts import requested
from ..execute.rows import CaseList
from ..gate.baseline import LINE
from ..results import SUITES, Item, Report
from ..settings import Settings
from ..storage.case_files import load_cases
from ..storage.cases import StoredCase, load_case
from ..storage.corpus import SHIPPED_CORPUS, find_cases
from .plan import has_suite
from .run import Run, jobs_for, open_run
from .stored import items_of, run_stored
from .untested import without_a_pass

_ADDRESS = re.compile(rf"({'|'.join(SPECS)})/({'|'.join(SUITES)})/(\d{{1,9}})", re.IGNORECASE)


def address_in(path: Path) -> re.Match[str] | None:
    return None if path.exists() else _ADDRESS.fullmatch(str(path))


def replay(settings: Settings, listener: Listener, paths: Sequence[Path]) -> Report:
    addresses = {path: match for path in paths if (match := address_in(path))}
    cases, unread = _loaded(
        find_cases([path for path in paths if path not in addresses] if paths else [SHIPPED_CORPUS])
    )
    if not paths:
        cases = [each for each in cases if {*settings.selected_ops} >= {*op_of(each.case.graph).split("+")}]
    count = len(cases) + len(addresses)
    if not (count or unread):
        where = ", ".join(map(str, paths)) or f"the shipped corpus for {', '.join(settings.selected_ops)}"
        raise UsageError(f"there is no case to replay in {where}")
    with open_run(settings, listener, min(jobs_for(settings, count), count or 1)) as run:
        if batches := [batch for match in addresses.values() for batch in _batches(run, *match.groups())]:
            run.execute(Phase("replaying", None), batches)
        return replay_in(run, cases, unread)


def replay_in(run: Run, cases: Sequence[StoredCase], unread: Sequence[Item] = ()) -> Report:
    """A finding is shown by a stored case as it is, rather than by one made from it."""
    run_stored(run, cases)
    run.explain(keeps_cases=True)
    return run.report("replay", items=_items(run, cases, unread))


def shrink(settings: Settings, listener: Listener, path: Path) -> Report:
    cases, unread = _loaded(find_cases([path]))
    with open_run(replace(settings, known=False), listener) as run:
        run_stored(run, cases)
        run.explain()
        items, digests = _items(run, cases, unread), {each.case.digest() for each in cases}
        findings = [finding for own in run.per_backend for finding in own.new]
        if not findings and not run.problems:
            run.notes.append("Nothing fails, so there is nothing to shrink.")
        if any("out of scope" in item.detail for item in unread):
            run.notes.append("For a model with other operators in it, use `opsieve audit`.")
        for finding in findings:
            if load_case(settings.out / finding.case).case.digest() in digests:
                run.notes.append(f"{finding.case} is your case as it was, with any names and weights that it has.")
        return run.report("shrink", items=items)


def _loaded(paths: Sequence[Path]) -> tuple[list[StoredCase], list[Item]]:
    """The cases, and an item for each that cannot be read."""
    cases, unread = [], []
    for path in paths:
        try:
            cases += load_cases(path)
        except UsageError as error:
            unread.append(Item(str(path), "", "could not run", detail=str(error)))
    return cases, unread


def _batches(run: Run, op: str, suite: str, text: str) -> Iterator[Batch]:
    """The rest of its line in the baseline is drawn too, since their hash shows that it is the same case."""
    op, suite, number = op.upper(), suite.lower(), int(text)
    for position, own in enumerate(run.per_backend):
        selection = Selection(run.settings.selected_ops, run.settings.restriction(), own.info.rewrites)
        cases = own.board.baseline.lists.get((op, suite)) or CaseList(op, suite, selection)
        if not (has_suite(op, suite) and cases.case(number)):
            raise UsageError(f"{op}/{suite}/{number}: the fixed suite has no such case")
        line = [each for each in own.board.baseline.numbers(cases) if each // LINE == number // LINE]
        assert run.backends is not None
        yield Batch(run.backends, (position,), cases, sorted({*line, number}), only=frozenset([number]))


def _items(run: Run, cases: Sequence[StoredCase], unread: Sequence[Item]) -> tuple[Item, ...]:
    if unread:
        run.problems.append(f"{len(unread)} of {len(cases) + len(unread)} case(s) could not be run.")
    for own in run.per_backend if run.cases.total() and not requested() else ():
        if not any(tally.tested or tally.unspecified for tally in own.board.tallies()):
            run.problems.append(without_a_pass(own.name, own.board.tallies(), own.board.first_rejection))
    return (*items_of(run, cases), *unread)
