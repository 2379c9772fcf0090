import gc
import os
import sys

import pytest

from support.paths import CHECKOUT

pytest_plugins = ["support.inline", "support.gates"]

sys.path.append(str(CHECKOUT))  # for `benchmarks` and `maintenance`, which are not installed
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the command does: idle threads burn CPU time
gc.set_threshold(50_000)  # with the default, the collector takes up to a third of the time of a test that draws cases


def pytest_collection_finish():
    gc.freeze()  # the modules and the tests' parameters last as long as the run


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
