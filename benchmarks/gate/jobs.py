"""A trial or a scenario, as a job. A spawned process cannot import a function of `__main__`."""

from functools import lru_cache, partial
from unittest.mock import patch

import click

from opsieve.strategies.lists import fixed_case

from .scenarios import SCENARIOS, ScenarioResult, run_scenario
from .trial import Trial, run_trial


# Every release is checked on the same fixed cases, so each is drawn only once.
@patch("opsieve.conformance.execute.rows.fixed_case", lru_cache(maxsize=20_000)(fixed_case))
def run_one(name: str) -> Trial | ScenarioResult:
    return (run_scenario if name in SCENARIOS else run_trial)(name, partial(click.echo, err=True))
