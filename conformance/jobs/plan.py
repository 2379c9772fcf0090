"""Cutting a run into units, and the units into waves.

A unit knows the bugs that earlier waves found, and no others. So neither the number of jobs nor their pace
changes what is found, and a bug is worked out about once rather than in every unit.
"""

from collections.abc import Iterable, Iterator
from itertools import count, groupby, islice

from ...oracle.registry import MOVEMENT
from ...strategies.registry import RECIPES
from ...strategies.suites import has_cases, scope_of
from ..backends.registry import any_rewrites
from ..settings import Settings
from .units import Unit

UNIT_CASES = 500
TIMED_UNIT_CASES = 100  # so that a short --time reaches every operator
SWEEP_POINTS = 20_000
INVALID_CASES, CHAIN_CASES = 150, 80  # the valid suite's default budget is in each operator's recipe
_REWRITTEN_CHAINS = 3  # times as many, for tools that fuse
_FIRST_LOOK_PERCENT = {"valid": 30, "invalid": 40, "chain": 25, "gradient": 30}
_WAVE_UNITS = 256


def operators(settings: Settings, suite: str) -> tuple[str, ...]:
    """Gradients are of the operators that move data."""
    if suite == "chain":
        return tuple(op for op in settings.ops if has_cases(op, scope_of(suite)))
    return tuple(op for op in settings.ops if suite != "gradient" or op in MOVEMENT)


def budget(settings: Settings, suite: str, op: str) -> int | None:
    """None: until the time is up."""
    if settings.cases or settings.time:
        return settings.cases
    if suite == "chain":  # with few operators to choose from, their pairs still deserve a good look
        chains = max(CHAIN_CASES, 400 // len(operators(settings, suite)))
        return chains * _REWRITTEN_CHAINS if any_rewrites(settings.backends) else chains
    usual = RECIPES[op].default_cases
    valid = max(usual, settings.least_cases // len(settings.ops))
    return {"valid": valid, "invalid": INVALID_CASES, "gradient": usual // 5}[suite]


def search_units(settings: Settings, suites: Iterable[str]) -> Iterator[Unit]:
    """Operators and suites take turns."""
    size = TIMED_UNIT_CASES if settings.time else UNIT_CASES
    budgets = [(suite, op, budget(settings, suite, op)) for suite in suites for op in operators(settings, suite)]
    for number in count():
        sizes = [
            (suite, op, size if cases is None else min(size, cases - number * size)) for suite, op, cases in budgets
        ]
        if not any(left > 0 for _, _, left in sizes):
            return
        yield from (Unit(suite, op, number, left) for suite, op, left in sizes if left > 0)


def for_a_first_look(units: Iterable[Unit]) -> list[Unit]:
    """Each unit's first cases. Those with most to find go first, so that no job is left working alone at the end."""
    short = (unit._replace(size=unit.size * _FIRST_LOOK_PERCENT[unit.suite] // 100) for unit in units)
    return sorted(short, key=lambda unit: (unit.suite != "valid", unit.number, -RECIPES[unit.op].default_cases))


def sweep_units(settings: Settings) -> list[Unit]:
    units = [
        Unit("sweep", op, number, min(SWEEP_POINTS, len(box) - start), start)
        for op in settings.ops
        for number, box in enumerate(RECIPES[op].boxes)
        for start in range(0, len(box), SWEEP_POINTS)
    ]
    return sorted(units, key=lambda unit: unit.start)


def of_shard(units: Iterable[Unit], shard: tuple[int, int]) -> Iterator[Unit]:
    return islice(units, shard[0] - 1, None, shard[1])


def with_turns(units: Iterable[Unit], jobs: int) -> Iterator[tuple[Unit, int]]:
    """Each unit, with how many its job has left to run, itself included, until every operator and suite has had one."""
    for _, alike in groupby(units, lambda unit: unit.number):
        turn = list(alike)
        yield from ((unit, -(-left // jobs)) for unit, left in zip(turn, range(len(turn), 0, -1), strict=True))


def waves(units: Iterable[tuple[Unit, int]]) -> Iterator[dict[Unit, int]]:
    """First each operator's first unit; whatever follows builds on what those found."""
    wave: dict[Unit, int] = {}
    opening = True
    for unit, turns in units:
        opens = unit.start == 0 if unit.suite == "sweep" else (unit.suite, unit.number) == ("valid", 0)
        if wave and ((opening and not opens) or len(wave) == _WAVE_UNITS):
            yield wave
            wave = {}
        opening &= opens
        wave[unit] = turns
    if wave:
        yield wave
