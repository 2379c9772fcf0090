"""Subgraphs: numbered in a file, and held by the options of a linked graph."""

import pytest

from opsieve.model import (
    Case,
    Graph,
    LimitError,
    MalformedModelError,
    Model,
    Operator,
    read,
    read_model,
    write,
    write_model,
)
from opsieve.model.conversion import convert
from opsieve.model.encoding import Encoding
from opsieve.model.writer import encode
from opsieve.oracle.registry import SPECS
from support.stateful import NUMBER, branch, loop, running_sum, svdf, unary


def calling(*numbers):
    operator = Operator("STABLEHLO_COMPOSITE", (0,), (1,), {"decomposition_subgraph_index": numbers[0]})
    others = (operator._replace(outputs=(2,), options={"decomposition_subgraph_index": each}) for each in numbers[1:])
    return Graph((NUMBER,) * 3, (operator, *others), (0,), (1,))


@pytest.mark.parametrize("format", ["tflite", "circle"])
@pytest.mark.parametrize("graph", [loop(), running_sum(), svdf(), branch(unary("NEG"), unary("ABS"))])
def test_a_whole_model_survives_reading_and_writing(graph, format):
    once = write(read(write(graph, format)), format)
    assert write(read(once), format) == once
    assert read(convert(write(graph), format, SPECS).data) == read(once)


def test_a_subgraph_that_is_called_twice_is_written_once():
    shared = unary("NEG")
    main, _ = read_model(write(branch(shared, shared))).graphs
    assert main.operators[0].options == {"then_subgraph_index": 1, "else_subgraph_index": 1}


def test_only_a_subgraph_that_nothing_calls_is_a_form():
    for encoding in ((), (Encoding.SUBGRAPHS,)):
        case = Case(loop(), (), files={"tflite": encode(loop(), "tflite", encoding)})
        assert case.encoding == {*encoding}


@pytest.mark.parametrize(
    ("graphs", "error", "words"),
    [
        ([calling(0)], LimitError, "in a cycle: 0 calls 0"),
        ([calling(1), calling(2), calling(1)], LimitError, "in a cycle: 1 calls 2 calls 1"),
        ([calling(7)], MalformedModelError, "subgraph 0 calls subgraph 7, but there are 1"),
        ([*map(calling, range(1, 18)), unary("NEG")], LimitError, "more than 16 deep"),
        ([calling(2, 1), *map(calling, range(2, 18)), unary("NEG")], LimitError, "more than 16 deep"),
    ],
)
def test_cyclic_missing_and_too_deep_calls_are_refused(graphs, error, words):
    with pytest.raises(error, match=words):
        read(write_model(Model(tuple(graphs))))


def test_sixteen_levels_are_read():
    assert read(write_model(Model((*map(calling, range(1, 17)), unary("NEG"))))).outputs == (1,)


def test_invocations_without_inputs_tell_cases_apart():
    graph = running_sum()._replace(inputs=())
    assert len({Case(graph, ((),) * count).digest() for count in (1, 2, 3)}) == 3
