"""Reading with errors that name the file, and writing that never leaves half a file."""

import io
import json
import os
import re
import stat
import tempfile
from contextlib import suppress
from math import prod
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import Any, cast

import numpy as np

from ...model import Array, Model, ModelError, read_model
from ...model.dtypes import TYPES, dtype_name
from ...model.limits import MAX_FILE_BYTES
from ...model.reader import read_in_place
from ..errors import UsageError

MAX_TEXT_BYTES = 2**26


def read_bytes(path: Path, limit: int = MAX_FILE_BYTES, *, mapped: bool = False) -> bytes:
    """If `mapped`, only the pages that are looked at are read."""
    try:
        if path.exists() and not path.is_file():
            raise UsageError(f"{path}: not a file")
        if path.stat().st_size > limit:
            raise UsageError(f"{path}: larger than the limit of {limit:,} bytes")
        if not (mapped and path.stat().st_size):
            return path.read_bytes()
        with path.open("rb") as file:
            return cast(bytes, mmap(file.fileno(), 0, access=ACCESS_READ))
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    data = read_bytes(path, limit)
    try:
        return data.decode(json.detect_encoding(data))  # UTF-8, -16 or -32, with or without a byte-order mark
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{path}, line {line}: not UTF-8 text; save the file as UTF-8") from None


def read_json(path: Path) -> dict[str, Any]:
    try:
        value = json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path}: not valid JSON: {error}") from None
    if not isinstance(value, dict):
        raise UsageError(f"{path}: not a JSON object")
    return value


def check_version(path: Path, version: object, newest: int) -> None:
    if type(version) is not int or version < 1:
        raise UsageError(f"{path}: version must be a whole number, such as {newest}")
    if version > newest:
        raise UsageError(f"{path}: format version {version} needs a newer opsieve; this one reads up to {newest}")


def read_model_file(path: Path, *, in_place: bool = False) -> tuple[bytes, Model]:
    """`in_place` is as for `read_in_place`."""
    data = read_bytes(path, mapped=in_place)
    try:
        return data, (read_in_place if in_place else read_model)(data)
    except ModelError as error:
        raise UsageError(f"{path}: {error}") from None


def read_array(path: Path) -> Array:
    stream = io.BytesIO(data := read_bytes(path))
    try:
        old = np.lib.format.read_magic(stream) == (1, 0)
        header = np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0
        shape, _, dtype = header(stream)
        if prod(shape) * dtype.itemsize > len(data):
            raise ValueError(f"it is too short for {dtype}{list(shape)}")
        array: Array = np.load(io.BytesIO(data), allow_pickle=False)
    except Exception as error:  # NumPy's header parser lets many kinds of error through
        raise UsageError(f"{path}: not a readable .npy file: {error}") from None
    return np.array(array, array.dtype.newbyteorder("="), order="C")


def as_declared(array: Array, dtype: str) -> Array:
    """An array from a .npy file, as the declared type if the file holds that type's bits. Otherwise it is unchanged."""
    type = TYPES.get(dtype)
    if type is None or type.npy == type.numpy:
        return array
    # `np.save` writes a type that it does not know as opaque bytes.
    return array.view(type.numpy) if array.dtype in (type.npy, np.dtype(f"V{type.npy.itemsize}")) else array


def write_bytes(path: Path, data: bytes) -> None:
    scratch = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with scratch.open("wb") as file:
                _copy_permissions(path, file.fileno())
                file.write(data)
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None


def _copy_permissions(path: Path, descriptor: int) -> None:
    """Give a new file the mode, group and owner of the one it replaces, as far as the system lets this user."""
    try:
        old = path.stat()
    except OSError:
        return
    for owner, group in ((-1, old.st_gid), (old.st_uid, -1)):  # apart, since only root may change the owner
        with suppress(OSError):
            os.fchown(descriptor, owner, group)
    with suppress(OSError):
        os.fchmod(descriptor, stat.S_IMODE(old.st_mode))


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode(errors="backslashreplace"))


def write_array(path: Path, array: Array) -> None:
    """A type that .npy lacks is written as its bits, which `as_declared` takes back."""
    stream, type = io.BytesIO(), TYPES.get(dtype_name(array.dtype))
    np.save(stream, array.view(type.npy) if type else array, allow_pickle=False)
    write_bytes(path, stream.getvalue())


def slug(text: str, limit: int = 60) -> str:
    """The text as a part of a file name."""
    return re.sub(r"[^a-z0-9_]+", "-", text.lower()).strip("-")[:limit].strip("-")


def check_writable(folder: Path) -> None:
    """Fail now rather than after the search."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        cause = "it is not a folder" if isinstance(error, FileExistsError) else error.strerror
        raise UsageError(f"cannot write to {folder}: {cause}") from None
