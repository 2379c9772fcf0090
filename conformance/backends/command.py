"""`cmd:` backends: a user's program, run once for each case."""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from time import monotonic

from ...model import Array, Format, read
from ...model.schema import schema
from ..errors import BackendError
from . import program
from .base import Backend, Invoke, MalformedOutputError
from .raw import MAX_EXCESS_BYTES, declared_bytes, read_raw_outputs, write_raw_inputs

RUN_FILES = ("{model}", "{input_prefix}", "{output_prefix}")
_TICK = 0.02
_FILE_COST = 4096  # so that endless empty files use up the allowance too


def check_command(scheme: str, command: str, needed: Sequence[str]) -> None:
    words = program.split_words(scheme, command)
    if missing := [name for name in needed if not any(name in word for word in words[1:])]:
        example = " ".join([f"{scheme}:./driver", *needed])
        raise BackendError(f"{scheme}:{command} lacks {' and '.join(missing)}; an example is '{example}'")


@contextmanager
def case_folder() -> Iterator[Path]:
    """A full disk is no fault of the runtime's, whether opsieve or the program runs into it."""
    try:
        with tempfile.TemporaryDirectory(prefix="opsieve-", ignore_cleanup_errors=True) as name:
            try:
                yield Path(name)
            except Exception:
                Path(name, "room").write_bytes(bytes(_FILE_COST))
                raise
    except OSError as error:
        raise BackendError(f"cannot run a case in the temporary folder; see TMPDIR: {error.strerror}") from None


class Command(Backend):
    reinvokes = False
    _protocol = "cmd"

    def __init__(self, command: str, format: Format) -> None:
        self.format, self._command = format, CommandLine(command)
        schema(format)  # imports the bindings now, rather than in every worker

    def load(self, model: bytes) -> Invoke:
        graph = read(model)
        expected = sum(declared_bytes(graph.tensors[index]) + 2 * _FILE_COST for index in graph.outputs)

        def invoke(inputs: Sequence[Array]) -> list[Array]:
            with case_folder() as folder:
                paths = folder / f"model.{self.format}", folder / "input", folder / "output"
                paths[0].write_bytes(model)
                write_raw_inputs(paths[1], inputs)
                values = dict(zip(RUN_FILES, map(str, paths), strict=True)) | {"{num_inputs}": str(len(inputs))}
                self._command.run(values, folder, expected + 2 * MAX_EXCESS_BYTES)
                return read_raw_outputs(paths[2], graph)

        return invoke


class CommandLine:
    def __init__(self, command: str) -> None:
        name, *self._arguments = program.split_words("cmd", command)
        self._program = program.find_program(name)

    def run(self, values: Mapping[str, str], folder: Path, room: int) -> None:
        """With values for the placeholders. It may write `room` bytes into the folder."""
        placeholder, allowance = re.compile("|".join(map(re.escape, values))), _disk_use(folder) + room
        words = [self._program, *(placeholder.sub(lambda match: values[match[0]], word) for word in self._arguments)]
        with program.start(
            words, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        ) as process:
            assert process.stdout is not None
            output = program.OutputRelay(process.stdout.fileno())
            try:
                _watch(process, output, folder, allowance)
            finally:
                program.stop(process)
            output.relay(0)
        if failure := program.failure(process.returncode, output.report()):
            raise failure


def _watch(process: program.Process, output: program.OutputRelay, folder: Path, allowance: int) -> None:
    """Wait for the program itself: something that it left running may hold its output open for ever."""
    due = monotonic() + _TICK
    while process.poll() is None:
        if output.ended:
            with suppress(subprocess.TimeoutExpired):
                process.wait(_TICK)
        else:
            output.relay(_TICK)
        if monotonic() > due:
            if _disk_use(folder) > allowance:
                raise MalformedOutputError("the command was stopped: it kept writing far more than the model's outputs")
            due = monotonic() + _TICK


def _disk_use(folder: Path) -> int:
    total = 0
    for parent, folders, files in os.walk(folder):
        for name in folders + files:
            with suppress(OSError):
                total += Path(parent, name).lstat().st_size + _FILE_COST
    return total
