"""Sizes beyond which a model is refused, before anything is allocated for it."""

from collections.abc import Sequence
from math import prod

from .errors import LimitError

MAX_FILE_BYTES = 2**31 - 1
MAX_RANK = 16
MAX_TENSOR_BYTES = 2**30
MAX_TENSOR_ELEMENTS = 2**28
MAX_ARENA_BYTES = 2**32
MAX_COMPUTED_PARAMETER_BYTES = 2**26  # the tensors that operators compute on the way to a parameter, together
MAX_TABLES = 500_000  # tensors, buffers, operators and the like, over the whole file
MAX_NESTING = 16  # subgraphs within subgraphs
MAX_CALLED_OPERATORS = 20_000  # run in subgraphs, for one operator of the main graph in one invocation
MAX_CALLED_ELEMENTS = 2**28  # the input elements of those subgraphs


def check_size(shape: Sequence[int], item_size: int, what: str) -> None:
    """Refuse a tensor that is too large to work on."""
    if len(shape) > MAX_RANK:
        raise LimitError(f"{what} has rank {len(shape)}; the limit is {MAX_RANK}")
    # The other axes count even if one is empty, since index arithmetic still spans them.
    elements = prod(shape) or prod(size or 1 for size in shape)
    if elements > MAX_TENSOR_ELEMENTS or elements * item_size > MAX_TENSOR_BYTES:
        raise LimitError(
            f"{what} has shape {list(shape)}; the limits for one tensor are "
            f"{MAX_TENSOR_ELEMENTS:,} elements and {MAX_TENSOR_BYTES:,} bytes"
        )


class Budget:
    """What one operator of the main graph may still spend on subgraphs. This stops an endless loop."""

    def __init__(self) -> None:
        self._operators, self._elements = MAX_CALLED_OPERATORS, MAX_CALLED_ELEMENTS

    def spend(self, operators: int, elements: int) -> None:
        """For one run of a subgraph."""
        self._operators -= max(operators, 1)
        self._elements -= elements
        if min(self._operators, self._elements) < 0:
            raise LimitError(
                f"its subgraphs may never end: the limits are {MAX_CALLED_OPERATORS:,} operators "
                f"and {MAX_CALLED_ELEMENTS:,} input elements in one invocation"
            )
