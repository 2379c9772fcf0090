"""Fixtures that accept a run of a planted release, and gate later releases."""

import shutil
from functools import cache
from pathlib import Path

import pytest

from opsieve.strategies.lists import fixed_case

from .commands import gate, opsieve, search
from .releases import BACKEND

PROFILE, BASELINE, CORPUS = Path("opsieve-profile.toml"), Path("opsieve-baseline.toml"), Path("opsieve-corpus")


made_once = cache(fixed_case)


@pytest.fixture
def fixed_cases_made_once(monkeypatch):
    monkeypatch.setattr("opsieve.conformance.execute.rows.fixed_case", made_once)


@pytest.fixture
def searched(monkeypatch):
    def check(faults, *more, **given):
        monkeypatch.setenv("FAULTS", faults)
        return opsieve(*search(BACKEND, *more, **{"cases": 100} | given))

    return check


@pytest.fixture
def release(monkeypatch):
    def check(faults, *more):
        monkeypatch.setenv("FAULTS", faults)
        return gate(BACKEND, *more)

    return check


@pytest.fixture(scope="session")
def first_runs():
    """Several tests start from the same accepted run, which takes longer than all their later ones."""
    return {}


@pytest.fixture
def accepted(searched, first_runs, tmp_path_factory):
    def accept(faults, **given):
        key = faults, *given.items()
        if key not in first_runs:
            ran = searched(faults, **given)
            assert (ran.code, opsieve("accept").code) == (bool(ran.findings), 0)
            first_runs[key] = ran, shutil.copytree(".", tmp_path_factory.mktemp("accepted"), dirs_exist_ok=True)
        ran, folder = first_runs[key]
        shutil.copytree(folder, ".", dirs_exist_ok=True)
        return ran

    return accept


def assert_accept_clears_it(*more, backend=BACKEND):
    done = opsieve("accept")
    assert done.code == 0 and "Nothing to add" not in done.text
    assert "Nothing to add" in opsieve("accept").text
    ran = gate(backend, *more)
    assert (ran.code, ran.report["worse"], ran.report["improved"]) == (0, 0, 0), ran.text
