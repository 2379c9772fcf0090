"""The plain models. Each purpose has several operators, since a runtime may lack any one."""

from dataclasses import replace
from math import prod
from typing import Any

import numpy as np

from ...model import Case, Operator, Quantization
from ...oracle.call import Call, Operand
from ...oracle.registry import SPECS
from ...strategies.draft import Draft, Port

_SHAPE = (1, 2, 2, 4)
_UNIT_SCALE = Quantization.per_tensor(1.0, 0)
_STRIDES = {"stride_h": 1, "stride_w": 1}


def _data(start: int = 1, dtype: str = "float32") -> Operand:
    """Every byte of every element matters, so that one which is lost or out of place shows."""
    if dtype == "int8":
        return Operand((np.arange(prod(_SHAPE), dtype=dtype) + start).reshape(_SHAPE), quantization=_UNIT_SCALE)
    return Operand(((np.arange(prod(_SHAPE), dtype="float32") + start) / np.float32(17)).reshape(_SHAPE))


def _draft(op: str, *operands: Any, **options: Any) -> Draft:
    given = (each if isinstance(each, Operand) else Operand(np.array(each, "int32"), True) for each in operands)
    return Draft((Call(op, tuple(given), {**SPECS[op].options, **options}),))


def _arithmetic(dtype: str) -> tuple[Draft, ...]:
    """Each gives its input back, so that a driver's mistake leaves the same trace as when data is only moved."""
    x = _data(dtype=dtype)

    def constant(value: Any, type: str = dtype) -> Operand:
        return Operand(np.array(value, type), True, x.quantization)

    identity, bias = np.eye(4), constant(np.zeros(4), "int32" if x.quantization else dtype)
    return (
        _draft("ADD", x, constant(np.zeros(_SHAPE))),
        _draft("MUL", x, constant(np.ones(_SHAPE))),
        _draft("RELU", x),
        _draft("FULLY_CONNECTED", x.holding(x.value.reshape(4, 4)), constant(identity), bias),
        _draft("CONV_2D", x, constant(identity.reshape(4, 1, 1, 4)), bias, **_STRIDES),
        _draft("DEPTHWISE_CONV_2D", x, constant(np.ones((1, 1, 1, 4))), bias, depth_multiplier=1, **_STRIDES),
        _draft("MAX_POOL_2D", x, filter_height=1, filter_width=1, **_STRIDES),
        _draft("AVERAGE_POOL_2D", x, filter_height=1, filter_width=1, **_STRIDES),
    )


ONE_INPUT = (
    _draft("RESHAPE", _data(), [4, 4]),
    _draft("TRANSPOSE", _data(), [0, 2, 1, 3]),
    _draft("PAD", _data(), [[0, 0], [1, 1], [0, 0], [0, 0]]),
    _draft("SLICE", _data(), [0, 0, 0, 0], list(_SHAPE)),
    _draft("STRIDED_SLICE", _data(), [0, 0, 0, 0], list(_SHAPE), [1, 1, 1, 1]),
    _draft("SPACE_TO_DEPTH", _data(), block_size=2),
    _draft("UNPACK", _data(), num=1, axis=0),
    *_arithmetic("float32"),
    *_arithmetic("int8"),
)
TWO_INPUTS = (
    _draft("CONCATENATION", _data(), _data(18), axis=1),
    _draft("PACK", _data(), _data(18), values_count=2, axis=0),
    *(_draft(op, _data(1, dtype), _data(18, dtype)) for dtype in ("float32", "int8") for op in ("ADD", "SUB")),
)
TWO_OUTPUTS = (_draft("UNPACK", _data(), num=2, axis=1), _draft("SPLIT", 1, _data(), num_splits=2))


def side_by_side(draft: Draft) -> Draft:
    """Two outputs, from two such operators that read one input."""
    return Draft(draft.calls * 2, {Port(1, "operand", 0): Port(0, "operand", 0)})


def twice(draft: Draft) -> Draft:
    return replace(draft, repeat="new-data")


def with_unknown_operator(draft: Draft) -> Case:
    """A model that no runtime can run."""
    graph = draft.case.graph
    (known,) = graph.operators
    unknown = Operator("CUSTOM:OpsieveNoSuchOperator", known.inputs, known.outputs)
    return Case(graph._replace(operators=(unknown,)), draft.case.feeds)
