import numpy as np
import pytest

from opsieve.oracle.definitions import DEFINITIONS, beyond_tflite, is_defined
from opsieve.oracle.registry import SPECS
from opsieve.oracle.vocabulary import rule_for
from support.arithmetic import ones
from support.call_verdicts import call_verdict, quantized


def call(op, *operands, **options):
    found = call_verdict(op, *operands, **options)
    assert found.status == "valid", found.rule
    return found.call


def test_every_operator_has_a_definition_within_its_rules():
    specs = {op: spec for op, spec in SPECS.items() if "tflite" in spec.formats}
    assert DEFINITIONS.keys() == specs.keys()
    for op, spec in specs.items():
        assert DEFINITIONS[op].index_types <= set(spec.index_types)
        assert ("int32" in DEFINITIONS[op].index_types) == bool(spec.index_types)


@pytest.mark.parametrize(
    ("op", "operands", "reason"),
    [
        ("TRANSPOSE", ([1], np.int64([0])), "perm is int64, and TFLite defines only int32"),
        ("STRIDED_SLICE", ([1], *np.int16([[0], [1], [1]])), "begin is int16, and TFLite defines only int32"),
        ("PAD", ([1], np.int8([[1, 1]])), "paddings is int8, and TFLite defines only int32 or int64"),
        ("SPACE_TO_BATCH_ND", (ones(1, 2, 1), [2], np.int64([[0, 0]])), "paddings is int64"),
        ("RESHAPE", (quantized([1], "int16", 1, -3), [1]), "input is int16 with zero point -3"),
    ],
)
def test_beyond_tflite(op, operands, reason):
    assert beyond_tflite(call(op, *operands)).startswith(reason)
    assert not is_defined(call(op, *operands))


@pytest.mark.parametrize(
    ("op", "operands"),
    [
        ("TRANSPOSE", ([1], [0])),
        ("PAD", ([1], np.int64([[1, 1]]))),
        ("GATHER", ([1], np.int16([0]))),
        ("TILE", ([1], np.int64([2]))),
        ("RESHAPE", (quantized([1], "int16", 1, 0), [1])),
        ("RESHAPE", (quantized([1], "int8", 1, -3), [1])),
        ("RESHAPE", (ones(1, dtype="uint64"), [1])),
    ],
)
def test_within_tflite(op, operands):
    assert beyond_tflite(call(op, *operands)) == ""
    assert is_defined(call(op, *operands))


def test_the_data_need_not_come_first():
    assert is_defined(call("SPLIT", 0, [1, 2], num_splits=2))
    assert not is_defined(call("SPLIT", 0, ones(2, dtype="int64"), num_splits=2))
    assert beyond_tflite(call("SPLIT", 0, quantized([1, 2], "int16", 1, 1), num_splits=2))


@pytest.mark.parametrize(
    ("op", "defined", "undefined"),
    [
        ("TILE", (ones(1, dtype="bool"), [2]), (ones(1, dtype="float64"), [2])),
        ("TILE", (quantized([1], "int8", 1, 0), [2]), (ones(1, dtype="int8"), [2])),
        ("GATHER_ND", (ones(1, dtype="uint8"), [0]), (quantized([1], "uint8", 1, 0), [0])),
        ("PAD", (ones(*[1] * 5), [[0, 1]] * 5), (ones(*[1] * 6), [[0, 1]] * 6)),
        ("PADV2", ([1], [[0, 1]], 2), ([1], [[0, 1]], [2])),
        ("LESS", (ones(*[2] * 5), ones(*[2] * 5)), (ones(*[2] * 5), ones(2))),
        ("LESS", (ones(2), ones(*[2] * 4)), (ones(2), ones(*[2] * 5))),
        ("BATCH_MATMUL", (ones(1, 1), ones(*[1] * 5)), (ones(1, 1), ones(*[1] * 6))),
        ("BROADCAST_TO", ([1], [2] * 8), ([1], [2] * 9)),
        ("TRANSPOSE", (ones(1, *[2] * 8), [*range(9)]), (ones(*[2] * 9), [*range(9)])),
    ],
)
def test_other_limits_excuse_no_refusal(op, defined, undefined):
    assert is_defined(call(op, *defined))
    assert not is_defined(call(op, *undefined))
    assert beyond_tflite(call(op, *undefined)) == ""


@pytest.mark.parametrize(("op", "options"), [("CONV_2D", {}), ("DEPTHWISE_CONV_2D", {"depth_multiplier": 1})])
def test_the_converter_gives_every_convolution_a_bias(op, options):
    operands, options = [ones(1, 1, 1, 1)] * 2, {"stride_h": 1, "stride_w": 1, **options}
    assert is_defined(call(op, *operands, ones(1), **options))
    assert not is_defined(call(op, *operands, **options))
    assert beyond_tflite(call(op, *operands, **options)) == ""


def test_the_converter_leaves_out_the_bias_of_a_product():
    assert is_defined(call("FULLY_CONNECTED", ones(1, 1), ones(1, 1)))


def test_new_axes_count_towards_the_rank_of_a_strided_slice():
    operands = ones(*[1] * 6), [0], [1], [1]
    assert is_defined(call("STRIDED_SLICE", *operands))
    assert is_defined(call("STRIDED_SLICE", *operands, new_axis_mask=1, ellipsis_mask=1))
    assert not is_defined(call("STRIDED_SLICE", *operands, new_axis_mask=1))


def test_reshape_needs_its_shape_as_an_operand():
    assert is_defined(call("RESHAPE", [1], [1], new_shape=(1,)))
    assert not is_defined(call("RESHAPE", [1], new_shape=(1,)))


def test_an_operator_without_a_row_has_nothing_excused(monkeypatch):
    call = call_verdict("TRANSPOSE", [1.0], np.array([0], np.int64)).call
    assert beyond_tflite(call)
    monkeypatch.delitem(DEFINITIONS, "TRANSPOSE")
    assert (beyond_tflite(call), is_defined(call)) == ("", True)


def test_a_wrong_shape_is_not_attributed_to_a_rule_of_values():
    trigger = ["activation", "operand.constant", "quantized"]
    assert rule_for("MUL", trigger).name == "activation.clamp"
    assert rule_for("MUL", trigger, wrong_shape=True).name == "stretch.shapes"
    assert rule_for("CONV_2D", ["bias.none", "strided"], wrong_shape=True).name == "filter.place"
