"""The Cortex-M example under QEMU: a fault is a crash with a place."""

import re
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

from opsieve.conformance.backends.pipe import HEADER
from opsieve.conformance.isolation import Request, Sandbox
from opsieve.model import Graph, Tensor, write
from support.commands import PATIENCE, opsieve, search
from support.drivers import PERSISTENT, compiled, needs
from support.models import assert_ran
from support.paths import CHECKOUT

pytestmark = [pytest.mark.native, needs("arm-none-eabi-gcc", "qemu-system-arm")]

BOARD = CHECKOUT / "examples" / "cortex-m"
FAULTY = Path(__file__).with_name("faulty_board.c")
QEMU = "qemu-system-arm -M mps2-an385 -display none -semihosting -kernel"
MODEL = write(Graph((Tensor("uint8", (1,)),), (), (0,), (0,)))


def firmware(target, *arguments):
    flags = "-mcpu=cortex-m3", "-g", "--specs=nano.specs", "--specs=rdimon.specs", "-nostartfiles", "-DNO_MAIN"
    board = "-T", BOARD / "board.ld", *sorted(BOARD.glob("*.c"))
    return compiled(target, *flags, *board, *arguments, compiler="arm-none-eabi-gcc")


def ask(sandbox, deed):
    return sandbox.ask([Request(MODEL, [[np.uint8([ord(deed)])]])], PATIENCE)[0]


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    return firmware(tmp_path_factory.mktemp("board") / "faulty.elf", FAULTY)


@pytest.fixture(scope="module")
def board(image):
    with Sandbox(f"pipe:{QEMU} {image}") as sandbox:
        yield sandbox


@pytest.mark.parametrize(
    ("deed", "said", "died_of"),
    [
        ("n", "access to a bad address", signal.SIGSEGV),
        ("w", "access to a bad address", signal.SIGSEGV),
        ("m", "access to a bad address", signal.SIGSEGV),
        ("j", "jump to a bad address", signal.SIGSEGV),
        ("d", "division by zero", 0),
        ("u", "undefined instruction", 0),
        ("a", "abort() was called", signal.SIGABRT),
        ("A", "Assertion `zero' failed", signal.SIGABRT),
    ],
)
def test_a_fault_is_a_crash_at_its_line(board, deed, said, died_of):
    line = FAULTY.read_text().partition(f"case '{deed}'")[0].count("\n") + 1
    answer = ask(board, deed)
    assert (answer.status, answer.place, answer.signal) == ("crash", f"faulty_board.c:{line}", died_of)
    assert said in answer.message


def test_the_board_runs_again_after_a_stack_overflow_or_a_wild_output(board):
    overflow, wild, sound = (ask(board, deed) for deed in "so.")
    assert (overflow.status, overflow.message.splitlines()[0]) == ("crash", "HardFault: stack overflow")
    assert wild.status == "crash" and "access to a bad address" in wild.message
    assert_ran(sound, [np.uint8([ord(".")])])


def test_a_case_too_large_for_the_link_is_unsupported(board):
    def status(kib):
        model = write(Graph((Tensor("uint8", (kib, 1024)),), (), (0,), (0,)))
        return board.ask([Request(model, [[np.zeros((kib, 1024), "uint8")]])], PATIENCE)[0].status

    assert (status(128), status(129)) == ("ran", "unsupported")  # the input and the output count together


def test_without_the_elf_file_the_place_is_an_address(image):
    with Sandbox(f"pipe:sh -c '{QEMU} {image}'") as sandbox:
        place = ask(sandbox, "d").place
    assert "faulty_board.c" in subprocess.check_output(["arm-none-eabi-addr2line", "-e", image, place], text=True)


def test_the_readme_builds_firmware_whose_bug_is_found():
    readme = (BOARD / "README.md").read_text()
    Path("examples").symlink_to(BOARD.parent)
    shutil.copy(HEADER, ".")
    subprocess.run(re.search(r"(?ms)^arm-none-eabi-gcc .*?firmware.elf", readme)[0], shell=True, check=True)
    ran = opsieve(*search(re.search(r"-b '(.*)'", readme)[1], "--no-shrink", "--dtype", "int8", op="PAD", cases=10))
    shown = re.search(r"(?s)```text\n(.*?)\n```", readme)[1]
    assert ran.findings and all((each["kind"], each["message"]) == ("crash", shown) for each in ran.findings)


def test_the_example_is_sound():
    image = firmware("sound.elf", "-O1", *PERSISTENT)
    ran = opsieve(*search(f"pipe:{QEMU} {image}", op="PAD SLICE UNPACK", suite="valid invalid", cases=20))
    assert (ran.code, ran.findings) == (0, []) and ran.total("passed") > 0.8 * ran.report["cases"]
    assert "asked to exit" not in ran.text
