"""Lifting the operators that are in scope out of a real model, alone and in connected runs.

A part has the model's shapes, parameters and quantization, but none of its weights or names.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from ...editing.lifting import linked
from ...model import Array, Case, Graph, Model, ModelError
from ...model.graph import ABSENT
from ...model.wiring import check_tensor
from ...oracle import Verdict
from ...oracle.call import Call
from ...oracle.evaluation import lift
from ...oracle.registry import SPECS
from ...oracle.ruling import examine
from ...oracle.vocabulary import RULES
from ...strategies.values import plain
from .observing import Unobserved, observe


class Part(NamedTuple):
    name: str
    case: Case
    verdict: Verdict


class Skipped(NamedTuple):
    name: str
    reason: str


def take_apart(data: bytes, model: Model, timeout: float) -> list[Part | Skipped]:
    found: list[Part | Skipped] = []
    for number, graph in enumerate(model.graphs):
        observed: dict[int, Array] = {}
        excuse = "a run of the whole model does not show what a subgraph computes"
        if number == 0 and (wanted := _unknown_until_run(graph)):
            try:
                observed = observe(data, model, wanted, timeout)
            except Unobserved as error:
                excuse = str(error)
        found += _parts(graph, f"subgraph {number}, " if number else "", observed, excuse)
    return found


def _unknown_until_run(graph: Graph) -> list[int]:
    """The parameters that are not constant, and the data whose shape is not."""
    wanted = {
        index
        for operator in graph.operators
        if operator.name in SPECS
        for position, index in enumerate(operator.inputs)
        if index != ABSENT and (tensor := graph.tensors[index]).data is None
        if SPECS[operator.name].input(position).role == "parameter" or -1 in (tensor.signature or ())
    }
    return sorted(wanted)


def _parts(graph: Graph, prefix: str, observed: dict[int, Array], excuse: str) -> Iterator[Part | Skipped]:
    calls: dict[int, Call] = {}
    for position, operator in enumerate(graph.operators):
        if operator.name in SPECS:
            name = f"{prefix}operator {position} ({operator.name})"
            try:
                calls[position] = _call(graph, position, observed, excuse)
            except (ModelError, Unobserved) as error:
                yield Skipped(name, str(error))
            else:
                yield from _part(name, graph, {position: calls[position]})
    for run in _connected(graph, list(calls)):
        name = f"{prefix}operators {', '.join(map(str, run))} ({'+'.join(calls[position].op for position in run)})"
        yield from _part(name, graph, {position: calls[position] for position in run})


def _call(graph: Graph, position: int, observed: dict[int, Array], excuse: str) -> Call:
    operator, values, start = graph.operators[position], {}, 0
    for index in {*operator.inputs, *operator.outputs} - {ABSENT}:
        check_tensor(graph.tensors[index], index)
    for i, index in enumerate(index for index in operator.inputs if index != ABSENT):
        tensor, entry = graph.tensors[index], SPECS[operator.name].input(i)
        if entry.role != "data" and tensor.data is not None:
            values[index] = tensor.array()
        elif entry.role != "parameter":
            values[index] = plain(tensor.dtype, observed[index].shape if index in observed else tensor.shape, start)
            start += values[index].size
        elif index in observed:
            values[index] = observed[index]
        else:
            raise Unobserved(f"its {entry.name} is computed at run time, and {excuse}")
    call = lift(graph, operator, values)
    ruling = examine(call)
    if ruling.status == "valid":
        return call
    if ruling.status == "unspecified":
        raise Unobserved(f"its result is unspecified ({ruling.rule}): {RULES[ruling.rule].text}")
    guessed = any(-1 in (graph.tensors[index].signature or ()) and index not in observed for index in values)
    if guessed:
        raise Unobserved(f"the shape of its input is known only at run time, and {excuse}")
    raise Unobserved(f"it is invalid ({ruling.rule}): {ruling.notes.breaches[ruling.rule]}")


def _part(name: str, graph: Graph, calls: dict[int, Call]) -> Iterator[Part | Skipped]:
    draft = replace(linked(graph, calls), repeat="new-data")
    if draft.is_sound:
        yield Part(name, draft.case, draft.verdict)
    else:
        yield Skipped(name, "the shapes that the model declares between these operators do not fit together")


def _connected(graph: Graph, positions: list[int]) -> list[list[int]]:
    """The groups of two or more operators that pass data to each other."""
    makers: dict[int, int] = {}
    groups = {position: [position] for position in positions}
    for position in positions:
        operator = graph.operators[position]
        for i, index in enumerate(operator.inputs):
            if index in makers and SPECS[operator.name].input(i).role == "data":
                small, large = sorted((groups[position], groups[makers[index]]), key=len)
                if small is not large:
                    large += small
                    groups.update(dict.fromkeys(small, large))
        makers.update(dict.fromkeys(operator.outputs, position))
    return sorted(sorted(group) for group in {id(group): group for group in groups.values()}.values() if len(group) > 1)
