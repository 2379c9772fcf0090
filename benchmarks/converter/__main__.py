"""Has TensorFlow convert our valid cases, and judges its files. From the checkout: python -m benchmarks.converter

The oracle must find each file valid, and its calls within TFLite's definitions. Its bounds must hold the outputs of
the case, or LiteRT's where the quantizer chose other scales. Our own file for each call must have the same fields.

The converter has bugs too. A difference in meaning is attributed to it only on two second opinions: TensorFlow's eager
ops side with the oracle on our case, and LiteRT sides with the oracle on the converted file. A difference from LiteRT
is attributed to LiteRT only if the eager ops side with the oracle on the converted file.
"""

import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import closing

import click
import tensorflow as tf

from opsieve.oracle.registry import GROUPS, SPECS

from .samples import SHAPES
from .tally import Tally
from .worker import Worker

COLUMNS = ("kept", *SHAPES, "fed parameters", "quantized", "replaced", "not judged", "not converted")
MOVEMENT_COUNT, ARITHMETIC_COUNT = 15, 6


def render(tallies: Sequence[Tally]) -> str:
    header = ("operator", *COLUMNS, "unspecified", "converter's bugs", "LiteRT's failures", "disagreements")
    figures = [
        [
            *(t.counts[name] for name in COLUMNS),
            *map(len, (t.gaps, t.converter_bugs, t.litert_failures, t.disagreements)),
        ]
        for t in tallies
    ]
    rows: list[Sequence[object]] = [
        [name[0].upper() + name[1:] for name in header],
        ["---", *["---:"] * (len(header) - 1)],
        *([tally.op, *row] for tally, row in zip(tallies, figures, strict=True)),
        ["All", *map(sum, zip(*figures, strict=True))],
    ]
    ways = sum((tally.kept for tally in tallies), Counter[str]())
    lines = [f"| {' | '.join(map(str, row))} |" for row in rows]
    lines += ["", f"TensorFlow {tf.__version__}. The columns from Static to Quantized describe the kept files.", ""]
    lines += [f"- Kept, {way}: {count}" for way, count in ways.items()]
    lines += [f"- Unspecified: {text}" for tally in tallies for text in tally.gaps]
    lines += [f"- Converter's bug: {text}" for tally in tallies for text in tally.converter_bugs]
    lines += [f"- LiteRT's failure: {text}" for tally in tallies for text in tally.litert_failures]
    lines += [f"- DISAGREEMENT: {text}" for tally in tallies for text in tally.disagreements]
    return "\n".join(lines).rstrip()


@click.command()
@click.option(
    "--op", "names", multiple=True, type=click.Choice([*SPECS, *GROUPS]), metavar="NAME", help="May be repeated."
)
@click.option(
    "--count",
    type=click.IntRange(1),
    help="Files that keep each operator, in each way of quantizing.  "
    f"[default: {ARITHMETIC_COUNT}, and {MOVEMENT_COUNT} for data movement]",
)
@click.option("--seed", type=int, default=1, show_default=True)
def main(names: tuple[str, ...], count: int | None, seed: int) -> None:
    """Judge models that TensorFlow converts from our own cases. Exits 1 on any disagreement."""
    tallies = []
    with closing(Worker()) as worker:
        for op in dict.fromkeys(op for name in names or ("all",) for op in GROUPS.get(name, (name,))):
            if "tflite" not in SPECS[op].formats or SPECS[op].needs_trace:  # TensorFlow has no one operation for it
                continue
            tallies.append(tally := Tally(op, worker))
            tally.measure(count or (ARITHMETIC_COUNT if SPECS[op].types else MOVEMENT_COUNT), seed)
            click.echo(f"{op}: {len(tally.disagreements)} disagreement(s)", err=True)
    click.echo(render(tallies))
    sys.exit(1 if any(tally.disagreements for tally in tallies) else 0)


if __name__ == "__main__":
    main()
