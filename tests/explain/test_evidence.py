"""A trigger, learnt from the features of the cases that fail and of those that pass."""

import pytest

from opsieve.conformance.execute.coverage import as_bits
from opsieve.conformance.execute.outcome import Grade
from opsieve.conformance.explain.evidence import TriggerEvidence
from opsieve.conformance.gate.answers import KEPT, Answers
from opsieve.conformance.gate.trigger import Trigger


def answers_of(passes):
    answers = Answers()
    for features in passes:
        answers.add(features, True)
    return answers


@pytest.mark.parametrize(("others_failing", "stays"), [(6, True), (8, False)])
def test_a_proven_feature_stays_unless_cases_without_it_fail_nearly_as_often(others_failing, stays):
    """CMSIS-NN's TRANSPOSE_CONV has two bugs with long strides, and only one of them needs a batch."""
    trigger = Trigger.of(["strided.beyond-filter", "image.batch"])
    batched, single = as_bits(trigger.certain), as_bits(trigger.certain - {"image.batch"})
    failures = [batched] * 10 + [single] * others_failing
    passes = [batched] * 10 + [single] * (20 - others_failing) + [as_bits(["image.batch"])] * 40
    evidence = TriggerEvidence(failures, answers_of(passes), Grade.WRONG, batched)
    terms = set(evidence.refined(trigger, trigger.discriminating).terms)
    assert terms == {"strided.beyond-filter", *["image.batch"] * stays}


@pytest.mark.parametrize("length", [1, 2, 20])
def test_a_longer_run_does_not_widen_a_trigger(length):
    """Half of the other constants fail too, for other bugs."""
    trigger = Trigger.of(["data.constant", "shape.dynamic"])
    dynamic, constant = as_bits(trigger.certain), as_bits(["data.constant"])
    failures = [dynamic] * 90 + [constant] * 500
    passes = [dynamic] * 10 + [constant] * 500 + [as_bits(["shape.dynamic"])] * (KEPT - 510)
    evidence = TriggerEvidence(failures * length, answers_of(passes * length), Grade.WRONG, dynamic)
    assert evidence.precision(trigger) == pytest.approx(0.9)
    assert evidence.refined(trigger, trigger.discriminating) == trigger
