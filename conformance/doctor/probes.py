"""The plain models. Each purpose has several operators, since a runtime may lack any one."""

from dataclasses import replace
from math import prod
from typing import Any

import numpy as np

from ...model import Case, Operator
from ...oracle.call import Call, Operand
from ...oracle.registry import SPECS
from ...strategies.draft import Draft

_SHAPE = (1, 2, 2, 4)


def _data(start: int = 1) -> Operand:
    """Every byte of every element matters, so that one which is lost or out of place shows."""
    return Operand(((np.arange(prod(_SHAPE), dtype="float32") + start) / np.float32(17)).reshape(_SHAPE))


def _draft(op: str, *operands: Any, **options: Any) -> Draft:
    given = (each if isinstance(each, Operand) else Operand(np.array(each, "int32"), True) for each in operands)
    return Draft((Call(op, tuple(given), {**SPECS[op].options, **options}),))


ONE_INPUT = (
    _draft("RESHAPE", _data(), [4, 4]),
    _draft("TRANSPOSE", _data(), [0, 2, 1, 3]),
    _draft("PAD", _data(), [[0, 0], [1, 1], [0, 0], [0, 0]]),
    _draft("SLICE", _data(), [0, 0, 0, 0], list(_SHAPE)),
    _draft("STRIDED_SLICE", _data(), [0, 0, 0, 0], list(_SHAPE), [1, 1, 1, 1]),
    _draft("SPACE_TO_DEPTH", _data(), block_size=2),
    _draft("UNPACK", _data(), num=1, axis=0),
)
TWO_INPUTS = (
    _draft("CONCATENATION", _data(), _data(18), axis=1),
    _draft("PACK", _data(), _data(18), values_count=2, axis=0),
)
TWO_OUTPUTS = (_draft("UNPACK", _data(), num=2, axis=1), _draft("SPLIT", 1, _data(), num_splits=2))


def twice(draft: Draft) -> Draft:
    return replace(draft, repeat="new-data")


def with_unknown_operator(draft: Draft) -> Case:
    """A model that no runtime can run."""
    graph = draft.case.graph
    (known,) = graph.operators
    unknown = Operator("CUSTOM:OpsieveNoSuchOperator", known.inputs, known.outputs)
    return Case(graph._replace(operators=(unknown,)), draft.case.feeds)
