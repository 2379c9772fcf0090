"""Trials and scenarios, several at a time. A spawned process cannot import a function of `__main__`."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import click

from .scenarios import SCENARIOS, Played, play
from .trial import Trial, run_trial


def run_one(name: str) -> Trial | Played:
    return (play if name in SCENARIOS else run_trial)(name, partial(click.echo, err=True))


def run_each(names: Sequence[str], jobs: int) -> Iterator[Trial | Played]:
    if jobs == 1:
        yield from map(run_one, names)
        return
    with ProcessPoolExecutor(jobs, get_context("spawn")) as pool:
        yield from pool.map(run_one, names)
