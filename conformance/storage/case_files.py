"""Case files: one or more cases in one JSON file. Files of pins are these too, gzipped."""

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
from ...model.reader import format_of
from ...oracle import judge
from ..errors import UsageError
from .cases import StoredCase, description_of, load_case, read_threads
from .files import MAX_TEXT_BYTES, check_version, read_bytes, write_text

VERSION = 1
SUFFIX, _PINS_SUFFIX = ".cases.json", "pins.json.gz"


def is_case_file(path: Path) -> bool:
    return path.name.endswith((SUFFIX, _PINS_SUFFIX))


def write_case_file(path: Path, stored: StoredCase) -> None:
    """Each key has one line, with the description first, so that a reviewer can read it."""
    case = stored.case
    record = description_of(case, stored.verdict) | {"failed_on": stored.failed_on, "note": stored.note}
    record["model"] = b64encode(case.model()).decode()
    derived = Case(read(case.model()), case.feeds, files={case.formats[0]: case.model()})
    if "circle" in case.formats and case.model("circle") != derived.model("circle"):
        record["circle"] = b64encode(case.model("circle")).decode()
    record |= {"feeds": list(map(_encoded, case.feeds)), "output_gradients": _encoded(case.output_gradients or ())}
    lines = ",\n".join(f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in record.items())
    write_text(path, f'{{"version": {VERSION}, "cases": [{{\n{lines}\n}}]}}\n')


def _encoded(arrays: Iterable[Array]) -> list[object]:
    little = (x.astype(x.dtype.newbyteorder("<")) for x in arrays)
    return [[dtype_name(x.dtype), x.shape, b64encode(x.tobytes()).decode()] for x in little]


def load_cases(path: Path) -> list[StoredCase]:
    """Of a case file, a case folder or a model file."""
    if not is_case_file(path):
        return [load_case(path)]
    try:
        text = read_bytes(path, MAX_TEXT_BYTES)
        if path.suffix == ".gz":
            text = gzip.GzipFile(fileobj=io.BytesIO(text)).read(MAX_TEXT_BYTES + 1)
        if len(text) > MAX_TEXT_BYTES:
            raise ValueError(f"it unpacks to more than {MAX_TEXT_BYTES:,} bytes")
        record = json.loads(text)
        check_version(path, record["version"], VERSION)
        if not (rows := record["cases"]) and path.name.endswith(SUFFIX):
            raise UsageError(f"{path}: holds no case")
        return [_stored(path, row, f"#{number}" if len(rows) > 1 else "") for number, row in enumerate(rows, 1)]
    except (OSError, EOFError, zlib.error, ValueError, LookupError, TypeError, RecursionError, ModelError) as error:
        raise UsageError(f"{path}: not a readable file of cases: {error}") from None


def _stored(path: Path, row: dict[str, Any], part: str) -> StoredCase:
    def decoded(arrays: list[Any]) -> tuple[Array, ...]:
        return tuple(
            np.frombuffer(b64decode(data), NUMPY_TYPES[dtype].newbyteorder("<")).astype(dtype).reshape(shape)
            for dtype, shape, data in arrays
        )

    model, (first, *later) = b64decode(row["model"]), map(decoded, row["feeds"])
    gradients, threads = decoded(row["output_gradients"]) or None, read_threads(path, row)
    case = Case(read(model), (first, *later), gradients, {format_of(model): model}, threads)
    if "circle" in row:
        case.files["circle"] = b64decode(row["circle"])
    pinned = "" if "refusal" not in row else "passed" if row["refusal"] is None else "refused"
    failed_on, note = dict(row.get("failed_on", {})), str(row.get("note", ""))
    return StoredCase(path, case, judge(case), failed_on, note, part=part, pinned=pinned)
