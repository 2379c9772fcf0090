"""Tensors laid out as grids of marked cells, windowed around the element that matters."""

from math import prod
from typing import NamedTuple

import numpy as np

from ...conformance.execute.comparison import differing
from ...conformance.explain.unwritten import NEVER_WRITTEN
from ...model import Array
from ...oracle import Bounds
from ...oracle.evaluation import only_moves, origins
from ...oracle.index_map import FILL
from ...oracle.notation import element_text, tensor_names, type_text
from ..evidence import Evidence

_COLUMNS, _VECTOR, _ROWS, _PLANES, _CELLS = 6, 10, 5, 4, 48  # the most that a grid shows
_INPUTS = 4
_DRAWN = ("x", "filter", "weights", "bias")


class Cell(NamedTuple):
    text: str
    mark: str  # a class of the style sheet


class Plane(NamedTuple):
    label: str  # such as "[1, 0, :, :]"
    rows: list[tuple[int | None, list[Cell]]]  # each with its index, if the tensor has that axis


class Grid(NamedTuple):
    title: str
    declared: str
    columns: range | None  # None for a scalar
    planes: list[Plane]
    hidden: int  # elements outside the window


class Picture(NamedTuple):
    inputs: list[Grid]
    results: list[Grid]
    more_inputs: int

    @property
    def marks(self) -> set[str]:
        rows = (row for grid in (*self.inputs, *self.results) for plane in grid.planes for _, row in plane.rows)
        return {cell.mark for row in rows for cell in row}


def picture(evidence: Evidence) -> Picture:
    due, got = evidence.due, evidence.got
    verdict = evidence.stored.verdict
    is_moved = verdict.status == "valid" and only_moves(evidence.stored.case.graph)
    due_marks, got_marks = _differences(evidence.compared, got, evidence.bounds)
    due_focus, got_focus = _first(due_marks), _first(got_marks)
    if due is not None and got is not None and due.shape != got.shape:
        # One may be wrong only in ending early: show its end beside what the other has there.
        due_focus = due_focus if due_marks.any() else min(got_focus, max(due.size - 1, 0))
        got_focus = got_focus if got_marks.any() else min(due_focus, max(got.size - 1, 0))
    traced = evidence.traces[evidence.run]
    maps, starts = origins(traced) if is_moved else ([], {})
    sources = maps[evidence.position] if not evidence.backward and evidence.position < len(maps) else None
    which = f" ({evidence.subject})" if evidence.subject else ""
    results = []
    if due is not None:
        filled = {} if sources is None else {"fill": sources == FILL}
        results.append(grid(evidence.due_label + which, due, {"due": due_marks, **filled}, due_focus))
    if got is not None:
        results.append(grid("received", got, {"unwritten": evidence.unwritten, "bad": got_marks}, got_focus))
    read = np.concatenate([np.zeros(0, int), *(m.ravel() for m in (maps if sources is None else [sources]))])
    wanted = int(sources.flat[due_focus]) if sources is not None and sources.size else FILL
    inputs, more = _inputs(evidence, starts, read, wanted)
    return Picture(inputs, results, more)


def _inputs(evidence: Evidence, starts: dict[int, int], read: Array, wanted: int) -> tuple[list[Grid], int]:
    """The data that went in. `read` numbers the elements that are selected, and `wanted` the one to show."""
    traced = evidence.traces[evidence.run]
    names = tensor_names(traced.graph)
    data = sorted(i for i in names.keys() & traced.values.keys() if names[i].rstrip("0123456789") in _DRAWN)
    holding = [i for i in data if i in starts and 0 <= wanted - starts[i] < traced.values[i].size]
    shown = sorted(list(dict.fromkeys([*holding, *data]))[:_INPUTS])
    grids = []
    for index in shown:
        value, own_name = traced.values[index], traced.graph.tensors[index].name
        title = f"{names[index]} “{own_name[:80]}”" if own_name else names[index]
        if index in starts:
            selected = np.isin(np.arange(value.size) + starts[index], read).reshape(value.shape)
            focus = wanted - starts[index] if index in holding else _first(selected)
            grids.append(grid(title, value, {"on": selected, "off": ~selected}, focus))
        else:
            grids.append(grid(title, value, {}, 0))
    return grids, len(data) - len(shown)


def _differences(due: Array | None, got: Array | None, bounds: Bounds | None) -> tuple[Array, Array]:
    """The elements of each that the other lacks or contradicts."""
    if due is None or got is None or due.dtype != got.dtype:
        return np.zeros(np.shape(due), bool), np.zeros(np.shape(got), bool)  # type: ignore[arg-type]
    if due.shape == got.shape:
        return differing(due, got, bounds), differing(due, got, bounds)
    a, b = (due, got) if due.ndim == got.ndim > 0 else (due.ravel(), got.ravel())
    shared = tuple(slice(min(sizes)) for sizes in zip(a.shape, b.shape, strict=True))
    due_marks, got_marks = np.ones(a.shape, bool), np.ones(b.shape, bool)
    due_marks[shared] = got_marks[shared] = differing(a[shared], b[shared])
    return due_marks.reshape(due.shape), got_marks.reshape(got.shape)


def _first(marks: Array) -> int:
    return int(np.argmax(marks)) if marks.size else 0


def grid(title: str, array: Array, marks: dict[str, Array], focus: int) -> Grid:
    """A cell gets the first of the marks that is set for it. The window holds the flat position `focus`."""
    declared = type_text(str(array.dtype), array.shape)
    if not array.size:
        return Grid(title, declared, None, [], 0)
    *leading, height, width = (1, 1, *array.shape)[min(array.ndim, 2) :]
    shape = prod(leading), height, width
    plane, row, column = map(int, np.unravel_index(focus, shape))
    columns = _window(column, width, _COLUMNS if array.size > width else _VECTOR)
    rows = _window(row, height, _ROWS)
    planes = _window(plane, shape[0], min(_PLANES, max(1, _CELLS // (len(rows) * len(columns)))))
    values, masks = array.reshape(shape), {name: mask.reshape(shape) for name, mask in marks.items()}

    def cell(*at: int) -> Cell:
        mark = next((name for name, mask in masks.items() if mask[at]), "")
        return Cell(NEVER_WRITTEN, "bad") if mark == "unwritten" else Cell(element_text(values[at]), mark)

    drawn = [
        Plane(
            f"[{', '.join(map(str, np.unravel_index(p, leading)))}, :, :]" if leading else "",
            [(r if array.ndim > 1 else None, [cell(p, r, c) for c in columns]) for r in rows],
        )
        for p in planes
    ]
    hidden = array.size - len(planes) * len(rows) * len(columns)
    return Grid(title, declared, columns if array.ndim else None, drawn, hidden)


def _window(centre: int, size: int, most: int) -> range:
    start = max(0, min(centre - most // 2, size - most))
    return range(start, min(size, start + most))
