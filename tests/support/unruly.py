"""A `py:` backend whose "model" is the name of a way to misbehave. Otherwise it returns its inputs."""

import ctypes
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from opsieve.conformance.backends import Crash

__version__ = "1.2"


class Trap:
    """Unpickling this would run a command."""

    def __reduce__(self):
        return os.system, ("exit 0",)


def throw(error):
    raise error


def chatter():
    while True:
        os.write(1, b"blah " * 1000)


def allocate():
    hoard = []
    for _ in range(100):
        hoard.append(b"x" * 2**23)
    time.sleep(60)


def litter():
    """Leaves a detached process and a temporary file, and then hangs."""
    subprocess.Popen(["sleep", "600"], start_new_session=True)
    tempfile.mkstemp()
    Path(os.environ["UNRULY_FLAG"]).touch()
    time.sleep(600)


def scribble():
    for descriptor in range(3, 64):
        try:
            os.write(descriptor, b"rubbish, and plenty of it\n")
        except OSError:
            continue


def segfault():
    print("last words")
    ctypes.string_at(0)


RUBBISH = {
    "none": lambda: None,
    "string": lambda: "output",
    "bare": lambda: np.zeros(2),
    "strings": lambda: [np.array(["a"])],
    "objects": lambda: [np.array([Trap()])],
    "trap": lambda: [Trap()],
    "lists": lambda: [[1, 2]],
    "endless": lambda: iter(int, 1),
    "absurd": lambda: [np.broadcast_to(np.float32(0), (10**6, 10**6))],
}
ACTS = {
    **RUBBISH,
    "segfault": segfault,
    "abort": os.abort,
    "quit": lambda: os._exit(0),
    "kill parent": lambda: (os.kill(os.getppid(), signal.SIGKILL), time.sleep(60)),
    "hang": lambda: time.sleep(600),
    "nap": lambda: time.sleep(0.2) or [],
    "chatter": chatter,
    "allocate": allocate,
    "litter": litter,
    "scribble": scribble,
    "refuse": lambda: print("the reason", file=sys.stderr) or throw(ValueError("no")),
    "refuse with CR LF": lambda: print("the\r\nreason\r", file=sys.stderr) or throw(ValueError("no\r\n")),
    "unsupported": lambda: throw(NotImplementedError("not here")),
    "crash": lambda: throw(Crash("stray write")),
    "exit": lambda: sys.exit(3),
    "interrupt": lambda: throw(KeyboardInterrupt),
    "print": lambda: print("noise " * 100_000) or [],
    "stdin": lambda: [np.array(len(sys.stdin.read()))],
    "pid": lambda: [np.array(os.getpid())],
    "exotic": lambda: (np.float32(2), np.arange(6, dtype=">i4").reshape(2, 3).T),
}


def run(model, inputs):
    if model == b"fragile" and inputs[0].sum() < 0:
        os.abort()
    return ACTS.get(model.decode(), lambda: inputs)()


def gradients(model, inputs, output_gradients):
    return [2 * gradient for gradient in output_gradients]
