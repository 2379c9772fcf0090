"""Cases as raw files and as a C header, for targets without Python."""

import re
from collections.abc import Iterable, Sequence
from itertools import count
from pathlib import Path

from ...conformance.backends.pipe import HEADER as DRIVER_HEADER
from ...conformance.backends.raw import raw_bytes
from ...conformance.backends.registry import split_name
from ...conformance.backends.schemes import split_scheme
from ...conformance.errors import BackendError, UsageError
from ...conformance.isolation import Sandbox
from ...conformance.settings import Settings
from ...conformance.storage.cases import load_case, save_case
from ...conformance.storage.files import write_bytes, write_text
from ...model import Array, Case, Format
from ...oracle import judge
from . import gtest
from .header import BANNER, JudgedCase, header

_HEADER = "cases.h"
_LONGEST_NAME = 100


def format_for(backends: tuple[str, ...]) -> Format:
    """Circle if a backend needs it, and no other needs TFLite."""
    if backends == Settings.backends:  # asking them would import TensorFlow
        return "tflite"
    return "circle" if set(map(_needed_by, backends)) - {None} == {"circle"} else "tflite"


def _needed_by(spec: str) -> Format | None:
    """A driver is not started, since it may not be built yet."""
    if scheme := split_scheme(split_name(spec)[1])[0]:
        return scheme.format
    try:
        with Sandbox(spec) as sandbox:
            return None if sandbox.info.any_format else sandbox.info.format
    except BackendError as error:
        raise UsageError(f"{error}\nTo export without it, give --format.") from None


def export_cases(cases: Sequence[tuple[str, Case]], out: Path, format: Format = "tflite") -> list[str]:
    """Export the first invocation of each case. Returns the names of the folders, made safe and distinct."""
    names = _folder_names(name for name, _ in cases)
    forward = [Case(case.graph, case.feeds[:1], None, case.files) for _, case in cases]
    judged = [JudgedCase(name, case, judge(case)) for name, case in zip(names, forward, strict=True)]
    _check_overwrites(judged, out)
    for name, case, verdict in judged:
        save_case(out / name, case)
        _write_raw(out / name, "input", case.inputs)
        if verdict.status == "valid" and verdict.expected:
            _write_raw(out / name, "expected", verdict.expected[0])
        for i, bounds in enumerate(verdict.bounds_in(0)):
            for end in ("low", "high") if bounds else ():
                write_bytes(out / name / f"{end}_{i}.bin", raw_bytes(getattr(bounds, end)))
    write_text(out / _HEADER, header(judged, format))
    return names


def export_tests(cases: Sequence[tuple[str, Case]], out: Path, format: Format = "tflite") -> Path:
    """Export whole cases as a GoogleTest file, with the header that it includes. Returns its path."""
    tests, driver = out / "opsieve_test.cc", DRIVER_HEADER.read_text()
    for path, banner in ((tests, gtest.BANNER), (out / DRIVER_HEADER.name, driver.partition(".")[0])):
        if not _is_replaceable(path, banner):
            raise UsageError(f"{path}: holds something else already; export to an empty folder")
    write_text(out / DRIVER_HEADER.name, driver)
    write_text(tests, gtest.gtest([JudgedCase(name, case, judge(case)) for name, case in cases], format))
    return tests


def _is_replaceable(path: Path, banner: str) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(len(banner)) == banner.encode()
    except FileNotFoundError:
        return True
    except OSError as error:
        raise UsageError(f"{error.filename}: {error.strerror}") from None


def _folder_names(wanted: Iterable[str]) -> list[str]:
    names, taken = [], {_HEADER}
    for text in wanted:
        stem = re.sub(r"[^A-Za-z0-9_.+-]+", "-", text)[:_LONGEST_NAME].strip("-.") or "case"
        candidates = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
        names.append(next(name for name in candidates if name.lower() not in taken))  # some file systems ignore case
        taken.add(names[-1].lower())
    return names


def _check_overwrites(judged: Sequence[JudgedCase], out: Path) -> None:
    """The same export may be made again. Over another, what a target wrote back would answer the wrong cases."""
    try:
        occupied = [out / each.name for each in judged if not _is_empty_or_same(out / each.name, each.case)]
        occupied += [] if _is_replaceable(out / _HEADER, BANNER) else [out / _HEADER]
    except OSError as error:
        raise UsageError(f"{error.filename}: {error.strerror}") from None
    if occupied:
        raise UsageError(f"{occupied[0]}: holds something else already; export to an empty folder")


def _is_empty_or_same(folder: Path, case: Case) -> bool:
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return True
    try:
        return folder.is_dir() and load_case(folder).case.digest() == case.digest()
    except UsageError:
        return False


def _write_raw(folder: Path, stem: str, arrays: Sequence[Array]) -> None:
    for i, array in enumerate(arrays):
        write_bytes(folder / f"{stem}_{i}.bin", raw_bytes(array))
        write_text(folder / f"{stem}_{i}.bin.shape", ",".join(map(str, array.shape)) + "\n")
