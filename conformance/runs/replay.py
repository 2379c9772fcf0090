"""`replay` and `shrink`: stored cases, run again."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ...oracle.notation import expression
from ...oracle.verdict import first_trace
from ..attribution.bug import Bug, Example
from ..errors import UsageError
from ..events import Listener, Phase, Progress
from ..jobs.interrupts import interruptible, requested
from ..results import Item, Outcome, Report
from ..settings import Settings
from ..storage.cases import StoredCase, load_case
from ..storage.corpus import SHIPPED_CORPUS, find_cases, within_scope
from .run import Run, open_run
from .stored_case import run_stored
from .untested import without_a_pass


def replay(settings: Settings, listener: Listener, paths: Sequence[Path]) -> Report:
    folders = find_cases(paths) if paths else within_scope(find_cases([SHIPPED_CORPUS]), settings.ops)
    with open_run(settings, listener) as run:
        items, digests = replay_folders(run, folders, keep=True)
        run.finish(shrink=False)
        return run.report("replay", len(digests), items=with_findings(run, items))


def shrink(settings: Settings, listener: Listener, path: Path) -> Report:
    folders = find_cases([path])
    with open_run(replace(settings, known=False), listener) as run:
        items, digests = replay_folders(run, folders, keep=False)
        run.finish()
        if not run.findings and not run.problems:
            run.notes.append("Nothing fails, so there is nothing to shrink.")
        if any(item.outcome == "could not run" and "out of scope" in item.detail for item in items):
            run.notes.append("For a model with other operators in it, use `opsieve audit`.")
        for finding in run.findings.values():
            if load_case(settings.out / finding.case).case.digest() in digests:
                run.notes.append(f"{finding.case} is your case as it was, with any names and weights that it has.")
        return run.report("shrink", len(digests), items=with_findings(run, items))


def with_findings(run: Run, items: list[Item]) -> tuple[Item, ...]:
    """Each item pointing at its finding."""
    folders = {(finding.backend, name): finding.case for bug, finding in run.findings.items() for name in bug.names}
    return tuple(replace(item, finding=folders.get((item.backend, item.name), "")) for item in items)


def replay_folders(run: Run, folders: list[Path], keep: bool) -> tuple[list[Item], set[bytes]]:
    """With `keep`, a finding is shown by a stored case as it is, rather than by one made from it."""
    items, digests, unread = [], set(), 0
    shown: dict[Bug, Example] = {}
    run.listener(Phase("replaying", len(folders)))
    with suppress(KeyboardInterrupt), interruptible():
        for done, folder in enumerate(folders, 1):
            name = folder.name if folder.is_relative_to(SHIPPED_CORPUS) else str(folder)
            try:
                stored = load_case(folder)
            except UsageError as error:
                items.append(Item(name, "", "could not run", detail=str(error)))
                unread += 1
                continue
            digests.add(stored.case.digest())
            items += (_replay_one(run, position, name, stored, shown) for position in range(len(run.states)))
            run.listener(Progress(done, folder.name))
    for bug, example in shown.items() if keep else ():
        bug.example = example
    if unread:
        run.problems.append(f"{unread} of {len(folders)} case(s) could not be run.")
    for state in run.states if digests and not requested() else ():
        if not any(tally.tested for tally in state.tallies()):
            run.problems.append(without_a_pass(state.name, state.tallies(), state.excuse))
    return items, digests


def _replay_one(run: Run, position: int, name: str, stored: StoredCase, shown: dict[Bug, Example]) -> Item:
    backend, case, verdict = run.states[position].name, stored.case, stored.verdict
    standing, result, blamed = run_stored(run, position, name, stored)
    for bug in blamed:
        example = Example(case, result)
        shown[bug] = min(example, shown.get(bug, example), key=lambda each: each.rank)
    on_record = backend in stored.failed_on
    outcome: Outcome = "still failing" if on_record or standing == "known" else "failed"
    if standing in ("passed", "compiled", "unsupported"):
        outcome = "fixed" if on_record and standing != "unsupported" else standing
    return Item(name, backend, outcome, expression(first_trace(verdict)), result.summary or result.message)
