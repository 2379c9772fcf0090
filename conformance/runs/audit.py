"""`audit`: the parts of a real model that are in scope, checked on each backend."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ...model import ModelError
from ..audit.auditor import Auditor
from ..audit.extent import coverage_notes, with_room
from ..audit.groups import groups
from ..audit.parts import take_apart
from ..errors import UsageError
from ..events import Listener, Phase, Progress
from ..execute.interrupts import interruptible, requested
from ..execute.outcome import grade_of
from ..results import Item, Report
from ..settings import Settings
from ..storage.cases import load_case
from ..storage.files import read_model_file
from ..storage.inputs import read_inputs
from .run import Run, open_run

_NAMED_PARTS = 4


def audit(settings: Settings, listener: Listener, path: Path, inputs: Sequence[Path], ops: Collection[str]) -> Report:
    """A known bug fails an audit too, so entries only label its findings."""
    data, model = read_model_file(path, in_place=True)
    try:
        given = read_inputs(model.graphs[0], inputs)
    except ModelError as error:
        raise UsageError(f"{path}: {error}") from None
    with open_run(
        replace(with_room(settings, model, ops), known=False, dtypes=Settings.dtypes, without=()), listener
    ) as run:
        auditor, total = Auditor(run), sum(len(groups(graph, ops)) for graph in model.graphs)
        with suppress(KeyboardInterrupt), interruptible():
            listener(Phase("auditing", total, "parts"))
            for done, part in enumerate(take_apart(data, model, ops, given, run.settings.timeout), 1):
                auditor.audit(part)
                listener(Progress(min(done, total), part.name))
        run.explain()
        if not requested():
            if total and not auditor.checked:
                run.problems.append(f"{path}: none of its operators that are in scope could be checked.")
            elif not total:
                run.notes.append(f"{path} has no operator that this audit covers.")
            elif not given and auditor.tried_several:
                run.notes.append("Sizes or indices are left open, so several were tried. --input gives your own.")
            run.notes += (
                f"{name} passed {count:,} unsupported part(s) at the model's stored sizes. "
                "If you need no others, give an --input of those."
                for name, count in auditor.not_resized().items()
            )
            run.notes += coverage_notes(model, ops, auditor.checked)
        items = _placed(run, auditor, with_known=settings.known)
        report = run.report("audit", items=items)
        options = [each for each in report.replay_options if each != "--no-known" or not settings.known]
        return replace(report, replay_options=tuple(options), outcomes=())


def _placed(run: Run, auditor: Auditor, *, with_known: bool) -> tuple[Item, ...]:
    """The items. Each finding learns the parts that hit it, and whether it is known."""
    items, names = list(auditor.items()), defaultdict[str, dict[str, None]](dict)
    for item, folders in items:
        for folder in folders:
            names[folder][item.name] = None
    for own in run.each:
        for place, finding in enumerate(own.new):
            label = own.label_of(load_case(run.settings.out / finding.case).case, grade_of(finding.kind))
            own.new[place] = replace(finding, where=_where([*names[finding.case]]), known=with_known and bool(label))
        private = {own.folders.get(key, "") for name, key in auditor.private if name == own.name} - {""}
        run.notes += (
            f"{each} may hold some of your weights and activations: others did not fail." for each in sorted(private)
        )
    return tuple(item for item, _ in items)


def _where(names: list[str]) -> str:
    """A run of operators is named only if no single one fails."""
    names = [name for name in names if "operators" not in name] or names
    more = len(names) - _NAMED_PARTS
    return "; ".join(names[:_NAMED_PARTS]) + (f"; and {more} more" if more > 0 else "")
