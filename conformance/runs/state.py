"""All that a run knows about one backend."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from ..attribution.bug import Bug, Site
from ..attribution.ledger import Ledger
from ..attribution.trigger import OBSERVED, UNREPEATABLE
from ..diagnosis.pinning import Review, displacing
from ..judging import Judged
from ..results import Gone, Tally
from ..settings import DEFAULT_PROFILE, Settings
from ..storage.profile import Entry, entries_for, read_profile, shipped_entries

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


class BackendState:
    def __init__(self, name: str, entries: list[Entry], settings: Settings) -> None:
        self.name, self.entries = name, entries_for(name, entries, known=settings.known)
        self.ledger = Ledger(entry.bug(position) for position, entry in enumerate(self.entries))
        self.reviews: dict[Bug, Review] = {}
        self.counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)  # by operator and suite
        self.valid_passed = False
        self.excuse = ""  # what it said about the first case that it did not run

    def entry(self, bug: Bug) -> Entry | None:
        return None if bug.entry is None else self.entries[bug.entry]

    def enter_review(self, bug: Bug, review: Review) -> None:
        entry, self.reviews[bug] = self.entry(bug), review
        assert entry is not None
        bug.alive = review.stored is not None or not is_decided_by_case(entry)
        if review.stored and bug.explains(Site.of(*Judged.of(review.stored.case)), review.stored.result):
            bug.observe(review.stored)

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
        for bug in self.ledger:
            if bug in self.reviews and self.reviews[bug].stored:  # it still fails, perhaps in another way
                continue
            if bug.known and (not bug.alive or (not bug.hits and not bug.example and bug.passes >= _PASSES_FOR_GONE)):
                yield Gone(self.name, bug.op, bug.trigger.terms, bug.limit)

    def tallies(self) -> Iterator[Tally]:
        for (op, suite), counts in self.counts.items():
            if counts.total():
                yield Tally(
                    self.name, op, suite, counts["passed"], counts["unsupported"], counts["known"], counts["new"]
                )


def is_decided_by_case(entry: Entry) -> bool:
    """Whether a pass of its stored case shows that the entry's bug is gone."""
    # Which cases a missing check kills differs from one machine to the next, and all of them are the one bug.
    by_luck = entry.intermittent or entry.trigger == UNREPEATABLE or (entry.suite == "invalid" and entry.any_symptom)
    return entry.case is not None and not by_luck
