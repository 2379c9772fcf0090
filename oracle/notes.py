"""What an operator's rules record about a call: features, broken rules and gaps."""

from typing import TYPE_CHECKING, NoReturn

if TYPE_CHECKING:
    from .arithmetic.result import Computed
    from .call import State


class Stop(Exception):
    """A broken rule leaves nothing to compute."""


class Notes:
    def __init__(self) -> None:
        self.features: list[str] = []  # once for each place that has the feature, so a rewrite can see progress
        self.breaches: dict[str, str] = {}  # validity rule: how it is broken
        self.gaps: list[str] = []
        self.state: State | None = None  # after the call, if it has changed
        self.written: dict[int, Computed] = {}  # by position: what a variable operand holds after the call

    def feature(self, name: str, present: object = True) -> None:
        if present:
            self.features.append(name)

    def invalid(self, rule: str, detail: str) -> None:
        """The call is invalid, but go on to the shapes that a kernel without this check would compute."""
        self.breaches.setdefault(rule, detail)

    def stop(self, rule: str, detail: str) -> NoReturn:
        """The call is invalid, and has no shapes."""
        self.invalid(rule, detail)
        raise Stop

    def unspecified(self, gap: str) -> None:
        self.gaps.append(gap)

    def give_up(self, gap: str) -> NoReturn:
        """The call is unspecified, and so are its shapes."""
        self.unspecified(gap)
        raise Stop
