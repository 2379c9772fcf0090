"""A piece on a backend, against a reference and within the drift that correct runtimes may have."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import chain, repeat
from typing import NamedTuple

import numpy as np

from ...model import Array, Case, ModelError
from ...model.dtypes import dtype_name
from ...oracle import Bounds, Verdict
from ...oracle.value_policy import may_stand_for
from ..execute.comparison import difference
from ..execute.judging import NOT_RUN, Judged, Result, assess, on_invocation
from ..execute.outcome import Outcome
from ..execute.subject import Subject
from ..isolation import Answer, Request
from .drift import bounds_for, distances
from .extent import LARGE_BYTES
from .pieces import Piece
from .reference import REFERENCES, Expected, References
from .samples import Sample

_MOST_SHOWN = 1e9  # of an error against its bound, which may be 0
_SLOWER = 10  # than its layers alone, that a piece may be before it counts as hung


class Comparison(NamedTuple):
    """If nothing could be compared, a result that is right only says that the piece ran."""

    result: Result  # `bound_used` may be above 1. Its summary holds none of the model's values
    piece: Piece  # with the invocations that were run
    expected: Expected | None = None
    why_not: str = ""  # why nothing was compared
    resizes: bool = True  # False: it took only the first invocations


class Comparer:
    def __init__(self, subject: Subject, references: References, policy: Collection[str]) -> None:
        self._subject, self.references, self.policy = subject, references, policy
        self.names = [name for name in REFERENCES if name != subject.name]  # no backend vouches for itself

    def compare(self, piece: Piece, expected: Expected | None = None, samples: Sequence[Sample] = ()) -> Comparison:
        """`expected` may be in hand already. `samples` are of the first invocation."""
        if not (expected and expected.reference in self.names):
            expected = self.references.expected(piece, self.names)
        # Without a reference, nothing shows that the other feeds suit it.
        piece = expected.piece if expected else replace(piece, invocations=piece.invocations[:1])
        due = expected.outputs if expected else []
        answer = self._answer(piece, due)
        if isinstance(answer, str):
            return Comparison(NOT_RUN, piece, why_not=answer)
        resizes = not (answer.status == "unsupported" and answer.outputs)
        answer = answer if resizes else answer._replace(status="ran")
        result = _by_shapes(piece, due, answer)
        why_not = "" if expected else "no other runtime here can run it"
        if expected and result.outcome.kind == "passed":
            result, why_not = self._by_values(expected, answer)
        if result.outcome.kind == "passed" and samples:
            result, why_not = _by_samples(samples, answer.outputs[0][0]) or result, ""
        result = replace(result, received=answer.outputs, fallback=answer.fallback)
        return Comparison(result, piece, expected, why_not if result.outcome.kind == "passed" else "", resizes)

    def _answer(self, piece: Piece, due: list[list[Array]]) -> Answer | str:
        """Or why there is none."""
        subject = self._subject
        try:
            file = piece.file(subject.sandbox.info.format)
        except ModelError as error:
            return f"it cannot be written for this backend: {error}"
        usual = _SLOWER * (subject.usual_seconds or 0) * len(piece.graph.operators)
        subject.sandbox.restart()  # an earlier part may have corrupted the worker
        request = Request(file, piece.feeds, allows_fallback=True)
        (answer,) = subject.answers([request], (subject.timeout + usual) * len(piece.feeds))
        if answer.status == "unsupported" and answer.rewritten is not None:
            return "nothing here can run the model that the tool wrote"
        trial = _trial(piece, due, [])
        if (ended := assess(trial.verdict, answer._replace(outputs=[]))).outcome.is_slow and len(file) >= LARGE_BYTES:
            return ended.summary  # its size is the likelier cause
        answer = subject.adapted(trial, answer)
        dtypes = [piece.graph.tensors[index].dtype for index in piece.graph.outputs]
        return answer._replace(outputs=[_as_declared(own, dtypes, self.policy) for own in answer.outputs])

    def _by_values(self, expected: Expected, answer: Answer) -> tuple[Result, str]:
        """The result, and why it says nothing, if so."""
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
        if np.isnan(sizes).all():
            return result, "on the values that reach it, any result would pass; give others with --input"
        is_narrow = (bounds < sizes) | ((errors == 0) & ~np.isnan(sizes))
        return result, "" if is_narrow.any() else "correct runtimes may drift so far apart that even zeros would pass"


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
        sizes.append(abs(finite - zero).max(initial=0) if finite.size or not values.size else np.nan)
    return np.array(sizes)


def _trial(piece: Piece, due: list[list[Array]], bounds: list[list[Bounds | None]]) -> Judged:
    case = Case(piece.graph, piece.feeds)
    return Judged(case, Verdict("valid", "", "", due, frozenset(), case, [], bounds))


def _by_shapes(piece: Piece, due: list[list[Array]], answer: Answer) -> Result:
    """Whether it ran, and gave the right types and shapes."""
    anything: Bounds | None = Bounds(np.array(-np.inf), np.array(np.inf))
    return assess(_trial(piece, due, [[anything] * len(own) for own in due]).verdict, answer)


def _by_samples(samples: Sequence[Sample], output: Array) -> Result | None:
    """None if they are all right."""
    if any(difference([each.expected], [each.pick(output)], bounds=[each.bounds]) for each in samples):
        return Result(Outcome("wrong-value"), "a sample of its outputs is outside the oracle's bounds")
    return None
