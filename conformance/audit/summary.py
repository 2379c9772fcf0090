"""The result of an audit of one backend: findings, an item for each part, and what was and was not checked."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ...model import Graph
from ..execute.outcome import Grade
from ..results import Finding, Item, ItemOutcome, grouped
from ..runs.stored import item_of
from .auditor import WHOLE, Auditor, Check, Checked
from .findings import anonymous, finding_of, saved
from .parts import Part, part_name

_WORST_FIRST = ("failed", "unsupported", "compiled", "passed", "could not run")
_NAMED_PARTS = 4


class Summary:
    """Make it once the oracle's failures are explained."""

    def __init__(self, auditor: Auditor, graph: Graph, out: Path) -> None:
        self._auditor, self._own, self._out = auditor, auditor.own, out
        self._private = {self._own.folders[row] for row in auditor.private if row in self._own.folders}
        self._findings: dict[int, Finding] = {}  # of the failures against a reference, by their identity
        self._hits = defaultdict[str, list[Part]](list)  # by folder, the parts that hit a finding
        self._add_findings()
        items = list(map(self._item, auditor.parts))
        self._unchecked = list(_unchecked(graph, auditor, items))
        self.items = [self._whole(), *items]
        self._own.new = [replace(each, where=_where(self._hits[each.case]) or auditor.where) for each in self._own.new]

    def _add_findings(self) -> None:
        """Layers of one operator that fail in one way are one finding. The smallest shows it."""
        auditor, name = self._auditor, self._own.name
        checks = (
            each for _, own in auditor.parts for each in own if auditor.counts(each) and each.result.grade.is_failure
        )
        failures = [check.failure for check in (*checks, auditor.whole) if check.failure]
        for alike in grouped(failures, lambda each: (each.piece.graph.operators[-1].name, each.result.grade)).values():
            smallest = min(alike, key=lambda each: sum(tensor.size for tensor in each.piece.graph.tensors))
            if smallest is auditor.whole.failure and not auditor.where:  # the user's whole model is never copied
                finding = replace(finding_of(name, smallest), op=WHOLE)
                is_private = bool(finding.message)
            else:
                shown, is_private = anonymous(smallest, auditor.comparer)
                finding = saved(finding_of(name, shown), shown, self._out)
            self._own.new.append(replace(finding, hits=len(alike)))
            self._findings |= dict.fromkeys(map(id, alike), finding)
            if is_private:
                self._private.add(finding.case)

    def _whole(self) -> Item:
        auditor, check, name = self._auditor, self._auditor.whole, self._own.name
        result, outcome = check.result, _outcome_of(check)
        # The backend's message may name the user's tensors, so only a finding has it.
        detail = check.why_not or result.summary or f"invoked {auditor.invocations} time(s)"
        if outcome == "passed" and not check.by:
            outcome = "passed" if auditor.is_split and not self._unchecked else "not compared"
            detail += ", so shorter stretches were compared" if auditor.is_split else ""
        ran_on = name if result.answered else ""
        return Item(WHOLE, name, outcome, "", detail, self._folder_of(check), None, ran_on, check.by, result.bound_used)

    def _item(self, checked: Checked) -> Item:
        """A part counts by its worst check. One that could not be checked alone rests on the whole model."""
        (part, checks), auditor = checked, self._auditor
        has_run, is_fallback = auditor.whole.result.answered, part.layer in auditor.fallback
        ran_on = "" if part.layer is None or not has_run else "fallback" if is_fallback else self._own.name
        item = Item(part.name, self._own.name, "could not run", layer=part.layer, ran_on=ran_on)
        # A pass on fallback kernels says nothing of the delegate, if that runs the layer in the model.
        is_delegated = ran_on == self._own.name
        usable = [
            each for each in checks if auditor.counts(each) and not (is_delegated and _passed_on_fallback(part, each))
        ]
        items = [self._of_check(item, check) for check in usable]
        for folder in {each.finding for each in items} - {""}:
            self._hits[folder].append(part)
        worst = min(items, key=lambda each: _WORST_FIRST.index(each.outcome), default=item)
        if worst.outcome != "could not run":
            shares = [each.bound_used for each in items if each.bound_used is not None]
            return replace(worst, bound_used=max(shares) if shares and worst.outcome == "passed" else worst.bound_used)
        reasons = (check.why_not for check in checks if check.why_not)
        detail = next(reasons, part.fault if not checks else "the backend does not take it alone")
        if part.layer in auditor.compared or (part.layer is None and part.is_called and auditor.compared):
            return replace(item, outcome="passed", checked_by=WHOLE, detail=detail)
        return replace(item, detail=detail)

    def _of_check(self, item: Item, check: Check) -> Item:
        result = check.result
        if check.row:
            judged = item_of(self._own, check.row, "")
            is_private = check.row in self._auditor.private and not judged.finding  # which would bring a warning
            outcome, detail = judged.outcome, result.summary if is_private else judged.detail
        else:
            finding = self._findings.get(id(check.failure))
            outcome = _outcome_of(check) if check.by or result.grade != Grade.PASSED else "could not run"
            # What the backend said may hold the user's inputs.
            is_quotable = not finding and check.failure and not check.failure.piece.secret
            detail = result.outcome.message if is_quotable else result.summary
        share = 0.0 if result.bound_used is None and outcome == "passed" else result.bound_used
        by = check.by if outcome in ("passed", "failed", "compiled") else ""
        return replace(
            item, outcome=outcome, detail=detail, finding=self._folder_of(check), checked_by=by, bound_used=share
        )

    def _folder_of(self, check: Check) -> str:
        finding = self._findings.get(id(check.failure))
        return finding.case if finding else self._own.folders.get(check.row, "")

    def warnings(self) -> Iterator[str]:
        for folder in sorted(self._private):
            yield (
                f"This report and {folder} may hold some of your weights, names or inputs: the failure needs them."
                if folder
                else f"This report has a message of {self._own.name} about your whole model, which may hold its names."
            )

    def notes(self) -> Iterator[str]:
        name, layers = self._own.name, [part for part, _ in self._auditor.parts if part.layer is not None]
        if fallback := Counter(part.ops[0] for part in layers if part.layer in self._auditor.fallback):
            ops = ", ".join(op if count == 1 else f"{op} ({count:,})" for op, count in fallback.most_common())
            yield f"{name} left {fallback.total():,} of {len(layers):,} layers to fallback kernels: {ops}."
        if self._auditor.caveat:
            yield f"{name}: {self._auditor.caveat}."

    def problems(self) -> Iterator[str]:
        """What was not checked. It matters only if nothing failed."""
        whole, name, unchecked = self.items[0], self._own.name, self._unchecked
        if whole.outcome in ("could not run", "not compared"):
            yield f"The whole model was not checked on {name}: {whole.detail}."
        if unchecked and whole.outcome != "compiled":
            yield f"{len(unchecked):,} layer(s) could not be checked on {name}, such as {unchecked[0]}."


def _unchecked(graph: Graph, auditor: Auditor, items: list[Item]) -> Iterator[str]:
    """The layers that were checked neither alone nor together with others. `items` are those of the parts."""
    checked = set(auditor.compared)
    for (part, _), item in zip(auditor.parts, items, strict=True):
        if item.checked_by and part.layer is not None:
            checked.update(part.positions)
        elif not (item.checked_by or part.is_called) and len(part.ops) == 1:
            yield part.name
    yield from (part_name(graph, [position]) for position in range(len(graph.operators)) if position not in checked)


def _outcome_of(check: Check) -> ItemOutcome:
    outcomes: dict[Grade, ItemOutcome] = {
        Grade.PASSED: "passed", Grade.COMPILED: "compiled", Grade.NOT_RUN: "could not run",
        Grade.UNSUPPORTED: "unsupported", Grade.REFUSED: "unsupported",
    }  # fmt: skip
    return outcomes.get(check.result.grade, "failed")


def _passed_on_fallback(part: Part, check: Check) -> bool:
    """The layer is the last operator of its part."""
    return check.result.is_right and len(part.positions) - 1 in check.result.fallback


def _where(parts: list[Part]) -> str:
    """A run of operators is named only if no single one fails."""
    names = [part.name for part in parts if len(part.ops) == 1] or [part.name for part in parts]
    more = len(names) - _NAMED_PARTS
    return "; ".join(names[:_NAMED_PARTS]) + (f"; and {more} more" if more > 0 else "")
