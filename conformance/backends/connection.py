"""A running `pipe:` driver: one frame out, one frame back."""

import os
import select
import subprocess
from collections.abc import Sequence
from contextlib import closing, suppress
from time import monotonic
from typing import NoReturn

from . import program
from .base import Crash, InputOverwrittenError, Refusal
from .endings import ProgramCrash, ending_of
from .faults import ending_of_fault
from .frames import MAGIC, DamagedFrameError, Frame, Reply, decode, encode

_TICK = 0.02
_NO_REPLY = "the driver exited with status 0, and did not reply"


class _Exited(Exception):
    """The driver has ended, and all that it printed has been read."""


class Connection:
    def __init__(self, words: Sequence[str]) -> None:
        self._arguments = words[1:]
        self._process = process = program.start(
            words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0
        )
        assert process.stdin and process.stdout and process.stderr
        self._requests, self._replies = process.stdin.fileno(), process.stdout.fileno()
        self.output = program.OutputRelay(process.stderr.fileno())
        self._unsent, self._received = memoryview(b""), bytearray()
        self._deadline: float | None = None
        self.closed = False
        os.set_blocking(self._requests, False)

    def close(self) -> None:
        if not self.closed:
            self.closed = True
            with self._process:
                program.stop(self._process)

    def finish(self) -> str:
        """End the driver's input, and wait until it exits. Gives what went wrong, if anything did."""
        assert self._process.stdin
        self._process.stdin.close()
        self._unsent, self.output = memoryview(b""), program.OutputRelay(self.output.descriptor)
        with closing(self), suppress(_Exited):
            while True:
                self._wait()
                self.output.add(self._read(len(self._received)))
        if report := self.output.report():
            return report.message
        code = self._process.returncode
        return f"{ending_of(code).message}\n{self.output.tail()}".strip() if code else ""

    def ask(self, request: Frame, seconds: float | None = None) -> Frame:
        """Raises what the driver's refusal or end stands for. After anything but a whole reply, it is closed."""
        self._unsent, self._deadline = memoryview(encode(request)), seconds and monotonic() + seconds
        try:
            reply = self._reply()
        except _Exited:
            self.close()
            raise program.failure(self._process.returncode, self.output.report()) or Crash(_NO_REPLY) from None
        except BaseException:
            self.close()
            raise
        if reply.kind == Reply.OVERWROTE:
            raise InputOverwrittenError(reply.number)
        if reply.kind != Reply.RAN:
            message = b"".join(part.data for part in reply.parts).decode(errors="replace")
            raise (NotImplementedError if reply.kind == Reply.UNSUPPORTED else Refusal)(message)
        return reply

    def _reply(self) -> Frame:
        # On a serial line, what the runtime prints comes between the frames.
        while (start := self._received.find(MAGIC)) < 0:
            self.output.add(self._read(max(len(self._received) - len(MAGIC) + 1, 0)))
            self._wait()
        self.output.add(self._read(start + len(MAGIC))[:start])
        try:
            reply = decode(self._read)
        except DamagedFrameError as error:
            raise Crash(f"the driver's reply is damaged: {error}") from None
        self.output.relay(0)
        if report := self.output.report():  # a sanitizer that carries on reports each place only once in a process
            raise ProgramCrash(report)
        if reply.kind == Reply.FAULT:
            raise ProgramCrash(ending_of_fault(reply, self._arguments))
        if reply.kind == Reply.DAMAGED:
            raise Crash("the request reached the driver damaged; the link must carry every byte unchanged")
        return reply

    def _read(self, size: int) -> bytes:
        while len(self._received) < size:
            self._wait()
        data = bytes(self._received[:size])
        del self._received[:size]
        return data

    def _wait(self) -> None:
        """Send and receive what can be. The driver may be printing, and would block if that were not read."""
        if self._unsent:
            with suppress(BlockingIOError, BrokenPipeError):
                self._unsent = self._unsent[os.write(self._requests, self._unsent) :]
        poll = select.poll()
        for descriptor in (self._replies, *([] if self.output.ended else [self.output.descriptor])):
            poll.register(descriptor, select.POLLIN)
        if self._unsent:
            poll.register(self._requests, select.POLLOUT)
        has_ended, ready = self._process.poll() is not None, dict(poll.poll(_TICK * 1000))
        self.output.relay(0)
        if self._replies in ready:
            chunk = os.read(self._replies, 2**20)
            self._received += chunk
            has_ended = not chunk
        if has_ended:
            self._end()
        if self._deadline and monotonic() > self._deadline:
            raise TimeoutError

    def _end(self) -> NoReturn:
        self.output.add(bytes(self._received))
        while self._process.poll() is None:
            if self._deadline and monotonic() > self._deadline:
                raise TimeoutError
            if not self.output.relay(0):
                with suppress(subprocess.TimeoutExpired):
                    self._process.wait(_TICK)
        self.output.relay(0)
        raise _Exited
