"""`pipe:` backends and their C header."""

import io
import re
import subprocess
from pathlib import Path

import numpy as np
import psutil
import pytest

from opsieve.conformance.backends import frames
from opsieve.conformance.backends.frames import Ask, DamagedFrameError, Frame, FramePart, Reply
from opsieve.conformance.backends.pipe import HEADER
from opsieve.conformance.errors import BackendError
from opsieve.conformance.isolation import Answer, Request, Sandbox
from opsieve.conformance.isolation import sandbox as sandboxes
from opsieve.model import Graph, Tensor, write
from support.commands import PATIENCE, is_alive, opsieve, search
from support.drivers import PERSISTENT, WARNINGS, compiled, needs
from support.models import assert_ran, counting

pytestmark = [pytest.mark.native, needs("cc")]

ECHO = Path(__file__).with_name("echo_driver.c")
X = counting(2, 3)
MODEL = write(Graph((Tensor("uint8", (1,)), Tensor("float32", X.shape)), (), (0, 1), (0, 1)))


def feed(deed, x=X):
    return [np.frombuffer(deed.encode(), "uint8"), x]


def ask(sandbox, *feeds, **keywords):
    return sandbox.ask([Request(MODEL, feeds)], **keywords)[0]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return compiled(tmp_path_factory.mktemp("echo") / "echo", ECHO, "-fsanitize=address,undefined")


@pytest.fixture(scope="module")
def echo(program):
    with Sandbox(f"pipe:{program}") as sandbox:
        yield sandbox


def test_the_greeting_tells_the_version_and_the_abilities(echo):
    assert (echo.info.version, echo.info.gradients, echo.info.reinvokes) == ("7.1", True, True)


def test_a_model_is_invoked_many_times_and_resized(echo):
    feeds = feed("."), feed(".", X + 1), feed(".", counting(300, 300)), feed(".", counting(0, 2)), feed("P")
    assert_ran(ask(echo, *feeds), *feeds)
    assert [outputs[0].item() for outputs in ask(echo, feed("r"), feed("r", counting(4, 1))).outputs] == [0, 124]


def test_gradients_come_for_the_float_inputs(echo):
    assert_ran(echo.ask([Request(MODEL, [feed(".")], feed(".", -X))])[0], [-X])


@pytest.mark.parametrize(
    ("deed", "status", "message"),
    [
        ("p", "refused", "no\nsome chatter"),
        ("u", "unsupported", "not yet"),
        ("w", "overwrote", "it wrote into input 1"),
        ("e", "unsupported", "exited with status 77\ngiving up"),
        ("0", "crash", "the driver exited with status 0, and did not reply"),
        ("a", "crash", "killed by SIGABRT"),
        ("d", "crash", "the driver failed to unload the model: killed by SIGABRT"),
        ("D", "crash", "the driver failed to unload the model: exited with status 77"),
        ("h", "hang", "no answer within 1 s"),
        ("b", "malformed", "output 1 has 23 bytes, not a whole number of float32 elements"),
        ("s", "malformed", "output 1 has 6 elements, but its shape says [3, 3]"),
    ],
)
def test_a_failure_is_that_case_s_alone(echo, deed, status, message):
    failed, next_one = echo.ask([Request(MODEL, [feed(each)]) for each in (deed, ".")], 1 if deed == "h" else None)
    assert (failed.status, failed.message) == (status, message)
    assert_ran(next_one, feed("."))


def test_what_goes_wrong_at_an_exit_is_told_once(program, monkeypatch):
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=1")
    monkeypatch.setattr(sandboxes, "EXIT_SECONDS", PATIENCE)
    with Sandbox(f"pipe:{program}") as sandbox:
        assert_ran(ask(sandbox, feed("l")), feed("l"))
        sandbox.restart()
        assert_ran(ask(sandbox, feed("3")), feed("3"))
        leak, status = sorted(sandbox.bad_exits())
        assert re.match(r"ERROR: LeakSanitizer: detected memory leaks\nat .*invoke", leak)
        assert status == "exited with status 3\na thread is left"
        assert_ran(ask(sandbox, feed(".")), feed("."))
        assert sandbox.bad_exits() == set()


def test_a_driver_that_does_not_exit_is_killed_and_not_waited_for_again(program, monkeypatch):
    with Sandbox(f"pipe:{program}") as sandbox:
        monkeypatch.setattr(sandboxes, "EXIT_SECONDS", PATIENCE)
        assert (ask(sandbox, feed("a")).status, sandbox.bad_exits()) == ("crash", set())
        monkeypatch.setattr(sandboxes, "EXIT_SECONDS", 0.1)
        ask(sandbox, feed("i"))
        (driver,) = psutil.Process(sandbox._worker).children()
        assert sandbox.bad_exits() == {"it was killed, as it had not exited after 0.1 s"}
        assert not is_alive(driver)
        assert_ran(ask(sandbox, feed("i")), feed("i"))
        assert sandbox.bad_exits() == set()


def test_a_driver_that_hangs_is_not_asked_to_exit(echo):
    ask(echo, feed("3"))
    assert (ask(echo, feed("h"), timeout=0.3).status, echo.bad_exits()) == ("hang", set())


@needs("gcov")
def test_a_search_leaves_coverage_counts_and_notes_a_bad_exit():
    compiled("driver", *PERSISTENT, "--coverage")
    backend = "mine=pipe:sh -c './driver; exit 3'"
    ran = opsieve(*search(backend, op="PAD", cases=10, jobs=2))
    assert ran.code == 0 and "mine, when it was asked to exit: exited with status 3" in ran.report["notes"]
    counts = subprocess.check_output(["gcov", "--stdout", *Path().glob("*kernels.gcda")], text=True)
    assert re.search(r"(?m)^ *\d+:.*void pad\(", counts) and re.search(r"#####:.*void unpack\(", counts)
    assert "advice does not exit cleanly" in opsieve("doctor", "-b", backend).text


def test_an_output_needs_no_shape_until_the_model_is_resized(echo):
    assert_ran(ask(echo, feed("n")), feed("n"))
    assert ask(echo, feed("n", X.T)).status == "unsupported"


def test_a_board_on_a_serial_line(tmp_path):
    with Sandbox(f"pipe:{compiled(tmp_path / 'board', ECHO, '-DSERIAL', '-fsanitize=address')}") as board:
        assert (board.info.version, board.info.gradients) == ("", False)
        assert ask(board, feed("p")).message.endswith("some chatter")
        assert ask(board, feed(".", X.T)) == Answer("unsupported", [], "the driver cannot resize an input")
        large = write(Graph((Tensor("float32", (2000,)),), (), (0,), (0,)))
        assert board.ask([Request(large, [[counting(2000)]])])[0].message == "the driver is out of memory"
        assert_ran(ask(board, feed(".")), feed("."))


def test_a_link_that_changes_bytes_is_not_taken_for_a_wrong_kernel(program):
    with Sandbox(f"pipe:sh -c 'stdbuf -o0 tr Q R | {program}'") as sandbox:
        assert "reached the driver damaged" in ask(sandbox, feed("Q")).message
    with Sandbox(f"pipe:sh -c '{program} | stdbuf -o0 tr Q R'") as sandbox:
        assert "its checksum is wrong" in ask(sandbox, feed("Q")).message


@pytest.mark.parametrize(
    ("command", "said"), [("true", "did not reply"), ("sh -c 'echo no route >&2; exit 2'", "status 2\nno route")]
)
def test_another_program_is_refused_at_once(command, said):
    with Sandbox(f"pipe:{command}") as sandbox, pytest.raises(BackendError, match=rf"opsieve_serve\(\) does: .*{said}"):
        _ = sandbox.info


def test_the_framing_is_the_documented_one(program):
    hello = bytes.fromhex("f06f7376 00000000 01000000 00000000 02001400")
    assert frames.encode(Frame(Ask.HELLO, 1)) == hello
    given = b"noise" + hello + frames.encode(Frame(Ask.HELLO, 2)) + frames.encode(Frame(Ask.INVOKE, 1))
    _, *replies = subprocess.run(program, input=given, capture_output=True, check=True).stdout.split(frames.MAGIC)
    greeting, *others = (frames.decode(io.BytesIO(reply).read) for reply in replies)
    assert greeting == Frame(Reply.RAN, 3, [FramePart(b"7.1")])
    assert [reply.kind for reply in others] == [Reply.UNSUPPORTED] * 2


@pytest.mark.parametrize("fields", [(9, 0, 0), (0, 0, 2**30), (0, 0, 1, 17), (0, 0, 1, 0, 2**30 + 1)])
def test_an_absurd_frame_is_refused_before_it_is_read(fields):
    with pytest.raises(DamagedFrameError, match="is due"):
        frames.decode(io.BytesIO(np.array(fields, "<i4").tobytes()).read)


@needs("g++")
def test_the_header_is_printed_and_is_also_c_plus_plus():
    assert opsieve("header").text == " ".join(HEADER.read_text().split())
    command = ["g++", "-std=c++11", *WARNINGS, "-Wconversion", "-fsyntax-only", "-x", "c++", "-"]
    subprocess.run(command, input=f'#include "{HEADER}"'.encode(), check=True)


def test_the_example_is_sound(tmp_path, monkeypatch):
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=1")
    driver = compiled(tmp_path / "driver", *PERSISTENT, "-fsanitize=address,undefined")
    ran = opsieve(*search(f"pipe:{driver}", op="PAD SLICE UNPACK", suite="valid invalid", cases=100))
    assert (ran.code, ran.findings) == (0, [])
    assert "Sanitizer" not in ran.text
    assert ran.total("passed") > 0.9 * ran.report["cases"]


@needs("arm-linux-gnueabihf-gcc", "qemu-arm")
def test_a_bug_that_needs_a_32_bit_size_t_is_found_under_qemu():
    compiled("host", *PERSISTENT, "-DPLANT_32_BIT_BUG")
    compiled("arm", *PERSISTENT, "-DPLANT_32_BIT_BUG", "-static", compiler="arm-linux-gnueabihf-gcc")
    ran = opsieve(*search("arm=pipe:qemu-arm ./arm", "-b", "host=pipe:./host", op="SLICE", cases=60))
    (finding,) = ran.findings
    assert (finding["backend"], finding["trigger"], finding["opinions"]) == (
        "arm",
        ["slice.to-end"],
        {"host": "passed"},
    )
