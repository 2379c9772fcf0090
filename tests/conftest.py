import sys

import pytest

from support.paths import CHECKOUT

sys.path.append(str(CHECKOUT))  # for `benchmarks` and `maintenance`, which are not installed


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
