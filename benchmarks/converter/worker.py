"""A process that TensorFlow or LiteRT may crash."""

import os
import signal
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing import get_context
from typing import TypeVar

T = TypeVar("T")

_CPU_SECONDS = 5  # for one call; a conversion takes about 0.05


class Worker:
    """Calls TensorFlow and LiteRT in a process of their own. Some valid cases crash them, or make them hang."""

    def __init__(self) -> None:
        self.start()

    def start(self) -> None:
        self.pool = ProcessPoolExecutor(1, get_context("fork"), initializer=silence)

    def __call__(self, function: Callable[..., T], *arguments: object) -> T | None:
        """None for a refusal, a crash or a hang."""
        try:
            return self.pool.submit(unless_refused, function, *arguments).result()
        except BrokenProcessPool:
            self.close()
            self.start()
            return None

    def close(self) -> None:
        self.pool.shutdown()


def unless_refused(function: Callable[..., T], *arguments: object) -> T | None:
    signal.setitimer(signal.ITIMER_PROF, _CPU_SECONDS)  # its signal ends the process, also inside C++
    try:
        return function(*arguments)
    except Exception:  # their refusals share no narrower class
        return None


def silence() -> None:
    """The converter logs to both streams, partly from C++."""
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
