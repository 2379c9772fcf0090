"""`operator_tests` and `corpus_tests`, in a user's project, under a pytest of its own."""

import os
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from opsieve.conformance.errors import UsageError
from opsieve.conformance.storage.cases import save_case
from opsieve.testing import corpus_tests, operator_tests
from support.models import Fed, counting, padding, single
from support.paths import DOCS

GUIDE = (DOCS / "python.md").read_text()

RUNTIME = """
import os
from opsieve import model, runtime

with open("imports", "a") as log:
    log.write("x")

def run(data, inputs):
    ops = {operator.name for operator in model.read(data).operators}
    if "TILE" in ops or ("UNPACK" in ops and "lost" in os.environ["BUGS"]):
        raise NotImplementedError("no TILE here")
    outputs = runtime.run(data, inputs)
    if ops == {"PAD"} and outputs[0].dtype == "int8" and "int8" in os.environ["BUGS"]:
        return [outputs[0] ^ 1]
    if ops == {"PAD"} and outputs[0].dtype == "float32" and "float32" in os.environ["BUGS"]:
        os.abort()
    return outputs
"""
TESTS = """
from opsieve.testing import corpus_tests, operator_tests

test_operator = operator_tests(profile="my profile.toml", seed=0)
test_case = corpus_tests(profile="my profile.toml", corpus="cases", shipped=False)
"""
SETTINGS = """
[tool.opsieve]
backends = ["py:my_runtime:run"]
ops = ["pad", "tile", "unpack"]
suites = ["valid", "invalid"]
cases = 40
"""


@pytest.fixture
def project():
    """The runtime is beside the tests, where only pytest's search path finds it."""
    Path("tests").mkdir()
    Path("tests/my_runtime.py").write_text(RUNTIME)
    Path("tests/test_mine.py").write_text(TESTS)
    Path("pyproject.toml").write_text(SETTINGS)
    save_case(Path("cases/plain"), padding(counting(2)))
    save_case(Path("cases/tiled"), single("TILE", [Fed(counting(2)), [2]], [(4,)]))


def shell(command, bugs=""):
    """`opsieve` and `pytest` are this interpreter's, which may itself find opsieve through PYTHONPATH."""
    command = re.sub(r"^PYTHONPATH=\S+", r"\g<0>${PYTHONPATH:+:$PYTHONPATH}", command)
    command = re.sub(r"^(\S+=\S+ )?opsieve ", rf"\1{sys.executable} -m opsieve.cli ", command)
    command = re.sub(r"^pytest", f"{sys.executable} -m pytest -v -p no:cacheprovider", command)
    environment = {key: value for key, value in os.environ.items() if not key.startswith("PYTEST_")}
    return subprocess.run(command, shell=True, capture_output=True, text=True, env=environment | {"BUGS": bugs})


def outcomes(done):
    lines = [line for line in done.stdout.splitlines() if "%]" in line and "::" in line]
    assert lines, done.stdout + done.stderr
    return {re.search(r"::\w+\[?([^\] ]*)", x)[1]: re.search("PASSED|FAILED|SKIPPED|XFAIL", x)[0] for x in lines}


def test_from_a_first_failure_to_its_fix(project):
    sound = {"PAD": "PASSED", "TILE": "SKIPPED", "UNPACK": "PASSED", "plain": "PASSED", "tiled": "SKIPPED"}
    first = shell("pytest", "int8")
    assert outcomes(first) == sound | {"PAD": "FAILED"}
    assert re.search(r"PAD on py:my_runtime:run: pad\(x, .*\) returns ", first.stdout)
    assert Path("imports").read_text() == "x"

    replay = re.search(r"^  replay +(.*)", first.stdout, re.MULTILINE)[1]
    assert (shell(replay, "int8").returncode, shell(replay).returncode) == (1, 0)
    assert shell(re.search(r"opsieve accept .*", first.stdout)[0]).returncode == 0
    (known,) = (path.name.removesuffix(".cases.json") for path in Path("opsieve-corpus").iterdir())
    assert outcomes(shell("pytest -n 2", "int8")) == sound | {known: "XFAIL"}

    # The known bug is fixed, and another appears in the same operator.
    last = shell("pytest -k 'pad or plain'", "float32")
    assert outcomes(last) == dict.fromkeys(["PAD", "plain", known], "FAILED")
    assert "[XPASS(strict)] known: PAD with dtype.int8" in last.stdout
    assert re.search(r"PAD on py:my_runtime:run: pad\(x, .*\) crashes", last.stdout)


def test_the_tests_compare_with_the_baseline_as_the_gate_does(project):
    Path("tests/test_mine.py").write_text("from opsieve.testing import operator_tests\ntest_it = operator_tests()")
    Path("opsieve.toml").write_text('backends = "py:tests/my_runtime.py:run"\njobs = 1\nsuites = "valid"')
    assert shell("opsieve check --op pad,unpack --cases 30", "int8").returncode == 1
    assert shell("opsieve accept").returncode == 0
    tests = "pytest -k '[PAD] or UNPACK or SQUEEZE'"
    sound = {"PAD": "PASSED", "UNPACK": "PASSED", "SQUEEZE": "PASSED"}
    assert outcomes(shell(tests, "int8")) == sound
    for bugs, said in (("int8 lost", "got worse"), ("", "no longer fails")):
        done = shell(tests, bugs)
        assert outcomes(done) == sound | {"UNPACK" if bugs else "PAD": "FAILED"} and said in done.stdout
    assert shell(re.search(r"opsieve accept .*", done.stdout)[0]).returncode == 0
    assert shell("opsieve check").returncode == 0


def test_a_baseline_of_one_operator_leaves_no_other_untested(project):
    Path("pyproject.toml").write_text(re.sub("ops = .*", "", SETTINGS))
    own = "--profile 'my profile.toml'"
    assert shell(f"PYTHONPATH=tests opsieve check --op unpack {own}").returncode == 0
    assert shell(f"opsieve accept {own}").returncode == 0
    assert outcomes(shell("pytest tests/test_mine.py::test_operator[PAD]", "int8")) == {"PAD": "FAILED"}


def test_a_backend_that_dies_on_float32_is_tested_on_the_rest(project):
    Path("tests/test_mine.py").write_text(
        "from opsieve.testing import operator_tests\n"
        "test_operator = operator_tests(ops='pad,space_to_depth', dtypes='int8', without=['rank.4'])"
    )
    assert outcomes(shell("pytest", "float32")) == {"PAD": "PASSED", "SPACE_TO_DEPTH": "SKIPPED"}
    assert not Path(".hypothesis").exists()


def test_collection_starts_no_backend(project):
    assert "5 tests collected" in shell("pytest --collect-only").stdout
    assert not Path("imports").exists()
    assert not Path("opsieve-out").exists()


def test_a_backend_that_cannot_start_fails_each_test(project):
    Path("tests/my_runtime.py").write_text("raise ImportError('no board')")
    done = shell("pytest")
    assert set(outcomes(done).values()) == {"FAILED"}
    assert "cannot open the backend py:my_runtime:run: ImportError: no board" in done.stdout
    assert "UsageError" not in done.stdout and "BackendError" not in done.stdout


def ids(test):
    return [parameter.id for parameter in test.pytestmark[0].args[1]]


def test_ids(project):
    assert ids(operator_tests("runtime", ops="pad", suites=["valid", "chain"])) == ["PAD", "chains"]
    assert ids(operator_tests(["runtime", "LiteRT"], ops="pad")) == ["runtime-PAD", "litert-PAD"]
    save_case(Path("cases/more/plain"), padding(counting(3)))
    assert ids(corpus_tests(corpus="cases", shipped=False)) == ["plain", "plain~2", "tiled"]


def test_the_shipped_corpus_is_there_by_default(project, monkeypatch):
    monkeypatch.setattr("opsieve.testing.factories.SHIPPED_CORPUS", Path("cases"))
    save_case(Path("opsieve-corpus/mine"), padding(counting(3)))
    assert ids(corpus_tests()) == ["mine", "plain", "tiled"]


def test_a_time_limit_may_have_no_test_to_share_it(project):
    Path("opsieve.toml").write_text("time = 5")
    assert ids(operator_tests("runtime", ops="LOGICAL_AND", suites="chain")) == []


def test_mistakes_are_named_at_collection(project):
    with pytest.raises(UsageError, match="did you mean 'PAD'"):
        operator_tests(ops="padd")
    with pytest.raises(UsageError, match="nowhere: no such file or folder"):
        corpus_tests(corpus="nowhere")
    with pytest.raises(TypeError, match="py:MODULE:FUNCTION"):
        operator_tests(print)


def test_the_examples_in_the_docs_pass():
    examples = re.findall(r"```python\n# (\S+)\n(.*?)```", GUIDE, re.DOTALL)
    assert len(examples) == GUIDE.count("```python")
    for name, code in examples:
        Path(name).write_text(code)
    Path("conftest.py").write_text(
        "from hypothesis import HealthCheck, settings\n"
        "settings.register_profile('quick', max_examples=10, derandomize=True, deadline=None,"
        " suppress_health_check=[HealthCheck.too_slow])\n"
        "settings.load_profile('quick')\n"
    )
    done = shell("pytest -k 'not test_case'")  # the shipped corpus is replayed elsewhere
    assert done.returncode == 0, done.stdout
    assert "5 passed" in done.stdout


@pytest.mark.parametrize("package", ["model", "oracle", "runtime", "strategies", "testing"])
def test_every_public_name_is_documented(package):
    section = GUIDE.partition(f"## `opsieve.{package}`\n")[2].partition("\n## ")[0]
    names = import_module(f"opsieve.{package}").__all__
    assert [name for name in names if not re.search(rf"`{name}[`(]", section)] == []
