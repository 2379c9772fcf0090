"""`delegate:` backends, on a real delegate that takes NEG and ABS."""

import os
import subprocess
import sys
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from opsieve.conformance.backends.delegate import split_delegate
from opsieve.conformance.backends.registry import canonical, open_backend
from opsieve.conformance.errors import BackendError
from opsieve.conformance.isolation import Sandbox
from opsieve.model import Case, Graph, Operator, Tensor
from support.commands import opsieve, search
from support.drivers import compiled
from support.models import Fed, ask, assert_ran, counting, single

X = counting(3)
native = pytest.mark.native


def chain(*names, x=X, signature=None):
    tensors = tuple(Tensor(x.dtype.name, x.shape, signature=signature) for _ in range(len(names) + 1))
    operators = tuple(Operator(name, (i,), (i + 1,)) for i, name in enumerate(names))
    return Case(Graph(tensors, operators, (0,), (len(names),)), ((x,),))


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    source = Path(__file__).with_name("toy_delegate.c")
    return compiled(tmp_path_factory.mktemp("delegate") / "libtoy.so", "-shared", "-fPIC", source)


@pytest.fixture(scope="module")
def toy(library):
    with ExitStack() as stack:
        yield cache(lambda options: stack.enter_context(Sandbox(f"delegate:{library} {options}", timeout=60)))


both_kinds = pytest.mark.parametrize("kind", ["", "dynamic=yes"], ids=["static", "dynamic"])


def test_a_spec_has_a_library_options_and_a_name():
    assert canonical("Mine=Delegate: libx.so a=1") == "mine=delegate:libx.so a=1"
    assert split_delegate("libx.so a=1 'b=c = d' e=") == ("libx.so", {"a": "1", "b": "c = d", "e": ""})


def test_a_library_in_the_current_folder_is_found():
    Path("libx.so").touch()
    assert split_delegate("libx.so").library == str(Path.cwd() / "libx.so")


@pytest.mark.parametrize(
    ("spec", "advice"),
    [
        ("delegate:", "names no library"),
        ("delegate:libx.so fast", "'fast' is not KEY=VALUE"),
        ("delegate:libx.so =1", "'=1' is not KEY=VALUE"),
        ("delegate:libx.so a=1 a=2", "'a' is given twice"),
        ("delegate+circle:libx.so", "did you mean"),
    ],
)
def test_a_bad_spec_gets_advice(spec, advice):
    with pytest.raises(BackendError, match=advice):
        canonical(spec)


@native
@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ("./absent.so", "absent.so: cannot open shared object file"),
        ("libm.so.6", "does not export tflite_plugin_create_delegate"),
        ("{library} bgu=tail", "bgu=tail: toy: unknown option"),
    ],
)
def test_a_delegate_that_cannot_be_loaded_ends_the_run(library, target, cause):
    ran = opsieve(*search("delegate:" + target.format(library=library), op="NEG", cases=1))
    assert ran.code == 2 and cause in ran.text and "Traceback" not in ran.text


@native
@both_kinds
def test_a_delegated_model_runs_and_is_resized(toy, kind):
    longer = counting(9)
    assert_ran(ask(toy(kind), chain("NEG", "ABS", "NEG", signature=(-1,)), [[X], [longer]]), [-X], [-longer])


@native
@both_kinds
@pytest.mark.parametrize(
    ("case", "left"),
    [
        (chain("FLOOR"), "FLOOR"),
        (chain("NEG", "FLOOR"), "FLOOR"),
        (chain("NEG", "FLOOR", "ABS"), "FLOOR"),
        (chain("NEG", x=X.astype("int32")), "NEG"),
        (single("PAD", [Fed(X), Fed(np.int32([[1, 0]]))], [(4,)]), "PAD"),
    ],
    ids=["other operator", "last", "middle", "other type", "dynamic tensor"],
)
def test_fallback_is_unsupported(toy, kind, case, left):
    answer = ask(toy(kind), case)
    assert answer.status == "unsupported" and f"the delegate does not take this {left}" in answer.message


@native
@both_kinds
def test_only_the_delegates_own_errors_are_its_refusals(toy, kind):
    faulty = toy(f"bug=prepare {kind}")
    own = ask(faulty, chain("NEG", x=counting(2, 2)))
    assert own.status == "refused" and "toy: no matrices" in own.message
    other = ask(faulty, single("UNPACK", [Fed(X)], [()] * 3, num=3, axis=5))
    assert other.status == "unsupported" and "rejected by LiteRT" in other.message


@native
def test_a_crash_in_a_builtin_kernel_is_not_the_delegates(library, monkeypatch):
    backend = open_backend(f"delegate:{library}")
    monkeypatch.setattr(backend._module.Interpreter, "allocate_tensors", lambda _: os._exit(139))
    with pytest.raises(NotImplementedError, match="crashes on this model without the delegate"):
        backend.load(chain("NEG").model())


@native
@pytest.mark.parametrize("threads", [1, 3])
def test_the_delegate_is_told_the_number_of_threads(library, threads):
    backend = open_backend(f"delegate:{library} bug=threads")
    backend.threads = threads
    np.testing.assert_array_equal(backend.load(chain("NEG").model())([X]), [-X + (threads - 1)])


@native
def test_a_planted_bug_is_found_and_reproduced(library):
    right = opsieve(*search(f"toy=delegate:{library}", op="NEG PAD", cases=30))
    assert right.code == 0 and right.total("passed") and "toy supported no case of PAD" in right.text
    wrong = opsieve(*search(f"toy=delegate:{library} bug=tail", op="NEG PAD", cases=30))
    assert wrong.code == 1
    assert {(each["backend"], each["op"], each["kind"]) for each in wrong.findings} == {("toy", "NEG", "wrong-value")}

    script = Path("opsieve-out", wrong.findings[0]["case"], "reproduce.py")
    assert "bug=tail" in script.with_name("issue.md").read_text()
    failed = subprocess.run([sys.executable, script], capture_output=True, text=True, check=False)
    assert failed.returncode == 1 and "FAILED\nexpected" in failed.stderr
    script.write_text(script.read_text().replace('{"bug": "tail"}', "{}"))
    fixed = subprocess.run([sys.executable, script], capture_output=True, text=True, check=False)
    assert (fixed.returncode, fixed.stdout) == (0, "passed\n")


@native
def test_an_audit_lists_fallback_and_blames_the_delegated_layer(library):
    Path("model.tflite").write_bytes(chain("NEG", "FLOOR", x=counting(8)).model())
    ran = opsieve("audit", "model.tflite", "-b", f"toy=delegate:{library} bug=tail")
    layers = [(item["ran_on"], item["outcome"]) for item in ran.report["items"] if item["layer"] is not None]
    assert ran.code == 1 and layers[:2] == [("toy", "failed"), ("fallback", "passed")]
    assert "toy left 1 of 2 layers to fallback kernels: FLOOR" in ran.text
