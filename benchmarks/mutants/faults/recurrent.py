"""LSTM, SVDF and GRU: their states, their strides, their optional parts, and their integer and hybrid forms."""

from collections.abc import Callable

import numpy as np

from opsieve.model import Array, Quantization, Tensor
from opsieve.runtime.arithmetic.base import zero_of
from opsieve.runtime.arithmetic.hybrid import to_int8
from opsieve.runtime.arithmetic.recurrent import sigmoid
from opsieve.runtime.kernels.gru import Gru
from opsieve.runtime.kernels.lstm import Lstm
from opsieve.runtime.kernels.svdf import Svdf

from ..mutant import mutant
from ..recurrent_witness import gru, lstm, signal, svdf
from ..witness import RELU, RELU6, fed, floats
from .shared import without_tail

LSTM = "UNIDIRECTIONAL_SEQUENCE_LSTM"


@mutant(LSTM, lstm(signal(1, 1, 1, runs=2, dtype="int8")))
class LstmWipesState(Lstm):
    """Starts each invocation of integer data from a zero state, as CMSIS-NN did."""

    def run(self, *inputs: Array | None) -> list[Array]:
        if self.is_quantized:
            self.reset()
        return super().run(*inputs)


@mutant(LSTM, lstm(signal(2, 2, 1, dtype="int8")))
class LstmStridesAsIfTimeMajor(Lstm):
    """Steps from one batch of integer data to the next by one row even if time is not major, as CMSIS-NN did."""

    def advance(self) -> Array:
        if self.is_quantized and not self.options["time_major"]:
            batch, time, depth = self.values["input"].shape
            self.values["input"] = self.values["input"].reshape(time, batch, depth).swapaxes(0, 1)
        return super().advance()


@mutant(LSTM, lstm(signal(2, 2, 1), time_major=True))
class LstmWritesBatchMajor(Lstm):
    """Reads time-major data rightly, but writes its output batch by batch."""

    def advance(self) -> Array:
        y = super().advance()
        return y.swapaxes(0, 1).reshape(y.shape) if self.options["time_major"] else y


@mutant(LSTM, lstm(signal(1, 1, 1, runs=2)))
class LstmKeepsOnlyCellState(Lstm):
    """Takes h from the previous row of the output, and never saves the last one for the next invocation."""

    def advance(self) -> Array:
        before, y = self.values["h"], super().advance()
        self.values["h"] = before
        return y


@mutant(LSTM, lstm(signal(1, 1, 1, runs=3)))
class LstmSavesCellOnce(Lstm):
    """Swaps its pointer to c for a scratch buffer's, so that only the first invocation writes c back."""

    has_run = False

    def advance(self) -> Array:
        before, y = self.values["c"], super().advance()
        if self.has_run:
            self.values["c"] = before
        self.has_run = True
        return y


@mutant(LSTM, lstm(signal(2, 2, 1)))
class LstmSharesCellAcrossBatch(Lstm):
    """Forgets the batch's offset when it reads the old c."""

    def cell(self, forget: Array, entry: Array, new: Array) -> Array:
        self.values["c"] = self.values["c"][:1]
        return super().cell(forget, entry, new)


@mutant(LSTM, lstm(signal(1, 2, 1), extras="P"))
class LstmPeepsAtOldCell(Lstm):
    """Computes all four gates together, so that the output gate's peephole sees the old c."""

    def step(self, x: Array) -> Array:
        self.opening = super().gate("o", x)
        return super().step(x)

    def gate(self, gate: str, x: Array) -> Array:
        return self.opening if gate == "o" else super().gate(gate, x)


@mutant(LSTM, lstm(signal(1, 2, 1), 6, cell_clip=0.05))
class LstmClipsCellOnlyAbove(Lstm):
    """Has no lower bound in its clip of c."""

    def clipped(self, x: Array, state: str) -> Array:
        clipped = super().clipped(x, state)
        return np.minimum(x, clipped) if state == "c" else clipped


@mutant(LSTM, lstm(signal(1, 1, 1), extras="p", proj_clip=0.05))
class LstmClipsProjectionByCellClip(Lstm):
    """Passes cell_clip where proj_clip is due."""

    def prepare(self) -> None:
        super().prepare()
        self.options = {**self.options, "proj_clip": self.options["cell_clip"]}


@mutant(LSTM, lstm(signal(1, 1, 1, dtype="int8"), cell_step=2.0**-15, cell_clip=1.0625))
class LstmCellClipWraps(Lstm):
    """Casts the quantized cell_clip to int16 without saturating it, and tests it only against zero."""

    def clipped(self, x: Array, state: str) -> Array:
        if not (self.is_quantized and state == "c"):
            return super().clipped(x, state)
        end = (int(self.options["cell_clip"] / self.scale("c")) + 2**15) % 2**16 - 2**15
        return np.asarray(np.maximum(np.minimum(x, end), -end)) if end else x


@mutant(LSTM, lstm(signal(1, 2, 1), 3, fused_activation_function=RELU))
class LstmAlwaysSquashesCell(Lstm):
    """Uses the fused activation for the cell gate, but tanh for c."""

    def curve(self, function: Callable[[Array], Array], x: Array, like: Tensor) -> Array:
        return super().curve(np.tanh if like is self.tensors["c"] else function, x, like)


@mutant(LSTM, lstm(signal(2, 1, 1), 3, extras="N"))
class LstmNormalizesWholeBatch(Lstm):
    """Takes a norm's mean and variance over all batches together."""

    def normalized(self, x: Array) -> Array:
        return super().normalized(x.reshape(1, -1)).reshape(x.shape)


@mutant(LSTM, lstm(signal(1, 2, 1, dtype="int8"), 2, zero_point=60))
class LstmDropsZeroPointOfState(Lstm):
    """Folds the input's zero point into its biases, but not that of h."""

    def product(self, rows: Array, weights: str, bias: str = "") -> Array:
        return super().product(rows + zero_of(self.tensors["h"]) if weights[0] == "R" else rows, weights, bias)


@mutant(LSTM, lstm(signal(1, 1, 1, dtype="int8"), 2, cell_step=2.0**-12))
class LstmAssumesCellScale(Lstm):
    """Takes the tanh of c as if it always had 11 bits after the point."""

    def curve(self, function: Callable[[Array], Array], x: Array, like: Tensor) -> Array:
        if like is self.tensors["c"]:
            like = like._replace(quantization=Quantization.per_tensor(2.0**-11, 0))
        return super().curve(function, x, like)


@mutant(LSTM, lstm(signal(1, 3, 1, dtype="int8", peak=4), 6, cell_step=2.0**-15))
class LstmCellWraps(Lstm):
    """Adds the two int16 terms of c without saturating."""

    def cell(self, forget: Array, entry: Array, new: Array) -> Array:
        if not self.is_quantized:
            return super().cell(forget, entry, new)
        kept, added = super().cell(forget, 0 * entry, new), super().cell(0 * forget, entry, new)
        return (kept + added).astype(np.int16).astype(np.int64)


@mutant(LSTM, lstm(signal(1, 1, 9, dtype="int16")))
class LstmDropsTailOfInt16Rows(Lstm):
    """Multiplies int16 data eight lanes at a time if there are that many, and forgets the rest."""

    def product(self, rows: Array, weights: str, bias: str = "") -> Array:
        return super().product(without_tail(rows, 8) if self.tensors["input"].dtype == "int16" else rows, weights, bias)


@mutant(LSTM, lstm(fed(floats([[[0]]])), hybrid=True))
class HybridLstmSkipsBiasOfZeroInput(Lstm):
    """Skips the product for an input of zeros, and the bias with it."""

    def product(self, rows: Array, weights: str, bias: str = "") -> Array:
        is_hybrid = not self.is_quantized and self.tensors[weights].dtype == "int8"
        return super().product(rows, weights, "" if is_hybrid and not rows.any() else bias)


@mutant(LSTM, lstm(signal(1, 2, 1), 2, hybrid=True, asymmetric_quantize_inputs=True))
class HybridLstmDropsRecurrentRowSums(Lstm):
    """Has no row sums for the recurrent weights, so the zero point of an asymmetric h is not taken off."""

    def product(self, rows: Array, weights: str, bias: str = "") -> Array:
        sums = super().product(rows, weights, bias)
        if self.is_quantized or weights[0] != "R" or self.tensors[weights].dtype != "int8" or not rows.any():
            return sums
        small = to_int8(rows, asymmetric=self.options["asymmetric_quantize_inputs"])
        return np.asarray(sums + small.zero_points * small.scales * self.real(weights).sum(1), np.float32)


@mutant("SVDF", svdf(signal(1, 1, runs=2), memory=3))
class SvdfShiftsByOverlappingCopy(Svdf):
    """Shifts its state with a copy that runs backward, which spreads the latest value over the whole memory."""

    def shifted(self, state: Array, newest: Array) -> Array:
        return super().shifted(np.broadcast_to(state[..., -1:], state.shape), newest)


@mutant("SVDF", svdf(signal(1, 1, runs=3), memory=3))
class SvdfNeverFillsOldestSlot(Svdf):
    """Starts the loop that shifts a memory of more than two values at 1."""

    def shifted(self, state: Array, newest: Array) -> Array:
        shifted = super().shifted(state, newest)
        if state.shape[-1] > 2:
            shifted[..., 0] = state[..., 0]
        return shifted


@mutant("SVDF", svdf(signal(2, 1, runs=2), memory=2))
class SvdfShiftsFirstBatch(Svdf):
    """Leaves the batch out of the length of the memmove that shifts its state."""

    def shifted(self, state: Array, newest: Array) -> Array:
        shifted = super().shifted(state, newest)
        shifted[1:, :, :-1] = state[1:, :, :-1]
        return shifted


@mutant("SVDF", svdf(signal(1, 1), 2, rank=2))
class SvdfSumsStridedFilters(Svdf):
    """Sums filters that are `units` apart, instead of neighbours."""

    def summed(self, filters: Array) -> Array:
        return np.asarray(filters.reshape(len(filters), -1, self.units).sum(1))


@mutant("SVDF", svdf(signal(1, 1), rank=2))
class SvdfAddsBiasPerFilter(Svdf):
    """Starts each filter's sum from the bias, and so adds it `rank` times."""

    def summed(self, filters: Array) -> Array:
        return np.asarray(super().summed(filters) + (self.options["rank"] - 1) * self.values.get("bias", 0))


@mutant("SVDF", svdf(signal(1, 1, peak=-20), fused_activation_function=RELU6))
class SvdfTakesAnyActivationAsRelu(Svdf):
    """Only tests whether there is an activation, and applies RELU if so."""

    def activated(self, x: Array) -> Array:
        return np.maximum(x, 0) if self.options["fused_activation_function"] else x


@mutant("SVDF", svdf(signal(1, 1, dtype="int8", peak=3)))
class SvdfStateWraps(Svdf):
    """Casts a new value to the state's integer type without saturating it."""

    def rescaled(self, sums: Array, unit: float, tensor: Tensor) -> Array:
        if tensor is not self.tensors["state"]:
            return super().rescaled(sums, unit, tensor)
        stored = super().rescaled(sums, unit, tensor._replace(dtype="int32")) + zero_of(tensor)
        return stored.astype(tensor.dtype).astype(np.int64) - zero_of(tensor)


@mutant("SVDF", svdf(signal(1, 1, dtype="int8", zero_point=40)))
class SvdfAddsInputZeroPoint(Svdf):
    """Takes the input's zero point for its offset, which has the other sign."""

    def product(self, rows: Array, weights: str, bias: str = "") -> Array:
        return super().product(rows + 2 * zero_of(self.tensors["input"]), weights, bias)


@mutant("SVDF", svdf(signal(1, 1, dtype="int8"), memory=5, state="int8"))
class SvdfDropsOddEndOfMemory(Svdf):
    """Multiplies an integer state by its time weights in pairs, and forgets an odd one after them."""

    def advance(self) -> Array:
        if self.is_quantized:
            self.values["time"] = without_tail(self.values["time"], 2)
        return super().advance()


@mutant("SVDF", svdf(signal(1, 1), hybrid=True))
class HybridSvdfScalesTimeLikeFeatures(Svdf):
    """Dequantizes the time weights with the scale of the feature weights."""

    def real(self, name: str) -> Array:
        return np.asarray(self.values[name] * self.scale("feature"), np.float32)


@mutant("SVDF", svdf(fed(floats([[1]]), floats([[0]])), memory=2, hybrid=True))
class HybridSvdfSkipsShiftForZeroInput(Svdf):
    """Skips the product for an input of zeros, and the shift of the state with it."""

    def shifted(self, state: Array, newest: Array) -> Array:
        is_hybrid = not self.is_quantized and self.tensors["feature"].dtype == "int8"
        return state if is_hybrid and not self.values["input"].any() else super().shifted(state, newest)


class _Gates(Gru):
    """The same step, with a place for faults in each part."""

    def thirds(self, sums: Array) -> list[Array]:
        """For the update gate, the reset gate and the candidate."""
        return list(np.split(sums, 3, -1))

    def recalled(self, reset: Array, h: Array) -> Array:
        return np.asarray(reset * self.thirds(self.product(h, "R", "c"))[2])

    def mixed(self, update: Array, h: Array, new: Array) -> Array:
        return np.asarray(update * h + (1 - update) * new)

    def step(self, x: Array, h: Array) -> Array:
        (az, ar, an), (bz, br, _) = self.thirds(self.product(x, "W", "b")), self.thirds(self.product(h, "R", "c"))
        return self.mixed(sigmoid(az + bz), h, np.tanh(an + self.recalled(sigmoid(ar + br), h)))


@mutant("GRU", gru(signal(1, 1, 1)))
class GruTakesResetGateFirst(_Gates):
    """Reads its gates in PyTorch's order."""

    def thirds(self, sums: Array) -> list[Array]:
        reset, update, new = super().thirds(sums)
        return [update, reset, new]


@mutant("GRU", gru(signal(1, 1, 1), 2))
class GruResetsBeforeProduct(_Gates):
    """Applies the reset gate to h, rather than to its product with the recurrent weights."""

    def recalled(self, reset: Array, h: Array) -> Array:
        bias = self.thirds(self.product(0 * h, "R", "c"))[2]
        return np.asarray(self.thirds(self.product(reset * h, "R"))[2] + reset * bias)


@mutant("GRU", gru(signal(1, 1, 1)))
class GruAddsRecurrentBiasAfterReset(_Gates):
    """Merges its two biases, so that the reset gate does not scale the recurrent one."""

    def recalled(self, reset: Array, h: Array) -> Array:
        bias = self.thirds(self.product(0 * h, "R", "c"))[2]
        return np.asarray(reset * self.thirds(self.product(h, "R"))[2] + bias)


@mutant("GRU", gru(signal(1, 1, 1), 5))
class GruSkipsTailOfUnits(_Gates):
    """Updates h four units at a time if there are that many, and leaves the rest as they were."""

    def mixed(self, update: Array, h: Array, new: Array) -> Array:
        return np.where(without_tail(np.ones_like(h), 4), super().mixed(update, h, new), h)


@mutant("GRU", gru(signal(1, 1, 1, runs=2)))
class GruKeepsState(Gru):
    """Copies the initial h only once, and goes on from the last invocation's."""

    last: Array | None = None

    def advance(self) -> Array:
        if self.last is not None and self.last.shape == self.values["initial"].shape:
            self.values["initial"] = self.last
        y = super().advance()
        self.last = y[0]
        return y


@mutant("GRU", gru(signal(2, 1, 2)))
class GruStridesInputByUnits(Gru):
    """Moves through a deeper input by the number of units at each step."""

    def advance(self) -> Array:
        x, units = self.values["input"], self.values["initial"].size
        time, _, depth = x.shape
        self.values["input"] = x.ravel()[min(units, depth) * np.arange(time)[:, None, None] + np.arange(depth)]
        return super().advance()


@mutant("GRU", gru(signal(1, 1, 1), input_bias=False))
class GruNeedsBothBiases(Gru):
    """Tests the input's bias for null where it means the recurrent one."""

    def product(self, rows: Array, weights: str, bias: str = "") -> Array:
        return super().product(rows, weights, bias if "b" in self.values else "")
