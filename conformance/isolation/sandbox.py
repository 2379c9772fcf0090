"""The caller's side: sends requests to a worker, enforces the limits, and replaces a worker that fails."""

from collections.abc import Iterator, Sequence
from time import monotonic
from typing import Self

from ...model import Array
from ..backends.endings import MEMORY_LIMIT, Ending, ending_of
from ..backends.registry import canonical
from ..errors import BackendError
from .memory import MemoryMeter, resident
from .messages import Answer, AnswerStatus, BackendInfo, Request
from .reaper import descendants, kill
from .transport import Log, Transport
from .wire import GarbledError, frame_pieces, pack, take_frames, unpack

IMPORT_SECONDS = 180.0
EXIT_SECONDS = 5.0  # for a `pipe:` driver, once its input has ended

_TICK = 0.02  # seconds between checks of time and memory
_BATCH_REQUESTS = 256  # kept small, because the rest of a batch is sent again when a worker dies
_BATCH_BYTES = 2**23
_REPLY_STATUSES = ("ran", "compiled", "unsupported", "refused", "malformed", "overwrote", "crash")


class Sandbox:
    """Runs requests on a backend in another process. Use it from one thread at a time.

    `timeout` is in seconds for each request. `memory` is in bytes, on top of what importing the backend took.
    """

    def __init__(self, spec: str, *, timeout: float = 10.0, memory: int = 4 * 2**30) -> None:
        self.spec = canonical(spec)
        self.timeout = timeout
        self.memory = memory
        self._transport = self._launch()
        self._info: BackendInfo | None = None
        self._error: str | None = None
        self._baseline: int | None = None  # the forkserver's memory, once it is ready
        self._worker: int | None = None
        self._meter: MemoryMeter | None = None
        self._stale = False  # replace the worker before the next batch
        self._layout = 0  # of the next worker's heap
        self._memory_due = 0.0
        self._has_driver = False  # the worker may have a `pipe:` driver running
        self._driver_exits: bool | None = None  # when it is asked to; None until it has been
        self._bad_exits: set[str] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def info(self) -> BackendInfo:
        """The backend's name, version and abilities. Waits for the import, and raises `BackendError` if that fails."""
        return self._info or self._await_import()

    def ask(self, requests: Sequence[Request], timeout: float | None = None) -> list[Answer]:
        """One answer for each request. After a crash or a hang, the rest go to a new worker."""
        answers: list[Answer] = []
        while len(answers) < len(requests):
            batch = list(_batch(requests, len(answers)))
            try:
                self._ensure_worker()
                self._has_driver = self.info.protocol == "pipe"
                answers += self._exchange(batch, self.timeout if timeout is None else timeout)
            except BaseException:
                self._abandon()  # the pipes are in an unknown state
                raise
        return answers

    def start(self) -> None:
        """Wait for the import, if that is still to do."""
        if self._baseline is None:
            self._await_import()

    def restart(self, layout: int = 0) -> None:
        """Have the next request run in a fresh worker. Each `layout` below 256 gives that another heap."""
        self._stale, self._layout = True, layout

    def relaunch(self) -> None:
        """Have the next request start from the import. Forked workers share the addresses of their libraries."""
        self._stop_driver()
        self._abandon()

    def bad_exits(self) -> set[str]:
        """Have a `pipe:` driver exit. Gives what went wrong at its exits since the last call."""
        self._stop_driver()
        found, self._bad_exits = self._bad_exits, set()
        return found

    def close(self) -> None:
        """End every process, and remove every temporary file."""
        self._error = self._error or f"the backend {self.spec} has been closed"
        try:
            self._stop_driver()
        finally:
            self._transport.close()

    def _launch(self) -> Transport:
        try:
            return Transport(self.spec)
        except (OSError, ValueError) as error:
            raise BackendError(f"cannot start a process for the backend {self.spec}: {error}") from error

    def _await(self, *names: str, seconds: float) -> bool:
        """Wait for one of some events, or for the end of the forkserver. False if time ran out."""
        clock = _Clock()
        while not any(name in self._transport.events for name in (*names, "gone")):
            if clock.elapsed() > seconds:
                return False
            self._transport.wait(0.2)
            self._transport.receive()
        return True

    def _await_import(self) -> BackendInfo:
        if self._error:
            raise BackendError(self._error)
        if self._transport.closed:
            self._transport = self._launch()
        events = self._transport.events
        in_time = self._await("ready", "error", seconds=IMPORT_SECONDS)
        if "ready" in events:
            forkserver, info = events["ready"]
            self._baseline, self._info = resident(forkserver), BackendInfo(*info)
            return self._info
        cause = ending_of(events.get("gone", 0)).message if in_time else f"not done after {IMPORT_SECONDS:g} s"
        cause = f"cannot open the backend {self.spec}: {cause} while importing"
        self._error = events.get("error") or _join(cause, self._transport.log.section(0))
        self.close()
        raise BackendError(self._error)

    def _ensure_worker(self) -> None:
        if self._error:
            raise BackendError(self._error)
        if self._baseline is not None:
            self._transport.receive()
            if self._worker is not None and not (self._stale or self._dead()):
                return
            self._end_worker()
            if "gone" in self._transport.events:  # the forkserver was itself the worker, or was killed
                self._abandon()
        self.start()
        self._transport.order_worker(self._layout)
        self._await("worker", "ended", seconds=IMPORT_SECONDS)
        self._worker, self._stale = self._transport.events.get("worker"), False
        if self._worker is None:
            cause = self._transport.events.get("error", "")
            raise BackendError(_join(f"cannot start a worker for the backend {self.spec}", cause))
        assert self._baseline is not None
        self._meter = MemoryMeter(self._worker, self._baseline)

    def _dead(self) -> bool:
        return "ended" in self._transport.events or "gone" in self._transport.events

    def _stop_driver(self) -> None:
        """Only a program that exits writes its coverage counts, and checks for leaks.

        One that ignores the first request, as the bridge to a board may, is not waited for again.
        """
        has_driver, self._has_driver = self._has_driver, False
        if not has_driver or self._worker is None or self._driver_exits is False:
            return
        events, was_stale = self._transport.events, self._stale
        self._stale = True  # a worker that waits for its driver takes no request
        self._transport.send(frame_pieces(None))
        self._await("stopped", "ended", seconds=EXIT_SECONDS)
        if "stopped" in events:
            fault, self._stale = events.pop("stopped"), was_stale
            if fault is not None:
                self._driver_exits = True
            if fault:
                self._bad_exits.add(str(fault))
        elif not self._dead():
            self._bad_exits.add(f"it was killed, as it had not exited after {EXIT_SECONDS:g} s")
            self._driver_exits = bool(self._driver_exits)
            self._end_worker(mid_request=True)

    def _end_worker(self, *, mid_request: bool = False) -> None:
        """On Linux the forkserver or the reaper adopts and kills the worker's children, so a restart needs no scan.

        Mid-request they are killed from here, so that a stuck `cmd:` program ends on other systems too.
        """
        if not mid_request:
            self._stop_driver()
        self._transport.receive()
        if self._worker is not None and not self._dead():
            children = descendants(self._worker) if mid_request else []
            for pid in (self._worker, *(child.pid for child in children)):
                kill(pid)
            if not self._await("ended", seconds=30):
                self._transport.events["gone"] = 0
        self._worker = None

    def _abandon(self) -> None:
        """Stop everything. A later request starts again from the import."""
        self._worker = self._baseline = None
        self._transport.close()

    def _exchange(self, batch: list[object], timeout: float) -> list[Answer]:
        """Send a batch and collect its answers. If the worker fails, the last answer is that request's failure."""
        transport, events = self._transport, self._transport.events
        transport.log = Log()
        events.pop("busy", None)
        events.pop("done", None)
        answers: list[Answer] = []
        outputs: list[list[Array]] = []
        unsent, clock = frame_pieces(batch), _Clock()
        transport.make_room_for(unsent)
        transport.send(unsent)
        failure: tuple[AnswerStatus, Ending] | None = None
        while not failure and "done" not in events:
            transport.wait(_TICK, eager="busy" in events, sending=bool(unsent))
            transport.receive()
            before, has_sent = len(answers), transport.send(unsent)
            try:
                for status, packed, message, signal, place, fallback in take_frames(transport.replies):
                    if packed is not None:
                        outputs.append(unpack(packed))
                    if status == "error":
                        raise BackendError(str(message))
                    if status is not None:
                        if status not in _REPLY_STATUSES or type(message) is not str or len(answers) == len(batch):
                            raise GarbledError
                        details = int(signal), str(place), tuple(map(int, fallback))
                        answers.append(Answer(status, outputs, message, None, *details))
                        outputs = []
                if "done" in events and len(answers) < len(batch):
                    raise GarbledError
            except BackendError:
                raise
            except Exception:
                failure = "malformed", Ending("the backend wrote into the worker's own pipes")
                break
            if has_sent or before != len(answers):
                clock = _Clock()
            failure = self._failure(clock.elapsed(), timeout)
        if failure:
            self._end_worker(mid_request=True)
            if len(answers) < len(batch):
                ended, (message, signal, place) = failure
                answers.append(Answer(ended, outputs, message, None, signal, place))
        return [
            answer
            if answer.status == "ran"
            else answer._replace(message=_join(answer.message, transport.log.section(i)))
            for i, answer in enumerate(answers, 1)
        ]

    def _failure(self, elapsed: float, timeout: float) -> tuple[AnswerStatus, Ending] | None:
        events = self._transport.events
        if self._dead():
            return "crash", ending_of(events["ended"] if "ended" in events else events["gone"])
        if elapsed > timeout:
            return "hang", Ending(f"no answer within {timeout:g} s")
        if monotonic() > self._memory_due:
            assert self._meter is not None
            used = self._meter.used(slow_request=elapsed >= _TICK)
            self._memory_due = monotonic() + _TICK
            if used > self.memory:
                return "crash", Ending(f"used more than {self.memory / 2**20:,.0f} MiB of memory", place=MEMORY_LIMIT)
            if used > self.memory // 2:  # replace a leaking worker before an innocent request hits the limit
                self._stale = True
        return None


class _Clock:
    """Time spent waiting. A gap between readings counts as 0.25 s at most, so Ctrl-Z does not look like a hang."""

    def __init__(self) -> None:
        self._last, self._total = monotonic(), 0.0

    def elapsed(self) -> float:
        last, self._last = self._last, monotonic()
        self._total += min(self._last - last, 0.25)
        return self._total


def _batch(requests: Sequence[Request], start: int) -> Iterator[object]:
    size = 0
    for position in range(start, min(start + _BATCH_REQUESTS, len(requests))):
        model, feeds, seeds, allows_fallback, threads = requests[position]
        packed = [pack(feed) for feed in feeds]
        yield model, packed, None if seeds is None else pack(seeds), allows_fallback, threads
        size += len(model)
        for feed in packed:
            for _, _, data, _ in feed:
                size += len(data)
        if size > _BATCH_BYTES:
            return


def _join(cause: str, printed: str) -> str:
    """With plain newlines: TFLite Micro and serial links end a line with CR LF."""
    return "\n".join([*cause.splitlines(), *printed.splitlines()])
