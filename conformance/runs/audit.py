"""`audit`: the parts of a real model that are in scope, checked on each backend."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ...model import ModelError
from ...oracle.notation import expression
from ...oracle.verdict import first_trace
from ..auditing.parts import Part, take_apart
from ..errors import UsageError
from ..events import Listener, Phase, Progress
from ..jobs.interrupts import interruptible
from ..results import Item, Outcome, Report
from ..settings import Settings
from ..storage.files import read_model_file
from ..storage.inputs import read_inputs
from .replay import with_findings
from .run import Run, open_run
from .stored_case import run_stored

_NAMED_PARTS = 4


def audit(settings: Settings, listener: Listener, path: Path, inputs: Sequence[Path] = ()) -> Report:
    data, model = read_model_file(path)
    try:
        given = read_inputs(model.graphs[0], inputs)
    except ModelError as error:
        raise UsageError(f"{path}: {error}") from None
    with open_run(settings, listener) as run:
        items: list[Item] = []
        parts: list[Part] = []
        with suppress(KeyboardInterrupt), interruptible():
            found = take_apart(data, model, given, settings.timeout)
            items += (Item(part.name, "", "could not run", detail=part.fault) for part in found if not part.trials)
            parts = [part for part in found if part.trials]
            listener(Phase("auditing", len(parts), "parts"))
            for done, part in enumerate(parts, 1):
                items += (_audit_part(run, position, part) for position in range(len(run.states)))
                listener(Progress(done, part.name))
            if not parts and found:
                run.problems.append(f"{path}: none of its data-movement operators could be checked.")
            elif not parts:
                run.notes.append(f"{path} has no operator that opsieve covers.")
            elif not given and any(len(part.trials) > 1 for part in parts):
                run.notes.append("Sizes or indices are left open, so several were tried. --input gives your own.")
        run.finish(shrink_known=True)
        for bug, finding in run.findings.items():
            run.findings[bug] = replace(finding, where=_where(list(dict.fromkeys(bug.names))))
        digests = {digest for part in parts for digest in part.trials}
        return run.report("audit", len(digests), items=with_findings(run, items))


def _audit_part(run: Run, position: int, part: Part) -> Item:
    """The worst of its trials."""
    items, backend = [], run.states[position].name
    for trial in part.trials.values():
        standing, result, _ = run_stored(run, position, part.name, trial)
        # The user's model needs the operator, even if TFLite does not ask a runtime for it.
        standing = "unsupported" if result.declined else standing
        outcome: Outcome = standing if standing in ("passed", "unsupported") else "failed"
        detail = result.message or result.summary if standing == "unsupported" else result.summary
        items.append(Item(part.name, backend, outcome, expression(first_trace(trial.verdict)), detail))
    return min(items, key=lambda item: ("failed", "unsupported", "passed").index(item.outcome))


def _where(names: list[str]) -> str:
    """A run of operators is named only if no single one fails."""
    names = [name for name in names if "operators" not in name] or names
    more = len(names) - _NAMED_PARTS
    return "; ".join(names[:_NAMED_PARTS]) + (f"; and {more} more" if more > 0 else "")
