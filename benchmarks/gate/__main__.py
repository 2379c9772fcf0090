"""Runs every trial and scenario, and prints Markdown. From the checkout: python -m benchmarks.gate"""

import sys

import click

from ..mutants.registry import MUTANTS
from ..parallel import run_each
from .jobs import run_one
from .pairs import CANDIDATES, first_faults
from .scenarios import SCENARIOS, ScenarioResult
from .table import render, summarize
from .trial import Trial


def named(word: str) -> list[str]:
    if word in CANDIDATES or word == "scenarios":
        return list(SCENARIOS) if word == "scenarios" else [word]
    raise click.BadParameter(f"{word!r} is no mutant of an operator that moves data", param_hint="--only")


@click.command()
@click.option("--only", multiple=True, metavar="NAME", help="Only this first fault, or `scenarios`; may be repeated.")
@click.option("--jobs", type=click.IntRange(1), default=2, show_default=True, help="First faults to try at a time.")
def main(only: tuple[str, ...], jobs: int) -> None:
    """Measure whether a gate notices a case that gets worse, and stays green without one. Exits 1 if not."""
    # Faults of the same operators follow each other, and so share the cases that have been drawn.
    everything = [*sorted(first_faults(), key=lambda name: MUTANTS[name].ops), *SCENARIOS]
    names, results = list(dict.fromkeys(name for word in only for name in named(word))) or everything, []
    for result in run_each(run_one, names, jobs=jobs):
        results.append(result)
        click.echo(f"[{len(results)}/{len(names)}] {result.name}: done", err=True)
    trials = [result for result in results if isinstance(result, Trial)]
    scenarios = [result for result in results if isinstance(result, ScenarioResult)]
    measures = summarize(trials, scenarios, whole=not only)
    click.echo(render(trials, scenarios, measures))
    sys.exit(0 if all(measure.holds for measure in measures) else 1)


if __name__ == "__main__":
    main()
