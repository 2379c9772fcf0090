"""The process that imports a backend once, and forks its workers."""

import gc
import os
import shutil
import tempfile
import traceback
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import psutil

from ..backends import Backend
from ..backends.base import describe
from ..backends.heap import vary_heap
from ..backends.registry import name_of, open_backend
from ..errors import BackendError
from .messages import BackendInfo
from .reaper import adopt_orphans, descendants, end_descendants
from .wire import Channels, event, write_all
from .worker import Worker


def main(spec: str, descriptors: list[int]) -> None:
    channels, log = Channels(*descriptors), os.dup(2)
    for descriptor in channels:
        os.set_inheritable(descriptor, False)
    try:
        backend = open_backend(spec)
        info = _info(spec, backend)
    except BaseException as error:
        text = str(error) if isinstance(error, BackendError) else f"cannot open the backend {spec}: {describe(error)}"
        write_all(channels.events, event("error", text[:4000]))
        os._exit(1)
    worker = Worker(backend, channels, log)
    gc.freeze()  # a collection in a worker would otherwise copy every page of the import
    write_all(channels.events, event("ready", [os.getpid(), info]))
    if not (backend.forks and _can_fork()):
        # Be the only worker; the sandbox starts a new forkserver for the next.
        _work(worker, channels, os.read(channels.control, 1))
    adopt_orphans()
    helpers = set(descendants(os.getpid()))  # processes that the import started; every worker may need them
    while layout := os.read(channels.control, 1):
        try:
            folder = tempfile.mkdtemp(prefix="worker-")
        except OSError as error:
            write_all(channels.events, event("error", f"cannot make a temporary folder; see TMPDIR: {error.strerror}"))
            return
        pid = os.fork()
        if pid == 0:
            os.setpgid(0, 0)
            os.environ["TMPDIR"] = tempfile.tempdir = folder
            _work(worker, channels, layout)
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        end_descendants(helpers)
        shutil.rmtree(folder, ignore_errors=True)
        write_all(channels.events, event("ended", code))


def _info(spec: str, backend: Backend) -> BackendInfo:
    return BackendInfo(
        name=name_of(spec),
        format=backend.format,
        any_format=backend._any_format,
        version=str(backend.version),
        reinvokes=bool(backend.reinvokes),
        keeps_state=bool(backend.reinvokes) and backend._keeps_state,
        gradients=callable(getattr(backend, "gradients", None)),
        checks_models=bool(backend.checks_models),
        profile=None if backend.profile is None else os.fspath(backend.profile),
        protocol=backend._protocol,
        grace=backend._grace_seconds,
    )


def _can_fork() -> bool:
    """Threads do not survive a fork, and a backend that waited for one would seem to hang."""
    return hasattr(os, "fork") and psutil.Process().num_threads() == 1


def _work(worker: Worker, channels: Channels, layout: bytes) -> NoReturn:
    try:
        vary_heap(int.from_bytes(layout))
        with suppress(OSError):  # have Linux's out-of-memory killer choose the worker first
            Path("/proc/self/oom_score_adj").write_text("1000")
        write_all(channels.events, event("worker", os.getpid()))
        worker.serve()
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)
