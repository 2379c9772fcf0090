"""What a driver or a tool gets wrong is held against it, and what the machine lacks is not."""

import sys
from pathlib import Path

import pytest

from opsieve.conformance.execute.assessment import Judged
from opsieve.conformance.execute.subject import Subject
from opsieve.conformance.isolation import Sandbox
from opsieve.model import Case
from support.commands import opsieve, search
from support.drivers import FILES
from support.models import Fed, counting, padding, single

# Both give the right values of a TILE that repeats nothing. With an argument, they state that they are a vector.
COMMAND = """
cp ${2}0 ${3}0
test -z "$4" || echo 6 > ${3}0.shape
"""
PIPE = """
import sys
from opsieve.conformance.backends import frames
from opsieve.conformance.backends.frames import CAN_RESIZE, Ask, Frame, FramePart, Reply, decode, encode

frames.Reply = Ask  # so that `decode` takes requests
while sys.stdin.buffer.read(4):
    ask = decode(sys.stdin.buffer.read)
    parts = [FramePart(data, (len(data) // 4,) if sys.argv[1:] else shape) for data, shape in ask.parts]
    reply = Frame(Reply.RAN, CAN_RESIZE * (ask.kind == Ask.HELLO), parts if ask.kind == Ask.INVOKE else ())
    sys.stdout.buffer.write(encode(reply))
    sys.stdout.buffer.flush()
"""


def outcome(spec, case):
    with Sandbox(spec) as sandbox:
        return Subject(sandbox).run([Judged.of(case)])[0].outcome


def tile(stored_input, stored_output):
    """Of 2 by 3 elements, whatever shapes the model stores."""
    graph = single("TILE", [Fed(counting(*stored_input), (-1, 3)), [1, 1]], [stored_output]).graph
    return Case(graph, ((counting(2, 3),),))


@pytest.mark.parametrize(("flat", "kind"), [("", "passed"), ("flat", "wrong-shape")])
def test_a_flat_shape_that_a_pipe_driver_states_after_a_resize_is_wrong(flat, kind):
    Path("driver.py").write_text(PIPE)
    assert outcome(f"pipe:{sys.executable} driver.py {flat}", tile((1, 3), (1, 3))).kind == kind


@pytest.mark.parametrize(("flat", "kind"), [("", "passed"), ("flat", "wrong-shape")])
def test_a_flat_shape_that_a_command_states_for_an_open_one_is_wrong(flat, kind):
    Path("driver.sh").write_text(COMMAND)
    assert outcome(f"cmd:sh driver.sh {FILES} {flat}", tile((2, 3), (1, 1))).kind == kind


REWRITERS = """
from support.tools import appending

unknown_name = appending("CUSTOM:NoSuchOperator")

def unknown_code(model):
    return appending("SIGN")(model).replace(*(code.to_bytes(4, "little") for code in (158, 9999)))
"""


@pytest.mark.parametrize("name", ["unknown_name", "unknown_code"])
def test_a_rewriter_that_writes_an_operator_that_does_not_exist_is_wrong(name):
    Path("tool.py").write_text(REWRITERS)
    assert outcome(f"py+rewrite:tool.py:{name}", padding(counting(2))).kind == "wrong-model"


# The disk fills up for the process that imports it, whether opsieve or the driver is the first to find that out.
FULL_DISK = """
import errno, os, pathlib
write_bytes = pathlib.Path.write_bytes

def fill_up(path, data):
    if "opsieve-" in str(path.parent.name) and (os.environ["FIRST"] == "opsieve" or (path.parent / "full").exists()):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    return write_bytes(path, data)

pathlib.Path.write_bytes = fill_up
"""


@pytest.mark.parametrize("first", ["opsieve", "driver"])
def test_a_full_temporary_folder_is_not_blamed_on_the_runtime(first, tmp_path, monkeypatch):
    Path("sitecustomize.py").write_text(FULL_DISK)
    Path("driver.sh").write_text('touch "$(dirname "$1")/full"; exit 1')
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("FIRST", first)
    ran = opsieve(*search(f"cmd:sh driver.sh {FILES}", cases=4))
    assert (ran.code, ran.findings) == (2, []) and "see TMPDIR: No space left" in ran.text
    assert opsieve("accept").code == 2
