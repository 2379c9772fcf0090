"""`cases.h`: C99 that is also C++."""

from collections.abc import Sequence
from itertools import starmap, zip_longest
from typing import NamedTuple

import numpy as np

from ...conformance.backends.raw import raw_bytes
from ...conformance.execute.assessment import op_of
from ...model import Array, Case, Format
from ...model.dtypes import DTYPES, TYPES, DType
from ...oracle import Bounds, Verdict
from ...oracle.notation import expression
from ...oracle.verdict import first_trace
from ..jinja import environment
from ..text import one_line

BANNER = "/* Test cases exported by opsieve."

_BYTES_PER_LINE = 24
_LONGEST_TEXT = 500  # a compiler need not take long string literals
_PLAIN = frozenset(range(0x20, 0x7F)) - frozenset(b'"\\?')  # two question marks could start a trigraph


class JudgedCase(NamedTuple):
    name: str
    case: Case
    verdict: Verdict


def header(cases: Sequence[JudgedCase], format: Format) -> str:
    pool = ArrayPool()
    rows = [_row(each, format, pool) for each in cases]
    template = environment(__package__).get_template("cases.h.jinja")
    return template.render(banner=BANNER, format=format, definitions=pool.definitions, rows=rows, **tensor_facts())


def tensor_facts() -> dict[str, object]:
    """What tensors.h.jinja needs."""
    return {"dtypes": DTYPES, "layouts": {name: _layout(TYPES[name]) for name in DTYPES}}


def _layout(type: DType) -> tuple[int, str, str]:
    """The width in bytes, the sign's bit, and the bits of infinity; 0 for what the type lacks."""
    width = type.numpy.itemsize
    infinity = int.from_bytes(raw_bytes(np.array(np.inf, type.numpy)), "little") if type.kind == "float" else 0
    return width, hex(2 ** (8 * width - 1) if type.min else 0), hex(infinity)


class ArrayPool:
    """The arrays that the table points to. Equal ones are defined once, and empty ones, which C forbids, never."""

    def __init__(self) -> None:
        self.definitions: list[str] = []
        self._names: dict[tuple[str, str], str] = {}

    def data(self, data: bytes) -> str:
        """Never NULL, so that it can go to `memcpy` whatever its size."""
        starts = range(0, len(data), _BYTES_PER_LINE)
        lines = [",".join(map(str, data[start : start + _BYTES_PER_LINE])) for start in starts]
        return self._define("OPSIEVE_ALIGNED static const unsigned char", "bytes", lines or ["0"])

    def tensors(self, arrays: Sequence[Array], bounds: Sequence[Bounds | None] = ()) -> str:
        return self._define(
            "static const opsieve_tensor", "tensors", [*starmap(self._tensor, zip_longest(arrays, bounds))]
        )

    def _tensor(self, array: Array, bounds: Bounds | None) -> str:
        sizes = [", ".join(map(str, array.shape))] if array.ndim else []
        shape = self._define("static const int32_t", "shape", sizes)
        dtype = f"OPSIEVE_{array.dtype.name.upper()}"
        data = [self.data(raw_bytes(each)) for each in (array, *((bounds.low, bounds.high) if bounds else ()))]
        return f"{{{dtype}, {array.ndim}, {shape}, {array.nbytes}, {', '.join([*data, 'NULL', 'NULL'][:3])}}}"

    def _define(self, declaration: str, stem: str, lines: list[str]) -> str:
        if not lines:
            return "NULL"
        body = lines[0] if len(lines) == 1 else "\n    " + ",\n    ".join(lines) + "\n"
        if (stem, body) not in self._names:
            name = self._names[stem, body] = f"opsieve_{stem}_{len(self._names)}"
            self.definitions.append(f"{declaration} {name}[] = {{{body}}};")
        return self._names[stem, body]


def _row(judged: JudgedCase, format: Format, pool: ArrayPool) -> list[str]:
    name, case, verdict = judged
    model, expected = case.model(format), verdict.expected[0] if verdict.expected else []
    bounds = verdict.bounds_in(0)
    texts = name, op_of(case.graph), expression(first_trace(verdict)), verdict.rule
    return [
        ", ".join(map(c_string, texts)),
        f"OPSIEVE_{verdict.status.upper()}, {int(verdict.status == 'invalid')}, {pool.data(model)}, {len(model)}",
        f"{pool.tensors(case.inputs)}, {len(case.inputs)}, {pool.tensors(expected, bounds)}, {len(expected)}",
        str(int(verdict.status == "valid" and bool(verdict.beyond_tflite))),
    ]


def c_string(text: str) -> str:
    data = one_line(text, _LONGEST_TEXT).encode()
    return '"' + "".join(chr(byte) if byte in _PLAIN else f"\\{byte:03o}" for byte in data) + '"'
