"""The backends that a job keeps running from one unit to the next."""

import threading
from typing import NamedTuple

from ..isolation import BackendInfo, Sandbox
from ..judging import Subject
from .interrupts import interruptible


class Bench(NamedTuple):
    run: str  # tells runs apart, so that a cluster's worker never reuses a backend that was imported for another
    backends: tuple[str, ...]
    timeout: float
    memory: int  # MiB


_open: dict[tuple[Bench, int], list[Subject]] = {}


def subjects(bench: Bench) -> list[Subject]:
    key = bench, threading.get_ident()
    if key not in _open:
        _open[key] = []
        for spec in bench.backends:  # they all start importing before any is waited for
            _open[key].append(Subject(Sandbox(spec, timeout=bench.timeout, memory=bench.memory << 20), bench.timeout))
    return _open[key]


def describe(bench: Bench) -> list[BackendInfo] | None:
    """Waits for the backends to be imported; None if that is interrupted."""
    started = subjects(bench)
    try:
        with interruptible():
            return [subject.sandbox.info for subject in started]
    except KeyboardInterrupt:
        return None


def close(bench: Bench) -> None:
    for key in [key for key in _open if key[0] == bench]:
        for subject in _open.pop(key):
            subject.sandbox.close()
