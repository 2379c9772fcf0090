"""The interface that every backend, built in or plugged in, implements."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from os import PathLike
from typing import TypeAlias

from ...model import Array, Format

Invoke: TypeAlias = Callable[[Sequence[Array]], list[Array]]


class Crash(Exception):
    """The runtime did something that no input excuses, though this process survived it."""


class Refusal(RuntimeError):
    """A driver refused, in words that need no Python exception's name before them."""


class CompiledOnly(Exception):
    """The backend took the model without fault, but cannot run it."""


class MalformedOutputError(Exception):
    """The runtime claimed success, but what it gave back is not a list of tensors."""


class InputOverwrittenError(Exception):
    """The runtime wrote into an input, which the caller may want to use again."""

    def __init__(self, position: int) -> None:
        super().__init__(f"it wrote into input {position}")


def check_untouched(given: Iterable[bytes], held: Iterable[Array]) -> None:
    """`held` is what the inputs hold after an invocation."""
    for position, (before, after) in enumerate(zip(given, held, strict=True)):
        if before != after.tobytes():
            raise InputOverwrittenError(position)


class Backend(ABC):
    """A runtime under test.

    From any method, `NotImplementedError` means unsupported, `Crash` a crash, `CompiledOnly` that there is no answer
    to check, and any other exception a refusal.

    A backend that can back-propagate also has `gradients(model, inputs, output_gradients)`, which returns one array
    for each floating-point graph input.
    """

    format: Format = "tflite"  # of the files that it is given
    version: str = ""  # of the runtime; empty when unknown
    reinvokes: bool = True  # False: only a model's first feed is run
    checks_models: bool = True  # False: it does not see the file, so it cannot be expected to refuse invalid ones
    forks: bool = True  # False: what it set up does not survive a fork, so each worker opens it anew
    profile: str | PathLike[str] | None = None  # a TOML profile that it ships
    threads: int = 1  # opsieve sets this before each `load`: how many the case asks for

    # For opsieve's own protocols; see `BackendInfo`.
    _protocol = ""
    _grace_seconds = 0.0
    _any_format = False
    _keeps_state = True
    # For a delegate. If it is allowed to, it leaves operators to other kernels, and lists the last model's by position.
    _allows_fallback = False
    _fallback: Sequence[int] = ()

    @abstractmethod
    def load(self, model: bytes) -> Invoke:
        """Load a model. The result maps the graph's inputs to its outputs, and may be called several times."""

    def _finish_case(self) -> None:  # noqa: B027 (most have nothing to do)
        """Called after each case, which fails if this raises."""

    def _stop_driver(self) -> str | None:
        """Waits for a `pipe:` driver to exit. Gives what went wrong, which may be nothing; None if none was running."""
        return None


def describe(error: BaseException) -> str:
    """An exception's type and text, on the understanding that its `__str__` may be broken too."""
    try:
        text = str(error).strip()
    except Exception:
        text = ""
    return f"{type(error).__name__}: {text}" if text else type(error).__name__
