"""`py:` backends in this process, which saves starting a sandbox for each run. Crashes and hangs are imitated."""

import os
import signal
import sys
import time
from types import SimpleNamespace

import numpy as np
import pytest

from opsieve.conformance.backends.base import describe
from opsieve.conformance.backends.registry import name_of, open_backend, split_name
from opsieve.conformance.execute import backend_set
from opsieve.conformance.isolation import Answer, BackendInfo, Sandbox

from . import planted, releases


class _Ended(BaseException):
    """The worker would have died, or hung."""


def _kill(number):
    raise _Ended(Answer("crash", [], f"killed by {number.name}", signal=number))


def _sleep(seconds):
    if seconds > 60:
        raise _Ended(Answer("hang", [], "no answer"))
    time.sleep(seconds)


class InlineSandbox:
    def __init__(self, spec, *, timeout=10.0, memory=0):
        self.timeout, self.memory, self.calls = timeout, memory, 0
        self._backend = backend = open_backend(split_name(spec)[1])
        abilities = True, hasattr(backend, "gradients"), True
        self.info = BackendInfo(name_of(spec), backend.format, backend.version, *abilities, None, "py")
        self.info = self.info._replace(keeps_state=backend._keeps_state)
        self.restart()

    def restart(self, layout=0):
        releases.WORKER.clear()

    close = relaunch = restart

    def start(self):
        pass

    def bad_exits(self):
        return set()

    def ask(self, requests, timeout=None):
        self.calls += len(requests)
        return [self._answer(*request) for request in requests]

    def _answer(self, model, feeds, output_gradients, allows_fallback, threads):
        self._backend.threads, outputs = threads, []
        try:
            if output_gradients is not None:
                return Answer("ran", [self._backend.gradients(model, feeds[0], output_gradients)])
            for received in map(self._backend.load(model), feeds):
                outputs.append(list(map(np.asarray, received)))
        except _Ended as ended:
            self.restart()
            return ended.args[0]._replace(outputs=outputs)
        except NotImplementedError as error:
            return Answer("unsupported", outputs, str(error))
        except Exception as error:
            return Answer("refused", outputs, describe(error))
        return Answer("ran", outputs)


def run_inline(monkeypatch):
    """Gives the list of the sandboxes that are started from now on."""
    started = []

    def start(spec, **limits):
        started.append((InlineSandbox if split_name(spec)[1].startswith("py:") else Sandbox)(spec, **limits))
        return started[-1]

    monkeypatch.setattr(backend_set, "Sandbox", start)
    monkeypatch.setattr("sys.path", [*sys.path])  # a backend adds its folder
    monkeypatch.setattr(os, "abort", lambda: _kill(signal.SIGABRT))
    for module in (planted, releases):
        monkeypatch.setattr(module, "ctypes", SimpleNamespace(string_at=lambda _: _kill(signal.SIGSEGV)))
        monkeypatch.setattr(module, "time", SimpleNamespace(sleep=_sleep))
    return started


@pytest.fixture
def inline(monkeypatch):
    return run_inline(monkeypatch)
