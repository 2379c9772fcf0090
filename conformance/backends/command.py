"""`cmd:` backends: a user's program, run once for each case."""

import os
import re
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from time import monotonic

from ...model import Array, Format, read
from ...model.schema import schema
from ..errors import BackendError
from . import program
from .base import Backend, Invoke, MalformedOutputError
from .raw import MAX_EXCESS_BYTES, declared_bytes, read_raw_outputs, write_raw_inputs

_FILES = ("{model}", "{input_prefix}", "{output_prefix}")
_PLACEHOLDER = re.compile("|".join(map(re.escape, (*_FILES, "{num_inputs}"))))
_TICK = 0.02
_FILE_COST = 4096  # so that endless empty files use up the allowance too


def split_command(command: str) -> list[str]:
    words = program.split_words("cmd", command)
    if missing := [name for name in _FILES if not any(name in word for word in words[1:])]:
        example = " ".join(["cmd:./driver", *_FILES])
        raise BackendError(f"cmd:{command} lacks {' and '.join(missing)}; an example is '{example}'")
    return words


class Command(Backend):
    reinvokes = False
    _protocol = "cmd"

    def __init__(self, command: str, format: Format) -> None:
        self.format = format
        name, *self._arguments = split_command(command)
        self._program = program.find_program(name)
        schema(format)  # imports the bindings now, rather than in every worker

    def load(self, model: bytes) -> Invoke:
        graph = read(model)
        expected = sum(declared_bytes(graph.tensors[index]) + 2 * _FILE_COST for index in graph.outputs)

        def invoke(inputs: Sequence[Array]) -> list[Array]:
            with tempfile.TemporaryDirectory(prefix="opsieve-", ignore_cleanup_errors=True) as name:
                folder = Path(name)
                paths = folder / f"model.{self.format}", folder / "input", folder / "output"
                paths[0].write_bytes(model)
                write_raw_inputs(paths[1], inputs)
                values = dict(zip(_FILES, map(str, paths), strict=True)) | {"{num_inputs}": str(len(inputs))}
                arguments = [_PLACEHOLDER.sub(lambda match: values[match[0]], word) for word in self._arguments]
                self._run(arguments, folder, _disk_use(folder) + expected + 2 * MAX_EXCESS_BYTES)
                return read_raw_outputs(paths[2], graph)

        return invoke

    def _run(self, arguments: list[str], folder: Path, allowance: int) -> None:
        words = [self._program, *arguments]
        with program.start(
            words, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        ) as process:
            assert process.stdout is not None
            output = program.Output(process.stdout.fileno())
            try:
                _watch(process, output, folder, allowance)
            finally:
                program.stop(process)
            output.relay(0)
        program.check_exit(process.returncode, output.report())


def _watch(process: program.Process, output: program.Output, folder: Path, allowance: int) -> None:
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
