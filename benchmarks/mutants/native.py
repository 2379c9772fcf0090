"""A faulty runtime, called as if it were written in C."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache

from opsieve.conformance.backends import Crash
from opsieve.model import Array, ModelError
from opsieve.runtime import Interpreter


@contextmanager
def as_native_code() -> Iterator[None]:
    """Where Python stops an access out of bounds or a division by zero, C would crash rather than refuse."""
    try:
        yield
    except ModelError:
        raise
    except (ArithmeticError, IndexError, ValueError) as error:
        raise Crash(f"{type(error).__name__}: {error}") from error


class AsFunction:
    """A runtime as a function. The last model stays loaded, so that one invocation can leave state for the next.

    It cannot tell where a case ends, so two cases in a row with one model share their state.
    """

    def __init__(self, load: Callable[[bytes], Interpreter]) -> None:
        self._load, self._loaded = load, lru_cache(maxsize=1)(load)

    def __call__(self, model: bytes, inputs: Sequence[Array]) -> list[Array]:
        with as_native_code():
            return self._loaded(model).invoke(inputs)

    def gradients(self, model: bytes, inputs: Sequence[Array], output_gradients: Sequence[Array]) -> list[Array]:
        with as_native_code():
            return self._load(model).gradients(inputs, output_gradients)
