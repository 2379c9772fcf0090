"""Which grades may be luck, given the findings. A baseline that recorded one would raise a false alarm later."""

from collections.abc import Sequence

from ..execute.outcome import Grade
from ..execute.rows import Traits
from .entries import Entries, Entry

_LAYOUTS = 3  # a case that survives its stray access in one heap may fail in nearly every other


class Luck:
    def __init__(self, entries: Sequence[Entry]) -> None:
        self._strays = Entries(entry for entry in entries if entry.any_symptom)
        self._bugs = Entries(entry for entry in entries if not entry.limit)
        # A loader that misreads a form does so for every operator.
        misread = (entry for entry in self._bugs if entry.grades != {Grade.REFUSED})
        self._forms = {entry.trigger for entry in misread if entry.trigger.is_form}

    def layouts(self, grade: Grade, traits: Traits) -> int:
        """In how many layouts of the heap to run a case again."""
        if grade == Grade.CRASHED:  # perhaps from another case's stray access
            return 1 if any(self._strays) else 0
        if self._strays.carried_by(traits):
            return _LAYOUTS if grade == Grade.PASSED else 1
        if grade != Grade.PASSED:
            return 0
        # An earlier case may have left the right bytes in memory.
        return 1 if self._bugs.carried_by(traits) or any(form.matches(traits.features) for form in self._forms) else 0
