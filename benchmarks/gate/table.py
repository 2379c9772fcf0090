"""The results against their targets, as Markdown."""

from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import mean
from typing import NamedTuple, get_args

from ..mutants.table import met, table
from .categories import Category
from .pairs import Change
from .trial import Checked, Trial

LEAST_PAIRS, NOTICED_SHARE = 200, 0.95


class Measure(NamedTuple):
    name: str
    result: str
    target: str = ""
    holds: bool = True


def summarize(trials: Sequence[Trial], whole: bool) -> list[Measure]:
    """The number and mix of the pairs have targets only in a run of the `whole` benchmark."""
    checked = [each for trial in trials for each in trial.checked]
    return [*_mix(trials, checked, whole), *_noticed(checked), *_stability(trials), *_first_runs(trials)]


def render(trials: Sequence[Trial], measures: Sequence[Measure]) -> str:
    rows = ([name, result, target, met(holds) if target else ""] for name, result, target, holds in measures)
    checked = [each for trial in trials for each in trial.checked]
    parts = [
        table(["Measure", "Result", "Target", "Met"], rows),
        table(["Noticed", *get_args(Change)], (_by_change(checked, category) for category in get_args(Category))),
    ]
    return "\n\n".join([*parts, *_remarks(trials)])


def _share(part: int, total: int) -> str:
    return f"{part} of {total} ({part / total:.1%})" if total else "-"


def _count_noticed(checked: Sequence[Checked]) -> tuple[int, int]:
    return sum(each.noticed for each in checked), len(checked)


def _mix(trials: Sequence[Trial], checked: Sequence[Checked], whole: bool) -> Iterator[Measure]:
    total, overlapping = len(checked), sum(each.pair.overlapping for each in checked)
    measures = [
        Measure("Pairs", str(total), f"at least {LEAST_PAIRS}", total >= LEAST_PAIRS),
        Measure("Pairs that overlap on one operator", _share(overlapping, total), "most", 2 * overlapping > total),
    ]
    yield from (each if whole else Measure(each.name, each.result) for each in measures)
    left_out = Counter(reason for trial in trials for reason in trial.left_out)
    yield Measure("Additions left out: no symptom changes", str(left_out["unobservable"]))
    yield Measure("Additions left out: one fault replaces the other's code", str(left_out["masked"]))


def _noticed(checked: Sequence[Checked]) -> Iterator[Measure]:
    for category in get_args(Category):
        noticed, total = _count_noticed([each for each in checked if each.category == category])
        measure = Measure(f"Noticed: {category}", _share(noticed, total))
        yield measure if category == "inside" else measure._replace(target="all", holds=noticed == total)
    noticed, total = _count_noticed(checked)
    target = f"at least {NOTICED_SHARE:.0%}"
    yield Measure("Noticed: all pairs", _share(noticed, total), target, noticed >= NOTICED_SHARE * total)


def _stability(trials: Sequence[Trial]) -> Iterator[Measure]:
    if runs := [run for trial in trials for run in trial.unchanged]:
        red = sum(run.exit_code != 0 for run in runs)
        yield Measure("Red runs with nothing changed", _share(red, len(runs)), "none", not red)


def _first_runs(trials: Sequence[Trial]) -> Iterator[Measure]:
    """The targets for the numbers of findings are those of the mutation benchmark, and are judged there."""
    counts = [len(trial.accepted.new) for trial in trials if not trial.accepted.problem]
    yield Measure(
        "First faults caught and accepted", _share(len(counts), len(trials)), "all", len(counts) == len(trials)
    )
    if counts:
        yield Measure("Findings per first fault", f"{mean(counts):.2f}")
        yield Measure("Most findings for one first fault", str(max(counts)))


def _by_change(checked: Sequence[Checked], category: Category) -> list[str]:
    groups = [[e for e in checked if (e.category, e.pair.change) == (category, change)] for change in get_args(Change)]
    return [category, *(_share(*_count_noticed(group)) for group in groups)]


def _remarks(trials: Sequence[Trial]) -> Iterator[str]:
    misses = [
        f"- {each.pair} ({each.category or 'no category'}): {each.run}. Accepted: {trial.accepted}"
        for trial in trials
        for each in trial.checked
        if not each.noticed
    ]
    reds = [f"- {trial.name}, seed {run.seed}: {run}" for trial in trials for run in trial.unchanged if run.exit_code]
    for title, lines in (("Missed:", misses), ("Red with nothing changed:", reds)):
        if lines:
            yield "\n".join([title, "", *lines])
    for trial in trials:
        runs = [trial.accepted, *(each.run for each in trial.checked), *trial.unchanged]
        if broken := next((run for run in runs if run.problem), None):
            yield f"A run of {trial.name} could not be made:\n\n```\n{broken.problem.strip()}\n```"
