"""Learning a trigger from the run's table: which features do the failures share that the passes lack?"""

from collections.abc import Iterator, Sequence
from functools import reduce
from math import log2
from operator import and_, or_

from ...oracle.forms import FORMS
from ...oracle.vocabulary import is_discriminating, is_dtype, is_incidental, is_label, is_rank
from ..execute.coverage import as_bits, as_names
from ..execute.outcome import Grade
from ..gate.answers import Answers
from ..gate.trigger import EMPTIES, Term, Trigger

_CHANCE = 0.02  # below this, it is no accident that all failures have a feature
_SEVERAL, _NEARLY_ALL = 3, 0.85
_LEAST_GAIN = 1.0
_MANY = 30  # cases, before the table can show that one feature comes with another
_EMPTY_OUTPUT, _UNDERSTATED = as_bits(["output.empty"]), as_bits(["version.lower"])


class TriggerEvidence:
    """The features of the cases that fail in one way, and of those that pass."""

    def __init__(self, failures: Sequence[int], answers: Answers, grade: Grade, seed: int) -> None:
        """`seed` has the features of the failure that the trigger must explain."""
        self.failures, self.seed, self._weight = failures, seed, answers.weight
        if grade.is_rejection:
            # A runtime may state its limits by operator version, and a lower one gets past them.
            self.passes = [features for features, _ in answers.kept if not features & _UNDERSTATED]
        else:  # an empty output cannot hold a wrong value
            blind = 0 if grade == Grade.CRASHED or seed & _EMPTY_OUTPUT else _EMPTY_OUTPUT
            self.passes = [features for features, is_right in answers.kept if is_right and not features & blind]

    def counts(self, trigger: Trigger) -> tuple[int, int]:
        """The failures and the passes that carry a trigger."""
        return sum(map(trigger.matches, self.failures)), sum(map(trigger.matches, self.passes))

    def precision(self, trigger: Trigger) -> float:
        failures, passes = self.counts(trigger)
        return self._share(max(failures, 1), passes)

    def _share(self, failures: int, passes: int) -> float:
        """Of the cases that fail. A run keeps every failure, but only a sample of its passes."""
        return failures / (failures + passes * self._weight)

    def guessed(self) -> Trigger:
        """For a failure that no experiment has narrowed down. Each step adds the feature of most information gain."""
        trigger, failures, passes = Trigger(()), [*self.failures] or [self.seed], self.passes
        while passes:
            names = sorted(as_names(self.seed), key=_preference)
            gains = {name: _gain(as_bits([name]), failures, passes) for name in names}
            if gains[best := max(gains, key=gains.__getitem__)] < _LEAST_GAIN:
                break
            trigger = trigger.plus(frozenset([best]))
            failures, passes = (list(filter(trigger.matches, each)) for each in (failures, passes))
        return self.refined(trigger, frozenset(trigger.terms))

    def refined(self, trigger: Trigger, proven: frozenset[str]) -> Trigger:
        """`proven` are the features that an experiment could not take away. One goes only if failures lack it."""
        while wider := next((each for each in self._widenings(trigger, proven)), None):
            trigger = wider
        while narrower := self._narrowed(trigger):
            trigger = narrower
        return trigger

    def _widenings(self, trigger: Trigger, proven: frozenset[str]) -> Iterator[Trigger]:
        failures, passes = self.counts(trigger)
        for choice in sorted(trigger.choices, key=_doubtful_first):
            wider = trigger.less(choice)
            more_failures, more_passes = self.counts(wider)
            more_failures, more_passes = more_failures - failures, more_passes - passes
            if more_failures:
                # Failures without a proven feature may be another bug's, unless they are nearly as frequent.
                share = 0.5 if proven.isdisjoint(choice) else 0.75
                least = _NEARLY_ALL if self.is_exact(trigger) else share * self.precision(trigger)
                is_unneeded = self._share(more_failures, more_passes) >= least
            else:
                is_unneeded = not more_passes and (proven.isdisjoint(choice) or self._is_implied(choice, trigger))
            if is_unneeded:
                yield wider

    def is_exact(self, trigger: Trigger) -> bool:
        """Whether several cases fail under it, and none passes. A wider one that lets some pass is then two bugs."""
        failures, passes = self.counts(trigger)
        return failures >= _SEVERAL and not passes

    def _is_implied(self, choice: Term, trigger: Trigger) -> bool:
        """Whether every case has this term, or every case that has some other one."""
        cases, bits = [self.seed, *self.failures, *self.passes], as_bits(choice)
        others = [as_bits(other) for other in trigger.choices if other != choice]
        with_other = ([features for features in cases if features & other] for other in others)
        alike = (cases, *with_other) if len(cases) >= _MANY else ()
        return any(len(each) > _SEVERAL and all(features & bits for features in each) for each in alike)

    def _narrowed(self, trigger: Trigger) -> Trigger | None:
        """With the term that all its failures have and most of its passes lack."""
        failures = [self.seed, *filter(trigger.matches, self.failures)]
        passes = list(filter(trigger.matches, self.passes))
        anywhere = as_names(reduce(or_, failures))
        choices = [frozenset([name]) for name in sorted(as_names(reduce(and_, failures)), key=_preference)]
        ranks = frozenset(filter(is_rank, anywhere))  # a kernel may have a path of its own for a few
        choices += [frozenset(filter(is_dtype, anywhere)), EMPTIES, *([ranks] if len(ranks) <= _SEVERAL else [])]
        best, fewest = None, len(passes) - 2
        for choice, bits in ((choice, as_bits(choice)) for choice in choices):
            left = sum(1 for features in passes if features & bits)
            # Each further feature of a term was chosen to fit a failure, which therefore proves nothing.
            witnesses = len(failures) - 2 * len(choice)
            if left < fewest and all(map(bits.__and__, failures)) and ((left + 1) / len(passes)) ** witnesses < _CHANCE:
                best, fewest = trigger.plus(choice), left
        return best


def _gain(feature: int, failures: Sequence[int], passes: Sequence[int]) -> float:
    """In bits, as rule learners count it. A feature is only as good as the share of the failures that have it."""
    kept, left = (sum(1 for features in each if features & feature) for each in (failures, passes))
    before = len(failures) / (len(failures) + len(passes))
    return kept**2 / len(failures) * log2(kept / (kept + left) / before) if kept else 0.0


def either(a: Trigger, b: Trigger) -> Term | None:
    """If the two differ only as `pad.before` does from `pad.after`: the term that allows both."""
    mine = [choice for choice in a.choices if not b.entails(choice)]
    theirs = [choice for choice in b.choices if not a.entails(choice)]
    features = frozenset[str]().union(*mine, *theirs)
    families = set(map(_family, features))
    return features if mine and theirs and len(families) == 1 and "" not in families else None


def _family(feature: str) -> str:
    if feature in EMPTIES:
        return "empty"
    if feature in ("chain.fan-out", "chain.exposed"):
        return "read again"
    is_alternative = is_label(feature) or is_incidental(feature) or feature.startswith("index.")
    return feature.rpartition(".")[0] if is_alternative and not feature.startswith("chain.") else ""


def _doubtful_first(choice: Term) -> tuple[bool, bool, bool]:
    """What says least about a bug is dropped first."""
    feature = min(choice)
    return is_discriminating(feature), is_label(feature), not feature.startswith(("size.", "output."))


def _preference(feature: str) -> tuple[bool, bool, str]:
    return not is_discriminating(feature), feature in FORMS, feature
