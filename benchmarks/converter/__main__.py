"""Has TensorFlow convert our valid cases, and judges its files. From the checkout: python -m benchmarks.converter

The oracle must find each file valid, give it the outputs of the case from which it came, and find its calls within
TFLite's definitions. Our writer must choose the file's operator versions and options tables.

The converter has bugs too. A difference in meaning is attributed to it only on two second opinions: TensorFlow's eager
ops side with the oracle on our case, and LiteRT sides with the oracle on the converted file.
"""

import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field

import click
import tensorflow as tf

from opsieve.model import Case, ModelError, read
from opsieve.oracle.registry import MOVEMENT
from opsieve.strategies.source import Seeded
from opsieve.strategies.suites import drawer

from .comparing import (
    after_casts,
    definition_differences,
    feeds_for,
    is_converters_bug,
    meaning_difference,
    writing_differences,
)
from .converting import SHAPES, convert, expressible, is_fed, is_quantized
from .worker import Worker

DRAWS_PER_MODEL = 30  # before an operator is given up
COLUMNS = ("kept", *SHAPES, "fed parameters", "quantized", "replaced", "not judged", "not converted")


@dataclass
class Tally:
    op: str
    counts: Counter[str] = field(default_factory=Counter)
    converter_bugs: list[str] = field(default_factory=list)
    disagreements: list[str] = field(default_factory=list)

    def examine(self, worker: Worker, label: str, case: Case, shapes: str, model: bytes) -> None:
        graph = read(model)
        self.disagreements += [f"{label}: {text}" for text in writing_differences(model)]
        converted = after_casts(graph, feeds_for(graph, case))
        names = {operator.name for operator in converted.graph.operators}
        if not names <= {*MOVEMENT}:
            self.counts["not judged"] += 1
            return
        if self.op in names:
            self.counts.update(("kept", shapes))
            self.counts["fed parameters"] += is_fed(case.graph, "parameter")
            self.counts["quantized"] += is_quantized(graph)
        else:
            self.counts["replaced"] += 1
        wrong, expected = meaning_difference(case, converted)
        if not wrong:
            self.disagreements += [f"{label}: {text}" for text in definition_differences(converted)]
        elif is_converters_bug(worker, case, model, expected):
            self.converter_bugs.append(f"{label}: {wrong}")
        else:
            self.disagreements.append(f"{label}: {wrong}")


def measure(worker: Worker, op: str, count: int, seed: int) -> Tally:
    tally, draw = Tally(op), drawer("valid", op, ())
    for number in range(DRAWS_PER_MODEL * count):
        source = Seeded(seed, "converter", op, number)
        case = expressible(draw(source).case)
        shapes = source.pick(list(SHAPES)) if is_fed(case.graph, "data") else "static"
        if (model := worker(convert, case, shapes)) is None:
            tally.counts["not converted"] += 1
            continue
        label = f"{op}, draw {number} ({shapes})"
        try:
            tally.examine(worker, label, case, shapes, model)
        except ModelError as error:
            tally.disagreements.append(f"{label}: it is rejected: {error}")
        if tally.counts["kept"] == count:
            return tally
    tally.disagreements.append(f"{op}: only {tally.counts['kept']} of {count} files kept the operator")
    return tally


def render(tallies: Sequence[Tally]) -> str:
    header = ("operator", *COLUMNS, "converter's bugs", "disagreements")
    figures = [[*(t.counts[name] for name in COLUMNS), len(t.converter_bugs), len(t.disagreements)] for t in tallies]
    rows: list[Sequence[object]] = [
        [name.capitalize() for name in header],
        ["---", *["---:"] * (len(header) - 1)],
        *([tally.op, *row] for tally, row in zip(tallies, figures, strict=True)),
        ["All", *map(sum, zip(*figures, strict=True))],
    ]
    lines = [f"| {' | '.join(map(str, row))} |" for row in rows]
    lines += ["", f"TensorFlow {tf.__version__}. The columns from Static to Quantized describe the kept files.", ""]
    lines += [f"- Converter's bug: {text}" for tally in tallies for text in tally.converter_bugs]
    lines += [f"- DISAGREEMENT: {text}" for tally in tallies for text in tally.disagreements]
    return "\n".join(lines).rstrip()


@click.command()
@click.option(
    "--op", "ops", multiple=True, type=click.Choice(sorted(MOVEMENT)), metavar="NAME", help="May be repeated."
)
@click.option("--count", type=click.IntRange(1), default=100, show_default=True, help="Files that keep each operator.")
@click.option("--seed", type=int, default=1, show_default=True)
def main(ops: tuple[str, ...], count: int, seed: int) -> None:
    """Judge models that TensorFlow converts from our own cases. Exits 1 on any disagreement."""
    tallies = []
    with closing(Worker()) as worker:
        for op in dict.fromkeys(ops or sorted(MOVEMENT)):
            tallies.append(measure(worker, op, count, seed))
            click.echo(f"{op}: {len(tallies[-1].disagreements)} disagreement(s)", err=True)
    click.echo(render(tallies))
    sys.exit(1 if any(tally.disagreements for tally in tallies) else 0)


if __name__ == "__main__":
    main()
