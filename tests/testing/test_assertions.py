"""`assert_conforms`."""

import pytest
from hypothesis import given, settings
from hypothesis.errors import FailedHealthCheck, Unsatisfiable

from opsieve import runtime, strategies
from opsieve.testing import assert_conforms
from support.models import counting, padding

VALID, INVALID = padding(counting(2)), padding(counting(2), before=-1)


def raising(error):
    def run(model, inputs):
        raise error

    return run


@pytest.mark.parametrize("case", [VALID, INVALID])
def test_a_right_answer_or_refusal_passes(case):
    seen = []
    assert_conforms(lambda model, inputs: seen.append(model[4:8]) or runtime.run(model, inputs), case, format="circle")
    assert seen == [b"CIR0"]


@pytest.mark.parametrize(
    ("run", "case", "text"),
    [
        (lambda *given: [-runtime.run(*given)[0]], VALID, "received  float32[5] = [-0.0, -1.0, -2.0, -0.0, -0.0]"),
        (lambda *given: runtime.run(*given)[0], VALID, "its outputs cannot be read"),
        (raising(ValueError("no")), VALID, "ValueError: no"),
        (lambda model, inputs: inputs, INVALID, "(pad.not-negative)"),
    ],
)
def test_a_failure_shows_the_case(run, case, text):
    with pytest.raises(AssertionError, match=r"case +pad\(x, paddings=") as caught:
        assert_conforms(run, case)
    assert text in str(caught.value)


def test_unsupported_is_never_a_pass():
    @settings(derandomize=True, database=None, max_examples=5)
    @given(strategies.cases("PAD"))
    def check(case):
        assert_conforms(raising(NotImplementedError()), case)

    with pytest.raises((FailedHealthCheck, Unsatisfiable)):
        check()
    with pytest.raises(NotImplementedError):
        assert_conforms(raising(NotImplementedError()), VALID)
