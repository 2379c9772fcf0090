"""The planted faults of forms. The benchmark searches for all; here a few stand for them."""

import sys
from pathlib import Path

import pytest

from opsieve.oracle.forms import FORMS

CHECKOUT = Path(__file__).parents[2]
sys.path.append(str(CHECKOUT))  # the benchmarks are not installed

from benchmarks.forms.__main__ import row  # noqa: E402
from benchmarks.forms.faults import FAULTS  # noqa: E402


def test_every_form_has_a_fault():
    assert {fault.form for fault in FAULTS.values()} == FORMS | {"data.repeated", "shape.dynamic"}


@pytest.mark.parametrize("name", ["options_none_in_RESHAPE", "params_shared_in_PAD", "output_unread_in_SPLIT"])
def test_a_fault_is_caught_named_and_shrunk(name, monkeypatch):
    monkeypatch.chdir(CHECKOUT)
    line, is_met = row(name, seed=1)
    assert is_met, line
