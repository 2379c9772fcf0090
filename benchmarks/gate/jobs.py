"""A trial or a scenario, as a job. A spawned process cannot import a function of `__main__`."""

from functools import partial

import click

from .scenarios import SCENARIOS, ScenarioResult, run_scenario
from .trial import Trial, run_trial


def run_one(name: str) -> Trial | ScenarioResult:
    return (run_scenario if name in SCENARIOS else run_trial)(name, partial(click.echo, err=True))
