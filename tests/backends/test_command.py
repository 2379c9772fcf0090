"""`cmd:` backends, with a shell that runs its input as the driver."""

import numpy as np
import pytest

from opsieve.conformance.backends import MalformedOutputError
from opsieve.conformance.backends.raw import read_raw_outputs
from opsieve.conformance.isolation import Answer, Request, Sandbox
from opsieve.model import Graph, Tensor, write
from support.models import assert_ran, counting

X = counting(2, 2)
COPY = 'cp "$2"1 "$3"0'


def graph(shape=X.shape):
    return Graph((Tensor("uint8", (1,)), Tensor("float32", shape)), (), (0, 1), (1,))


@pytest.fixture(scope="module")
def shell():
    spec = """cmd+circle:sh -c '. "$2"0' sh {model} {input_prefix} {output_prefix}"""
    with Sandbox(spec, timeout=30) as sandbox:

        def run(script, **keywords):
            feed = [np.frombuffer(script.encode(), "uint8"), X]
            return sandbox.ask([Request(write(graph(), "circle"), [feed, feed])], **keywords)[0]

        yield run


def test_the_first_feed_runs_on_a_file_of_the_right_format(shell):
    assert_ran(shell(f'grep -q CIR0 "$1" && test "${{1##*.}}" = circle && {COPY}'), [X])


def test_an_earlier_output_is_never_read(shell):
    assert_ran(shell(COPY), [X])
    assert shell("true") == Answer("malformed", [], "output0 was not written")


def test_a_process_left_running_is_not_awaited(shell):
    assert_ran(shell(f"{COPY}; sleep 600 &"), [X])


@pytest.mark.parametrize(
    ("script", "status", "message"),
    [
        ("echo not yet; exit 77", "unsupported", "exited with status 77\nnot yet"),
        ("echo bad axis >&2; exit 1", "refused", "exited with status 1\nbad axis"),
        ("kill -SEGV $$", "crash", "killed by SIGSEGV"),
        ("sh -c 'kill -ABRT $$'; exit $?", "crash", "killed by SIGABRT"),
        ("kill 0", "crash", "killed by SIGTERM"),
        (f"{COPY}; echo 'a.c:1:2: runtime error: shift'", "crash", "a.c:1:2: runtime error: shift"),
        ("echo '==7==ERROR: AddressSanitizer: oops'; seq 99999; exit 1", "crash", "ERROR: AddressSanitizer: oops"),
        ('cat /dev/zero > "$3"0', "malformed", "kept writing"),
        ('ln -s /dev/zero "$3"0', "malformed", "not a regular file"),
        ('mkfifo "$3"0', "malformed", "not a regular file"),
    ],
)
def test_failures(shell, script, status, message):
    answer = shell(script)
    assert answer.status == status
    assert message in answer.message


def test_endless_printing_is_a_hang(shell):
    answer = shell("yes", timeout=0.5)
    assert answer.status == "hang"
    assert len(answer.message) < 3000


def read(tmp_path, data, stated=None, declared=X.shape):
    (tmp_path / "out0").write_bytes(data)
    if stated is not None:
        (tmp_path / "out0.shape").write_bytes(stated.encode())
    (array,) = read_raw_outputs(tmp_path / "out", graph(declared))
    assert array.tobytes() == data
    return array


@pytest.mark.parametrize(
    ("elements", "stated", "declared", "shape"),
    [
        (4, None, (2, 2), (2, 2)),
        (3, None, (2, 2), (3,)),
        (5, None, (2, 2), (5,)),
        (0, None, (), (0,)),
        (4, "4,1", (2, 2), (4, 1)),
        (4, "\ufeff 1, 4,\r\n", (2, 2), (1, 4)),
        (0, "2,0", (2, 0), (2, 0)),
        (1, "1", (), ()),
        (1, "", (), ()),
        (1, "1", (1,), (1,)),
        (1, "", (1,), ()),
    ],
)
def test_the_shape_of_a_raw_output(tmp_path, elements, stated, declared, shape):
    assert read(tmp_path, counting(elements).tobytes(), stated, declared).shape == shape


@pytest.mark.parametrize(
    ("size", "stated", "cause"),
    [
        (15, None, "not a whole number"),
        (16, "2,3", r"4 elements, but out0.shape says \[2, 3\]"),
        (16, "2x2", "not comma-separated"),
        (16, "-2,-2", "not comma-separated"),
        (16, "1," * 9999, "far too long"),
        (0, "0," + "9" * 30, "impossible shape"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_an_unreadable_raw_output(tmp_path, size, stated, cause):
    with pytest.raises(MalformedOutputError, match=cause):
        read(tmp_path, bytes(size), stated)


def test_an_output_too_many(tmp_path):
    (tmp_path / "out1").touch()
    with pytest.raises(MalformedOutputError, match="the model has 1 output"):
        read(tmp_path, X.tobytes())
