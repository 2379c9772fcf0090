"""The flatbuffer wire format, for any layout: a bounds-checked reader and a quick writer."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from .errors import LimitError, MalformedModelError
from .limits import MAX_TABLES

OFFSET = "offset"  # the code of a field that points to a table, vector or string
DATA_ALIGNMENT = 16
MAX_SLOTS = 32  # the fields that are read of a table; none in either schema has nearly so many
_OVERLAPPING = "the file is damaged: its parts overlap many times over"

_uint32 = struct.Struct("<I")
_int32 = struct.Struct("<i")
_uint16 = struct.Struct("<H")


class Field(NamedTuple):
    slot: int
    code: str  # a `struct` code, or OFFSET
    default: Any


class Layout:
    """The fields of one kind of table."""

    def __init__(self, name: str, fields: dict[str, Field], vectors: dict[str, str]) -> None:
        self.name = name
        self.fields = fields
        self.vectors = vectors  # the offset fields that point to vectors, with the code of their elements
        self.defaults = {name: field.default for name, field in fields.items()}
        self.null_offsets = {name: 0 if field.code == OFFSET else None for name, field in fields.items()}
        self.packings: dict[tuple[str, ...], _Packing] = {}


class _Packing:
    """How a table with a given set of fields is packed: each in four bytes, or in eight that are aligned."""

    def __init__(self, layout: Layout, names: tuple[str, ...]) -> None:
        fields = [layout.fields[name] for name in names]
        places = [0] * (max((field.slot for field in fields), default=-1) + 1)
        codes, self.alignment = "<i", 4
        for field in fields:
            code = "I" if field.code == OFFSET else field.code
            width = max(struct.calcsize(code), 4)
            codes += "x" * (-struct.calcsize(codes) % width)
            places[field.slot], self.alignment = struct.calcsize(codes), max(self.alignment, width)
            codes += code + "x" * (width - struct.calcsize(code))
        self.struct = struct.Struct(codes)
        self.pointers = [(i, places[field.slot]) for i, field in enumerate(fields) if field.code == OFFSET]
        vtable = struct.pack(f"<{2 + len(places)}H", 4 + 2 * len(places), self.struct.size, *places)
        self.vtable = vtable + bytes(-len(vtable) % 4)


@dataclass(frozen=True)
class Repeating:
    """Data of `size` bytes, in which `period` repeats. The writer accepts it as bytes, which avoids a large copy."""

    period: bytes
    size: int

    def __len__(self) -> int:
        return self.size


def pieces_of(data: bytes | Repeating) -> list[bytes]:
    if not isinstance(data, Repeating):
        return [data]
    count, rest = divmod(data.size, len(data.period))
    return [data.period] * count + [data.period[:rest]]


class Builder:
    """Writes back to front. Each method returns its object's distance from the end of the file."""

    def __init__(self, *, store_defaults: bool = False) -> None:
        self.store_defaults = store_defaults
        self._chunks: list[bytes] = []
        self._size = 0
        self._vtables: dict[_Packing, int] = {}

    def table(self, layout: Layout, **fields: Any) -> int:
        """An offset of 0 leaves its field out."""
        left_out = layout.null_offsets if self.store_defaults else layout.defaults
        names: tuple[str, ...] = ()
        values = []
        for name, value in fields.items():
            if value != left_out[name]:
                names += (name,)
                values.append(value)
        packing = layout.packings.get(names) or layout.packings.setdefault(names, _Packing(layout, names))
        if packing.alignment > 4:
            self._prepend(bytes(-(self._size + packing.struct.size) % packing.alignment))
        self._size = at = self._size + packing.struct.size
        for i, place in packing.pointers:
            values[i] = at - place - values[i]
        vtable = self._vtables.get(packing)
        self._chunks.append(packing.struct.pack(vtable - at if vtable else len(packing.vtable), *values))
        if not vtable:
            self._vtables[packing] = self._prepend(packing.vtable)
        return at

    def numbers(self, values: Sequence[float], code: str = "i") -> int:
        if code == "q":
            self._prepend(bytes(self._size % 8))
        return self._prepend(_vector(code, len(values)).pack(len(values), *values))

    def tables(self, tables: Sequence[int]) -> int:
        first = self._size + 4 * len(tables)
        return self.numbers([first - 4 * i - table for i, table in enumerate(tables)], "I")

    def data(self, data: bytes, skew: int = 0) -> int:
        """The data starts `skew` bytes past an aligned offset. `skew` is a multiple of four."""
        padding = bytes(-(self._size + len(data) + skew) % DATA_ALIGNMENT)
        self._prepend(padding)
        for piece in reversed(pieces_of(data)):
            self._prepend(piece)
        return self._prepend(_uint32.pack(len(data)))

    def string(self, text: str) -> int:
        return self._prepend(_string(text))

    def part(self, contents: bytes) -> int:
        """Copies in another builder's `contents`, aligned to four bytes only, and returns its last object."""
        return self._prepend(contents)

    def contents(self) -> bytes:
        return b"".join(reversed(self._chunks))

    def finish(self, root: int, identifier: bytes) -> bytes:
        padding = bytes(-(self._size + 8) % DATA_ALIGNMENT)
        self._prepend(_uint32.pack(self._size + 8 + len(padding) - root) + identifier + padding)
        return self.contents()

    def _prepend(self, chunk: bytes) -> int:
        self._chunks.append(chunk)
        self._size += len(chunk)
        return self._size


@lru_cache(maxsize=256)
def _vector(code: str, length: int) -> struct.Struct:
    return struct.Struct(f"<I{length}{code}{-length * struct.calcsize(code) % 4}x")


@lru_cache(maxsize=4096)
def _string(text: str) -> bytes:
    data = text.encode()
    return _uint32.pack(len(data)) + data + bytes(4 - len(data) % 4)


def bad_offset_error() -> MalformedModelError:
    """What a reader raises in the place of `struct.error`."""
    return MalformedModelError("the file is truncated or damaged: an offset points outside it")


class File:
    """A file being read. Offsets may alias, so reading has a budget in proportion to the file's size."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self._bytes_left = 8 * len(data) + 2**20
        self._tables = 0

    def root(self, layout: Layout) -> "Table":
        return Table(self, _uint32.unpack_from(self.data)[0], layout)

    def claim(self, start: int, size: int, what: str) -> None:
        if start + size > len(self.data):
            raise MalformedModelError(f"{what} runs past the end of the file, which is truncated or damaged")
        self._bytes_left -= size
        if self._bytes_left < 0:
            raise MalformedModelError(_OVERLAPPING)

    def claim_tables(self, count: int) -> None:
        self._tables += count
        if 4 * self._tables > len(self.data):  # each takes at least the four bytes of its offset
            raise MalformedModelError(_OVERLAPPING)
        if self._tables > MAX_TABLES:
            raise LimitError(f"the file has more than {MAX_TABLES:,} tensors, buffers and operators")


class Table:
    """One table of a file. A read outside the file raises `struct.error` or `MalformedModelError`."""

    __slots__ = ("_file", "_layout", "_places", "_position")

    def __init__(self, file: File, position: int, layout: Layout) -> None:
        vtable = position - _int32.unpack_from(file.data, position)[0]
        size = _uint16.unpack_from(file.data, vtable)[0] if vtable >= 0 else 0
        if size < 4:
            raise MalformedModelError(f"the file is damaged: a {layout.name} table has no valid vtable")
        slots = min(size // 2 - 2, MAX_SLOTS)
        self._places: tuple[int, ...] = struct.unpack_from(f"<{slots}H", file.data, vtable + 4)
        self._file, self._position, self._layout = file, position, layout

    def _find(self, name: str) -> int:
        """Where a field is stored; 0 when the table, or this format, does not have it."""
        field = self._layout.fields.get(name)
        if field is None or field.slot >= len(self._places):
            return 0
        place = self._places[field.slot]
        return place and self._position + place

    def _follow(self, name: str) -> int:
        at = self._find(name)
        return at and at + _uint32.unpack_from(self._file.data, at)[0]

    def _vector(self, name: str, item_size: int) -> tuple[int, int] | None:
        at = self._follow(name)
        if not at:
            return None
        length = _uint32.unpack_from(self._file.data, at)[0]
        self._file.claim(at + 4, length * item_size, f"{self._layout.name}.{name}")
        return at + 4, length

    def scalar(self, name: str) -> Any:
        field, at = self._layout.fields.get(name), self._find(name)
        if field is None:
            return 0
        return struct.unpack_from("<" + field.code, self._file.data, at)[0] if at else field.default

    def has(self, name: str) -> bool:
        return self._find(name) != 0

    def stores_a_default(self) -> bool:
        scalars = (item for item in self._layout.fields.items() if item[1].code != OFFSET)
        return any(self.has(name) and self.scalar(name) == field.default for name, field in scalars)

    def numbers(self, name: str, code: str = "i") -> tuple[Any, ...] | None:
        found = self._vector(name, struct.calcsize(code))
        return found and struct.unpack_from(f"<{found[1]}{code}", self._file.data, found[0])

    def span(self, name: str) -> tuple[int, int] | None:
        """Where the elements of a vector start in the file, and how many there are."""
        return self._vector(name, 0)

    def data(self, name: str) -> bytes | None:
        found = self._vector(name, 1)
        return self._file.data[found[0] : found[0] + found[1]] if found else None

    def string(self, name: str) -> str:
        return (self.data(name) or b"").decode(errors="replace")

    def table(self, name: str, layout: Layout) -> "Table | None":
        at = self._follow(name)
        return Table(self._file, at, layout) if at else None

    def tables(self, name: str, layout: Layout) -> list["Table"]:
        start, length = self._vector(name, 4) or (0, 0)
        self._file.claim_tables(length)
        offsets = struct.unpack_from(f"<{length}I", self._file.data, start)
        return [Table(self._file, start + 4 * i + offset, layout) for i, offset in enumerate(offsets)]
