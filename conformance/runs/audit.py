"""`audit`: the parts of a real model that are in scope, checked on each backend."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ...model import ModelError
from ...oracle.registry import MOVEMENT
from ..auditing.extent import coverage_notes, with_room
from ..auditing.grouping import groups
from ..auditing.parts import take_apart
from ..errors import UsageError
from ..events import Listener, Phase, Progress
from ..jobs.interrupts import interruptible
from ..results import Report
from ..settings import Settings
from ..storage.files import read_model_file
from ..storage.inputs import read_inputs
from .auditor import Auditor
from .replay import with_findings
from .run import open_run

_NAMED_PARTS = 4


def audit(
    settings: Settings, listener: Listener, path: Path, inputs: Sequence[Path] = (), ops: Collection[str] = MOVEMENT
) -> Report:
    data, model = read_model_file(path, in_place=True)
    try:
        given = read_inputs(model.graphs[0], inputs)
    except ModelError as error:
        raise UsageError(f"{path}: {error}") from None
    with open_run(with_room(settings, model, ops), listener) as run:
        auditor, total = Auditor(run), sum(len(groups(graph, ops)) for graph in model.graphs)
        with suppress(KeyboardInterrupt), interruptible():
            listener(Phase("auditing", total, "parts"))
            for done, part in enumerate(take_apart(data, model, ops, given, run.settings.timeout), 1):
                auditor.audit(part)
                listener(Progress(min(done, total), part.name))
            if total and not auditor.checked:
                run.problems.append(f"{path}: none of its operators that are in scope could be checked.")
            elif not total:
                run.notes.append(f"{path} has no operator that this audit covers.")
            elif not given and auditor.tried_several:
                run.notes.append("Sizes or indices are left open, so several were tried. --input gives your own.")
            run.notes += (
                f"{name} passed {count:,} unsupported part(s) at the model's stored sizes. "
                "If you need no others, give an --input of those."
                for name, count in (+auditor.not_resized).items()
            )
            run.notes += coverage_notes(model, ops, auditor.checked)
        run.finish(shrink_known=True)
        for bug, finding in run.findings.items():
            run.findings[bug] = replace(finding, where=_where(list(dict.fromkeys(bug.names))))
            if bug in auditor.needing_weights:
                run.notes.append(f"{finding.case} may hold some of your weights and activations: others did not fail.")
        return run.report("audit", auditor.cases, items=with_findings(run, auditor.items))


def _where(names: list[str]) -> str:
    """A run of operators is named only if no single one fails."""
    names = [name for name in names if "operators" not in name] or names
    more = len(names) - _NAMED_PARTS
    return "; ".join(names[:_NAMED_PARTS]) + (f"; and {more} more" if more > 0 else "")
