"""The backends of a run, which each job keeps running from one task to the next."""

import threading
from functools import partial
from typing import NamedTuple

from ..isolation import BackendInfo, Sandbox
from .declared import NOTHING_DECLARED, Declared
from .interrupts import interruptible
from .subject import Subject


class BackendSet(NamedTuple):
    run: str  # tells runs apart, so that a cluster's worker never reuses a backend that was imported for another
    names: tuple[str, ...]
    timeout: float
    memory: int  # MiB
    declared: Declared = NOTHING_DECLARED
    reference: str | None = None  # the backend with which results must be bit-exact
    value_policy: tuple[str, ...] = ()
    allows_fallback: bool = False  # as in `Request`


_open: dict[tuple[BackendSet, int], list[Subject]] = {}


def subjects(backends: BackendSet) -> list[Subject]:
    key = backends, threading.get_ident()
    if key not in _open:
        _open[key] = []
        # They all start importing before any is waited for.
        _open[key] += (_start(spec, backends) for spec in backends.names)
    return _open[key]


def _start(spec: str, backends: BackendSet) -> Subject:
    sandbox = partial(Sandbox, timeout=backends.timeout, memory=backends.memory << 20)
    reference = Subject(sandbox(backends.reference)) if backends.reference else None
    return Subject(sandbox(spec), backends.declared, backends.value_policy, reference, backends.allows_fallback)


def describe(backends: BackendSet) -> list[BackendInfo] | None:
    """Waits for the backends to be imported; None if that is interrupted."""
    started = subjects(backends)
    try:
        with interruptible():
            infos = [[sandbox.info for sandbox in subject.sandboxes] for subject in started]
            return [own for own, *_ in infos]
    except KeyboardInterrupt:
        return None


def close(backends: BackendSet) -> None:
    for key in [key for key in _open if key[0] == backends]:
        for subject in _open.pop(key):
            for sandbox in subject.sandboxes:
                sandbox.close()
