"""What a run tells its listener while it goes on."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias


@dataclass(frozen=True)
class Phase:
    """A new part of the run begins, such as "searching" or "explaining"."""

    name: str
    total: int | None  # the steps that it will take; None in a search that only time bounds
    unit: str = "cases"


@dataclass(frozen=True)
class Progress:
    done: int  # steps of this phase so far
    doing: str = ""  # such as "valid PAD"


@dataclass(frozen=True)
class Found:
    """The first failure of an operator that nothing known explains. It has not been confirmed yet."""

    backend: str
    op: str
    kind: str


Event: TypeAlias = Phase | Progress | Found
Listener: TypeAlias = Callable[[Event], None]
