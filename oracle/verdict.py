"""The oracle's verdict on a whole case."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ..model import Array, Case
from ..model.wiring import fit_inputs
from .bounds import Bounds
from .call import Call
from .call_verdict import CallVerdict, Status
from .definitions import beyond_tflite, is_defined
from .evaluation import Trace, back_propagate, check_scope, trace, traces
from .forms import BEYOND_TFLITE, HANDMADE
from .graph_features import case_features


@dataclass(frozen=True, eq=False)
class Verdict:
    status: Status
    rule: str  # the rule broken or the gap met; empty when valid
    detail: str  # how the rule is broken
    # For each invocation, the outputs, or the gradients where the case asks for those. An invalid case has
    # them only if just an output's declaration is wrong.
    expected: list[list[Array]] | None
    # Of a single operator, its features; of a chain, those of the connections.
    features: frozenset[str]
    _case: Case = field(repr=False)
    _call_verdicts: list[CallVerdict] = field(repr=False)  # of every invocation
    # Beside `expected`, for each output that depends on arithmetic. The others must be bit-exact.
    bounds: list[list[Bounds | None]] | None = None

    def bounds_in(self, invocation: int) -> Sequence[Bounds | None]:
        return self.bounds[invocation] if self.bounds else ()

    @property
    def _calls(self) -> list[Call]:
        return [call_verdict.call for call_verdict in self._call_verdicts]

    @property
    def beyond_tflite(self) -> str:
        """Of a valid case: why a runtime may refuse it and still implement TFLite. Empty if it may not."""
        if self.status != "valid":
            return ""
        reasons = [reason for form, reason in BEYOND_TFLITE.items() if form in self.features]
        return next(filter(None, reasons or map(beyond_tflite, self._calls)), "")

    @property
    def convertible(self) -> bool:
        """Whether a converter could write the model: TFLite defines its calls, and it has no form that none writes."""
        is_usual = self.status == "valid" and self.features.isdisjoint(HANDMADE)
        return is_usual and all(map(is_defined, self._calls))


def judge(case: Case) -> Verdict:
    """Valid, invalid or unspecified. Raises ModelError if the graph is out of scope or the inputs do not fit."""
    check_scope(case.graph)
    for feed in case.feeds:
        fit_inputs(case.graph, feed)
    return judge_trusted(case)


def judge_trusted(case: Case, first: Sequence[CallVerdict] = ()) -> Verdict:
    """`judge` for a case that is known to be in scope and to fit.

    `first` has the call verdicts of the first invocation, if the caller has them already.
    """
    runs = traces(case, first=first)
    fault = next((fault for each in runs if (fault := each.fault)), None)
    outputs = [each.outputs for each in runs]
    expected = [each for each in outputs if each is not None] if all(each is not None for each in outputs) else None
    if case.output_gradients is not None:
        expected = None if fault else [back_propagate(runs[0], case.output_gradients)]
    features = frozenset(case_features(case, runs[0].call_verdicts, (each.call_verdicts[0] for each in runs[1:])))
    calls = [call_verdict for each in runs for call_verdict in each.call_verdicts]
    bounds = [each.output_bounds for each in runs] if expected and any(each.bounds for each in runs) else None
    if fault is None:
        return Verdict("valid", "", "", expected, features, case, calls, bounds)
    detail = fault.notes.breaches.get(fault.rule, "")
    return Verdict(fault.status, fault.rule, detail, expected, features, case, calls, bounds)


def all_call_verdicts(verdict: Verdict) -> list[CallVerdict]:
    """The call verdicts of every invocation, in order."""
    return verdict._call_verdicts


def last_call_verdicts(verdict: Verdict) -> list[CallVerdict]:
    """The call verdicts of a valid case's last invocation."""
    return verdict._call_verdicts[-len(verdict._case.graph.operators) :]


def first_trace(verdict: Verdict) -> Trace:
    return trace(verdict._case.graph, verdict._case.feeds[0])
