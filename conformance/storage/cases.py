"""Case folders: a model in both formats, `.npy` arrays, and a `case.json` that says what it is."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, count, repeat, takewhile
from pathlib import Path
from typing import Any

import numpy as np

from ...model import Array, Case, Graph, ModelError, Tensor
from ...model.dtypes import FLOATS, TYPES, dtype_name
from ...model.graph import FORMATS
from ...model.options import portable_options
from ...model.schema import IDENTIFIERS
from ...model.subgraphs import linked, numbered
from ...oracle import Bounds, Verdict, judge
from ...oracle.evaluation import check_scope
from ...oracle.notation import declarations, expression
from ...oracle.registry import SPECS
from ...oracle.verdict import first_trace
from ...oracle.vocabulary import essentials
from ...strategies.draft import Draft
from ...strategies.values import plain
from ..errors import UsageError
from ..execute.assessment import Judged, op_of, suite_of
from ..execute.comparison import difference
from .files import (
    as_declared,
    check_version,
    read_array,
    read_bytes,
    read_json,
    read_model_file,
    write_array,
    write_bytes,
    write_text,
)

_DECIMALS = 1e-5  # of an expected value, or of 1 if that is more
_MAX_THREADS = 64
VERSION = 1


@dataclass(frozen=True, eq=False)
class StoredCase:
    path: Path  # a folder or a file
    case: Case
    verdict: Verdict
    failed_on: dict[str, str]  # backend: kind of failure
    note: str
    received_dtypes: Sequence[Sequence[str]] = ()  # for each invocation
    part: str = ""  # such as "#3", in a file of several
    pinned: str = ""  # of a pin: "passed" or "refused", as it was when it was stored

    @property
    def twin(self) -> Draft | None:
        return Judged(self.case, self.verdict).twin

    @cached_property
    def received(self) -> list[list[Array]]:
        """In a finding's folder, what the backend gave in each invocation that it completed."""
        return self._answers("received")

    @cached_property
    def reference(self) -> list[list[Array]]:
        """In a finding of other bits, what the backend of `--bit-exact-with` gave."""
        return self._answers("reference")

    def _answers(self, stem: str) -> list[list[Array]]:
        runs = (_read_arrays(_run_folder(self.path, run), stem) for run in range(len(self.case.feeds)))
        stated = chain(self.received_dtypes, repeat([]))
        return list(map(_typed, takewhile(bool, runs), stated))

    @cached_property
    def rewritten(self) -> bytes | None:
        """In a finding's folder, the model that a rewriting tool gave."""
        return next((read_bytes(file) for file in model_files(self.path, "rewritten") if file.exists()), None)


def save_case(
    folder: Path,
    case: Case,
    *,
    failed_on: dict[str, str] | None = None,
    received: Sequence[Sequence[Array]] = (),
    reference: Sequence[Sequence[Array]] = (),
    note: str = "",
) -> None:
    """`case.json` is written last, so a folder that has it is whole."""
    verdict = judge(case)
    for format in case.formats:
        write_bytes(folder / f"model.{format}", case.model(format))
    forward = judge(replace(case, output_gradients=None)) if case.output_gradients is not None else verdict
    for run, feed in enumerate(case.feeds):
        _write_arrays(_run_folder(folder, run), "input", feed)
        if forward.status == "valid" and forward.expected:
            _write_arrays(_run_folder(folder, run), "expected", forward.expected[run])
        _write_bounds(_run_folder(folder, run), forward.bounds_in(run))
        for stem, runs in (("received", received), ("reference", reference)):
            _write_arrays(_run_folder(folder, run), stem, runs[run] if run < len(runs) else ())
    if case.output_gradients is not None and verdict.expected:
        _write_arrays(folder, "output_gradient", case.output_gradients)
        _write_arrays(folder, "expected_gradient", verdict.expected[0])
    description = {"version": VERSION, **description_of(case, verdict), "failed_on": failed_on or {}, "note": note}
    if received:  # a wrong answer need not have the declared type, and .npy cannot tell bfloat16 from uint16
        description["received_dtypes"] = [[dtype_name(array.dtype) for array in arrays] for arrays in received]
    write_description(folder, description)


def save_piece(folder: Path, format: str, model: bytes, *runs: Sequence[Sequence[Array]]) -> None:
    """A model that the oracle cannot judge. `runs` are its inputs, and the outputs that were expected and received."""
    write_bytes(folder / f"model.{format}", model)
    for stem, own in zip(("input", "expected", "received"), runs, strict=True):
        for run, arrays in enumerate(own):
            _write_arrays(_run_folder(folder, run), stem, arrays)


def description_of(case: Case, verdict: Verdict) -> dict[str, Any]:
    trace = first_trace(verdict)
    return {
        "op": op_of(case.graph),
        "suite": suite_of(case, verdict),
        "expression": expression(trace),
        "where": declarations(trace),
        "verdict": verdict.status,
        "rule": verdict.rule,
        "convertible": verdict.convertible,
        "features": essentials(verdict.features),
        "invocations": len(case.feeds),
        "threads": case.threads,
    }


def save_rewritten(folder: Path, model: bytes | None) -> None:
    """A file that is malformed, too, is named by the format that it claims to have."""
    for stale in model_files(folder, "rewritten"):
        stale.unlink(missing_ok=True)
    if model:
        write_bytes(folder / f"rewritten.{'circle' if model[4:8] == IDENTIFIERS['circle'] else 'tflite'}", model)


def _write_bounds(folder: Path, bounds: Sequence[Bounds | None]) -> None:
    for i, allowed in enumerate(bounds):
        if allowed:
            write_array(folder / f"low_{i}.npy", allowed.low)
            write_array(folder / f"high_{i}.npy", allowed.high)


def write_description(folder: Path, description: dict[str, Any]) -> None:
    write_text(folder / "case.json", json.dumps(description, indent=2, ensure_ascii=False) + "\n")


def read_description(folder: Path) -> dict[str, Any]:
    path = folder / "case.json"
    description = read_json(path) if path.exists() else {}
    check_version(path, description.get("version", VERSION), VERSION)
    for key, kind, wanted in (
        ("failed_on", dict, "an object"),
        ("note", str, "text"),
        ("invocations", int, "a number"),
    ):
        if not isinstance(description.get(key, kind()), kind):
            raise UsageError(f"{path}: {key} must be {wanted}")
    runs = description.get("received_dtypes", [])
    if not isinstance(runs, list) or not all(isinstance(run, list) and set(map(type, run)) <= {str} for run in runs):
        raise UsageError(f"{path}: received_dtypes must be lists of dtype names")
    return description


def read_threads(path: Path, description: dict[str, Any]) -> int:
    threads = description.get("threads", 1)
    if type(threads) is not int or not 1 <= threads <= _MAX_THREADS:
        raise UsageError(f"{path}: threads must be a number from 1 to {_MAX_THREADS}")
    return threads


def load_case(path: Path) -> StoredCase:
    """A case folder, or a lone model file. Missing inputs are filled in; stored expected values are checked."""
    folder = path if path.is_dir() else None
    files = [file for file in model_files(path) if file.exists()] if folder else [path]
    if not files:
        raise UsageError(f"{path}: has no model.tflite or model.circle")
    models = [read_model_file(file) for file in files]
    description = read_description(folder) if folder else {}
    threads = read_threads(path / "case.json", description)
    try:
        graph, *others = (linked(model.graphs) for _, model in models)
        if any(list(map(_comparable, numbered(other))) != list(map(_comparable, numbered(graph))) for other in others):
            raise UsageError(f"{path}: model.tflite and model.circle hold different graphs")
        check_scope(graph)
        later = takewhile(Path.is_dir, (_run_folder(path, run) for run in range(1, description.get("invocations", 1))))
        feeds = tuple(_read_feed(run, graph) for run in (folder, *later))
        if len(feeds) < description.get("invocations", 1):
            raise UsageError(f"{_run_folder(path, len(feeds))}: missing, though case.json counts that invocation")
        gradients = _read_gradients(path, graph) or None
        case = Case(graph, feeds, gradients, {model.format: data for data, model in models}, threads)
        verdict = judge(case)
    except ModelError as error:
        raise UsageError(f"{files[0]}: {error}") from None
    if folder:
        _check_expected(folder, case, verdict)
    failed_on, note = description.get("failed_on", {}), description.get("note", "")
    return StoredCase(path, case, verdict, failed_on, note, description.get("received_dtypes", ()))


def model_files(folder: Path, stem: str = "model") -> list[Path]:
    return [folder / f"{stem}.{format}" for format in FORMATS]


def _comparable(graph: Graph) -> object:
    tensors = [(t.dtype, t.shape, t.quantization, t.data) for t in graph.tensors]
    return (
        tensors,
        [(*operator[:3], portable_options(operator.options)) for operator in graph.operators],
        graph.inputs,
        graph.outputs,
    )


def _run_folder(folder: Path, run: int) -> Path:
    return folder / f"run_{run}" if run else folder


def _read_feed(folder: Path | None, graph: Graph) -> tuple[Array, ...]:
    if folder and (extra := folder / f"input_{len(graph.inputs)}.npy").exists():
        raise UsageError(f"{extra}: the model has only {len(graph.inputs)} input(s)")
    files = [folder and folder / f"input_{i}.npy" for i in range(len(graph.inputs))]
    return tuple(
        as_declared(read_array(file), dtype_name(filler.dtype)) if file and file.exists() else filler
        for file, filler in zip(files, made_up_inputs(graph), strict=True)
    )


def _read_gradients(folder: Path, graph: Graph) -> tuple[Array, ...]:
    """There is one for every output, or only for the floating-point ones."""
    arrays, dtypes = _read_arrays(folder, "output_gradient"), [graph.tensors[i].dtype for i in graph.outputs]
    return tuple(_typed(arrays, (dtype for dtype in dtypes if len(arrays) == len(dtypes) or dtype in FLOATS)))


def made_up_inputs(graph: Graph) -> list[Array]:
    """Distinct values for data; for a parameter fed at run time, zeros, or ones where zero means nothing."""
    names = {
        index: SPECS[operator.name].input(position).name
        for operator in graph.operators
        if operator.name in SPECS
        for position, index in enumerate(operator.inputs)
        if SPECS[operator.name].input(position).role == "parameter"
    }
    inputs, start = [], 0
    for index in graph.inputs:
        tensor = graph.tensors[index]
        if index in names:
            inputs.append(np.full(tensor.shape, names[index] in ("strides", "multiples", "block_shape"), tensor.dtype))
        else:
            inputs.append(plain(tensor.dtype, tensor.shape, start))
            start += tensor.size
    return inputs


def _check_expected(folder: Path, case: Case, verdict: Verdict) -> None:
    backward = case.output_gradients is not None
    for run in range(len(case.feeds)):
        stem = "expected_gradient" if backward else "expected"
        stored = _read_arrays(_run_folder(folder, run), stem)
        if stored and verdict.status == "invalid":
            raise UsageError(f"{folder}: has expected values, but the case breaks {verdict.rule}: {verdict.detail}")
        if stored and verdict.expected:
            due = verdict.expected[run]
            outputs = (case.graph.tensors[index] for index in case.graph.outputs)
            near = [each and _near(each, tensor) for each, tensor in zip(verdict.bounds_in(run), outputs, strict=False)]
            if wrong := difference(
                due, _without_unknown(due, _typed(stored, (x.dtype.name for x in due))), bounds=near
            ):
                raise UsageError(f"{_run_folder(folder, run)}: {stem}_N.npy disagrees with the oracle: {wrong.summary}")


def _without_unknown(due: Sequence[Array], stored: list[Array]) -> list[Array]:
    """A stored NaN matches anything: older rules left that element unspecified."""
    for i, (a, b) in enumerate(zip(due, stored, strict=False)):
        if a.dtype == b.dtype == np.float32 and a.shape == b.shape:
            stored[i] = np.where(np.isnan(b), a, b)
    return stored


def _near(bounds: Bounds, output: Tensor) -> Bounds:
    """Wider bounds for stored expected values, which are often rounded decimals. No backend is judged by them."""
    if output.dtype not in FLOATS and not output.quantization:
        return bounds
    low, high = bounds.low.astype(np.float64), bounds.high.astype(np.float64)
    room = _DECIMALS * np.clip(abs(low), 1, TYPES["float32"].max) if output.dtype in FLOATS else 1
    return Bounds(low - room, high + room)


def _read_arrays(folder: Path, stem: str) -> list[Array]:
    return [read_array(file) for file in takewhile(Path.exists, (folder / f"{stem}_{i}.npy" for i in count()))]


def _typed(arrays: Iterable[Array], dtypes: Iterable[str]) -> list[Array]:
    """Arrays beyond the last dtype are kept, for the caller to complain of."""
    return list(map(as_declared, arrays, chain(dtypes, repeat(""))))


def _write_arrays(folder: Path, stem: str, arrays: Sequence[Array]) -> None:
    for i, array in enumerate(arrays):
        write_array(folder / f"{stem}_{i}.npy", array)
    # An earlier run may have saved this very case with a longer answer.
    for stale in takewhile(Path.exists, (folder / f"{stem}_{i}.npy" for i in count(len(arrays)))):
        stale.unlink()
