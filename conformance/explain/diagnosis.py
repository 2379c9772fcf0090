"""From one confirmed failure to its bug: shrink the case, learn its trigger, and see whether it was found before."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from ...editing.from_graph import drafts_of
from ...oracle.vocabulary import is_discriminating, is_dtype, is_label
from ...strategies.draft import Draft
from ..execute.assessment import Trial
from ..execute.coverage import as_names
from ..execute.outcome import Grade
from ..execute.rows import Traits
from ..gate.entries import Entry
from ..gate.trigger import Trigger
from .bug import Bug, Counterexample, with_trigger
from .evidence import TriggerEvidence, either
from .experiments import Experiments, Probe, is_like
from .hints import boundary
from .shrink import failing_dtypes, needed_features, smallest, smallest_invalid, with_fewest_features

EvidenceFor = Callable[[Traits, Grade], TriggerEvidence]

_PRECISE = 0.5  # under a trigger with a smaller share of failures, there may be several bugs
_MORE_SHRINKS, _FEW, _MANY = 3, 2, 20


def shrunk(example: Counterexample, probe: Probe, experiments: Experiments) -> Counterexample | None:
    """With as few features as its failure allows. None if no draft shows the failure."""
    like = example.result.outcome
    if not (draft := _as_failing_draft(example.trial, probe)):
        return None
    # Failing candidates can corrupt the worker and mislead the descent. Then it is repeated in fresh workers.
    for probe.uses_fresh_workers in (False, True):
        small = with_fewest_features(draft, probe)
        if like.is_slow or small is example.trial:  # it is confirmed once more before it is reported
            return Counterexample(small, example.result)
        if is_like((result := experiments.run(small, layout=0)).outcome, like):
            return Counterexample(small, result)
    return None


def _as_failing_draft(trial: Trial, probe: Probe) -> Draft | None:
    return trial if isinstance(trial, Draft) else next(filter(probe, drafts_of(trial.case, trial.verdict)), None)


def bug_of(traits: Traits, example: Counterexample, probe: Probe | None, evidence_for: EvidenceFor) -> Bug:
    """Of the failure with these `traits`. With a `probe`, the example is that failure's case, shrunk."""
    own, outcome = Traits.of(example.trial), example.result.outcome
    entry = Entry(own.op, own.suite, Trigger(()), (outcome.kind,), any_symptom=outcome.corrupts)
    if own.suite == "invalid":
        return Bug(replace(entry, trigger=Trigger((example.trial.verdict.rule,))), example)
    # A chain may have shrunk to one of its calls. The trigger must hold for the shrunk case and for the first.
    parts = [each for each in (traits, *traits.calls) if each.group == own.group] or [own]
    first = max((each.features for each in parts), key=lambda bits: (bits & own.features).bit_count())
    shared, evidence = as_names(first & own.features), evidence_for(own._replace(features=first), outcome.grade)
    if probe and isinstance(example.trial, Draft):
        dtypes = failing_dtypes(example.trial, probe)
        dtypes = dtypes and dtypes | {*filter(is_dtype, as_names(first))}
        needed = needed_features(example.trial) & shared
        # An incidental feature may only have no edit that exchanges it for another, as for one more activation.
        proven = frozenset(filter(is_discriminating, needed)) if is_distinctive(Trigger.of(needed)) else needed
        proven |= (needed & {"rank.0"}) | (dtypes or set())
        trigger = evidence.refined(Trigger.of((name for name in shared if not is_label(name)), dtypes), proven)
    else:  # without passes to tell them apart, any of its features may matter
        trigger = evidence.guessed() if evidence.passes else Trigger.of(filter(is_discriminating, shared))
    shrinks_left = _MORE_SHRINKS if probe and evidence.precision(trigger) < _PRECISE else 0
    passes = evidence.counts(trigger)[1]
    return Bug(
        with_trigger(entry, trigger), example, passes=passes, is_shrinkable=bool(probe), shrinks_left=shrinks_left
    )


def joined(bug: Bug, others: Sequence[Bug], evidence_for: EvidenceFor) -> tuple[Bug, Entry, int] | None:
    """The one of `others` that is the same bug, with the entry that covers both, and the passes under that."""
    for other in others:
        a, b, like = bug.entry, other.entry, other.example.result.outcome
        place = bug.example.result.outcome.place
        if (a.group, a.suite, bug.is_worse, place) != (b.group, b.suite, other.is_worse, like.place):
            continue
        evidence = evidence_for(Traits.of(other.example.trial), like.grade)
        if (trigger := _joint_trigger(bug, other, evidence)) is not None:
            return other, with_trigger(_with_symptoms(b, a), trigger), evidence.counts(trigger)[1]
    return None


def _joint_trigger(bug: Bug, other: Bug, evidence: TriggerEvidence) -> Trigger | None:
    a, b = bug.entry.trigger, other.entry.trigger
    if bug.entry.suite == "invalid":  # whatever follows a missing check is undefined
        return a if a == b else None
    common, choice = a.common(b), either(a, b)
    has_same_needs = a.discriminating == b.discriminating
    if bug.entry.grades.isdisjoint(other.entry.grades):
        # A stray access may crash or only misread, and a later check may catch a part of a fault.
        is_limit = any(each.entry.grades == {Grade.REFUSED} and each.entry.trigger.is_limit for each in (bug, other))
        return common if has_same_needs and (a.discriminating or a == b) and not is_limit else None
    if choice:
        return common.plus(choice)
    is_well_known = all(evidence.is_exact(each) and evidence.counts(each)[0] >= _MANY for each in (a, b))
    if has_same_needs and is_distinctive(a) and not is_well_known:
        return common
    precision, parts = evidence.precision(common), (evidence.precision(a), evidence.precision(b))
    if evidence.is_exact(a) and evidence.is_exact(b):
        return common if evidence.is_exact(common) else None
    # A failure or two say too little to make a bug of their own beside one that shares what they need.
    (few, _), (more, of_larger) = sorted(zip((evidence.counts(a)[0], evidence.counts(b)[0]), parts, strict=True))
    are_like_guesses = more <= _FEW and len(common.choices) > 1 and not (bug.is_shrinkable or other.is_shrinkable)
    if few <= _FEW and is_distinctive(common) and (precision >= of_larger / 2 or are_like_guesses):
        return common
    # Two rare bugs have a common part that is about as imprecise as each, so those must also need the same.
    return common if precision >= 0.75 * min(parts) and (precision >= _PRECISE or has_same_needs) else None


def is_distinctive(trigger: Trigger) -> bool:
    return bool(trigger.discriminating - {"quantized"})


def subsumes(wide: Bug, narrow: Bug) -> bool:
    """Whether every failure of one bug, and its shrunk case too, carries the distinctive trigger of another."""
    outcomes = (each.example.result.outcome for each in (wide, narrow))
    places = {outcome.place for outcome in outcomes if not outcome.is_slow}  # the memory limit is no line of code
    is_limit = wide.entry.grades == {Grade.REFUSED} and wide.entry.trigger.is_limit and not wide.passes
    hides_regression = narrow.is_worse and not wide.is_worse
    if len(places) > 1 or hides_regression or (is_limit and narrow.entry.grades != wide.entry.grades):
        return False
    cases = [Traits.of(narrow.example.trial), *(row.traits for row, _ in narrow.failures)]
    has_all = all(any(map(wide.entry.is_carried_by, (each, *each.calls))) for each in cases)
    return is_distinctive(wide.entry.trigger) and "invalid" not in (wide.entry.suite, narrow.entry.suite) and has_all


def absorb(wide: Bug, narrow: Bug) -> None:
    """The worse symptom then leads the finding."""
    wide.entry = _with_symptoms(wide.entry, narrow.entry)
    wide.failures += narrow.failures
    wide.offer(narrow)


def _with_symptoms(entry: Entry, other: Entry) -> Entry:
    kinds = tuple(dict.fromkeys((*entry.kinds, *other.kinds)))
    return replace(entry, kinds=kinds, any_symptom=entry.any_symptom or other.any_symptom)


def finish(bug: Bug, probe: Probe, experiments: Experiments) -> None:
    """Make its example as small as it gets, and find the nearest case that passes."""
    trial, like = bug.example.trial, bug.example.result.outcome
    slow = like.grade == Grade.CRASHED
    if bug.entry.suite == "invalid":
        draft = next(drafts_of(trial.case, trial.verdict))
        small = smallest_invalid(draft, probe, slow=slow) if not isinstance(trial, Draft) else trial
    else:
        assert isinstance(trial, Draft)
        small = smallest(trial, bug.entry.trigger, probe, slow=slow)
    attempts = experiments.attempts(small, lambda result: is_like(result.outcome, like))
    if len(attempts.bad) > len(attempts.good):
        bug.example = Counterexample(small, attempts.bad[0])
        bug.entry = replace(bug.entry, intermittent=bug.entry.intermittent or bool(attempts.good))
    if isinstance(bug.example.trial, Draft) and bug.entry.suite != "invalid":
        bug.boundary = boundary(bug.example.trial, bug.entry.trigger, experiments.run)
