"""Trials, several at a time."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any, TypeVar

T = TypeVar("T")


def run_each(trial: Callable[..., T], *arguments: Iterable[Any], jobs: int) -> Iterator[T]:
    """`map`, in so many processes."""
    if jobs == 1:
        yield from map(trial, *arguments)
        return
    with ProcessPoolExecutor(jobs, get_context("spawn")) as pool:
        yield from pool.map(trial, *arguments)
