"""The results against their targets, as Markdown."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple, get_args

from ..mutants.table import met, table
from .pairs import Change
from .scenarios import ScenarioResult
from .trial import Checked, Trial

MIN_PAIRS = 200


class Measure(NamedTuple):
    name: str
    result: str
    target: str = ""
    holds: bool = True


def summarize(trials: Sequence[Trial], scenarios: Sequence[ScenarioResult], whole: bool) -> list[Measure]:
    """The number and mix of the pairs have targets only in a run of the `whole` benchmark."""
    checked, runs = _checked(trials), [trial.unchanged for trial in trials if trial.unchanged]
    return [
        *_mix(trials, checked, whole),
        *_regressions(checked),
        _all("Scenarios noticed", [each.noticed for each in scenarios]),
        _all("Green with nothing changed", [run.exit_code == 0 for run in runs]),
        _all("First faults caught and accepted", [bool(trial.accepted.new) for trial in trials]),
    ]


def render(trials: Sequence[Trial], scenarios: Sequence[ScenarioResult], measures: Sequence[Measure]) -> str:
    rows = ([name, result, target, met(holds) if target else ""] for name, result, target, holds in measures)
    parts = [table(["Measure", "Result", "Target", "Met"], rows)]
    if scenarios:
        rows = ([each.name, f"{each.worse_cases:,}", str(each.run.exit_code), met(each.noticed)] for each in scenarios)
        parts.append(table(["Scenario", "Worse cases", "Exit", "Noticed"], rows))
    return "\n\n".join([*parts, *_remarks(trials, scenarios)])


def _checked(trials: Sequence[Trial]) -> list[Checked]:
    return [each for trial in trials for each in trial.checked]


def _share(holds: Sequence[bool]) -> str:
    return f"{sum(holds)} of {len(holds)} ({sum(holds) / len(holds):.1%})" if holds else "-"


def _all(name: str, holds: Sequence[bool]) -> Measure:
    return Measure(name, _share(holds), "all" if holds else "", all(holds))


def _mix(trials: Sequence[Trial], checked: Sequence[Checked], whole: bool) -> Iterator[Measure]:
    total, overlaps = len(checked), [each.pair.overlapping for each in checked]
    measures = [
        Measure("Pairs", str(total), f"at least {MIN_PAIRS}", total >= MIN_PAIRS),
        Measure("Pairs that overlap on one operator", _share(overlaps), "most", 2 * sum(overlaps) > total),
    ]
    yield from (each if whole else Measure(each.name, each.result) for each in measures)
    left_out = Counter(reason for trial in trials for reason in trial.left_out)
    yield Measure("Additions left out: no symptom changes", str(left_out["unobservable"]))
    yield Measure("Additions left out: one fault replaces the other's code", str(left_out["masked"]))


def _is_unseen(each: Checked) -> bool:
    return bool(each.worse_witnesses) and not each.worse_cases


def _regressions(checked: Sequence[Checked]) -> Iterator[Measure]:
    shown, unseen = [each for each in checked if each.worse_cases], list(filter(_is_unseen, checked))
    yield Measure("Pairs in which a case of the suite gets worse", str(len(shown)))
    yield _all("Of those, noticed", [each.run.is_red for each in shown])
    for change in get_args(Change):
        yield Measure(f"Noticed: {change}", _share([each.run.is_red for each in shown if each.pair.change == change]))
    counted = [each.run.worse >= each.worse_cases for each in shown]
    yield Measure("The gate counts at least as many worse cases", _share(counted))
    yield Measure("Pairs in which only a witness gets worse", str(len(unseen)))
    yield Measure("Of those, noticed by a stored case", _share([each.run.is_red for each in unseen]))
    yield Measure("Pairs in which nothing gets worse", str(len(checked) - len(shown) - len(unseen)))
    yield _all("Later runs that could be made", [each.run.exit_code in (0, 1) for each in checked])


def _remarks(trials: Sequence[Trial], scenarios: Sequence[ScenarioResult]) -> Iterator[str]:
    def lines(pairs: Iterator[Checked]) -> list[str]:
        return [f"- {each.pair}: {each.worse_cases:,} worse. The gate: {each.run}" for each in pairs]

    checked = _checked(trials)
    lists = {
        "Missed:": lines(each for each in checked if each.worse_cases and not each.run.is_red),
        "Scenarios missed:": [f"- {each.name}: {each.run}" for each in scenarios if not each.noticed],
        "Regressions that no case of the suite shows:": lines(filter(_is_unseen, checked)),
        "Red with nothing changed:": [
            f"- {trial.name}: {run}" for trial in trials if (run := trial.unchanged) and run.exit_code != 0
        ],
        "First faults that escaped:": [f"- {trial.name}" for trial in trials if trial.accepted.exit_code == 0],
    }
    yield from ("\n".join([title, "", *own]) for title, own in lists.items() if own)
    runs = [(trial.name, run) for trial in trials for run in (trial.accepted, *(c.run for c in trial.checked))]
    runs += [(each.name, each.run) for each in scenarios]
    for name, problem in {name: run.problem for name, run in runs if run.exit_code is None}.items():
        yield f"A run of {name} could not be made:\n\n```\n{problem.strip()}\n```"
