"""Cases that run on more than one thread."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from opsieve.conformance.errors import UsageError
from opsieve.conformance.storage.case_files import load_cases, write_case_file
from opsieve.conformance.storage.cases import load_case, save_case
from opsieve.strategies.lists import Selection, explored_case, fixed_case
from opsieve.strategies.restriction import Restriction
from opsieve.strategies.valid import minimal_case
from support.commands import opsieve
from support.paths import CHECKOUT

(WHOLE_IMAGE,) = (CHECKOUT / "corpus").glob("conv_2d-*-invoke-threads-*")


def threads(selection):
    fixed = [fixed_case("ADD", "valid", number, selection) for number in range(6)]
    explored = [explored_case("ADD", "chain", number, selection, 1, rare=False) for number in range(3)]
    return [draft.case.threads for draft in fixed + explored]


def test_a_third_of_the_cases_have_two_threads_unless_those_are_excluded():
    assert threads(Selection()) == [1, 1, 2] * 3
    assert threads(Selection(restriction=Restriction(without=("invoke.threads",)))) == [1] * 9


def test_a_stored_case_keeps_its_threads():
    alone = minimal_case("ADD")
    case = alone.with_threads(2).case
    save_case(Path("case"), case)
    write_case_file(Path("a.cases.json"), load_case(Path("case")))
    (stored,) = load_cases(Path("a.cases.json"))
    assert stored.case.digest() == case.digest() != alone.case.digest()
    assert stored.verdict.features - alone.features == {"invoke.threads"}


@pytest.mark.parametrize("wrong", [0, 65, True, "2", 1.5])
def test_a_wrong_number_of_threads_is_an_error(wrong):
    save_case(Path("case"), minimal_case("ADD").case)
    Path("case/case.json").write_text(json.dumps({"threads": wrong}))
    with pytest.raises(UsageError, match=r"case\.json: threads must be a number from 1 to 64"):
        load_case(Path("case"))


def test_a_finding_says_that_it_needs_threads_and_its_script_uses_them():
    (stored,) = load_cases(WHOLE_IMAGE)
    save_case(Path("alone"), replace(stored.case, threads=1))
    assert opsieve("replay", "alone", "-b", "litert", "--no-known").code == 0

    ran = opsieve("replay", WHOLE_IMAGE, "-b", "litert", "--no-known")
    (finding,) = ran.findings
    assert "invoke.threads" in finding["trigger"]
    assert "on 2 threads" in ran.text
    script = Path("opsieve-out", finding["case"], "reproduce.py")
    reproduced = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert (reproduced.returncode, "Traceback" in reproduced.stderr) == (1, False)
