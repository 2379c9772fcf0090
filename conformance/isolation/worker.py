"""The loop that runs requests on a backend."""

import os
import pickle
from typing import Any

import numpy as np

from ...model.limits import MAX_TABLES
from ..backends.base import (
    Backend,
    CompiledOnly,
    Crash,
    InputOverwrittenError,
    MalformedOutputError,
    Refusal,
    check_untouched,
    describe,
)
from ..backends.endings import Ending, ProgramCrash
from ..backends.raw import Unshaped
from ..errors import BackendError
from .wire import (
    HEADER,
    LOG_MARK,
    MAX_OUTPUT_BYTES,
    PIPE_BYTES,
    TYPE_CODES,
    Channels,
    Packed,
    event,
    frame,
    pack,
    unpack,
    write_all,
)

_MAX_MESSAGE = 2000
_BUSY, _DONE = event("busy"), event("done")


class Worker:
    """A reply is (status, outputs, message, signal, place, fallback).

    One with no status carries a feed's outputs, and more will follow.
    """

    def __init__(self, backend: Backend, channels: Channels, log: int) -> None:
        self._backend = backend
        self._channels = channels
        self._log = log
        self._room = 0  # bytes of replies that may still be written before the caller must be woken to read

    def serve(self) -> None:
        with os.fdopen(self._channels.requests, "rb", closefd=False) as requests:
            while requests.read(HEADER.size):
                self._room = PIPE_BYTES // 4
                if (batch := pickle.load(requests)) is None:
                    fault = self._backend._stop_driver()
                    write_all(self._channels.events, event("stopped", fault and fault[:_MAX_MESSAGE]))
                    continue
                for request in batch:
                    os.write(self._log, LOG_MARK)
                    # `_answer` frees the model before the reply, so a crash in a destructor fails this request.
                    self._send((*self._answer(*request), tuple(self._backend._fallback)))
                os.write(self._channels.events, _DONE)

    def _answer(
        self, model: bytes, feeds: list[Packed], seeds: Packed | None, allows_fallback: bool, threads: int
    ) -> tuple[object, ...]:
        self._backend._allows_fallback, self._backend._fallback = allows_fallback, ()
        self._backend.threads = threads
        try:
            try:
                return "ran", self._last_outputs(model, feeds, seeds), *Ending("")
            finally:
                self._backend._finish_case()
        except BaseException as error:  # Ctrl-C never reaches a worker, so even KeyboardInterrupt is the backend's
            status, message = _classify(error)
            ending = error.ending if isinstance(error, ProgramCrash) else Ending("")
            return status, None, *ending._replace(message=message[:_MAX_MESSAGE])

    def _last_outputs(self, model: bytes, feeds: list[Packed], seeds: Packed | None) -> Packed | None:
        """Those of earlier feeds are sent on the way."""
        backend = self._backend
        if seeds is not None:
            gradients = getattr(backend, "gradients", None)
            if gradients is None:
                raise NotImplementedError("the backend offers no gradients")
            return _pack_result(gradients(model, unpack(feeds[0]), unpack(seeds)))
        invoke, outputs = backend.load(model), None
        for feed in feeds if backend.reinvokes else feeds[:1]:
            if outputs is not None:
                self._send((None, outputs, *Ending(""), ()))
            inputs = unpack(feed)
            outputs = _pack_result(invoke(list(inputs)))
            check_untouched((data for _, _, data, _ in feed), inputs)
        return outputs

    def _send(self, reply: object) -> None:
        data = frame(reply)
        if 0 <= self._room < len(data):  # the caller must start reading before the pipe fills
            os.write(self._channels.events, _BUSY)
        self._room -= len(data)
        write_all(self._channels.replies, data)


def _classify(error: BaseException) -> tuple[str, str]:
    text = describe(error)
    statuses: tuple[tuple[type[Exception], str], ...] = (
        (NotImplementedError, "unsupported"),
        (Refusal, "refused"),
        (Crash, "crash"),
        (CompiledOnly, "compiled"),
        (MalformedOutputError, "malformed"),
        (InputOverwrittenError, "overwrote"),
        (BackendError, "error"),  # the run cannot go on
    )
    for kind, status in statuses:
        if isinstance(error, kind):
            return status, text.removeprefix(f"{type(error).__name__}: ")
    return "refused", text


def _pack_result(result: Any) -> Packed:
    if not isinstance(result, list | tuple):
        raise MalformedOutputError(f"returned {_kind(result)}, not a list of arrays")
    if len(result) > MAX_TABLES:
        raise MalformedOutputError(f"returned {len(result):,} outputs")
    arrays, size = list(result), 0
    for position, array in enumerate(arrays):
        if type(array) not in (np.ndarray, Unshaped) or array.dtype not in TYPE_CODES:
            array = arrays[position] = _as_array(array, position)
        size += array.nbytes
        if size > MAX_OUTPUT_BYTES:
            raise MalformedOutputError(f"output {position} is absurdly large: {array.dtype}{list(array.shape)}")
    return pack(arrays)


def _as_array(value: Any, position: int) -> Any:
    """Convert a NumPy scalar, another library's tensor or a byte-swapped array to a native array."""
    if not hasattr(value, "__array__"):
        raise MalformedOutputError(f"output {position} is {_kind(value)}, not an array")
    try:
        array = np.asarray(value.__array__())  # for a bfloat16 scalar, TensorFlow gives no array
    except Exception as error:
        raise MalformedOutputError(f"output {position} does not convert to an array: {describe(error)}") from None
    dtype = array.dtype if array.dtype.isnative else array.dtype.newbyteorder()
    if dtype not in TYPE_CODES:
        raise MalformedOutputError(f"output {position} is an array of {array.dtype}, not of numbers")
    return array if array.nbytes > MAX_OUTPUT_BYTES else array.astype(dtype, copy=False)


def _kind(value: object) -> str:
    if isinstance(value, np.ndarray):
        return "a bare array"
    return "None" if value is None else f"an object of type {type(value).__name__}"
