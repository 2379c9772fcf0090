"""Sanitizer reports, and the place of a crash."""

import pytest

from opsieve.conformance.backends.sanitizers import summary
from opsieve.conformance.execute.assessment import assess
from opsieve.conformance.isolation import Answer, Sandbox
from opsieve.oracle import judge
from support.drivers import EXAMPLE, FILES, RUNTIME, compiled, needs
from support.models import ask, counting, padding

REPORT = """\
\x1b[1m\x1b[31mERROR: AddressSanitizer: SEGV on unknown address 0x000000000008 (pc 0x55d bp 0x7ff sp 0x7ff T0)
\x1b[0m==7==The signal is caused by a READ memory access.
    #0 0x1 in __interceptor_memcpy ../../src/libsanitizer/sanitizer_common/interceptors.inc:827
    #1 0x2 in unsigned int flatbuffers::ReadScalar<unsigned int>(void const*) /one/externals/flatbuffers/base.h:416
    #2 0x3 in std::vector<int>::at(unsigned long) /usr/include/c++/12/bits/stl_vector.h:1123
    #3 0x4 in circle::Tensor::shape() const /one/gen/schema_generated.h:77:5
    #4 0x5 in onert_micro::(anonymous namespace)::execute_pad(onert_micro::Args const&) /one/kernels/Pad.cpp:45:9
    #5 0x6 in main /one/Driver.cpp:12
    #6 0x7 in _start (/one/driver+0x1234)

allocated by thread T0 here:
    #0 0x8 in allocate /one/Memory.cpp:3
"""


def test_a_report_is_cut_to_its_error_and_the_first_frame_of_the_user():
    assert summary(REPORT).place == "Pad.cpp:45"
    assert summary(REPORT).message.split("\n") == [
        "ERROR: AddressSanitizer: SEGV on unknown address 0x000000000008, caused by a READ memory access",
        "at Pad.cpp:45 in onert_micro::execute_pad",
        "  base.h:416 in flatbuffers::ReadScalar",
        "  schema_generated.h:77 in circle::Tensor::shape",
        "  Pad.cpp:45 in onert_micro::execute_pad",
        "  Driver.cpp:12 in main",
    ]


def test_a_runtime_that_lies_in_a_vendored_folder_still_has_a_frame():
    assert "\nat base.h:416 in" in summary(REPORT.replace("/one/", "/third_party/one/")).message


@pytest.fixture(scope="module")
def buggy(tmp_path_factory):
    sources = EXAMPLE / "main.c", *RUNTIME
    return compiled(tmp_path_factory.mktemp("buggy") / "driver", *sources, "-g", "-fsanitize=address", "-DPLANT_BUG")


@pytest.mark.native
@needs("cc")
@pytest.mark.parametrize(
    ("options", "wrapper"), [("log_path=log", ""), ("color=always", ""), ("", "env ASAN_OPTIONS=log_path=log")]
)
def test_a_report_is_recognised_whatever_the_options(buggy, monkeypatch, options, wrapper):
    monkeypatch.setenv("ASAN_OPTIONS", options)
    with Sandbox(f"cmd:{wrapper} {buggy} {FILES}") as sandbox:
        answer = ask(sandbox, padding(counting(0)))
    error, place, *_ = answer.message.split("\n")
    assert (answer.status, place[:13]) == ("crash", "at kernels.c:")
    assert answer.place == place.split()[1]
    assert error.startswith("ERROR: AddressSanitizer: heap-buffer-overflow") and "==" not in answer.message


def test_a_failed_assertion_gives_a_crash_its_place():
    answer = Answer("crash", [], "a: /b/Shape.h:7: f(): Assertion `i' failed.")
    assert assess(judge(padding(counting(2))), answer).outcome.place == "Shape.h:7"
