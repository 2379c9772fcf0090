"""Runs the search against the mutants, and prints Markdown. From the checkout: python -m benchmarks.mutants"""

import sys
from collections.abc import Sequence
from itertools import product

import click

from opsieve.oracle.registry import GROUPS

from ..parallel import run_each
from .registry import MUTANTS
from .table import render
from .trial import is_caught, run_trial


def named(word: str) -> list[str]:
    if names := [name for name, each in MUTANTS.items() if word in (name, each.module)]:
        return names
    raise click.BadParameter(f"there is no mutant {word!r} in benchmarks/mutants/faults", param_hint="--only")


def count_catches(pairs: Sequence[tuple[str, int]], jobs: int) -> bool:
    caught = 0
    for done, ((name, seed), found) in enumerate(
        zip(pairs, run_each(is_caught, *zip(*pairs, strict=True), jobs=jobs), strict=True), 1
    ):
        caught += found
        click.echo(f"[{done}/{len(pairs)}] {name}, seed {seed}: {'caught' if found else 'ESCAPED'}", err=True)
    click.echo(f"Caught in {caught} of {len(pairs)} searches.")
    return caught == len(pairs)


def measure(pairs: Sequence[tuple[str, int]], jobs: int) -> bool:
    trials = []
    for trial in run_each(run_trial, *zip(*pairs, strict=True), jobs=jobs):
        trials.append(trial)
        outcome = "caught" if trial.caught else "COULD NOT RUN" if trial.problem else "ESCAPED"
        click.echo(f"[{len(trials)}/{len(pairs)}] {trial.name}, seed {trial.seed}: {outcome}", err=True)
    click.echo(render(trials))
    return all(trial.caught for trial in trials)


@click.command()
@click.option("--seeds", type=click.IntRange(1), default=1, show_default=True, help="Search with the seeds 1 to this.")
@click.option("--op", "group", type=click.Choice(list(GROUPS)), default="all", help="Only mutants of these operators.")
@click.option("--only", multiple=True, metavar="NAME", help="Only this mutant, or those of this file; may be repeated.")
@click.option("--first-catch", is_flag=True, help="End each search at its first catch, and only count those.")
@click.option("--jobs", type=click.IntRange(1), default=2, show_default=True, help="Searches to run at a time.")
def main(seeds: int, group: str, only: tuple[str, ...], first_catch: bool, jobs: int) -> None:
    """Measure how well the search finds planted faults. Exits 1 if any escapes."""
    names = dict.fromkeys(name for word in only for name in named(word)) or MUTANTS
    if not (chosen := [name for name in names if MUTANTS[name].ops[0] in GROUPS[group]]):
        raise click.UsageError(f"none of those mutants is in an operator of {group}")
    pairs = list(product(chosen, range(1, seeds + 1)))
    sys.exit(0 if (count_catches if first_catch else measure)(pairs, jobs) else 1)


if __name__ == "__main__":
    main()
