"""CALL_ONCE, IF, WHILE and STABLEHLO_COMPOSITE."""

from collections.abc import Sequence

from ...model.errors import InvalidModelError
from ...model.graph import Array, Graph
from ..dynamic import Dynamic
from ..kernel import DATA


class _Calling(Dynamic):
    def prepare(self) -> None:
        self.ports, self.output_count = (DATA,) * max(len(self.inputs), 1), len(self.outputs)
        super().prepare()

    def subgraph(self, option: str, inputs: int, dtypes: Sequence[str]) -> Graph:
        """`dtypes` are those that its outputs must have."""
        graph: Graph = self.options[option]
        if len(graph.inputs) != inputs:
            raise InvalidModelError(f"its {option} takes {len(graph.inputs)} input(s), not {inputs}")
        if (given := [graph.tensors[index].dtype for index in graph.outputs]) != list(dtypes):
            raise InvalidModelError(f"its {option} gives [{', '.join(given)}], not [{', '.join(dtypes)}]")
        self.session.load(graph)
        return graph

    @property
    def dtypes(self) -> list[str]:
        return [tensor.dtype for tensor in self.outputs]

    def is_true(self, condition: Array) -> bool:
        if condition.dtype != bool or condition.size != 1:
            raise InvalidModelError(f"the condition is {condition.dtype}{list(condition.shape)}, not one bool")
        return bool(condition.item())


class CallOnce(_Calling):
    operators = ("CALL_ONCE",)

    def prepare(self) -> None:
        self.ports, self.output_count = (), 0
        self.check_counts(self.inputs, self.outputs)
        self.initializer = self.subgraph("init_subgraph", 0, ())

    def run(self) -> list[Array]:
        if id(self.initializer) not in self.session.initializers:
            self.session.call(self.initializer, ())
            self.session.initializers.add(id(self.initializer))
        return []


class If(_Calling):
    operators = ("IF",)
    deciding_inputs = 1

    def prepare(self) -> None:
        super().prepare()
        self.then = self.subgraph("then_subgraph", len(self.inputs) - 1, self.dtypes)
        self.otherwise = self.subgraph("else_subgraph", len(self.inputs) - 1, self.dtypes)

    def run(self, condition: Array, *inputs: Array) -> list[Array]:
        return self.session.call(self.then if self.is_true(condition) else self.otherwise, inputs)


class While(_Calling):
    operators = ("WHILE",)

    def prepare(self) -> None:
        super().prepare()
        if [tensor and tensor.dtype for tensor in self.inputs] != self.dtypes:
            raise InvalidModelError("its outputs must be as many as its inputs, and have their types")
        self.condition = self.subgraph("cond_subgraph", len(self.inputs), ["bool"])
        self.body = self.subgraph("body_subgraph", len(self.inputs), self.dtypes)

    def goes_on(self, carried: Sequence[Array]) -> bool:
        return self.is_true(self.session.call(self.condition, carried)[0])

    def iterate(self, carried: Sequence[Array]) -> list[Array]:
        return self.session.call(self.body, carried)

    def run(self, *inputs: Array) -> list[Array]:
        carried = list(inputs)
        while self.goes_on(carried):
            carried = self.iterate(carried)
        return carried


class Composite(_Calling):
    operators = ("STABLEHLO_COMPOSITE",)

    def prepare(self) -> None:
        super().prepare()
        self.decomposition = self.subgraph("decomposition_subgraph", len(self.inputs), self.dtypes)

    def run(self, *inputs: Array) -> list[Array]:
        return self.session.call(self.decomposition, inputs)
