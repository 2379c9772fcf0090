"""What a title says of a failing case."""

import signal

import numpy as np
import pytest

from opsieve.conformance.backends.endings import MEMORY_LIMIT
from opsieve.conformance.execute.assessment import assess
from opsieve.conformance.explain.effect import effect
from opsieve.conformance.explain.hints import provenance
from opsieve.conformance.isolation import Answer
from opsieve.oracle import judge
from support.arithmetic import int8, one
from support.findings import backward, floats, idle_ellipsis, padded, twice
from support.models import Fed, counting, padding, reversal, single

RIGHT = floats(0, 1, 2, 0, 0)  # of `padded`
UNPACKED = single("UNPACK", [Fed(counting(2, 2))], [(2,), (2,)], num=2, axis=0)
NEVER = "returns memory that was never written"


def told(case, answer):
    verdict = judge(case)
    result = assess(verdict, answer)
    assert result.grade.is_failure
    return effect(case, verdict, result)


def returning(case, *outputs):
    return told(case, Answer("ran", [list(outputs)]))


def filled(byte, size, dtype="float32"):
    return np.full(size * np.dtype(dtype).itemsize, byte, np.uint8).view(dtype)


@pytest.mark.parametrize(
    ("case", "outputs", "text"),
    [
        (idle_ellipsis(), [counting(2)], "returns all of x"),
        (idle_ellipsis(), [floats(2, 1)], "returns shape [2], not [1]"),
        (idle_ellipsis(), [floats(1)], "returns 1.0, not 2.0"),
        (idle_ellipsis(), [np.float64([2])], "returns float64, not float32"),
        (padded(), [counting(2)], "returns shape [2], not [5]"),
        (padded(), [floats(0, 0, 0, 0, 0)], "returns only zeros"),
        (padded(), [floats(0, 0, 1, 2, 0)], "returns its elements in the wrong order"),
        (padded(), [floats(0, 1, 2, -0.0, 0)], "returns -0.0 at [3], not 0.0"),
        (reversal(counting(2)), [counting(2)], "returns x unchanged"),
        (reversal(counting(2)), [floats(2, 2)], "returns [2.0, 2.0], not [2.0, 1.0]"),
        (UNPACKED, [floats(1, 2)], "returns 1 output, not 2"),
        (UNPACKED, [floats(1, 2), floats(3, 5)], "returns [3.0, 5.0], not [3.0, 4.0] in output 1"),
        (backward(padded()), [floats(1, 2)], "returns [1.0, 2.0], not [2.0, 3.0]"),
        (one("ADD", int8([1, 2]), int8([1, 1])), [np.int8([2, 5])], "is off by 2 steps"),
        (one("ADD", int8([1, 2]), int8([1, 1])), [np.int8([9, 5])], "is off by up to 7 steps"),
        (one("ADD", floats(1), floats(2)), [floats(1)], "returns 1.0, not 3.0"),  # it equals x by chance
        (one("EXP", floats(0, 0)), [floats(0, 0)], "returns [0.0, 0.0], not [1.0, 1.0]"),  # and so do zeros
    ],
)
def test_a_wrong_answer(case, outputs, text):
    assert returning(case, *outputs) == text


@pytest.mark.parametrize(
    ("answer", "text"),
    [
        (Answer("crash", [], signal=signal.SIGFPE), "crashes with SIGFPE"),
        (Answer("crash", []), "crashes"),
        (Answer("crash", [], place=MEMORY_LIMIT), "exceeds the memory limit"),
        (
            Answer("crash", [], "ERROR: AddressSanitizer: heap-buffer-overflow on address", place="Pad.cpp:45"),
            "crashes with heap-buffer-overflow at Pad.cpp:45",
        ),
        (
            Answer("crash", [], "AddressSanitizer: SEGV on unknown address", signal=signal.SIGABRT),
            "crashes with SIGSEGV",
        ),
        (Answer("malformed", [], "output 0 has the shape [-1]"), "returns outputs that cannot be read"),
        (Answer("refused", []), "is refused"),
        (Answer("refused", [[RIGHT]]), "is refused on invocation 2"),
        (Answer("ran", [[RIGHT], [RIGHT]]), "returns 1.0 at [1], not 11.0 on invocation 2"),
    ],
)
def test_other_failures(answer, text):
    assert told(twice(padded()), answer) == text


@pytest.mark.parametrize("byte", [0xA5, 0xBE])
class TestFillPatterns:
    @pytest.mark.parametrize("dtype", ["float32", "int8", "int16", "int64"])
    def test_moved_data_is_called_never_written(self, byte, dtype):
        case, got = padding(counting(2, dtype=dtype)), filled(byte, 5, dtype)
        assert returning(case, got) == NEVER
        got[1:3] = 1, 2
        assert returning(case, got) == "returns 3 of 5 elements that were never written"
        origin, *_ = provenance(case, judge(case), assess(judge(case), Answer("ran", [[got]])))
        assert origin.startswith("output[0] holds memory that was never written")

    def test_a_wide_result_is_called_never_written(self, byte):
        assert returning(one("ADD", floats(1), floats(2)), filled(byte, 1)) == NEVER

    def test_a_narrow_result_may_have_been_computed(self, byte):
        assert returning(one("ADD", int8([1]), int8([2])), filled(byte, 1, "int8")).startswith("is off by")

    @pytest.mark.parametrize("dtype", ["float32", "int8"])
    def test_a_pattern_that_an_input_holds_may_have_been_copied(self, byte, dtype):
        assert "never" not in returning(padding(filled(byte, 2, dtype)), filled(byte, 5, dtype))
