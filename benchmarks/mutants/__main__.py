"""Runs the search against every mutant, and prints Markdown. From the checkout: python -m benchmarks.mutants"""

import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from multiprocessing import get_context

import click

from .faults import MUTANTS
from .table import render
from .trial import Trial, run_trial


def run_trials(names: Sequence[str], seeds: int, jobs: int) -> Iterator[Trial]:
    columns = zip(*product(names, range(1, seeds + 1)), strict=True)
    if jobs == 1:
        yield from map(run_trial, *columns)
        return
    with ProcessPoolExecutor(jobs, get_context("spawn")) as pool:
        yield from pool.map(run_trial, *columns)


@click.command()
@click.option("--seeds", type=click.IntRange(1), default=5, show_default=True, help="Search with the seeds 1 to this.")
@click.option("--only", multiple=True, metavar="NAME", help="Only this mutant; may be repeated.")
@click.option("--jobs", type=click.IntRange(1), default=2, show_default=True, help="Searches to run at a time.")
def main(seeds: int, only: tuple[str, ...], jobs: int) -> None:
    """Measure how well the search finds planted faults. Exits 1 if any escapes."""
    if unknown := [name for name in only if name not in MUTANTS]:
        raise click.BadParameter(f"there is no mutant {unknown[0]!r} in benchmarks/mutants/faults", param_hint="--only")
    names, trials = list(dict.fromkeys(only or MUTANTS)), []
    for trial in run_trials(names, seeds, jobs):
        trials.append(trial)
        outcome = "caught" if trial.caught else "COULD NOT RUN" if trial.problem else "ESCAPED"
        click.echo(f"[{len(trials)}/{len(names) * seeds}] {trial.name}, seed {trial.seed}: {outcome}", err=True)
    click.echo(render(trials))
    sys.exit(0 if all(trial.caught for trial in trials) else 1)


if __name__ == "__main__":
    main()
