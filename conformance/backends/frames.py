"""The frames of the `pipe:` protocol, as docs/drivers.md specifies them. `opsieve_driver.h` is the other end."""

import struct
import zlib
from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import NamedTuple

from ...model.graph import Shape
from ...model.limits import MAX_RANK, MAX_TABLES, MAX_TENSOR_BYTES

VERSION = 1
MAGIC = b"\xf0osv"
CAN_RESIZE, HAS_GRADIENTS = 1, 2  # the bits of the reply to HELLO
MAX_KIB_SHIFT = 8  # its bits from here on are the most that the link should carry at once; 0 for no limit


class Ask(IntEnum):
    HELLO = 0
    LOAD = 1
    RESIZE = 2
    INVOKE = 3
    GRADIENTS = 4
    UNLOAD = 5


class Reply(IntEnum):
    RAN = 0
    REFUSED = 1
    UNSUPPORTED = 2
    DAMAGED = 3  # the request reached the driver damaged
    OVERWROTE = 4  # the runtime wrote into the input that the number names
    FAULT = 5  # from a board's fault handler: a message, then code addresses


class FramePart(NamedTuple):
    """A tensor, a model or a message."""

    data: bytes
    shape: Shape | None = None


class Frame(NamedTuple):
    kind: int
    number: int = 0
    parts: Sequence[FramePart] = ()


class DamagedFrameError(Exception):
    pass


def encode(frame: Frame) -> bytes:
    chunks = [struct.pack("<3I", frame.kind, frame.number, len(frame.parts))]
    for data, shape in frame.parts:
        sizes = shape or ()
        chunks += [struct.pack(f"<i{len(sizes)}iI", -1 if shape is None else len(sizes), *sizes, len(data)), data]
    body = b"".join(chunks)
    return MAGIC + body + struct.pack("<I", zlib.adler32(body))


def decode(read: Callable[[int], bytes]) -> Frame:
    """The frame whose magic has just been read."""
    checksum, room = 1, MAX_TENSOR_BYTES

    def take(size: int) -> bytes:
        nonlocal checksum
        checksum = zlib.adler32(data := read(size), checksum)
        return data

    def number(low: int, high: int) -> int:
        if not low <= (value := int.from_bytes(take(4), "little", signed=True)) <= high:
            raise DamagedFrameError(f"it has {value} where {low} to {high} is due")
        return value

    kind, value, parts = number(0, max(Reply)), number(0, 2**31 - 1), []
    for _ in range(number(0, MAX_TABLES)):
        rank = number(-1, MAX_RANK)
        shape = None if rank < 0 else struct.unpack(f"<{rank}i", take(4 * rank))
        parts.append(FramePart(take(number(0, room)), shape))
        room -= len(parts[-1].data)
    if int.from_bytes(read(4), "little") != checksum:
        raise DamagedFrameError("its checksum is wrong")
    return Frame(kind, value, parts)
