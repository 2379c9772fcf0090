"""`+rewrite` and `+compile` backends: tools that take a model and do not run it."""

from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

import numpy as np

from ...model.limits import MAX_FILE_BYTES
from .base import Backend, CompiledOnly, Invoke, MalformedOutputError
from .command import CommandLine, case_folder
from .function import import_function
from .schemes import Scheme

REWRITE_FILES, COMPILE_FILES = ("{model}", "{output}"), ("{model}",)


class Tool(Backend):
    """Its `load` gives the model to a function or a program."""

    _apply: Callable[[bytes], object]

    def __init__(self, scheme: Scheme, target: str) -> None:
        self.format, self._protocol = scheme.format, f"{scheme.protocol}+{scheme.task}"
        if scheme.protocol == "py":
            self._apply, _, self.version = import_function(target, scheme.format)
        else:
            self._command, self._apply = CommandLine(target), self._run_command

    def _run_command(self, model: bytes) -> bytes | None:
        with case_folder() as folder:
            source, output = (folder / f"{stem}.{self.format}" for stem in ("model", "output"))
            source.write_bytes(model)
            self._command.run({"{model}": str(source), "{output}": str(output)}, folder, MAX_FILE_BYTES)
            return self._collect(output)

    def _collect(self, output: Path) -> bytes | None:
        """What is wanted of the program's output file."""
        return None


class Rewriter(Tool):
    """Its one output is the new file, as bytes. `execute/rewritten.py` works out what that computes."""

    checks_models = False

    def _collect(self, output: Path) -> bytes | None:
        return output.read_bytes() if output.is_file() else None

    def load(self, model: bytes) -> Invoke:
        result = self._apply(model)
        if not isinstance(result, bytes | bytearray | memoryview):
            raise MalformedOutputError("no model" if result is None else f"a {type(result).__name__}, not bytes")
        return lambda _inputs: [np.frombuffer(bytes(result), np.uint8)]


class Compiler(Tool):
    def load(self, model: bytes) -> NoReturn:
        self._apply(model)
        raise CompiledOnly
