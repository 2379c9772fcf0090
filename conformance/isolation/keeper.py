"""The root of a sandbox's processes. It runs no backend code, so it is always able to clean up.

It is run as a script, and uses only the standard library so that it starts quickly and stays small.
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
from pathlib import Path

_PR_SET_CHILD_SUBREAPER = 36
_LISTS_CHILDREN = Path("/proc/thread-self/children").exists()


def adopt_orphans() -> None:
    """On Linux, keep descendants below this process even when their parents die or they detach."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))


def descendants(root: int, spared: Container[int] = ()) -> list[int]:
    """Every process below one, parents first, leaving out the spared ones and theirs."""
    table = None if _LISTS_CHILDREN else _process_table()
    found = [root]
    for pid in found:
        found += [child for child in (_children(pid) if table is None else table.get(pid, ())) if child not in spared]
    return found[1:]


def _children(pid: int) -> list[int]:
    children: list[int] = []
    with suppress(OSError):
        for task in Path(f"/proc/{pid}/task").iterdir():
            with suppress(OSError):
                children += map(int, (task / "children").read_bytes().split())
    return children


def _process_table() -> dict[int, list[int]]:
    """The children of every process, for systems that do not list them."""
    table: dict[int, list[int]] = {}
    if sys.platform == "linux":
        for path in Path("/proc").glob("[0-9]*"):
            with suppress(OSError, IndexError):
                parent = (path / "stat").read_bytes().rpartition(b")")[2].split()[1]
                table.setdefault(int(parent), []).append(int(path.name))
        return table
    with subprocess.Popen(["ps", "-A", "-o", "pid=", "-o", "ppid="], stdout=subprocess.PIPE) as lister:
        for line in lister.communicate()[0].splitlines():
            pid, ppid = map(int, line.split())
            if pid != lister.pid:
                table.setdefault(ppid, []).append(pid)
    return table


def kill(pids: list[int]) -> None:
    for pid in pids:
        with suppress(OSError):
            os.kill(pid, signal.SIGKILL)


def end_descendants(spared: Container[int] = ()) -> None:
    """Kill and reap everything below this process, in rounds, since a victim may have been forking."""
    for _ in range(100):
        pids = descendants(os.getpid(), spared)
        if not pids:
            return
        kill(pids)
        for pid in pids:
            with suppress(OSError):
                os.kill(pid, 0)  # one that we may not signal would be awaited for ever
                os.waitpid(pid, 0)


def main(caller: int, events: int, descriptors: list[int], command: list[str]) -> None:
    """Run the nursery until it ends, or standard input stirs, or the caller is gone."""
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
    folder = tempfile.mkdtemp(prefix="opsieve-")
    try:
        environment = os.environ | {"TMPDIR": folder}
        nursery = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, pass_fds=descriptors, env=environment, process_group=0
        )
        # A fork of the caller may hold standard input open, so the parent is watched as well.
        while nursery.poll() is None and os.getppid() == caller:
            ready = dict(poll.poll(200))
            if 0 in ready or (woken in ready and stops & set(os.read(woken, 256))):
                return
    finally:
        end_descendants()
        shutil.rmtree(folder, ignore_errors=True)
    with suppress(OSError):
        os.write(events, f'\n["gone", {nursery.returncode or 0}]\n'.encode())


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]), [int(number) for number in sys.argv[3].split(",")], sys.argv[4:])
