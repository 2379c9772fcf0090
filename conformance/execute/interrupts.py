"""Ctrl-C, held back until it can be taken without losing what was found."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_requested = _armed = False


def requested() -> bool:
    return _requested


def _handle(_signal: int, _frame: FrameType | None) -> None:
    global _requested, _armed
    _requested = True
    if _armed:
        _armed = False
        raise KeyboardInterrupt


def hold() -> None:
    """From now on, an interrupt only takes effect inside `interruptible`."""
    for number in _SIGNALS:
        signal.signal(number, _handle)


@contextmanager
def held() -> Iterator[None]:
    """`hold`, for a while. Inside another `held` it changes nothing."""
    global _requested
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGINT) is _handle:
        yield
        return
    before = [signal.getsignal(number) for number in _SIGNALS]
    hold()
    try:
        yield
    finally:
        for number, handler in zip(_SIGNALS, before, strict=True):
            signal.signal(number, handler)
        _requested = False


@contextmanager
def interruptible() -> Iterator[None]:
    """Raises KeyboardInterrupt once, as soon as an interrupt comes or if one came before."""
    global _armed
    _armed = True
    try:
        if _requested:
            raise KeyboardInterrupt
        yield
    finally:
        _armed = False
