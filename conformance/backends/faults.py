"""What a board's fault handler reports, with its code addresses turned into files and lines."""

import re
import shutil
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from .endings import Ending
from .frames import Frame
from .sanitizers import StackFrame, located

_SIGNALS = {1: int(signal.SIGSEGV), 2: int(signal.SIGABRT)}  # by `opsieve_fault`: what a process would have died of
_TOOLS = ("arm-none-eabi-addr2line", "llvm-addr2line", "addr2line")
_TOOL_SECONDS = 5
_FUNCTION_AND_LINE = re.compile(r"^(.+)\n(.+):([1-9]\d*)", re.MULTILINE)


def ending_of_fault(reply: Frame, arguments: Sequence[str]) -> Ending:
    """`arguments` are those of the driver's command, where an emulator or a debugger is given the firmware."""
    text = b"".join(part.data for part in reply.parts[:1]).decode(errors="replace")
    numbers = (int.from_bytes(part.data[:8], "little") for part in reply.parts[1:])
    addresses = [hex(number) for number in numbers if number]
    # The caller is the handler's guess, so it counts only if the fault is in a library.
    endings = (located(text, _frames(address, arguments)) for address in addresses)
    unnamed = Ending(f"{text}\nat {addresses[0]}", place=addresses[0]) if addresses else Ending(text)
    return next((each for each in endings if each.place), unnamed)._replace(signal=_SIGNALS.get(reply.number, 0))


def _frames(address: str, arguments: Sequence[str]) -> list[StackFrame]:
    """There are none without the firmware's ELF file, its debugging information, or a tool that reads it."""
    tool, images = next(filter(shutil.which, _TOOLS), None), [*filter(_is_elf, arguments)]
    if tool and images:
        command = [tool, "--functions", "--inlines", "--demangle", f"--exe={images[-1]}", address]
        with suppress(OSError, subprocess.TimeoutExpired):
            ran = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=_TOOL_SECONDS)
            return [StackFrame(*fields) for fields in _FUNCTION_AND_LINE.findall(ran.stdout)]
    return []


def _is_elf(word: str) -> bool:
    with suppress(OSError):
        if Path(word).is_file():  # reading a serial port would block
            with Path(word).open("rb") as file:
                return file.read(4) == b"\x7fELF"
    return False
