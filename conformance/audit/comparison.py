"""A piece on a backend, against a reference and within the drift that correct runtimes may have."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, repeat, takewhile
from typing import NamedTuple

import numpy as np

from ...model import Array, Case, ModelError
from ...model.dtypes import dtype_name
from ...model.subgraphs import linked
from ...oracle import Bounds, Verdict
from ...oracle.value_policy import may_stand_for
from ..execute.assessment import NOT_RUN, PASSED, Judged, Result, assess, on_invocation
from ..execute.comparison import difference
from ..execute.outcome import Outcome
from ..execute.subject import Subject
from ..isolation import Answer, Request
from .drift import bounds_for, distances
from .pieces import Piece
from .reference import REFERENCES, Expected, References
from .resources import LARGE_BYTES
from .samples import Sample

_CANNOT_RESIZE = "it cannot resize, so no other sizes were checked"
_MOST_SHOWN = 1e9  # of an error against its bound, which may be 0
_ROUNDING_STEPS = 2.5  # a bound of fewer quantized steps is as tight as any can be
_MOST_JUDGED = 4  # operators; over more, the oracle's intervals grow too wide to be worth their time
_SLOWER = 10  # a piece counts as hung after so many times the usual time of its layers


class Comparison(NamedTuple):
    """If `why_not` is set, a passing result means only that the piece ran."""

    result: Result  # `bound_used` may be above 1. Its summary holds none of the model's values
    piece: Piece  # with the invocations that were run
    expected: Expected | None = None
    why_not: str = ""  # why nothing was compared
    caveat: str = ""  # why the backend took only the first invocations, if so


class Comparer:
    def __init__(self, subject: Subject, references: References, policy: Collection[str]) -> None:
        self._subject, self.references, self.policy = subject, references, policy
        self.names = [name for name in REFERENCES if name != subject.name]  # no backend is its own reference

    def compare(self, piece: Piece, expected: Expected | None = None, samples: Sequence[Sample] = ()) -> Comparison:
        """`expected` is computed unless it is given. `samples` are of the first invocation."""
        if not (expected and expected.reference in self.names):
            expected = self.references.expected(piece, self.names)
        piece = expected.piece if expected else piece
        count, caveat = self._invocations(piece)
        # Without a reference, nothing shows that the other feeds suit it.
        piece = replace(piece, invocations=piece.invocations[: count if expected else 1])
        expected = expected and expected._replace(piece=piece, outputs=expected.outputs[:count])
        due = expected.outputs if expected else []
        answer = self._answer(piece, due)
        if isinstance(answer, str):
            return Comparison(NOT_RUN, piece, why_not=answer)
        if answer.status == "unsupported" and answer.outputs and any(tensor.is_open for tensor in piece.graph.tensors):
            answer, caveat = answer._replace(status="ran"), _CANNOT_RESIZE
        result = _by_shapes(piece, due, answer)
        why_not = "" if expected else "no other runtime here can run it"
        if expected and result.outcome.kind == "passed":
            result, why_not = self._by_values(expected, answer)
        if why_not and result.outcome.kind == "passed" and self._breaks_the_rules(piece, answer):
            result = Result(Outcome("wrong-value"), "an output is outside the oracle's bounds")
        if result.outcome.kind == "passed" and samples:
            result, why_not = _by_samples(samples, answer.outputs[0][0]) or result, ""
        result = replace(result, received=answer.outputs, fallback=answer.fallback)
        return Comparison(result, piece, expected, why_not if result.outcome.kind == "passed" else "", caveat)

    def _invocations(self, piece: Piece) -> tuple[int, str]:
        """How many of the first ones the backend's protocol can carry, and why not all."""
        info = self._subject.sandbox.info
        if info.loses_state_of(Case(linked(piece.model.graphs), piece.feeds)):
            return 1, "it cannot keep the model's state, so only the first invocation was checked"
        stored = [piece.graph.tensors[index].shape for index in piece.graph.inputs]
        unresized = sum(1 for _ in takewhile(lambda feed: [x.shape for x in feed] == stored, piece.feeds))
        if info.protocol == "cmd" and unresized < len(piece.feeds):
            return max(unresized, 1), _CANNOT_RESIZE
        return len(piece.feeds), ""

    def _answer(self, piece: Piece, due: list[list[Array]]) -> Answer | str:
        """The backend's answer, or the reason why there is none."""
        subject = self._subject
        try:
            file = piece.file(piece.format_for(subject.sandbox.info))
        except ModelError:  # whose message may name a tensor
            return f"opsieve cannot write it as a {subject.sandbox.info.format} file"
        usual = _SLOWER * (subject.usual_seconds or 0) * len(piece.graph.operators)
        subject.sandbox.restart()  # an earlier part may have corrupted the worker
        loads = [piece.feeds] if subject.sandbox.info.reinvokes else [(feed,) for feed in piece.feeds]
        requests = [Request(file, feeds, allows_fallback=True) for feeds in loads]
        answer = _joined(subject.answers(requests, (subject.timeout + usual) * len(loads[0])))
        if answer.status == "unsupported" and answer.rewritten is not None:
            return "nothing here can run the model that the tool wrote"
        trial = _trial(piece, due, [])
        if (ended := assess(trial.verdict, answer._replace(outputs=[]))).outcome.is_slow and len(file) >= LARGE_BYTES:
            return ended.summary  # its size is the likelier cause
        answer = subject.adapted(trial, answer)
        dtypes = [piece.graph.tensors[index].dtype for index in piece.graph.outputs]
        return answer._replace(outputs=[_as_declared(own, dtypes, self.policy) for own in answer.outputs])

    def _breaks_the_rules(self, piece: Piece, answer: Answer) -> bool:
        """Ask the oracle, which bounds each element: one loose element widens the drift bound of its whole output."""
        trial = judged(piece) if len(piece.graph.operators) <= _MOST_JUDGED else None
        return bool(trial and self._subject.assess(trial, answer).grade.is_failure)

    def _by_values(self, expected: Expected, answer: Answer) -> tuple[Result, str]:
        """The result, and the reason if the comparison is inconclusive."""
        errors, sizes = distances(expected.outputs, answer.outputs), _sizes(expected)
        bounds = bounds_for(errors, expected, self.references) if errors.any() else errors
        with np.errstate(all="ignore"):
            shares = np.where(errors > 0, errors / bounds, 0)
        share = float(np.nan_to_num(shares).max(initial=0))
        result = Result(Outcome("passed"), bound_used=round(min(share, _MOST_SHOWN), 4))
        if share > 1:
            worst = int(np.nanargmax(shares))
            runs = (distances([due], [got]) for due, got in zip(expected.outputs, answer.outputs, strict=False))
            run = next(run for run, own in enumerate(runs) if own[worst] > bounds[worst])
            summary = f"output {worst} is off by {errors[worst]:.3g}; correct runtimes stay within {bounds[worst]:.3g}"
            return replace(result, outcome=Outcome("wrong-value"), summary=on_invocation(run, summary)), ""
        if np.isnan(sizes).any():
            return result, "on the values that reach it, any result would pass; give others with --input"
        if ((errors == 0) | (bounds < sizes)).all():
            return result, ""
        return replace(result, bound_used=None), "correct runtimes may drift so far apart that even zeros would pass"


def judged(piece: Piece) -> Judged | None:
    """None if the oracle has no result for it."""
    with suppress(ModelError):
        if (trial := Judged.of(Case(linked(piece.model.graphs), piece.feeds))).verdict.status == "valid":
            return trial
    return None


def _joined(answers: list[Answer]) -> Answer:
    """The answers of separate loads as one answer, up to the first failure."""
    count = sum(1 for _ in takewhile(lambda answer: answer.status == "ran", answers)) + 1
    return answers[:count][-1]._replace(outputs=[own for answer in answers[:count] for own in answer.outputs])


def _as_declared(outputs: list[Array], dtypes: list[str], policy: Collection[str]) -> list[Array]:
    """A value policy may allow narrower types."""
    pairs = zip(outputs, chain(dtypes, repeat("")), strict=False)
    return [x.astype(dtype) if may_stand_for(dtype_name(x.dtype), dtype, policy) else x for x, dtype in pairs]


def _sizes(expected: Expected) -> Array:
    """For each output, how far zeros would be from it. NaN if it has elements, and none of them is finite."""
    graph, sizes = expected.piece.graph, []
    for position, tensor in enumerate(map(graph.tensors.__getitem__, graph.outputs)):
        values = np.concatenate([own[position].astype(np.float64).ravel() for own in expected.outputs])
        finite, zero = values[np.isfinite(values)], tensor.quantization.zero_point if tensor.quantization else 0
        least = _ROUNDING_STEPS if tensor.quantization else 0
        sizes.append(abs(finite - zero).max(initial=least) if finite.size or not values.size else np.nan)
    return np.array(sizes)


def _trial(piece: Piece, due: list[list[Array]], bounds: list[list[Bounds | None]]) -> Judged:
    case = Case(piece.graph, piece.feeds)
    return Judged(case, Verdict("valid", "", "", due, frozenset(), case, [], bounds))


def _by_shapes(piece: Piece, due: list[list[Array]], answer: Answer) -> Result:
    """Whether it ran, and gave the right types and shapes."""
    anything: Bounds | None = Bounds(np.array(-np.inf), np.array(np.inf))
    result = assess(_trial(piece, due, [[anything] * len(own) for own in due]).verdict, answer)
    return PASSED if result.outcome.kind == "unspecified" else result


def _by_samples(samples: Sequence[Sample], output: Array) -> Result | None:
    """None if they are all right."""
    if any(difference([each.expected], [each.pick(output)], bounds=[each.bounds]) for each in samples):
        return Result(Outcome("wrong-value"), "a sample of its outputs is outside the oracle's bounds")
    return None
