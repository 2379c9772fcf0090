"""`pipe:` backends: a user's program that stays running, and is sent frames on its standard input."""

import signal
from collections.abc import Sequence
from contextlib import closing
from math import prod
from pathlib import Path
from time import monotonic

from ...model import Array, Format, Graph, read
from ...model.dtypes import FLOATS, TYPES
from ...model.graph import Shape
from ...model.schema import schema
from ..errors import BackendError
from . import program
from .base import Backend, Crash, Invoke, MalformedOutputError
from .connection import Connection
from .endings import ProgramCrash
from .frames import CAN_RESIZE, HAS_GRADIENTS, MAX_KIB_SHIFT, VERSION, Ask, Frame, FramePart
from .raw import from_raw_bytes, raw_bytes

HEADER = Path(__file__).with_name("opsieve_driver.h")

_GREETING_SECONDS = 30
_REPORT_SECONDS = 1.0  # that a sanitizer may take to name the frames of a crash


def split_pipe(command: str) -> list[str]:
    if words := program.split_words("pipe", command):
        return words
    raise BackendError("pipe: names no program; an example is pipe:./driver")


class Pipe(Backend):
    """Each worker starts a driver of its own, so a fresh worker has a fresh driver."""

    _protocol = "pipe"

    def __init__(self, command: str, format: Format) -> None:
        self.format = format
        name, *arguments = split_pipe(command)
        self._words = [program.find_program(name), *arguments]
        self._connection: Connection | None = None
        schema(format)  # imports the bindings now, rather than in every worker
        started, greeting = monotonic(), self._greeting()
        self._grace_seconds = _REPORT_SECONDS + 3 * (monotonic() - started)  # any case may have to start a driver
        self._can_resize = greeting.number & CAN_RESIZE
        self._max_kib = greeting.number >> MAX_KIB_SHIFT
        self.version = b"".join(part.data for part in greeting.parts).decode(errors="replace")
        if greeting.number & HAS_GRADIENTS:
            self.gradients = self._gradients

    def _greeting(self) -> Frame:
        with closing(Connection(self._words)) as connection:
            try:
                return connection.ask(Frame(Ask.HELLO, VERSION), _GREETING_SECONDS)
            except Exception as error:
                cause = f"no reply within {_GREETING_SECONDS} s" if isinstance(error, TimeoutError) else str(error)
        problem = f"it did not answer as a program that calls opsieve_serve() does: {cause}"
        raise BackendError(f"{problem}\n{connection.output.tail()}".strip())

    def load(self, model: bytes) -> Invoke:
        loaded = self._loaded(model)
        tensors = [loaded.graph.tensors[index] for index in loaded.graph.outputs]
        output_bytes = sum(
            prod(each.shape) * TYPES[each.dtype].numpy.itemsize for each in tensors if each.dtype in TYPES
        )

        def invoke(inputs: Sequence[Array]) -> list[Array]:
            self._check_size(sum(array.nbytes for array in inputs) + output_bytes)
            loaded.resize(inputs)
            reply = loaded.connection.ask(Frame(Ask.INVOKE, len(loaded.graph.outputs), _parts(inputs)))
            if loaded.was_resized and any(part.shape is None for part in reply.parts):
                raise NotImplementedError("the driver gave no shape for an output of a resized model")
            return _arrays(reply.parts, [(tensor.dtype, tensor.shape) for tensor in tensors], "output")

        return invoke

    def _gradients(self, model: bytes, inputs: Sequence[Array], output_gradients: Sequence[Array]) -> list[Array]:
        self._check_size(sum(array.nbytes for array in (*inputs, *inputs, *output_gradients)))
        loaded = self._loaded(model)
        loaded.resize(inputs)
        reply = loaded.connection.ask(Frame(Ask.GRADIENTS, len(inputs), _parts([*inputs, *output_gradients])))
        pairs = [pair for pair in zip(reply.parts, inputs, strict=False) if pair[1].dtype.name in FLOATS]
        return _arrays([part for part, _ in pairs], [(x.dtype.name, x.shape) for _, x in pairs], "gradient")

    def _check_size(self, size: int) -> None:
        """Of what a request and its reply carry. On a slow link, too much would look like a hang."""
        if self._max_kib and size > self._max_kib * 1024:
            raise NotImplementedError(f"the case is larger than the driver's limit of {self._max_kib:,} KiB")

    def _loaded(self, model: bytes) -> "_Loaded":
        self._check_size(len(model))
        graph = read(model)
        if self._connection is None or self._connection.closed:
            self._connection = Connection(self._words)
        self._connection.ask(Frame(Ask.LOAD, 0, [FramePart(model)]))
        return _Loaded(self._connection, graph, bool(self._can_resize))

    def _finish_case(self) -> None:
        """As a refusal, or as unsupported, a failure here would take the place of a wrong answer."""
        try:
            if self._connection and not self._connection.closed:
                self._connection.ask(Frame(Ask.UNLOAD))
        except (RuntimeError, ProgramCrash) as error:
            if isinstance(error, ProgramCrash) and error.ending.signal != signal.SIGABRT:  # no pattern excuses it
                raise
            raise Crash(f"the driver failed to unload the model: {error}") from None

    def _stop_driver(self) -> str | None:
        return self._connection.finish() if self._connection and not self._connection.closed else None


class _Loaded:
    def __init__(self, connection: Connection, graph: Graph, can_resize: bool) -> None:
        self.connection, self.graph, self.was_resized = connection, graph, False
        self._shapes, self._can_resize = [graph.tensors[index].shape for index in graph.inputs], can_resize

    def resize(self, inputs: Sequence[Array]) -> None:
        for position, (shape, array) in enumerate(zip(self._shapes, inputs, strict=True)):
            if shape != array.shape:
                if not self._can_resize:
                    raise NotImplementedError("the driver cannot resize an input")
                self.connection.ask(Frame(Ask.RESIZE, position, [FramePart(b"", array.shape)]))
                self._shapes[position], self.was_resized = array.shape, True


def _parts(arrays: Sequence[Array]) -> list[FramePart]:
    return [FramePart(raw_bytes(array), array.shape) for array in arrays]


def _arrays(parts: Sequence[FramePart], declared: Sequence[tuple[str, Shape]], noun: str) -> list[Array]:
    if len(parts) != len(declared):
        raise MalformedOutputError(f"the driver gave {len(parts)} {noun}s, not {len(declared)}")
    return [
        from_raw_bytes(f"{noun} {i}", part.data, *declared[i], part.shape, "its shape") for i, part in enumerate(parts)
    ]
