"""The commands that work on one model file."""

from pathlib import Path
from typing import Any, Literal

import click

from ..conformance.errors import UsageError
from .options import PATH, options, settings_from

_FORMATS: dict[str, Literal["tflite", "circle"]] = {"tflite": "tflite", "circle": "circle"}


@click.command()
@click.argument("model", type=PATH)
@click.argument("inputs", nargs=-1, type=PATH, metavar="[INPUT]...")
@click.option("-b", "--backend", default="runtime", metavar="BACKEND", help="See `opsieve backends`. Default: runtime.")
@click.option("--out", type=PATH, metavar="DIR", help="Write the outputs there, as output_N.npy.")
@options("timeout", "memory")
def run(model: Path, inputs: tuple[Path, ...], backend: str, out: Path | None, **given: Any) -> None:
    """Run a model once, and print its outputs.

    Each INPUT is a .npy file, or raw little-endian data, in the graph's order. Missing ones are made up.
    A .npy file holds the bits of bfloat16 as uint16.
    """
    from ..conformance.runs.invoke import run_once
    from ..conformance.storage.files import write_array
    from ..reports.evidence import array_text
    from ..reports.screen import Screen
    from ..reports.text import counted

    settings, screen = settings_from(given), Screen()
    done = run_once(model, inputs, settings.updated(backends=[backend]).backends[0], settings.timeout, settings.memory)
    if done.converted:
        screen.line((f"The model was converted to {done.converted} for this backend.", "dim"))
    for position, array in done.made_up.items():
        screen.line((f"input {position} was made up: {array_text(array)}", "dim"))
    for position, array in enumerate(done.outputs):
        screen.line(f"output {position}: {array_text(array)}")
    if out:
        for position, array in enumerate(done.outputs):
            write_array(out / f"output_{position}.npy", array)
        screen.line(f"Wrote {counted(len(done.outputs), 'output')} to {out}.")


@click.command()
@click.argument("model", type=PATH)
def inspect(model: Path) -> None:
    """Show a model's operators, their verdicts, its tensors and its arena."""
    from ..conformance.storage.files import read_model_file
    from ..reports.inspection import print_model

    print_model(str(model), *read_model_file(model))


@click.command()
@click.argument("model", type=PATH)
@click.argument("out", type=PATH)
@click.option("--format", type=click.Choice(list(_FORMATS), case_sensitive=False), help="Default: OUT's suffix.")
def convert(model: Path, out: Path, format: str | None) -> None:
    """Convert between TFLite and Circle, unless that could change a result or lose data."""
    from ..conformance.runs import invoke
    from ..conformance.storage.files import read_bytes, write_bytes
    from ..model import ModelError
    from ..reports.screen import Screen

    target = _FORMATS.get(format or out.suffix[1:].lower())
    if target is None:
        raise UsageError(f"{out}: ends in neither .tflite nor .circle, so --format must say which to write")
    data = read_bytes(model)
    _check_replaceable(out, model)
    try:
        converted, left_out = invoke.converted(data, target)
    except ModelError as error:
        raise UsageError(f"{model}: {error}") from None
    write_bytes(out, converted)
    screen = Screen()
    screen.line(f"Wrote {out}: {target}, {len(converted):,} bytes.")
    if left_out:
        screen.row("", f"Left out, as no result depends on it: {'; '.join(left_out)}.", "yellow")


def _check_replaceable(out: Path, model: Path) -> None:
    try:
        # Resolved, because writing makes missing folders, after which `new/../model` is the model too.
        place = out.resolve()
        if place.exists() and place.samefile(model):
            raise UsageError(f"{out}: is the model to convert; choose another name")
        if place.exists() and not place.is_file():
            raise UsageError(f"{out}: not a file")
    except (OSError, RuntimeError) as error:  # the second is a loop of links
        raise UsageError(f"cannot write {out}: {getattr(error, 'strerror', error)}") from None


COMMANDS = (run, inspect, convert)
