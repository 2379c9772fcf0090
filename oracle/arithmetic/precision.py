"""The floating-point format in which data is computed: its own, unless a value policy allows less."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from ...model.dtypes import TYPES


class Precision(NamedTuple):
    roundoff: float  # the largest relative error of one operation
    smallest_normal: float
    largest: float
    exact_below: float  # whole numbers below this are values of the format


FLOAT32 = Precision(2.0**-24, 2.0**-126, TYPES["float32"].max, 2.0**24)
FLOAT16 = Precision(2.0**-11, 2.0**-14, TYPES["float16"].max, 2.0**11)

_current = ContextVar("precision", default=FLOAT32)
precision = _current.get


@contextmanager
def computing_in(format: Precision) -> Iterator[None]:
    token = _current.set(format)
    try:
        yield
    finally:
        _current.reset(token)
