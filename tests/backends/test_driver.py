"""The example C driver, built with sanitizers."""

import numpy as np
import pytest

from opsieve.conformance.isolation import Request, Sandbox
from opsieve.model import Quantization
from support.drivers import EXAMPLE, FILES, RUNTIME, compiled, needs
from support.models import Fed, ask, assert_ran, counting, padding, single

pytestmark = [pytest.mark.native, needs("cc")]

X = counting(2, 3)
EMPTY_SLICE = single("SLICE", [Fed(X), [2, 0], [0, 3]], [(0, 3)])


def build(folder, *flags):
    driver = compiled(folder / "driver", EXAMPLE / "main.c", *RUNTIME, "-fsanitize=address,undefined", *flags)
    return Sandbox(f"cmd:'{driver}' {FILES}", timeout=30, memory=2**28)


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    with build(tmp_path_factory.mktemp("driver")) as sandbox:
        yield sandbox


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        (single("PAD", [Fed(X), Fed(np.int64([[1, 0], [0, 2]]))], [(1, 1)]), [np.pad(X, [[1, 0], [0, 2]])]),
        (
            single("PAD", [Fed(np.int16([5])), [[1, 0]]], [(2,)], Quantization.per_tensor(1, -300)),
            [np.int16([-300, 5])],
        ),
        (padding(counting(0)), [np.zeros(3, "float32")]),
        (single("SLICE", [Fed(X), [1, 1], [1, -1]], [(1, 2)]), [X[1:, 1:]]),
        (EMPTY_SLICE, [X[2:]]),
        (single("UNPACK", [Fed(X)], [(2,)] * 3, num=3, axis=-1), list(X.T)),
        (single("UNPACK", [Fed(X[0])], [()] * 3, num=3, axis=0), list(X[0])),
    ],
)
def test_valid_models(driver, case, expected):
    assert_ran(ask(driver, case), expected)


@pytest.mark.parametrize(
    ("case", "status", "cause"),
    [
        (padding(X[0], -1), "refused", "a padding is negative"),
        (single("PAD", [Fed(X[0]), [[1, 1]]], [(4,)]), "refused", "shape is wrong"),
        (single("SLICE", [Fed(X), [1, 1], [1, 3]], [(1, 3)]), "refused", "past the end"),
        (single("UNPACK", [Fed(X)], [(3,)] * 2, num=2, axis=2), "refused", "axis is out of range"),
        (single("TILE", [Fed(X), [1, 1]], [(2, 3)]), "unsupported", "only PAD"),
    ],
)
def test_other_models(driver, case, status, cause):
    answer = ask(driver, case)
    assert answer.status == status
    assert cause in answer.message


def test_the_planted_bug_is_a_crash(tmp_path):
    healthy = padding(X[0])
    with build(tmp_path, "-DPLANT_BUG") as driver:
        crashed, ran = driver.ask([Request(case.model(), case.feeds) for case in (EMPTY_SLICE, healthy)])
    assert crashed.status == "crash"
    assert crashed.message.startswith("ERROR: AddressSanitizer: heap-buffer-overflow")
    assert "copy_box" in crashed.message
    assert_ran(ran, [np.pad(X[0], (1, 2))])
