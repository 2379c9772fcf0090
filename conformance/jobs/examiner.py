"""Running a unit's cases on one backend."""

from ...strategies.draft import Draft
from ..judging import Subject
from ..triage.ledger import Cause, Ledger
from ..triage.rewriting import without
from ..triage.triage import Triage
from .units import Share

# In one unit, before cases are steered clear of a trigger.
_CRASHES, _HANGS = 6, 2


class Examiner:
    def __init__(self, subject: Subject, causes: tuple[Cause, ...]) -> None:
        self.subject, self.ledger, self.share = subject, Ledger(causes), Share()
        self.triage = Triage(subject, self.ledger)
        subject.sandbox.restart()

    def run(self, drafts: list[Draft]) -> None:
        spared = [other for draft in drafts if (other := self._spared(draft))]
        for draft, result in zip(spared, self.subject.run_all(spared), strict=True):
            standing = self.triage.settle(draft, result)
            self.share.counts[standing] += 1
            if result.outcome in ("unsupported", "refused") and not self.share.excuse:
                self.share.excuse = result.message

    def _spared(self, draft: Draft) -> Draft | None:
        """Crashes and hangs are slow, so after a few, a case is run without the trigger, or else not at all."""
        if not self.subject.offers(draft.case, draft.verdict):
            return None
        if draft.verdict.status != "valid":
            held = [each for each in self.ledger.sightings if each.cause.trigger.terms == (draft.verdict.rule,)]
            return None if any(each.slow for each in held) else draft
        for sighting in self.ledger.carried_by(draft):
            if sighting.slow >= _HANGS or ("crash" in sighting.kinds and sighting.hits >= _CRASHES):
                other = without(draft, sighting, self.ledger)
                if other or sighting.slow >= _HANGS:
                    return other and self._spared(other)
        return draft

    def finish(self) -> Share:
        self.triage.conclude()
        self.share.counts["unconfirmed"] = self.triage.unconfirmed
        self.share.sightings = [each for each in self.ledger.sightings if each.hits or each.clears]
        if not any(each.hits for each in self.share.sightings if each.cause.entry is None):
            self.share.counts["known"] += self.share.counts.pop("new", 0)  # what seemed new was a known bug's fringe
        return self.share
