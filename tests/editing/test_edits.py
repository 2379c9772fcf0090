from itertools import islice

import numpy as np
import pytest

from opsieve.editing.edits import neighbours
from opsieve.oracle.call import Call, Operand
from opsieve.oracle.operators.mirror_pad import SYMMETRIC
from opsieve.oracle.registry import SPECS
from opsieve.strategies.draft import Draft, Port
from opsieve.strategies.recipe import floats, integers


@pytest.mark.parametrize("length", [4000, 65538])
def test_no_edit_multiplies_two_long_axes(length):
    """Moving this padding to the last axis needs an input of length by length."""
    call = Call("MIRROR_PAD", (floats((length, 1)), integers([[length, 0], [0, 0]])), {"mode": SYMMETRIC})
    sizes = [np.size(other.calls[0].operands[0].value) for other in neighbours(Draft((call,)), "pad.before")]
    assert len(sizes) > 10
    assert max(sizes) <= 2**20


def test_no_edit_makes_a_huge_output():
    """With shorter index tuples, each of these would pick a whole slice."""
    call = Call("GATHER_ND", (floats((3, 32, 48)), integers(np.zeros((65536, 3)))), {})
    sizes = [np.prod(other.call_verdicts[-1].outputs[0].shape) for other in neighbours(Draft((call,)))]
    assert len(sizes) > 10
    assert max(sizes) <= 2**20


def large_convolution(stride):
    image, filter = (Operand(np.ones(shape, np.float32)) for shape in [(1, 200, 200, 1), (1, 30, 30, 1)])
    return Call("CONV_2D", (image, filter), {**SPECS["CONV_2D"].options, "stride_h": stride, "stride_w": stride})


def test_no_edit_lets_windows_read_more_than_the_oracle_computes():
    """With a stride of 1, they would read four times as much."""
    draft = Draft((large_convolution(stride=2),))
    edited = [*islice(neighbours(draft, "strided"), 4)]
    assert [other.verdict.status for other in edited] == ["valid"] * 4


@pytest.mark.parametrize(("stride", "is_sound"), [(2, True), (1, False)])
def test_a_chain_whose_windows_read_too_much_is_unsound(stride, is_sound):
    convolution = large_convolution(stride)
    calls = convolution, Call("ABS", convolution.operands[:1], {})
    assert Draft(calls, {Port(1, "operand", 0): Port(0, "output", 0)}).is_sound == is_sound
