"""An answer beside that of the reference."""

import numpy as np
import pytest

from opsieve.conformance.execute.assessment import Judged, assess
from opsieve.conformance.execute.subject import _beside_reference
from opsieve.conformance.explain.bug import Counterexample, finding_of
from opsieve.conformance.gate.entries import Entry
from opsieve.conformance.gate.trigger import Trigger
from opsieve.conformance.isolation import Answer
from opsieve.conformance.storage.cases import load_case, save_case
from opsieve.reports.evidence import gather, result_rows
from opsieve.reports.headlines import headline
from opsieve.reports.html.grids import picture
from support.arithmetic import LARGEST, chain, f32, i32, int8, one
from support.findings import finding

HALVES = one("MUL", int8([2, 3]), int8([1, 1], 0.5))  # 1 and 1.5, which may round either way


def beside(case, received, reference):
    results = [assess(Judged.of(case).verdict, Answer("ran", [[each]])) for each in (received, reference)]
    assert results[0].is_right
    return _beside_reference(case, *results, "theirs")


@pytest.mark.parametrize(
    ("case", "received", "reference"),
    [
        (one("ADD", i32([1, 2**31 - 1]), i32([1, 1])), i32([2, 2**31 - 1]), i32([2, -(2**31)])),
        (one("ADD", f32([1, LARGEST]), f32([1, LARGEST])), f32([2, LARGEST]), f32([2, np.inf])),
        (
            chain(i32([1, 2**31 - 1]), ("ADD", [i32([1, 1])], {}, "int32"), ("MAXIMUM", [i32([0, 0])], {}, "int32")),
            i32([2, 2**31 - 1]),
            i32([2, 0]),
        ),
        (HALVES, np.int8([1, 2]), np.int8([1, -128])),
    ],
)
def test_a_kernel_is_not_blamed_where_the_reference_overflows_or_is_wrong(case, received, reference):
    result = beside(case, received, reference)
    assert (result.outcome.kind, result.caveat) == ("passed", "uncompared")


@pytest.mark.parametrize(
    ("later", "received", "reference"),
    [([], LARGEST, np.inf), ([("NEG", [], {}, "float32")], -LARGEST, -np.inf)],
)
def test_an_overflow_excuses_no_other_element(later, received, reference):
    case = chain(f32([0.1, 100]), ("EXP", [], {}, "float32"), *later)
    bounds = Judged.of(case).verdict.bounds_in(0)[0]
    result = beside(case, f32([bounds.low[0], received]), f32([bounds.high[0], reference]))
    assert result.outcome.kind == "wrong-bits" and "differs in 1 of 2 element(s): [0] is" in result.summary


def test_a_report_passes_over_an_element_that_overflowed(tmp_path):
    case = chain(f32([100, 0.1]), ("EXP", [], {}, "float32"))
    trial = Judged.of(case)
    bounds = trial.verdict.bounds_in(0)[0]
    result = beside(case, f32([LARGEST, bounds.low[1]]), f32([np.inf, bounds.high[1]]))
    found = finding_of("mine", Entry("EXP", "valid", Trigger(()), ()), Counterexample(trial, result))
    assert " at [1], but the reference" in headline(found)

    save_case(tmp_path / "one", case, received=result.received, reference=result.reference)
    evidence = gather(finding(kind="wrong-bits", case="one"), tmp_path)
    assert evidence.first_wrong == 1 and evidence.due[0] == np.inf
    assert [cell.mark for cell in picture(evidence).results[1].planes[0].rows[0][1]] == ["", "bad"]


def test_other_bits_are_shown_beside_those_of_the_reference(tmp_path):
    result = beside(HALVES, np.int8([1, 2]), np.int8([1, 1]))
    found = finding_of("mine", Entry("MUL", "valid", Trigger(()), ()), Counterexample(Judged.of(HALVES), result))
    assert found.kind == "wrong-bits" and headline(found).endswith("returns 2 at [1], but the reference returns 1")

    save_case(tmp_path / "one", HALVES, received=result.received, reference=result.reference)
    evidence = gather(finding(kind="wrong-bits", case="one"), tmp_path)
    assert result_rows(found, evidence) == [("reference", "int8[2] = [1, 1]"), ("received", "int8[2] = [1, 2]")]
    reference, received = picture(evidence).results
    assert reference.title == "reference" and [cell.mark for cell in received.planes[0].rows[0][1]] == ["", "bad"]

    save_case(tmp_path / "one", HALVES, received=result.received)
    assert load_case(tmp_path / "one").reference == []
