"""A file of pinned cases: gzipped JSON, since an entry may have a hundred, and nobody reads them one by one."""

import gzip
import io
import json
import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from ...model import Array, Case, ModelError, read
from ...model.dtypes import NUMPY_TYPES, dtype_name
from ...oracle import judge
from ..attribution.bug import Pin
from ..errors import UsageError
from .files import MAX_TEXT_BYTES, check_version, read_bytes, write_bytes

VERSION = 1
PINS_FILE = "pins.json.gz"  # in a finding's folder


def write_pins(path: Path, pins: Iterable[Pin]) -> None:
    def encoded(arrays: Iterable[Array]) -> list[object]:
        little = (x.astype(x.dtype.newbyteorder("<")) for x in arrays)
        return [[dtype_name(x.dtype), x.shape, b64encode(x.tobytes()).decode()] for x in little]

    rows = [
        {
            "model": b64encode(case.model()).decode(),
            "feeds": [encoded(feed) for feed in case.feeds],
            "output_gradients": encoded(case.output_gradients or ()),
            "refusal": None if refusal is None else sorted(refusal),
        }
        for case, refusal in pins
    ]
    write_bytes(path, gzip.compress(json.dumps({"version": VERSION, "cases": rows}).encode(), mtime=0))


def read_pins(path: Path) -> dict[bytes, Pin]:
    """By digest."""
    try:
        text = gzip.GzipFile(fileobj=io.BytesIO(read_bytes(path, MAX_TEXT_BYTES))).read(MAX_TEXT_BYTES + 1)
        if len(text) > MAX_TEXT_BYTES:
            raise ValueError(f"it unpacks to more than {MAX_TEXT_BYTES:,} bytes")
        record = json.loads(text)
        check_version(path, record["version"], VERSION)
        return {pin.case.digest(): pin for pin in map(_pin, record["cases"])}
    except (OSError, EOFError, zlib.error, ValueError, LookupError, TypeError, RecursionError, ModelError) as error:
        raise UsageError(f"{path}: not a readable file of pinned cases: {error}") from None


def _pin(row: dict[str, Any]) -> Pin:
    def decoded(arrays: list[Any]) -> tuple[Array, ...]:
        return tuple(
            np.frombuffer(b64decode(data), NUMPY_TYPES[dtype].newbyteorder("<")).astype(dtype).reshape(shape)
            for dtype, shape, data in arrays
        )

    model, (first, *later) = b64decode(row["model"]), map(decoded, row["feeds"])
    case = Case(read(model), (first, *later), decoded(row["output_gradients"]) or None, {"tflite": model})
    judge(case)  # refuses inputs that do not fit
    return Pin(case, None if row["refusal"] is None else frozenset(row["refusal"]))
