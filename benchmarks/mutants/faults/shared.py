"""Mistakes that several mutants share."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from opsieve.model import Array
from opsieve.runtime.parameter import Parameter
from opsieve.runtime.window import Window

Buffers: TypeAlias = Sequence[Array]


def stored_as(parameter: Parameter, dtype: str) -> Parameter:
    """The parameter after a cast to a narrower integer."""
    buffer = parameter.buffer
    return parameter if buffer is None else parameter._replace(buffer=buffer.astype(dtype).astype(np.int64))


def read_as_int32(parameter: Parameter) -> Parameter:
    """An int64 parameter, read through an int32 pointer."""
    buffer = parameter.buffer
    if buffer is None or buffer.dtype != np.int64:
        return parameter
    return parameter._replace(buffer=np.frombuffer(buffer.tobytes(), np.int32)[: buffer.size])


def holding(parameter: Parameter, values: Array) -> Parameter:
    """The parameter with other values, in their shape."""
    return Parameter(parameter.name, values.shape, values.ravel())


def contiguous(window: Window) -> Window:
    """What one memcpy from the start of the window reads."""
    return Window.whole(window.shape)._replace(offset=window.offset)


def without_tail(values: Array, lanes: int) -> Array:
    """Zeros after the last whole vector of the last axis. An axis shorter than one vector takes a plain loop."""
    size = values.shape[-1]
    return values if size < lanes else np.where(np.arange(size) < size - size % lanes, values, 0)
