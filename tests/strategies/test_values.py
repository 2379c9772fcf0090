"""The data that is drawn for each dtype, and the features that the oracle sees in it."""

import numpy as np
import pytest

from opsieve.model.dtypes import DTYPES
from opsieve.oracle.registry import SPECS
from opsieve.oracle.traits import value_traits
from opsieve.strategies.factory import OperandFactory, Scope
from opsieve.strategies.operators.softmax import draw_rows
from opsieve.strategies.source import RareBiasedSource
from opsieve.strategies.values import awkward_values, other_values, plain

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(("dtype", "period"), [("int8", 127), ("bfloat16", 251), ("float16", 2039), ("int16", 16381)])
def test_plain_data_counts_exactly_up_to_a_prime(dtype, period):
    assert plain(dtype, (period + 2,)).tolist() == [*range(1, period + 1), 1, 2]
    assert plain(dtype, (2,), period - 1).tolist() == [period, 1]


@pytest.mark.parametrize("dtype", [dtype for dtype in DTYPES if dtype != "bool"])
def test_a_second_invocation_gets_other_plain_data_that_is_as_distinct(dtype):
    first = plain(dtype, (3000,))
    second = other_values(first)
    assert second.dtype == first.dtype and (first != second).all()
    assert len(set(second.tolist())) == len(set(first.tolist()))
    assert value_traits("data", first) == value_traits("data", second) == []


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_awkward_floats_have_every_feature_and_lose_them_in_a_second_invocation(dtype):
    values = awkward_values(dtype)
    kinds = {"negative", "negative-zero", "awkward", *(f"awkward.{k}" for k in ("nan", "infinity", "fraction", "wide"))}
    assert set(value_traits("data", values)) == {f"data.{kind}" for kind in kinds}
    assert set(value_traits("data", other_values(values))) <= {"data.negative", "data.awkward", "data.awkward.fraction"}


def test_bfloat16_is_wide_from_256_on():
    assert value_traits("data", np.array([255], "bfloat16")) == []
    assert value_traits("data", np.array([256], "bfloat16")) == ["data.awkward.wide", "data.awkward"]


def test_shifting_masked_float16_logits_gives_no_warning():
    source, scope = RareBiasedSource("logits"), Scope(("float16",))
    rows = [draw_rows("SOFTMAX", OperandFactory(source, scope, SPECS["SOFTMAX"].types, "signed")) for _ in range(300)]
    assert any(np.isneginf(x.value).any() and x.value.max() < -100 for x in rows)
