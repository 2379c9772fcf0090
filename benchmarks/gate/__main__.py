"""Runs every first fault's trial, and prints Markdown. From the checkout: python -m benchmarks.gate"""

import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import click

from .pairs import CANDIDATES, first_faults
from .table import render, summarize
from .trial import Trial, run_trial


def run_trials(names: Sequence[str], seeds: int, jobs: int) -> Iterator[Trial]:
    run = partial(run_trial, seeds=seeds, say=partial(click.echo, err=True))
    if jobs == 1:
        yield from map(run, names)
        return
    with ProcessPoolExecutor(jobs, get_context("spawn")) as pool:
        yield from pool.map(run, names)


@click.command()
@click.option("--seeds", type=click.IntRange(0), default=5, show_default=True, help="Runs with nothing changed.")
@click.option("--only", multiple=True, metavar="NAME", help="Only this mutant as the first fault; may be repeated.")
@click.option("--jobs", type=click.IntRange(1), default=2, show_default=True, help="First faults to try at a time.")
def main(seeds: int, only: tuple[str, ...], jobs: int) -> None:
    """Measure whether a gate notices a second fault, and stays green without one. Exits 1 if a target is missed."""
    if unknown := [name for name in only if name not in CANDIDATES]:
        raise click.BadParameter(f"{unknown[0]!r} is no mutant of an operator that moves data", param_hint="--only")
    names, trials = list(dict.fromkeys(only or first_faults())), []
    for trial in run_trials(names, seeds, jobs):
        trials.append(trial)
        click.echo(f"[{len(trials)}/{len(names)}] {trial.name} is done", err=True)
    measures = summarize(trials, whole=not only)
    click.echo(render(trials, measures))
    sys.exit(0 if all(measure.holds for measure in measures) else 1)


if __name__ == "__main__":
    main()
