"""SELECT, EMBEDDING_LOOKUP, ONE_HOT, TOPK_V2, REDUCE_ALL and REDUCE_ANY, which pick values and compute none."""

import numpy as np

from opsieve.model import Array
from opsieve.model.graph import Shape
from opsieve.runtime.kernels.embedding_lookup import EmbeddingLookup
from opsieve.runtime.kernels.one_hot import OneHot
from opsieve.runtime.kernels.reduce import ReduceAll, ReduceAny
from opsieve.runtime.kernels.select import Select
from opsieve.runtime.kernels.topk_v2 import TopK
from opsieve.runtime.parameter import Parameter

from ..mutant import mutant
from ..witness import data, fed, floats, ramp, single, typed
from .shared import Buffers, stored_as

FLOAT = typed("float32")
RANKED = [FLOAT, typed("int32")]


@mutant("SELECT", single("SELECT", np.array([True, False]), data(2, 2), -ramp(2, 2)))
class SelectLaysVectorAlongLastAxis(Select):
    """Tries SELECT_V2's broadcasting first, so a vector that also fits the last axis chooses columns."""

    def plain(self, condition: Array, x: Array, y: Array) -> Array:
        return np.where(condition, x, y) if condition.shape == x.shape[-1:] else super().plain(condition, x, y)


@mutant("SELECT", single("SELECT", np.array([True]), data(1), floats([np.inf])))
class SelectBlendsByMultiplying(Select):
    """Computes c x + (1 - c) y in float32, so an infinity or a NaN that is not chosen spoils the result."""

    def plain(self, condition: Array, x: Array, y: Array) -> Array:
        chosen = super().plain(condition, x, y)
        if x.dtype != np.float32:
            return chosen
        return np.where(np.isfinite(super().plain(condition, y, x)), chosen, np.nan)


@mutant("EMBEDDING_LOOKUP", single("EMBEDDING_LOOKUP", fed([256]), ramp(257, 1), like=FLOAT))
class EmbeddingKeepsRowInByte(EmbeddingLookup):
    """Keeps a row's number in eight bits."""

    def configure(self, lookup: Parameter, table: Shape) -> list[Shape]:
        shapes = super().configure(lookup, table)
        self.rows = self.rows % 256
        return shapes


@mutant("EMBEDDING_LOOKUP", single("EMBEDDING_LOOKUP", fed([1]), ramp(2, 1, 2), like=FLOAT))
class EmbeddingStridesBySecondAxis(EmbeddingLookup):
    """Takes the table for a matrix when it finds the start of a row."""

    def picked(self, numbers: Array) -> Array:
        if numbers.size != np.prod(shape := self.input_shapes[0]):
            return super().picked(numbers)
        return np.asarray(numbers[self.rows[:, None] * shape[1] + np.arange(numbers.size // shape[0])])


@mutant("ONE_HOT", single("ONE_HOT", fed([-1]), 2, floats(1), floats(0), like=FLOAT, axis=-1))
class OneHotWrapsNegativeIndex(OneHot):
    """Counts a negative index from the end."""

    def execute(self, inputs: Buffers, outputs: Buffers) -> None:
        given = self.indices
        self.indices = np.where(given < 0, given + self.depth, given)
        super().execute(inputs, outputs)
        self.indices = given


@mutant("ONE_HOT", single("ONE_HOT", fed(np.array([2**32])), 2, floats(1), floats(0), like=FLOAT, axis=-1))
class OneHotCutsIndexTo32Bits(OneHot):
    """Loads an int64 index into an int32 before it checks the range."""

    def configure(self, indices: Parameter, depth: Parameter, on: Shape, off: Shape) -> list[Shape]:
        return super().configure(stored_as(indices, "int32"), depth, on, off)


@mutant("ONE_HOT", single("ONE_HOT", fed([[0, 1], [1, 1]]), 2, floats(1), floats(0), like=FLOAT, axis=1))
class OneHotTakesMiddleAxisForLast(OneHot):
    """Has a loop for the first axis and one for the last, which it also runs for those between."""

    def execute(self, inputs: Buffers, outputs: Buffers) -> None:
        if self.options["axis"]:
            self.indices = self.indices.reshape(-1, 1)
        super().execute(inputs, outputs)


@mutant("TOPK_V2", single("TOPK_V2", fed(floats([1] * 17)), 1, like=RANKED))
class TopKIsUnstableInLongRows(TopK):
    """Sorts up to sixteen elements by insertion, and more in a way that puts the later of equals first."""

    def ranked(self, rows: Array) -> Array:
        return rows.argsort(kind="stable")[:, ::-1] if rows.shape[1] > 16 else super().ranked(rows)


@mutant("TOPK_V2", single("TOPK_V2", fed([-(2**31), 0]), 1, like=[typed("int32")] * 2))
class TopKSortsNegatedValues(TopK):
    """Sorts the negated values upwards, so the lowest value of a signed integer type comes first."""

    def ranked(self, rows: Array) -> Array:
        return (-rows).argsort(kind="stable") if rows.dtype.kind == "i" else super().ranked(rows)


@mutant("TOPK_V2", single("TOPK_V2", data(2), 2, like=RANKED))
class TopKSkipsSortOfWholeRow(TopK):
    """Sorts only when it has to drop an element, and so copies a row of exactly k."""

    def ranked(self, rows: Array) -> Array:
        return np.indices(rows.shape)[1] if self.k == rows.shape[1] else super().ranked(rows)


@mutant("REDUCE_ALL", single("REDUCE_ALL", fed(np.zeros((1, 0), bool)), [1]))
class AllOfNothingIsFalse(ReduceAll):
    """Clears the output and returns when the input is empty."""

    def plain(self, x: Array) -> Array:
        return np.asarray(super().plain(x) & bool(x.size))


@mutant("REDUCE_ALL", single("REDUCE_ALL", fed(np.arange(8) != 1), [0]))
class AllTestsWordsForNonzero(ReduceAll):
    """Takes eight elements of the last axis as one word, and only tests that the word is not 0."""

    def plain(self, x: Array) -> Array:
        if x.ndim - 1 not in self.axes or not x.size or x.shape[-1] < 8:
            return super().plain(x)
        words, tail = np.split(x, [x.shape[-1] // 8 * 8], -1)
        return super().plain(np.concatenate([words.reshape(*x.shape[:-1], -1, 8).any(-1), tail], -1))


@mutant("REDUCE_ANY", single("REDUCE_ANY", fed(np.ones(256, bool)), [0]))
class AnyCountsInByte(ReduceAny):
    """Adds the elements in a byte, which is 0 again after 256 that are true."""

    def plain(self, x: Array) -> Array:
        return np.asarray(x.sum(self.axes, np.uint8) != 0)


@mutant("REDUCE_ANY", single("REDUCE_ANY", fed(np.array([[True], [False]])), [1]))
class AnyCarriesFlagOver(ReduceAny):
    """Does not reset its flag between rows when it reduces the last axis alone."""

    def plain(self, x: Array) -> Array:
        found = super().plain(x)
        return np.logical_or.accumulate(found.ravel()) if self.axes == (x.ndim - 1,) else found
