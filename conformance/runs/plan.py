"""Which cases a search runs, cut into batches. The number of jobs changes none of it."""

from collections.abc import Callable, Iterator, Sequence
from itertools import count, groupby
from math import ceil

from ...oracle.registry import MOVEMENT, SPECS
from ...strategies.lists import PAGE, Selection
from ...strategies.registry import RECIPES
from ...strategies.suites import has_cases, scope_of
from ..execute.rows import BATCH, CaseList
from ..gate.baseline import Baseline
from ..isolation import BackendInfo
from ..results import SUITES
from ..settings import Settings

Stretch = tuple[CaseList, Sequence[int]]  # some cases of a list, by number

_INVALID_CASES, _CHAIN_CASES = 150, 80  # the valid suite's default budget is in each operator's recipe
_REWRITTEN_CHAINS = 3  # times as many, for tools that fuse
# Hypothesis's cases, for each fixed one. A chain costs it several times as much as a single call.
_EXPLORED_SHARE = {"valid": 0.7, "chain": 0.25, "gradient": 0.25}
_MAX_ERROR_SHARE = 5  # one in so many of those is chosen to make an error largest
_SWEEP_POINTS = 20_000


def has_suite(op: str, suite: str) -> bool:
    """Gradients are of the operators that move data."""
    return has_cases(op, scope_of(suite)) if suite == "chain" else suite != "gradient" or op in MOVEMENT


class Plan:
    """For one backend. With a baseline, the settings choose among its lists, and may add others."""

    def __init__(
        self, settings: Settings, info: BackendInfo, baseline: Baseline, chosen: Callable[[str, str], bool]
    ) -> None:
        self._settings, self._baseline = settings, baseline
        ops = settings.ops or tuple(op for op in SPECS if any((op, suite) in baseline.lists for suite in SUITES))
        suites = settings.suites or tuple({suite for _, suite in baseline.lists}) or SUITES
        selection = Selection(ops or tuple(SPECS), settings.restriction(), info.rewrites)
        offered = {"gradient": info.gradients, "invalid": info.checks_models}
        may_add = bool(settings.ops or settings.suites or not baseline.lists)
        self.lists = [
            baseline.lists.get((op, suite)) or CaseList(op, suite, selection)
            for suite in SUITES
            for op in selection.ops
            if suite in suites and chosen(op, suite) and info.reads(SPECS[op].formats)
            if (op, suite) in baseline.lists or (may_add and has_suite(op, suite) and offered.get(suite, True))
        ]
        is_asked = settings.seed is not None or bool(settings.time)
        # Any case that breaks a rule shows a missing check, so there is nothing to explore among invalid ones.
        self.explored = [each for each in self.lists if each.suite != "invalid" and (is_asked or self._is_new(each))]

    def _is_new(self, cases: CaseList) -> bool:
        return cases not in self._baseline.lines

    def gated(self) -> Iterator[Stretch]:
        """The cases that have a grade in the baseline."""
        for cases in self.lists:
            yield from ((cases, tuple(own)) for _, own in groupby(self._baseline.numbers(cases), lambda n: n // BATCH))

    def further(self, seed: int) -> Iterator[Stretch]:
        """The other fixed cases, and Hypothesis's. Lists take turns, and without end if only `--time` bounds them."""
        size = PAGE if self._settings.time else BATCH
        for start in count(0, size):
            turn = [stretch for cases in self.lists for stretch in self._turn(cases, seed, start, start + size)]
            if not (turn or any(start < self._length(cases) for cases in self.lists)):
                return
            yield from turn

    def _turn(self, cases: CaseList, seed: int, start: int, stop: int) -> Iterator[Stretch]:
        length = self._length(cases)
        if self._is_new(cases) or self._settings.cases:
            graded = set(self._baseline.numbers(cases))
            if numbers := tuple(number for number in range(start, min(stop, length)) if number not in graded):
                yield cases, numbers
        if cases not in self.explored:
            return
        explored, spec = ceil(_EXPLORED_SHARE[cases.suite] * length), SPECS[cases.op]
        restriction = cases.selection.restriction.within(self._settings.restriction())
        cases = cases._replace(selection=cases.selection._replace(restriction=restriction), seed=seed)
        has_bounds = cases.suite == "valid" and spec.types and not (spec.only_picks or spec.needs_trace)
        has_bounds = has_bounds and has_cases(cases.op, cases.selection.scope("valid", cases.op))
        maximized = explored // _MAX_ERROR_SHARE if has_bounds else 0
        if start < maximized:
            yield cases._replace(origin="max-error"), range(start, min(stop, maximized))
        if start < explored - maximized:
            yield cases._replace(origin="usual"), range(start, min(stop, explored - maximized))
        elif self._settings.time and not self._settings.cases:
            yield cases._replace(origin="rare" if start // PAGE % 2 else "usual"), range(start, stop)

    def _length(self, cases: CaseList) -> int:
        """Of the fixed list."""
        settings, ops = self._settings, cases.selection.ops
        if settings.cases or not self._is_new(cases):
            return settings.cases or self._baseline.numbers(cases)[-1] + 1
        if cases.suite == "chain":  # with few operators to choose from, their pairs still deserve a good look
            return max(_CHAIN_CASES, 400 // len(ops)) * (_REWRITTEN_CHAINS if cases.selection.folding else 1)
        usual = RECIPES[cases.op].default_cases
        valid = max(usual, settings.least_cases // len(ops))
        return {"valid": valid, "invalid": _INVALID_CASES, "gradient": usual // 5}[cases.suite]


def boxes(settings: Settings, info: BackendInfo) -> list[Stretch]:
    """Those of a sweep."""
    selection = Selection(restriction=settings.restriction())
    return [
        (CaseList(op, "valid", selection, "sweep", number), range(start, min(start + _SWEEP_POINTS, len(box))))
        for op in settings.selected_ops
        if info.reads(SPECS[op].formats)
        for number, box in enumerate(RECIPES[op].boxes)
        for start in range(0, len(box), _SWEEP_POINTS)
    ]
