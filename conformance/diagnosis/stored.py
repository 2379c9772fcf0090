"""Triage of cases that are given as files. Their very bytes are run, and only to find the bug are they rewritten."""

from ...editing.lifting import drafts_of
from ..attribution.bug import Bug, Example, Site
from ..attribution.ledger import Ledger
from ..attribution.symptoms import symptom_of
from ..attribution.trigger import Trigger
from ..judging import Result, Trial
from .triage import Standing, Triage, standing_of, standing_without_failure


def settle_stored(triage: Triage, trial: Trial, result: Result) -> Standing:
    """Like `Triage.settle`, and it leaves the bugs in `triage.blamed` too."""
    triage.blamed = []
    if not result.kind:
        return standing_without_failure(result)
    for draft in drafts_of(trial.case, trial.verdict):
        own = result if result.kind == "hang" else triage.experiments.run_all([draft])[0]
        # A draft that fails in another way says nothing about this failure.
        if own.outcome != "passed" and symptom_of(own.outcome) == symptom_of(result.outcome):
            standing = triage.settle(draft, own)
            if standing != "unconfirmed":
                return standing
    triage.blamed = [settle_untested(triage.ledger, trial, result)]
    return standing_of(triage.blamed)


def settle_untested(ledger: Ledger, trial: Trial, result: Result) -> Bug:
    """The bug of a failure on which no experiment can be made."""
    site, example = Site.of(trial.case, trial.verdict), Example(trial.case, result)
    for bug in ledger.suspects(site, result)[:1]:
        bug.observe(example)
        return bug
    return ledger.add(Bug.shown_by(site, Trigger.of_whole_case(site.features), example))
