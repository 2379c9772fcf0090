"""`check --corpus` runs stored cases beside the search."""

from pathlib import Path

import pytest

from opsieve.conformance.storage.cases import save_case
from support.commands import check
from support.findings import padded

pytestmark = pytest.mark.usefixtures("inline")


def test_the_stored_cases_run_beside_the_search():
    save_case(Path("stored/one"), padded())
    alone, both = (check("sound", *more, op="PAD", cases=5) for more in ((), ("--corpus", "stored")))
    assert (both.code, both.report["cases"]) == (0, alone.report["cases"] + 1)


def test_a_missing_folder_is_an_error():
    ran = check("sound", "--corpus", "absent")
    assert ran.code == 2 and "absent: no such folder" in ran.text
