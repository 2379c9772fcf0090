"""Keeping the experiments of a restricted run inside its restriction."""

from collections.abc import Collection, Sequence
from itertools import compress

from ...oracle.registry import SPECS
from ...strategies.draft import Draft
from ...strategies.restriction import Restriction
from ..attribution.bug import ANY, Bug
from ..attribution.symptoms import TURNED_DOWN
from ..attribution.trigger import Trigger
from ..isolation import Sandbox
from ..judging import Result, Trial
from ..subject import Subject

_NO_ENTRY = -1
_WITHHELD = Result("unsupported", message="it lies outside --dtype or --without, and was not run")


def as_limits(restriction: Restriction) -> tuple[Bug, ...]:
    """To diagnosis, what is excluded is one more known limit: no rewrite or shrinking step may take it on."""
    trigger = Trigger(("|".join(sorted(restriction.excluded)),))
    places = [(f"{ANY}+{ANY}", "chain"), *((op, "valid") for op in SPECS)] if restriction else []
    return tuple(Bug(op, suite, trigger, TURNED_DOWN, limit=True, entry=_NO_ENTRY) for op, suite in places)


def is_restriction(bug: Bug) -> bool:
    return bug.entry == _NO_ENTRY


class Restricted(Subject):
    """A backend that no excluded case reaches, whoever asks."""

    def __init__(
        self, sandbox: Sandbox, unsupported: Sequence[str], value_policy: Collection[str], restriction: Restriction
    ) -> None:
        super().__init__(sandbox, unsupported, value_policy)
        self.restriction = restriction

    def run(self, trials: Sequence[Trial], *, fresh: bool = False, patient: bool = False) -> list[Result]:
        allowed = [
            self.restriction.allows(trial) if isinstance(trial, Draft) else self.restriction.allows_case(trial.case)
            for trial in trials
        ]
        results = iter(super().run([*compress(trials, allowed)], fresh=fresh, patient=patient))
        return [next(results) if inside else _WITHHELD for inside in allowed]
