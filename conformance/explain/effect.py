"""What a failing case does, in a few words that follow its notation: "returns all of x"."""

import re
import signal

import numpy as np

from ...model import Array, Case
from ...oracle import Bounds, Verdict
from ...oracle.bounds import mean_error
from ...oracle.evaluation import Trace, only_moves, traces
from ...oracle.notation import element_text, tensor_names, value_text
from ..backends.endings import MEMORY_LIMIT
from ..execute.assessment import Result
from ..execute.comparison import differing, first_difference, past_overflows, place
from ..execute.outcome import Outcome
from .unwritten import NEVER_WRITTEN, never_written

_SHORT = 20  # characters of an array that is given whole
_SANITIZER = re.compile(r"\w+Sanitizer: (?:attempting )?([A-Za-z]+(?:-[A-Za-z]+)+|SEGV|FPE|BUS|ILL)\b")


def effect(case: Case, verdict: Verdict, result: Result) -> str:
    """Empty where the evidence says no more than the kind of failure does."""
    kind, received = result.outcome.kind, result.received
    if kind in ("crash", "refused"):
        text = crash_effect(result.outcome) if kind == "crash" else "is refused"
        return text + _invocation(len(received) if len(received) < len(case.feeds) else 0)
    if verdict.status != "valid" or not verdict.expected:
        return ""
    if kind == "wrong-mean":
        return _bias(verdict, received)
    reference = result.reference and past_overflows(case, result.reference, received)
    run, position, failure = first_difference(verdict, received, reference)
    if reference:
        return _of_bits(reference[run], received[run], position) + _invocation(run)
    if kind == "wrong-dtype" and not failure:
        return "returns outputs that cannot be read" + _invocation(run)
    if not failure or failure.kind != kind:  # a value policy has excused this difference
        return ""
    expected, outputs, is_backward = verdict.expected[run], received[run], case.output_gradients is not None
    noun = "gradient" if is_backward else "output"
    if len(expected) != len(outputs):
        return f"returns {len(outputs)} {noun}{'' if len(outputs) == 1 else 's'}, not {len(expected)}{_invocation(run)}"
    bounds = verdict.bounds_in(run)[position] if verdict.bounds else None
    text = _of_output(traces(case)[run], position, expected[position], outputs[position], bounds, is_backward)
    return text + (f" in {noun} {position}" if len(expected) > 1 else "") + _invocation(run)


def crash_effect(outcome: Outcome) -> str:
    if outcome.place == MEMORY_LIMIT:
        return "exceeds the memory limit"
    where = f" at {outcome.place}" if outcome.place else ""
    if error := _SANITIZER.search(outcome.message):
        return f"crashes with {error[1] if '-' in error[1] else 'SIG' + error[1]}{where}"
    name = next((each.name for each in signal.Signals if each == outcome.signal), "")
    return f"crashes with {name}{where}" if name else f"crashes{where}"


def _invocation(run: int) -> str:
    return f" on invocation {run + 1}" if run else ""


def _bias(verdict: Verdict, received: list[list[Array]]) -> str:
    pairs = (pair for run, got in enumerate(received) for pair in zip(verdict.bounds_in(run), got, strict=False))
    error = next(filter(None, (mean_error(bounds, got) for bounds, got in pairs if bounds)), 0)
    return f"rounds too {'high' if error > 0 else 'low'} by {abs(error):.2f} steps on average" if error else ""


def _of_bits(reference: list[Array], received: list[Array], position: int) -> str:
    due, got = reference[position], received[position]
    first = int(np.argmax(differing(due, got)))
    where = (f" at {place(due.shape, first)}" if due.size > 1 else "") + (
        f" in output {position}" if received[1:] else ""
    )
    return f"returns {element_text(got.flat[first])}{where}, but the reference returns {element_text(due.flat[first])}"


def _of_output(traced: Trace, position: int, due: Array, got: Array, bounds: Bounds | None, is_backward: bool) -> str:
    if due.dtype != got.dtype:
        return f"returns {got.dtype}, not {due.dtype}"
    is_part_due = only_moves(traced.graph) and due.size < got.size
    if (is_part_due or due.shape == got.shape) and not is_backward and (name := _input_that_equals(traced, got)):
        return f"returns all of {name}" if is_part_due else f"returns {name} unchanged"
    if due.shape != got.shape:
        return f"returns shape {list(got.shape)}, not {list(due.shape)}"
    if count := np.count_nonzero(never_written(traced, due, got, bounds)):
        share = "memory that was" if count == got.size else f"{count:,} of {got.size:,} elements that were"
        return f"returns {share} {NEVER_WRITTEN}"
    is_quantized = not is_backward and traced.graph.tensors[traced.graph.outputs[position]].quantization
    return _of_values(due, got, bounds, counts_steps=bool(bounds and is_quantized and due.dtype.kind in "iu"))


def _input_that_equals(traced: Trace, got: Array) -> str:
    """Zeros match by chance, and so does one element if it could have come from elsewhere."""
    data = {name: traced.values.get(index) for index, name in tensor_names(traced.graph).items() if name[0] == "x"}
    if not any(got.tobytes()) or (got.size == 1 and (len(data) > 1 or not only_moves(traced.graph))):
        return ""
    alike = (name for name, x in sorted(data.items()) if x is not None and (x.dtype, x.shape) == (got.dtype, got.shape))
    return next((name for name in alike if np.asarray(data[name]).tobytes() == got.tobytes()), "")


def _of_values(due: Array, got: Array, bounds: Bounds | None, *, counts_steps: bool) -> str:
    wrong = np.flatnonzero(differing(due, got, bounds))
    if counts_steps:
        steps = {abs(int(got.flat[i]) - int(due.flat[i])) for i in wrong}
        return f"is off by {'up to ' if len(steps) > 1 else ''}{max(steps):,} step{'' if max(steps) == 1 else 's'}"
    if due.ndim == 1 and due.size > 1 and max(len(value_text(got)), len(value_text(due))) <= _SHORT:
        return f"returns {value_text(got)}, not {value_text(due)}"
    if got.size > 1 and not any(got.tobytes()):
        return "returns only zeros"
    if sorted(each.tobytes() for each in got.flat) == sorted(each.tobytes() for each in due.flat):
        return "returns its elements in the wrong order"
    first = int(wrong[0])
    where = f" at {place(due.shape, first)}" if due.size > 1 else ""
    return f"returns {element_text(got.flat[first])}{where}, not {element_text(due.flat[first])}"
