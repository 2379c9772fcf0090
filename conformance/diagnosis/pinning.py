"""Pins: a trigger is often wider than its bug, and cases inside it that pass, or are only refused, guard the gap."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from ...model import Case
from ...oracle.vocabulary import essentials, is_label
from ...strategies.draft import Draft
from ...strategies.steering import Coverage
from ..attribution.bug import Bug, Example, Pin, Site, is_as_pinned, size_of
from ..attribution.ledger import Ledger
from ..attribution.symptoms import message_lines, symptom_of
from ..judging import CUT_SHORT, Judged, Result, Runner
from .experiments import Experiments

MAX_PINS, MAX_REFUSED_PINS, MAX_LIMIT_PINS = 128, 16, 8
MAX_PIN_BYTES = 2**17  # of the cases that they are chosen from, since users commit them
_MAX_CONFIRMED = 12  # broken pins of one entry; a few say as much as all


def choose_pins(run: Runner, drafts: Sequence[Draft], count: int, *, refused: bool = False) -> dict[bytes, Pin]:
    """Those that show a new pair of features go first. Each is run again, as later runs will run it."""
    seen, novel, others = Coverage(), list[Draft](), list[Draft]()
    drafts = sorted(drafts, key=lambda draft: size_of(draft.case))
    for draft, total in zip(drafts, accumulate(size_of(draft.case) for draft in drafts), strict=True):
        if total <= MAX_PIN_BYTES:
            (novel if seen.is_new(draft.features) else others).append(draft)
            seen.add(draft.features)
    chosen = [*novel, *others][:count]
    return {
        draft.case.digest(): Pin(draft.case, message_lines(result.message) if refused else None)
        for draft, result in zip(chosen, run(chosen, fresh=bool(chosen)), strict=True)
        if (result.outcome == "refused" if refused else result.is_right)
    }


def choose_limit_pins(run: Runner, drafts: Sequence[Draft], said: frozenset[str]) -> dict[bytes, Pin]:
    """A limit excuses any refusal, since other checks may come before its own. Only these cases are held to its words.

    Each may say what any has said, because a runtime may log some lines only for its first model.
    """
    pins = choose_pins(run, drafts, MAX_LIMIT_PINS, refused=True)
    lines = said.union(*(pin.refusal or () for pin in pins.values()))
    return {digest: pin._replace(refusal=lines) for digest, pin in pins.items()}


class Review(NamedTuple):
    """What an entry's own cases say of it today."""

    stored: Example | None  # its stored case, if that still fails
    broken: list[Example]  # pins that fail repeatably
    intact: list[frozenset[str]]  # the features of the pins that hold


def review(run: Runner, bug: Bug, stored: Case | None, pins: Sequence[Pin]) -> Review:
    experiments = Experiments(run, Ledger())
    failure = stored and _still_failing(experiments, bug, Judged.of(stored))
    pins = pins if failure or not stored else []
    trials, broken, intact = [Judged.of(pin.case) for pin in pins], list[Example](), []
    for pin, trial, result in zip(pins, trials, run(trials, fresh=bool(pins)), strict=True):
        if is_as_pinned(result, pin.refusal):
            intact.append(trial.verdict.features)
        elif len(broken) < _MAX_CONFIRMED and (confirmed := experiments.confirm(trial, result)):
            broken += [] if is_as_pinned(confirmed[0], pin.refusal) else [Example(pin.case, confirmed[0])]
            if result.kind == "hang":
                break
    return Review(Example(stored, failure) if stored and failure else None, broken, intact)


def _still_failing(experiments: Experiments, bug: Bug, stored: Judged) -> Result | None:
    (result,) = experiments.run_all([stored], fresh=True)
    if result.kind and symptom_of(result.kind) in bug.symptoms:
        return result
    if result.kind and result is not CUT_SHORT:  # a new symptom counts only if it comes again
        confirmed = experiments.confirm(stored, result)
        return confirmed[0] if confirmed and confirmed[0].kind else None
    return next((again for again in experiments.attempts(stored) if again.kind), None)


def displacing(entry: Bug, failures: Sequence[Example], intact: Sequence[frozenset[str]]) -> Bug:
    """The new bug that an entry's own cases show. It is not shrunk, since that would lead back to the entry's bug."""
    sites = [Site.of(*Judged.of(example.case)) for example in failures]
    shared = frozenset.intersection(*(site.features for site in sites)) if entry.suite != "invalid" else frozenset()
    trigger, passes = entry.trigger, list(intact)
    for _ in shared:
        lacking = {f: sum(f not in each for each in passes) for f in sorted(essentials(shared), key=is_label)}
        if not lacking[best := max(lacking, key=lacking.__getitem__)]:
            break
        trigger, passes = trigger.plus(frozenset({best})), [each for each in passes if best in each]
    first, *others = (Bug.shown_by(sites[0]._replace(op=entry.op), trigger, example) for example in failures)
    for other in others:
        first.take(other)
    first.hits, first.passes, first.displaces = len(failures), len(passes), entry.trigger.text
    return first
