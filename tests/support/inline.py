"""Saves starting a sandbox for each run, in tests that are not about processes.

`py:` backends run in this process, where crashes and hangs are imitated. Our runtime and LiteRT keep their real
sandboxes from one test to the next, and get a fresh worker for each run.
"""

import os
import signal
import sys
import time
from collections import defaultdict
from types import SimpleNamespace

import pytest

from opsieve.conformance.audit import reference
from opsieve.conformance.backends.registry import open_backend, split_name
from opsieve.conformance.execute import backend_set, subject
from opsieve.conformance.isolation import Answer, Sandbox
from opsieve.conformance.isolation.forkserver import _info
from opsieve.conformance.isolation.wire import pack, unpack
from opsieve.conformance.isolation.worker import Worker
from opsieve.conformance.runs import invoke

from . import planted, releases

_KEPT = "runtime", "litert", "litert-ref", "litert-xnnpack"
_idle = defaultdict(list)


class _Ended(BaseException):
    """The worker would have died, or hung."""


def _kill(number):
    raise _Ended(Answer("crash", [], f"killed by {number.name}", signal=number))


def _sleep(seconds):
    if seconds > 60:
        raise _Ended(Answer("hang", [], "no answer"))
    time.sleep(seconds)


class _InlineWorker(Worker):
    """The real one, without its pipes."""

    def __init__(self, backend):
        super().__init__(backend, None, None)

    def answer(self, model, feeds, seeds, allows_fallback, threads):
        self._outputs, self._ended = [], None
        packed = list(map(pack, feeds)), None if seeds is None else pack(seeds)
        status, last, message, number, place = self._answer(model, *packed, allows_fallback, threads)
        self._send((status, last))
        if self._ended:
            releases.WORKER.clear()
            return self._ended._replace(outputs=self._outputs)
        return Answer(status, self._outputs, message, signal=number, place=place)

    def _last_outputs(self, *request):
        try:
            return super()._last_outputs(*request)
        except _Ended as ended:
            (self._ended,) = ended.args
            return None

    def _send(self, reply):
        if reply[1] is not None:
            self._outputs.append(unpack(reply[1]))


class InlineSandbox:
    def __init__(self, spec, *, timeout=10.0, memory=2**32):
        self.timeout, self.memory, self.calls = timeout, memory, 0
        backend = open_backend(spec)
        self.info, self._worker = _info(spec, backend), _InlineWorker(backend)
        self.restart()

    def restart(self, layout=0):
        releases.WORKER.clear()

    close = relaunch = restart

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def start(self):
        pass

    def bad_exits(self):
        return set()

    def ask(self, requests, timeout=None):
        self.calls += len(requests)
        return [self._worker.answer(*request) for request in requests]


class _KeptSandbox(Sandbox):
    @classmethod
    def take(cls, spec, *, timeout=10.0, memory=2**32):
        sandbox = _idle[spec].pop() if _idle[spec] else cls(spec)
        sandbox.timeout, sandbox.memory = timeout, memory
        sandbox.restart()
        return sandbox

    def close(self):
        if self._error:
            super().close()
        elif self not in _idle[self.spec]:
            _idle[self.spec].append(self)


def run_inline(monkeypatch):
    """Gives the list of the sandboxes that are started from now on."""
    started = []

    def start(spec, **limits):
        is_function = split_name(spec)[1].startswith(("py:", "py+"))
        kind = InlineSandbox if is_function else _KeptSandbox.take if spec in _KEPT else Sandbox
        started.append(kind(spec, **limits))
        return started[-1]

    for module in (backend_set, subject, reference, invoke):
        monkeypatch.setattr(module, "Sandbox", start)
    monkeypatch.setattr("sys.path", [*sys.path])  # a backend adds its folder
    monkeypatch.setattr(os, "abort", lambda: _kill(signal.SIGABRT))
    for module in (planted, releases):
        monkeypatch.setattr(module, "ctypes", SimpleNamespace(string_at=lambda _: _kill(signal.SIGSEGV)))
        monkeypatch.setattr(module, "time", SimpleNamespace(sleep=_sleep))
    return started


@pytest.fixture
def inline(monkeypatch, tmp_path):
    yield run_inline(monkeypatch)
    for file in tmp_path.glob("*.py"):  # another test's backend may have the same name
        if getattr(sys.modules.get(file.stem), "__file__", None) == str(file.resolve()):
            del sys.modules[file.stem]


@pytest.fixture
def sandboxed(inline, monkeypatch):
    """Exempts the backends under test from a module's `inline`."""
    monkeypatch.setattr(backend_set, "Sandbox", Sandbox)
