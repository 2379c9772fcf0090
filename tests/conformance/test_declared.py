"""Refusals and aborts that the settings declare to mean "unsupported" or "refused"."""

import signal
from pathlib import Path

import pytest

from opsieve.conformance.execute.declared import Declared
from opsieve.conformance.isolation import Answer
from opsieve.conformance.storage.cases import save_case
from support.commands import gate, opsieve, search
from support.models import counting, padding

FAILED = "driver: /one/Pad.cpp:45: void pad(): Assertion `rank < 5' failed."
MEANINGS = pytest.mark.parametrize("meaning", Declared._fields)


def aborted(words):
    return Answer("crash", [], f"killed by SIGABRT\n{words}", signal=signal.SIGABRT)


@MEANINGS
@pytest.mark.parametrize("words", [FAILED, 'a: A.cpp:1: void* alloc(): Assertion `!"corrupt model"\' failed.'])
def test_an_abort_means_what_is_declared(meaning, words):
    answer = aborted(words)
    assert Declared(**{meaning: ("Assertion",)}).applied_to(answer) == Answer(meaning, [], answer.message)
    assert Declared(**{meaning: ("bad axis",)}).applied_to(answer) == answer


def test_unsupported_is_tried_first_and_also_on_refusals():
    declared = Declared(unsupported=("rank <",), refused=("Assertion",))
    assert declared.applied_to(aborted(FAILED)).status == "unsupported"
    assert declared.applied_to(Answer("refused", [], FAILED)).status == "unsupported"
    assert Declared(refused=(".",)).applied_to(Answer("unsupported", [], FAILED)).status == "unsupported"


@MEANINGS
@pytest.mark.parametrize(
    "answer",
    [
        Answer("crash", [], f"killed by SIGSEGV\n{FAILED}", signal=signal.SIGSEGV),
        Answer("crash", [], "ERROR: AddressSanitizer: ABRT on unknown address"),
        Answer("hang", [], f"no answer within 10 s\n{FAILED}"),
        aborted("==7==ERROR: AddressSanitizer: SEGV"),
        aborted("  Shadow gap: cc\n==7==ABORTING"),
        aborted("Pad.cpp:4:9: runtime error: signed integer overflow"),
        aborted("free(): invalid next size (fast)"),
        aborted("double free or corruption (out)"),
        aborted("corrupted size vs. prev_size"),
        aborted("malloc_consolidate(): invalid chunk size"),
        aborted("mremap_chunk(): invalid pointer"),
        aborted("tcache_thread_shutdown(): unaligned tcache chunk detected"),
        aborted("invalid fastbin entry (free)"),
        aborted("malloc: top chunk is corrupt"),
        aborted("memory clobbered past end of allocated block"),
        aborted("a: malloc.c:2379: sysmalloc: Assertion `(old_top == initial_top (av))' failed."),
        aborted("Fatal glibc error: malloc assertion failure in sysmalloc: (old_top == initial_top (av))"),
        aborted("*** stack smashing detected ***: terminated"),
        aborted("/usr/include/c++/12/bits/stl_vector.h:1123: operator[](size_type): Assertion '__n < size()' failed."),
    ],
    ids=lambda answer: answer.message[-40:],
)
def test_no_pattern_excuses_a_stray_access_or_a_hang(meaning, answer):
    assert Declared(**{meaning: (".",)}).applied_to(answer) == answer


ASSERTING = """
import os, sys
from opsieve import runtime
def fail(line, condition):
    print(f"driver: Unpack.cpp:{line}: void unpack(): Assertion `{condition}' failed.", file=sys.stderr)
    os.abort()
def run(model, inputs):
    if inputs and inputs[0].dtype == "int8":
        fail(7, "Unsupported type")
    try:
        return runtime.run(model, inputs)
    except Exception:
        fail(9, "is_valid")
"""
BACKEND = "py:asserting.py:run"


def declare(text):
    Path("asserting.py").write_text(ASSERTING)
    Path("opsieve.toml").write_text(text)


def test_a_declared_abort_is_right_for_an_invalid_model_and_the_gate_needs_the_declaration():
    declare('unsupported = ["Unsupported (type|rank)"]\nrefused = "Assertion"')
    ran = opsieve(*search(BACKEND, suite="valid invalid", cases=20))
    valid, invalid = sorted(ran.report["tallies"], key=lambda tally: tally["suite"] == "invalid")
    assert (ran.code, ran.findings) == (0, [])
    assert valid["unsupported"] > 0 and "dtype.int8" not in valid["ran"] and invalid["passed"] > 10
    assert (opsieve("accept").code, gate(BACKEND).code) == (0, 0)
    declare('unsupported = ["Unsupported (type|rank)"]')
    ran = gate(BACKEND, "--no-shrink")
    assert ran.code == 1 and ran.report["worse"] >= invalid["passed"]


def test_a_declared_abort_of_a_valid_model_is_a_refusal_with_its_place():
    declare('refused = ["Assertion"]')
    save_case(Path("case"), padding(counting(2).astype("int8")))
    for command in (("replay", "case"), ("audit", "case/model.tflite")):
        ran = opsieve(*command, "-b", BACKEND)
        assert ran.code == 1
        assert {(each["kind"], each["place"]) for each in ran.findings} == {("refused", "Unpack.cpp:7")}


@pytest.mark.parametrize(("status", "kind"), [("abort", "refused"), ("crash", "crash")])
def test_a_target_writes_back_that_it_aborted(status, kind):
    declare('refused = ["Assertion"]')
    save_case(Path("cases/one"), padding(counting(2)))
    Path("cases/one/status").write_text(f"{status} {FAILED}")
    assert [finding["kind"] for finding in opsieve("judge", "cases").findings] == [kind]


@MEANINGS
@pytest.mark.parametrize(("pattern", "cause"), [("(", "no regular expression"), (".*", "matches an empty message")])
def test_a_bad_pattern_is_refused_with_its_line(meaning, pattern, cause):
    declare(f'seed = 1\n{meaning} = ["{pattern}"]')
    ran = opsieve("check")
    assert ran.code == 2 and "opsieve.toml" in ran.text and cause in ran.text
