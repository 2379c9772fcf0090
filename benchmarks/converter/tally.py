"""Converts the samples of one operator, and counts what is found in the files."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from opsieve.model import Case, Graph, LimitError, ModelError, Operator, read
from opsieve.model.graph import ABSENT
from opsieve.oracle import Verdict, judge
from opsieve.oracle.evaluation import trace
from opsieve.oracle.registry import SPECS
from opsieve.strategies.source import Seeded

from . import comparison
from .conversion import convert
from .fields import field_differences, header_differences
from .samples import Sample, draw_sample, is_fed, is_quantized, with_role
from .ways import Way, is_written, ways_of
from .worker import Worker

DRAWS_PER_FILE = 30  # before an operator is given up


@dataclass
class Tally:
    op: str
    worker: Worker
    counts: Counter[str] = field(default_factory=Counter)
    kept: Counter[str] = field(default_factory=Counter)  # by the name of the way
    gaps: list[str] = field(default_factory=list)
    converter_bugs: list[str] = field(default_factory=list)
    litert_failures: list[str] = field(default_factory=list)
    disagreements: list[str] = field(default_factory=list)

    def measure(self, count: int, seed: int) -> None:
        for way in ways_of(self.op):
            # What the converter is not known to write gets a few tries, in case it does.
            draws = DRAWS_PER_FILE * count if is_written(self.op, way) else count
            for number in range(draws):
                sample = draw_sample(Seeded(seed, "converter", self.op, way.name, number), self.op, way)
                self.convert(f"{self.op}, {way.name}, draw {number} ({sample.shapes})", sample, way)
                if self.kept[way.name] == count:
                    break
            if self.kept[way.name] != (due := count if is_written(self.op, way) else 0):
                self.disagreements.append(f"{self.op}, {way.name}: {self.kept[way.name]} files kept it, not {due}")

    def convert(self, label: str, sample: Sample, way: Way) -> None:
        if (model := self.worker(convert, sample)) is None:
            self.counts["not converted"] += 1
            return
        try:
            self.examine(label, sample, way, model)
        except ModelError as error:
            self.disagreements.append(f"{label}: it is rejected: {error}")

    def examine(self, label: str, sample: Sample, way: Way, model: bytes) -> None:
        graph = read(model)
        self.disagreements += [f"{label}: {text}" for text in header_differences(model)]
        if not _is_in_scope(graph):
            self.counts["not judged"] += 1
            return
        feeds = comparison.feeds_for(graph, sample)
        converted = (
            Case(graph, tuple(map(tuple, feeds))) if SPECS[self.op].types else comparison.after_casts(graph, feeds)
        )
        if any(each.name == self.op and _is_in_way(graph, each, way) for each in graph.operators):
            self.kept[way.name] += 1
            self.counts.update(("kept", sample.shapes))
            self.counts["fed parameters"] += is_fed(sample.case.graph, "parameter")
            self.counts["quantized"] += is_quantized(graph)
        else:
            self.counts["replaced"] += 1
        verdict, wrong = _meaning(sample, converted)
        if verdict and not wrong:
            self.disagreements += [f"{label}: {text}" for text in _writing(sample, model, converted, verdict)]
            if not comparison.keeps_values(sample):
                self.compare_with_litert(label, model, feeds, verdict)
        elif verdict and _is_expected_gap(graph, way, verdict.rule):
            self.gaps.append(f"{label}: {verdict.rule}")
        elif comparison.is_converters_bug(self.worker, sample, model, verdict):
            self.converter_bugs.append(f"{label}: {wrong}")
        else:
            self.disagreements.append(f"{label}: {wrong}")

    def compare_with_litert(self, label: str, model: bytes, feeds: comparison.Runs, verdict: Verdict) -> None:
        answers = self.worker(comparison.run_on_litert, model, feeds)
        if wrong := comparison.outputs_difference(verdict, answers):
            is_alone = not comparison.outputs_difference(
                verdict, self.worker(comparison.run_file_eagerly, model, feeds)
            )
            (self.litert_failures if is_alone else self.disagreements).append(f"{label}: on LiteRT, {wrong}")


def _is_expected_gap(graph: Graph, way: Way, rule: str) -> bool:
    """The rules leave these open on purpose.

    Calibration gives a dead or tightly clamped output too fine a scale, and the 16x8 quantizer gives each of SELECT's
    tensors its own. A SELECT_V2 that does not broadcast becomes a SELECT.
    """
    selects = any(operator.name == "SELECT" for operator in graph.operators)
    return rule == "result.huge-rescale" or (selects and (way.name, rule) == ("16x8", "quantization.unequal"))


def _is_in_scope(graph: Graph) -> bool:
    """The 16x8 quantizer makes int16 weights of a product's fed operand. The oracle specifies none."""
    if any(operator.name not in SPECS for operator in graph.operators):
        return False
    return all(graph.tensors[index].dtype != "int16" for index in with_role(graph, "weights"))


def _is_in_way(graph: Graph, operator: Operator, way: Way) -> bool:
    """The quantizer may leave an operator in float32."""
    tensors = [graph.tensors[index] for index in (*operator.inputs, *operator.outputs) if index != ABSENT]
    if way.weights:
        sources = {each.outputs[0]: each.inputs[0] for each in graph.operators if each.name == "DEQUANTIZE"}
        weights = operator.inputs[1]
        return (
            graph.tensors[sources.get(weights, weights) if way.weights == "float16" else weights].dtype == way.weights
        )
    return not way.dtype or any(tensor.dtype == way.dtype and tensor.quantization for tensor in tensors)


def _meaning(sample: Sample, converted: Case) -> tuple[Verdict | None, str]:
    """The oracle's verdict on the file, and how the file's meaning differs from the case's."""
    try:
        verdict = judge(converted)
    except LimitError as error:  # a miscompiled size can be huge
        return None, str(error)
    if verdict.status != "valid":
        return verdict, f"it is called {verdict.status} under {verdict.rule}: {verdict.detail}"
    if not comparison.keeps_values(sample):
        return verdict, ""
    if SPECS[sample.case.graph.operators[0].name].types and not comparison.outputs_difference(
        judge(sample.case), verdict.expected
    ):
        return verdict, ""  # within the case's own bounds, as when a division becomes a product
    return verdict, comparison.outputs_difference(verdict, comparison.outputs_due(converted.graph, sample.case))


def _writing(sample: Sample, model: bytes, converted: Case, verdict: Verdict) -> Iterator[str]:
    """Where the definitions or our own files differ from a valid file."""
    calls = [each.call for each in trace(converted.graph, converted.inputs).call_verdicts]
    yield from comparison.definition_differences(converted.graph, verdict, calls)
    yield from comparison.added_bias(sample.case, calls)
    for operator, call in zip(converted.graph.operators, calls, strict=True):
        yield from field_differences(model, read(model).operators.index(operator), call, sample.case.graph)
