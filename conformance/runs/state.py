"""All that a run knows about one backend."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from ...model import Case
from ...strategies.restriction import UNRESTRICTED, Restriction
from ..attribution.bug import Bug, Pin, Site
from ..attribution.ledger import Ledger
from ..attribution.trigger import OBSERVED
from ..diagnosis.pinning import Review, displacing
from ..diagnosis.triage import Standing
from ..errors import UsageError
from ..judging import Judged, Result, Trial, op_of, suite_of
from ..results import Gone, Tally
from ..settings import DEFAULT_PROFILE, Settings
from ..storage.cases import load_case
from ..storage.pins import read_pins
from ..storage.profile import Entry, entries_for, read_profile, shipped_entries
from .untested import about_caveats

T = TypeVar("T")

_PASSES_FOR_GONE = 5  # and no failure, before an entry is called gone that its stored case cannot speak for


def own_entries(settings: Settings, names: tuple[str, ...]) -> tuple[list[Entry], list[str]]:
    """The user's profile, and a note if it cannot be what they meant."""
    if not settings.profile.exists():
        missing = f"The profile {settings.profile} does not exist yet; `opsieve accept` creates it."
        return [], [missing] * (settings.profile != DEFAULT_PROFILE)
    entries = read_profile(settings.profile)
    foreign = bool(entries) and not any(entry.applies_to(name) for entry in entries for name in names)
    return entries, [f"No entry of {settings.profile} is for {' or '.join(names)}; see `backends` in it."] * foreign


def other_entries(settings: Settings, profile: str | None) -> list[Entry]:
    """Those that opsieve ships, and those of a plug-in's own `profile`."""
    return [*shipped_entries(), *(read_profile(Path(profile)) if profile else ())] if settings.shipped_profiles else []


def _uncovered(backend: str, version: str, shipped: Sequence[Entry]) -> str:
    """A note, if the shipped profile names versions of this runtime, and not this one."""
    runtime = backend.partition("-")[0]
    seen = (each.rpartition(" ") for entry in shipped if entry.applies_to(backend) for each in entry.seen)
    covered = sorted({number for name, _, number in seen if name in ("", runtime, backend)})
    if not covered or version in covered:
        return ""
    return (
        f"The shipped profile of {backend} covers version {' and '.join(covered)}, not {version or 'this one'}. "
        "Its entries still apply, but findings may differ: accept new ones into your own profile."
    )


class BackendState:
    def __init__(
        self,
        name: str,
        entries: Sequence[Entry],
        settings: Settings,
        shipped: Sequence[Entry] = (),
        version: str = "",
        restriction: Restriction = UNRESTRICTED,
    ) -> None:
        self.name, self.entries = name, entries_for(name, [*entries, *shipped], known=settings.known)
        if not settings.bit_exact_with:  # these could neither be met nor be seen to be gone
            self.entries = [entry for entry in self.entries if entry.kinds != ("wrong-bits",)]
        self.uncovered = _uncovered(name, version, shipped)
        self._foreign = set(shipped) if self.uncovered else set()  # they describe another version
        self._restriction = restriction
        self._withheld: set[Bug] = set()  # the entries whose stored cases the restriction excludes
        self.ledger = Ledger(entry.bug(position) for position, entry in enumerate(self.entries))
        self.reviews: dict[Bug, Review] = {}
        self.counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)  # by operator and suite
        self.ran: dict[tuple[str, str], set[str]] = defaultdict(set)
        self.bound_used: dict[tuple[str, str], dict[str, float]] = defaultdict(dict)
        self.valid_passed = False
        self.excuse = ""  # what it said about the first case that it did not run
        self.notes: list[str] = []

    def entry(self, bug: Bug) -> Entry | None:
        return None if bug.entry is None else self.entries[bug.entry]

    def read_own_cases(self, bug: Bug) -> tuple[Case | None, list[Pin]]:
        """An entry's stored case and its pins, as far as the restriction allows. Its bug learns their digests."""
        entry = self.entry(bug)
        assert entry is not None
        stored, pins = self._read(load_case, entry.case, bug), self._read(read_pins, entry.pins, bug) or {}
        pins = {digest: pin for digest, pin in pins.items() if self._restriction.allows_case(pin.case)}
        bug.stored = stored.case.digest() if stored else b""
        bug.pinned = {digest: pin.refusal for digest, pin in pins.items()}
        if stored and not self._restriction.allows_case(stored.case):
            self._withheld.add(bug)
            stored = None
        return stored.case if stored else None, list(pins.values())

    def _read(self, read: Callable[[Path], T], path: Path | None, bug: Bug) -> T | None:
        try:
            return read(path) if path else None
        except UsageError as error:
            self.notes.append(f"A known {bug.op} finding could not be checked against its own cases: {error}")
            return None

    def enter_stored_pass(self, bug: Bug) -> None:
        entry = self.entry(bug)
        assert entry is not None
        bug.alive = bug in self._withheld or not entry.is_decided_by_case

    def enter_review(self, bug: Bug, review: Review) -> None:
        self.reviews[bug] = review
        if review.stored is None:
            self.enter_stored_pass(bug)
        elif bug.explains(Site.of(*Judged.of(review.stored.case)), review.stored.result):
            bug.observe(review.stored)

    def count(self, trial: Trial, result: Result, standing: Standing) -> None:
        """A case that was given, not drawn."""
        counts = self.counts[op_of(trial.case.graph), suite_of(trial.case, trial.verdict)]
        counts.update(filter(None, [standing, result.caveat]))
        self.excuse = self.excuse or result.message

    def add_displacing_bugs(self) -> list[Bug]:
        """Enter what the entries' own cases show, and nothing else explains: a broken pin, or a new symptom."""
        found = []
        for bug, review in self.reviews.items():
            changed = [review.stored] if review.stored and bug.trigger not in OBSERVED else []
            for failures, intact in ((changed, []), (review.broken, review.intact)):
                if news := [f for f in failures if not self.ledger.suspects(Site.of(*Judged.of(f.case)), f.result)]:
                    found.append(self.ledger.add(displacing(bug, news, intact)))
        return found

    def gone(self) -> Iterator[Gone]:
        """A shipped entry is not gone just because another version lacks its bug."""
        for bug in self._unfounded():
            if self.entry(bug) not in self._foreign:
                yield Gone(self.name, bug.op, bug.trigger.terms, bug.limit)

    def _unfounded(self) -> Iterator[Bug]:
        for bug in self.ledger:
            if bug in self.reviews and self.reviews[bug].stored:  # it still fails, perhaps in another way
                continue
            # Passes inside a restriction say nothing of the cases outside it.
            unseen = not (bug.hits or bug.example or self._restriction) and bug.passes >= _PASSES_FOR_GONE
            if bug.known and (not bug.alive or unseen):
                yield bug

    def profile_notes(self) -> Iterator[str]:
        if self.uncovered:
            yield self.uncovered
        if passing := sum(not bug.alive and self.entry(bug) in self._foreign for bug in self.ledger):
            yield f"{self.name} passes the stored cases of {passing:,} shipped finding(s), which excuse nothing here."
        if self._withheld:
            yield (
                f"{self.name}: the stored cases of {len(self._withheld):,} known finding(s) are excluded from this "
                "run, so those entries were taken to hold."
            )

    def caveat_notes(self, reference: str | None = None) -> list[str]:
        """`reference` is the backend whose bits were due."""
        return about_caveats(self.name, sum(self.counts.values(), Counter()), reference)

    def tallies(self) -> Iterator[Tally]:
        for (op, suite), counts in self.counts.items():
            if counts.total():
                numbers = counts["passed"], counts["unsupported"], counts["known"], counts["new"]
                ran, used = tuple(sorted(self.ran[op, suite])), self.bound_used[op, suite]
                yield Tally(self.name, op, suite, *numbers, ran, used, counts["compiled"])
