"""What a rewritten model computes: by the oracle's rules, or on LiteRT where those do not reach."""

import re
from collections.abc import Callable, Collection, Sequence
from typing import NoReturn

import numpy as np

from ...model import (
    Case,
    Graph,
    InputError,
    InvalidModelError,
    LimitError,
    ModelError,
    Tensor,
    UnsupportedModelError,
    read,
    read_model,
)
from ...model.conversion import convert
from ...model.dtypes import NUMPY_TYPES, QUANTIZABLE
from ...model.subgraphs import linked
from ...oracle import judge
from ...oracle.notation import type_text
from ...oracle.registry import SPECS
from ...oracle.value_policy import may_stand_for
from ..isolation import Answer, Request
from .assessment import assess

RunOnLiteRT = Callable[[Request], Answer]

_UNRESOLVED = re.compile(r"unresolved custom op: (\S+?)\.?$", re.MULTILINE)


def with_outputs(request: Request, answer: Answer, on_litert: RunOnLiteRT, policy: Collection[str]) -> Answer:
    """A tool's answer, with the outputs of its model. "malformed" then stands for any model that must not be run."""
    if answer.status == "malformed":
        return Answer("malformed", [], f"it gave {answer.message}", b"")
    if answer.status != "ran":
        return answer
    data = answer.outputs[0][0].tobytes()
    try:
        return _evaluated(request, data, on_litert, policy)._replace(rewritten=data)
    except (UnsupportedModelError, LimitError) as error:
        return Answer("unsupported", [], f"its model is untested: {error}", data)
    except InvalidModelError as error:
        return Answer("malformed", [], f"its model is invalid: {error}", data)
    except InputError as error:
        return Answer("malformed", [], f"its model has another interface: {error}", data)
    except ModelError as error:
        return Answer("malformed", [], f"its model is malformed: {error}", data)


def _evaluated(request: Request, data: bytes, on_litert: RunOnLiteRT, policy: Collection[str]) -> Answer:
    first, model = read_model(request.model), read_model(data)
    if model.format != first.format:
        raise InputError(f"it is a {model.format} file")
    graph = linked(model.graphs)
    if unknown := [each.name for own in model.graphs for each in own.operators if each.name.startswith("UNKNOWN:")]:
        raise InvalidModelError(f"no operator has the code {unknown[0].removeprefix('UNKNOWN:')}")
    _check_interface(first.graphs[0], graph, policy)
    dtypes = [NUMPY_TYPES[graph.tensors[index].dtype] for index in graph.inputs]
    with np.errstate(over="ignore", invalid="ignore"):  # under a value policy
        feeds = tuple(tuple(map(np.ndarray.astype, feed, dtypes)) for feed in request.feeds)
    try:
        verdict = judge(Case(graph, feeds))
    except (UnsupportedModelError, LimitError) as error:
        return _by_litert(request, Request(data, feeds), on_litert, str(error))
    if verdict.status == "invalid":
        raise InvalidModelError(f"it breaks {verdict.rule}: {verdict.detail}")
    if verdict.status == "unspecified":
        return _by_litert(request, Request(data, feeds), on_litert, f"it is unspecified ({verdict.rule})")
    assert verdict.expected is not None
    return Answer("ran", verdict.expected)


def _check_interface(first: Graph, graph: Graph, policy: Collection[str]) -> None:
    """Inputs and outputs keep their places and their meaning. Shapes are checked by running."""
    for noun, old, new in (("input", first.inputs, graph.inputs), ("output", first.outputs, graph.outputs)):
        if len(old) != len(new):
            raise InputError(f"there are {len(new)} {noun}s, not {len(old)}")
        for position, (due, got) in enumerate(zip(_tensors(first, old), _tensors(graph, new), strict=True)):
            if _meaning(due) != _meaning(got) and not may_stand_for(got.dtype, due.dtype, policy):
                texts = (type_text(each.dtype, each.shape, each.quantization) for each in (got, due))
                raise InputError(f"{noun} {position} is {', not '.join(texts)}")


def _tensors(graph: Graph, indices: Sequence[int]) -> list[Tensor]:
    return [graph.tensors[index] for index in indices]


def _meaning(tensor: Tensor) -> object:
    used = tensor.quantization if tensor.dtype in QUANTIZABLE else None
    return tensor.dtype, used and (used.scales, used.zero_points)


def _by_litert(first: Request, rewritten: Request, on_litert: RunOnLiteRT, reason: str) -> Answer:
    """LiteRT has bugs of its own, so its wrong answer counts only if it gets the first model right."""

    def run(request: Request) -> Answer:
        if read_model(request.model).format != "tflite":
            request = request._replace(model=convert(request.model, "tflite", SPECS).data)
        return on_litert(request)

    def untested(cause: str) -> NoReturn:
        raise UnsupportedModelError(f"{reason}, and LiteRT {cause}")

    verdict = judge(Case(read(first.model), tuple(map(tuple, first.feeds))))
    answer = run(rewritten)
    if answer.status == "refused" and (unresolved := _UNRESOLVED.search(answer.message)):
        raise InvalidModelError(f"neither the first model nor LiteRT has the operator {unresolved[1]}")
    if answer.status != "ran":
        untested("does not run it")
    if not (assess(verdict, answer).is_right or assess(verdict, run(first)).is_right):
        untested("fails on the first model too")
    return answer._replace(message=f"Its model was run on LiteRT: {reason}.")
