"""The planted faults of forms. The benchmark searches for all; here a few stand for them."""

import pytest

from benchmarks.forms.__main__ import row
from benchmarks.forms.faults import FAULTS
from opsieve.oracle.forms import FORMS
from support.paths import CHECKOUT


def test_every_form_has_a_fault():
    assert {fault.form for fault in FAULTS.values()} == FORMS | {"data.repeated", "shape.dynamic"}


@pytest.mark.parametrize("name", ["options_none_in_RESHAPE", "params_shared_in_PAD", "output_unread_in_SPLIT"])
@pytest.mark.usefixtures("inline")
def test_a_fault_is_caught_named_and_shrunk(name, monkeypatch):
    monkeypatch.chdir(CHECKOUT)
    line, is_met = row(name, seed=1)
    assert is_met, line
