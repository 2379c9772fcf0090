"""Where tasks run: in this process, in a process for each job, or on a Dask cluster."""

import atexit
import gc
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor, wait
from contextlib import contextmanager, suppress
from itertools import islice
from typing import TypeVar

from ..errors import UsageError
from . import backend_set, interrupts
from .backend_set import BackendSet

T = TypeVar("T")
R = TypeVar("R")

# Between garbage collections. A batch of cases then comes and goes unscanned; at Python's 700 that takes 5% of a run.
_YOUNG_OBJECTS = 20_000


class Pool:
    """Runs tasks in this process."""

    jobs = 1

    def map(self, function: Callable[[T], R], tasks: Iterable[T]) -> Iterator[R]:
        """The results in order. After an interrupt no further task is started."""
        for task in tasks:
            if interrupts.requested():
                return
            yield function(task)


class _Remote(Pool):
    def __init__(self, executor: Executor, jobs: int, local: bool) -> None:
        self._executor, self.jobs, self._local = executor, jobs, local

    def map(self, function: Callable[[T], R], tasks: Iterable[T]) -> Iterator[R]:
        waiting, running = iter(tasks), deque[Future[R]]()
        while True:
            if not interrupts.requested():
                # Well ahead, so that one slow task does not leave the other jobs idle.
                more = islice(waiting, 16 * self.jobs - len(running))
                running.extend(self._executor.submit(function, task) for task in more)
            if not running:
                return
            future = running.popleft()
            while not wait([future], timeout=0.1).done:
                if interrupts.requested() and not self._local:
                    return
                if interrupts.requested():
                    _interrupt_jobs()
            try:
                yield future.result()
            except BrokenExecutor:
                if interrupts.requested():
                    return
                raise UsageError("a job's process was killed; run again with --resume, or with fewer --jobs") from None


def _interrupt_jobs() -> None:
    for child in multiprocessing.active_children():
        with suppress(ProcessLookupError):
            os.kill(child.pid or 0, signal.SIGINT)


def _start_job(backends: BackendSet) -> None:
    interrupts.hold()
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
    backend_set.subjects(backends)
    gc.set_threshold(_YOUNG_OBJECTS)
    atexit.register(backend_set.close, backends)

    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()


@contextmanager
def open_pool(backends: BackendSet, jobs: int, dask: str | None) -> Iterator[Pool]:
    if dask:
        with _cluster(backends, dask) as pool:
            yield pool
    elif jobs == 1:
        thresholds = gc.get_threshold()
        gc.set_threshold(_YOUNG_OBJECTS)
        try:
            yield Pool()
        finally:
            gc.set_threshold(*thresholds)
            backend_set.close(backends)
    else:
        context = multiprocessing.get_context("spawn")
        with ProcessPoolExecutor(jobs, context, initializer=_start_job, initargs=(backends,)) as executor:
            # The jobs start with Ctrl-C blocked, so that an early one cannot catch them importing.
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            for _ in range(jobs):
                executor.submit(int)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
            try:
                yield _Remote(executor, jobs, local=True)
            except BaseException:
                _interrupt_jobs()
                raise


@contextmanager
def _cluster(backends: BackendSet, address: str) -> Iterator[Pool]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise UsageError('--dask needs Dask: in opsieve\'s checkout, run `pip install ".[dask]"`') from None
    try:
        client = Client(address, timeout=15, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UsageError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        try:
            with suppress(KeyboardInterrupt), interrupts.interruptible():
                client.wait_for_workers(1, timeout=120)
            yield _Remote(client.get_executor(pure=False), sum(client.nthreads().values()), local=False)
        except (KilledWorker, TimeoutError, ImportError) as error:
            raise UsageError(f"the Dask cluster at {address} could not do the work: {error}") from None
        finally:
            with suppress(Exception):  # the cluster may be gone by now
                client.run(backend_set.close, backends)
