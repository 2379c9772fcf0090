"""What helps a person to see a bug: the nearest case that passes, and where the wrong values came from."""

from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np

from ...editing.edits import neighbours
from ...model import Array, Case
from ...oracle import Verdict
from ...oracle.evaluation import Trace, only_moves, origins, trace
from ...oracle.index_map import FILL
from ...oracle.notation import expression, option_text, tensor_names, type_text, value_text
from ...oracle.registry import SPECS
from ...oracle.verdict import first_trace
from ...oracle.vocabulary import essentials
from ...strategies.draft import Draft
from ..execute.assessment import Result
from ..execute.comparison import differing, place
from ..execute.coverage import as_bits
from ..gate.trigger import Trigger
from .unwritten import NEVER_WRITTEN, never_written

_MAX_CANDIDATES, _MAX_RUNS, _MAX_PLACES = 60, 12, 3


def boundary(draft: Draft, trigger: Trigger, run: Callable[[Draft], Result]) -> str:
    """The passing neighbour that differs least, and rather one without the trigger."""
    feature = min(trigger.discriminating or trigger.certain or trigger.dtypes or {""})
    feature = "invoke.threads" if draft.threads > 1 else feature
    candidates = [
        (other, _changes(draft, other)) for other in islice(neighbours(draft, feature or None), _MAX_CANDIDATES)
    ]
    candidates.sort(
        key=lambda pair: (trigger.matches(as_bits(pair[0].features)), len(pair[0].features ^ draft.features))
    )
    for other, changes in islice((pair for pair in candidates if pair[1]), _MAX_RUNS):
        if (result := run(other)).is_right:
            text = expression(first_trace(other.verdict))
            changed = text != expression(first_trace(draft.verdict))
            notated = len(other.calls) > 1 or SPECS[other.calls[0].op].notation
            if changed and notated:
                changes = [*(change for change in changes if change.startswith("x:")), text]
            return ("compiles with " if result.outcome.kind == "compiled" else "passes with ") + " and ".join(changes)
    return ""


def _changes(old: Draft, new: Draft) -> list[str]:
    if len(old.calls) != len(new.calls):
        return ["fewer operators"]
    found = [] if old.repeat == new.repeat else ["one invocation" if new.repeat == "once" else "the same shapes twice"]
    found += ["fewer invocations"] if new.repeat != "once" and new.further < old.further else []
    found += ["one thread"] if new.threads < old.threads else []
    following: list[str] = []  # an LSTM's many weights change along with any size
    lost = essentials(old.features - new.features) if old.forms != new.forms else ()
    found += ("an options table" if form == "options.none" else f"no {form}" for form in lost)
    if (old.links, old.exposed) != (new.links, new.exposed):
        found.append("no shared tensor" if old.links != new.links else "the intermediate not an output")
    for before, after in zip(old.calls, new.calls, strict=True):
        changed = (name for name, value in after.options.items() if before.options.get(name) != value)
        found += (f"{name}={option_text(name, after.options[name])}" for name in changed)
        if len(before.operands) != len(after.operands):
            found.append(f"{len(after.operands)} input(s)")
        for i, (a, b) in enumerate(zip(before.operands, after.operands, strict=False)):
            entry = SPECS[after.op].input(i)
            name = "x" if entry.role == "data" else entry.name
            if a.absent != b.absent:
                found.append(f"no {name}" if b.absent else name)
            elif a.constant != b.constant:
                found.append(f"{name} {'constant' if b.constant else 'fed at run time'}")
            elif entry.role == "data" and (a.dtype, a.shape, a.quantization) != (b.dtype, b.shape, b.quantization):
                found.append(f"x: {type_text(b.dtype, b.shape, b.quantization)}")
            elif entry.role == "parameter" and a.dtype != b.dtype:
                found.append(f"{name} as {b.dtype}")
            elif a.dtype == b.dtype and (a.shape, a.value.tobytes()) != (b.shape, b.value.tobytes()):
                (following if entry.role == "state" or i > _MAX_PLACES else found).append(
                    f"{name}={value_text(b.value, 8)}"
                )
    return list(dict.fromkeys(found or following))[: 2 * _MAX_PLACES]


def provenance(case: Case, verdict: Verdict, result: Result) -> tuple[str, ...]:
    if (
        result.outcome.kind != "wrong-value"
        or case.output_gradients is not None
        or not verdict.expected
        or not only_moves(case.graph)
    ):
        return ()
    return tuple(islice(_misplaced(case, verdict.expected, result.received), _MAX_PLACES))


def _misplaced(case: Case, expected: list[list[Array]], received: list[list[Array]]) -> Iterator[str]:
    for feed, due_arrays, got_arrays in zip(case.feeds, expected, received, strict=False):
        invocation = trace(case.graph, feed)
        maps, starts = origins(invocation)
        labels = _labels(invocation, starts)
        for i, (due, got, sources) in enumerate(zip(due_arrays, got_arrays, maps, strict=False)):
            if (due.dtype, due.shape) != (got.dtype, got.shape):
                return
            unwritten = never_written(invocation, due, got)
            for flat in np.flatnonzero(differing(due, got))[:_MAX_PLACES]:
                number, value = int(sources.flat[flat]), got.flat[flat]
                should = f"the fill, {due.flat[flat]!s}"
                for index, label in labels.items():
                    source = invocation.values[index]
                    if number != FILL and 0 <= number - starts[index] < source.size:
                        should = label + place(source.shape, number - starts[index])
                output = f"output{i if len(due_arrays) > 1 else ''}{place(due.shape, int(flat))}"
                held = f"memory that was {NEVER_WRITTEN}" if unwritten.flat[flat] else _whose(value, invocation, labels)
                yield f"{output} holds {held}; it should hold {should}"


def _labels(invocation: Trace, starts: dict[int, int]) -> dict[int, str]:
    """The tensors that elements can come from."""
    graph, names = invocation.graph, tensor_names(invocation.graph)
    moved = {
        index
        for operator in graph.operators
        for position, index in enumerate(operator.inputs)
        if SPECS[operator.name].input(position).role != "parameter"
    }
    return {
        index: "input" + names[index][1:] if names[index].startswith("x") else names[index]
        for index in starts
        if index in moved
    }


def _whose(value: np.generic, invocation: Trace, labels: dict[int, str]) -> str:
    found = [
        label + place(source.shape, int(flat))
        for index, label in labels.items()
        if (source := invocation.values[index]).dtype == value.dtype
        for flat in np.flatnonzero(~differing(source, np.full_like(source, value)))[:2]
    ]
    if len(found) == 1:
        return found[0]
    return f"{value!s}, as several input elements do" if found else f"{value!s}, which is nowhere in the input"
