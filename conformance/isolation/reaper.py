"""The root of a sandbox's processes. It runs no backend code, so it is always able to clean up.

It runs outside the package, and may import only psutil and the standard library, so that it starts quickly.
"""

import ctypes
import os
import resource
import select
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Container
from contextlib import suppress

import psutil

_PR_SET_CHILD_SUBREAPER = 36


def adopt_orphans() -> None:
    """On Linux, keep descendants below this process even when their parents die or they detach."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))


def descendants(pid: int) -> list[psutil.Process]:
    """Every process below one, parents first. This reads the whole process table, so keep it off hot paths."""
    with suppress(psutil.Error):
        return psutil.Process(pid).children(recursive=True)
    return []


def kill(pid: int) -> bool:
    """False if the process is gone, or belongs to another user."""
    with suppress(OSError):
        os.kill(pid, signal.SIGKILL)
        return True
    return False


def end_descendants(spared: Container[psutil.Process] = ()) -> None:
    """Kill and reap everything below this process, but for the `spared` children and their descendants.

    It takes rounds, because a process may fork between being listed and being killed.
    """
    for _ in range(100):
        if not _has_children():
            return
        children = [child.pid for child in psutil.Process().children() if child not in spared]
        if not children:
            return
        doomed = children + [process.pid for child in children for process in descendants(child)]
        for pid in [pid for pid in doomed if kill(pid)]:  # waiting for one that was not killed would never end
            with suppress(ChildProcessError):
                os.waitpid(pid, 0)


def _has_children() -> bool:
    """One system call, which spares the usual restart a scan of the process table. It may reap a dead child."""
    with suppress(ChildProcessError):
        os.waitpid(-1, os.WNOHANG)
        return True
    return False


def main(caller: int, events: int, descriptors: list[int], command: list[str]) -> None:
    """Run the forkserver until it ends, a stop signal comes, or the caller writes to standard input or dies."""
    adopt_orphans()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    woken, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake)
    stops = {signal.SIGTERM, signal.SIGHUP, signal.SIGINT}
    for number in (*stops, signal.SIGCHLD):
        signal.signal(number, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    poll = select.poll()
    poll.register(0, select.POLLIN)
    poll.register(woken, select.POLLIN)
    try:
        folder = tempfile.mkdtemp(prefix="opsieve-")
    except OSError as error:
        sys.exit(f"cannot make a temporary folder; see TMPDIR: {error.strerror}")
    try:
        environment = os.environ | {"TMPDIR": folder}
        forkserver = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, pass_fds=descriptors, env=environment, process_group=0
        )
        # Standard input closes when the caller dies, unless a fork of it holds the pipe: so check the parent too.
        while forkserver.poll() is None and os.getppid() == caller:
            ready = dict(poll.poll(200))
            if 0 in ready or (woken in ready and stops & set(os.read(woken, 256))):
                return
    finally:
        end_descendants()
        shutil.rmtree(folder, ignore_errors=True)
    with suppress(OSError):
        os.write(events, f'\n["gone", {forkserver.returncode or 0}]\n'.encode())
