"""What the source imports is what pyproject.toml declares."""

import ast
import re
import subprocess
import sys
import tomllib

from support.paths import CHECKOUT

PYPROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())
PROJECT = PYPROJECT["project"]
PROVIDERS = {"distributed": "dask"}  # where a module is not named as its requirement is


def imported():
    for package in PYPROJECT["tool"]["setuptools"]["packages"]:
        for path in CHECKOUT.joinpath(*package.split(".")[1:]).glob("*.py"):
            for node in ast.walk(ast.parse(path.read_text())):
                if isinstance(node, ast.Import):
                    yield from (alias.name for alias in node.names)
                elif isinstance(node, ast.ImportFrom) and not node.level:
                    yield node.module


def test_every_third_party_import_is_declared():
    lists = [PROJECT["dependencies"], *PROJECT["optional-dependencies"].values()]
    declared = {re.match(r"[\w-]+", line)[0].lower().replace("-", "_") for lines in lists for line in lines}
    modules = {name.partition(".")[0] for name in imported()} - sys.stdlib_module_names - {"opsieve", "_typeshed"}
    assert {"numpy", "psutil", "markupsafe"} <= modules
    assert {PROVIDERS.get(module, module) for module in modules} - declared == set()


def test_tox_tests_the_oldest_hypothesis_that_is_declared():
    (oldest,) = (line.removeprefix("hypothesis>=") for line in PROJECT["dependencies"] if line.startswith("hypothesis"))
    assert f" hypothesis=={oldest}\n" in (CHECKOUT / "tox.ini").read_text()


def test_assert_conforms_needs_no_pytest():
    script = """
import sys
sys.modules["pytest"] = None
from opsieve import runtime
from opsieve.strategies.valid import minimal_case
from opsieve.testing import assert_conforms
assert_conforms(runtime.run, minimal_case("PAD").case)
try:
    from opsieve.testing import operator_tests
except ImportError as error:
    print(error)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "operator_tests needs pytest" in done.stdout
