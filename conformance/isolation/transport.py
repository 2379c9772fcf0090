"""The caller's end of the pipes to one reaper, its forkserver and their workers."""

import fcntl
import json
import os
import select
import subprocess
import sys
import weakref
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from . import reaper
from .wire import LOG_MARK, PIPE_BYTES, Channels

_TAIL_BYTES = 2000
_LARGE_BATCH_BYTES, _WIDE_PIPE_BYTES = 2**26, 2**20
# The reaper starts without site-packages, so it is told which folders hold its own module and psutil.
_REAPER_PATH = [str(Path(reaper.__file__).parent), str(Path(psutil.__file__).parents[1])]
_START_REAPER = (
    "import json, sys; path, *arguments = json.loads(sys.argv.pop()); sys.path += path; "
    "from reaper import main; main(*arguments)"
)
_START_FORKSERVER = (
    "import json, sys; sys.path[:], *arguments = json.loads(sys.argv.pop()); "
    f"from {__package__}.forkserver import main; main(*arguments)"
)
_ONE_THREAD = dict.fromkeys(
    (
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "MKL_NUM_THREADS",
        "VECLIB_MAXIMUM_THREADS",
        "TF_NUM_INTRAOP_THREADS",
        "TF_NUM_INTEROP_THREADS",
    ),
    "1",
)


class Log:
    """The last bytes that the backend printed: section 0 before the first request, section N during the Nth."""

    def __init__(self) -> None:
        self._sections = [b""]

    def add(self, chunk: bytes) -> None:
        self._sections[-1:] = [part[-_TAIL_BYTES:] for part in (self._sections[-1] + chunk).split(LOG_MARK)]

    def section(self, number: int) -> str:
        printed = self._sections[number] if number < len(self._sections) else b""
        return printed.decode(errors="replace").strip()


class Transport:
    def __init__(self, spec: str) -> None:
        self.events: dict[str, Any] = {}  # each event's latest value, by its name; `wire.event` lists them
        self.replies = bytearray()
        self.log = Log()
        self._partial_event = b""
        # This process keeps both ends of each pipe open, so a write never raises SIGPIPE. The exception is
        # `events`, whose end-of-file says that the reaper and everything below it have ended.
        lifeline, control, requests, replies, log, events = pipes = [os.pipe() for _ in range(6)]
        descriptors = [descriptor for pipe in pipes for descriptor in pipe if descriptor != events[1]]
        far = Channels(control[0], requests[0], replies[1], events[1])
        arguments = json.dumps([[str(path) for path in sys.path], spec, far])
        forkserver = [sys.executable, "-P", "-u", "-c", _START_FORKSERVER, arguments]
        arguments = json.dumps([_REAPER_PATH, os.getpid(), far.events, far, forkserver])
        command = [sys.executable, "-I", "-S", "-c", _START_REAPER, arguments]
        try:
            self._process = subprocess.Popen(
                command,
                stdin=lifeline[0],
                stdout=log[1],
                stderr=log[1],
                pass_fds=far,
                env={"TF_CPP_MIN_LOG_LEVEL": "2", **os.environ, **_ONE_THREAD},
                start_new_session=True,  # so that Ctrl-C in the terminal reaches only the caller
            )
        except BaseException:
            for descriptor in descriptors:
                os.close(descriptor)
            raise
        finally:
            os.close(events[1])
        self.close = weakref.finalize(self, _close, os.getpid(), self._process, lifeline[1], descriptors)
        self._control, self._requests = control[1], requests
        self._replies, self._log, self._events = replies[0], log[0], events[0]
        os.set_blocking(requests[1], False)
        self._urgent = _poller(self._events)
        self._any = _poller(self._events, self._replies, self._log)
        self._any_or_room = _poller(self._events, self._replies, self._log)
        self._any_or_room.register(requests[1], select.POLLOUT)

    @property
    def closed(self) -> bool:
        return not self.close.alive

    def order_worker(self, layout: int) -> None:
        """Discard what the last worker left in the pipes, and ask the forkserver for a new one."""
        unread = _poller(self._requests[0])
        while unread.poll(0):
            os.read(self._requests[0], PIPE_BYTES)
        self.receive()
        self.replies.clear()
        for name in ("worker", "ended", "stopped"):
            self.events.pop(name, None)
        os.write(self._control, bytes([layout]))

    def make_room_for(self, pieces: list[memoryview]) -> None:
        """Widen the pipe for a large model, and only then: Linux limits the memory of all of a user's pipes."""
        if sys.platform == "linux" and sum(map(len, pieces)) >= _LARGE_BATCH_BYTES:
            with suppress(OSError):
                fcntl.fcntl(self._requests[1], fcntl.F_SETPIPE_SZ, _WIDE_PIPE_BYTES)

    def send(self, pieces: list[memoryview]) -> bool:
        """Write what the pipe will take at once, and leave the rest in `pieces`. True if it took any."""
        took = False
        with suppress(BlockingIOError):
            while pieces:
                pieces[0], took = pieces[0][os.write(self._requests[1], pieces[0]) :], True
                if not pieces[0]:
                    del pieces[0]
        return took

    def wait(self, seconds: float, *, eager: bool = True, sending: bool = False) -> None:
        """Sleep until an event comes. `eager` also wakes for replies and prints; `sending`, also for room to write."""
        (self._any_or_room if sending else self._any if eager else self._urgent).poll(seconds * 1000)

    def receive(self) -> None:
        """Read what has arrived. Events are read first, so the replies and prints before one are never missed."""
        ready = dict(self._any.poll(0))
        if self._events in ready:
            self._read_events()
            ready = dict(self._any.poll(0))
        if self._replies in ready:
            self.replies += os.read(self._replies, PIPE_BYTES)
        if self._log in ready:
            chunk = os.read(self._log, PIPE_BYTES)
            self.log.add(chunk)
            if len(chunk) > PIPE_BYTES // 8:
                self.events["busy"] = None

    def _read_events(self) -> None:
        chunk = os.read(self._events, PIPE_BYTES)
        if not chunk:
            self.events.setdefault("gone", self._process.wait())
        *lines, self._partial_event = (self._partial_event[-PIPE_BYTES:] + chunk).split(b"\n")
        for line in filter(None, lines):
            with suppress(ValueError, TypeError):
                name, value = json.loads(line)
                self.events[name] = value


def _poller(*descriptors: int) -> "select.poll":
    poll = select.poll()
    for descriptor in descriptors:
        poll.register(descriptor, select.POLLIN)
    return poll


def _close(owner: int, process: "subprocess.Popen[bytes]", lifeline: int, descriptors: list[int]) -> None:
    try:
        if os.getpid() == owner:  # a fork of the caller does not own the sandbox
            os.write(lifeline, b"x")
            with suppress(subprocess.TimeoutExpired):
                process.wait(30)
    finally:
        for descriptor in descriptors:
            os.close(descriptor)
