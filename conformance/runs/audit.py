"""`audit`: the parts of a real model that are in scope, checked on each backend."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ...oracle.notation import expression
from ...oracle.verdict import first_trace
from ..events import Listener, Phase, Progress
from ..jobs.interrupts import interruptible
from ..results import Item, Outcome, Report
from ..settings import Settings
from ..storage.files import read_model_file
from .extract import Part, Skipped, take_apart
from .replay import with_findings
from .run import Run, open_run
from .stored_case import run_stored

_NAMED_PARTS = 4


def audit(settings: Settings, listener: Listener, path: Path) -> Report:
    data, model = read_model_file(path)
    with open_run(settings, listener) as run:
        items: list[Item] = []
        parts: list[Part] = []
        with suppress(KeyboardInterrupt), interruptible():
            found = take_apart(data, model, settings.timeout)
            items += (
                Item(each.name, "", "could not run", detail=each.reason) for each in found if isinstance(each, Skipped)
            )
            parts = [each for each in found if isinstance(each, Part)]
            listener(Phase("auditing", len(parts), "parts"))
            for done, part in enumerate(parts, 1):
                items += (_audit_part(run, position, part) for position in range(len(run.states)))
                listener(Progress(done, part.name))
            if not parts and found:
                run.problems.append(f"{path}: none of its data-movement operators could be checked.")
            elif not parts:
                run.notes.append(f"{path} has no operator that opsieve covers.")
        run.finish(shrink_known=True)
        for bug, finding in run.findings.items():
            run.findings[bug] = replace(finding, where=_where(bug.names))
        return run.report("audit", len({part.case.digest() for part in parts}), items=with_findings(run, items))


def _audit_part(run: Run, position: int, part: Part) -> Item:
    standing, result, _ = run_stored(run, position, part.name, part)
    outcome: Outcome = "passed" if standing == "passed" else "unsupported" if standing == "unsupported" else "failed"
    detail = result.message or result.summary if standing == "unsupported" else result.summary
    return Item(part.name, run.states[position].name, outcome, expression(first_trace(part.verdict)), detail)


def _where(names: list[str]) -> str:
    """A run of operators is named only if no single one fails."""
    names = [name for name in names if "operators" not in name] or names
    more = len(names) - _NAMED_PARTS
    return "; ".join(names[:_NAMED_PARTS]) + (f"; and {more} more" if more > 0 else "")
