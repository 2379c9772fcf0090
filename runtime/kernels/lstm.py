"""UNIDIRECTIONAL_SEQUENCE_LSTM. In integers, a gate has 12 bits after the point before its curve, and 15 after."""

from collections.abc import Callable, Mapping

import numpy as np

from ...model.errors import InvalidModelError, UnsupportedModelError
from ...model.graph import Array, Quantization, Shape, Tensor
from ..arithmetic.base import require_scales, scale_of
from ..arithmetic.recurrent import TANH, Recurrent, sigmoid
from ..kernel import DATA, Port

_GATES = "ifgo"
_GATE = Tensor("int16", (), Quantization.per_tensor(2.0**-12, 0))
_ONE = 2**15


class Lstm(Recurrent):
    """For each gate: W multiplies the input, R the output h, and P the cell c. b is its bias, and N its norm."""

    operators = ("UNIDIRECTIONAL_SEQUENCE_LSTM",)
    ports = (
        DATA,
        *(Port(kind + gate, optional=gate == "i") for kind in "WR" for gate in _GATES),
        *(Port(f"P{gate}", optional=True) for gate in "ifo"),
        *(Port(f"b{gate}", optional=gate == "i") for gate in _GATES),
        Port("projection", optional=True),
        Port("bp", optional=True),
        Port("h", is_state=True),
        Port("c", is_state=True),
        *(Port(f"N{gate}", optional=True) for gate in _GATES),
    )

    def prepare(self) -> None:
        super().prepare()
        tensors, options = self.tensors, self.options
        gates = _GATES if "Wi" in tensors else _GATES[1:]
        groups = (["Wi", "Ri", "bi"], [f"P{gate}" for gate in gates if gate != "g"], [f"N{gate}" for gate in gates])
        if len(self.inputs) not in (20, 24) or any(len({name in tensors for name in each}) > 1 for each in groups):
            raise InvalidModelError("some of its optional inputs lack the others of their kind")
        if "bp" in tensors and "projection" not in tensors:
            raise InvalidModelError("a projection's bias needs its weights")
        if min(options["cell_clip"], options["proj_clip"]) < 0:
            raise InvalidModelError("a clip is negative")
        is_odd = "No" in tensors or options["fused_activation_function"] != TANH or len(self.intermediates) != 5
        if options["diagonal_recurrent_tensors"] or (self.is_quantized and is_odd):
            raise UnsupportedModelError("this kind of LSTM is out of scope")
        if self.is_quantized:
            tensors["hidden"] = self.intermediates[4]._replace(dtype=tensors["input"].dtype)
            require_scales(tensors["hidden"])

    def due_types(self, dtype: str) -> Mapping[str, str]:
        if dtype == "float32":
            weights = "int8" if self.tensors["Wo"].dtype == "int8" else dtype
            kinds = dict.fromkeys("WRPp", weights) | dict.fromkeys("ibNhc", dtype)
        else:
            data, bias = ("int16", "int64") if dtype == "int16" else ("int8", "int32")
            kinds = dict.fromkeys("WRp", "int8") | dict.fromkeys("PNc", "int16") | {"b": bias, "i": data, "h": data}
        return {port.name: kinds[port.name[0]] for port in self.ports}

    def due_shapes(self) -> Mapping[str, Shape]:
        *outer, depth = self.shape_of("input", 3)
        batch, cells, units = outer[self.options["time_major"]], self.shape_of("Wo", 2)[0], self.shape_of("Ro", 2)[1]
        if "projection" not in self.tensors and units != cells:
            raise InvalidModelError(f"{cells} cell(s) need a projection to give {units} output(s)")
        kinds = {
            "W": (cells, depth),
            "R": (cells, units),
            "p": (units, cells),
            "h": (batch, units),
            "c": (batch, cells),
        }
        return {port.name: kinds.get(port.name[0], (cells,)) for port in self.ports[1:]} | {"bp": (units,)}

    def by_time(self, x: Array) -> Array:
        """Puts the time axis first. Applied again, it puts it back."""
        return x if self.options["time_major"] else x.swapaxes(0, 1)

    def advance(self) -> Array:
        return self.by_time(np.stack([self.step(x) for x in self.by_time(self.values["input"])]))

    def step(self, x: Array) -> Array:
        values, one = self.values, _ONE if self.is_quantized else 1
        forget = self.curve(sigmoid, self.gate("f", x), _GATE)
        input_gate = self.curve(sigmoid, self.gate("i", x), _GATE) if "Wi" in values else one - forget
        candidate = self.curve(self.activated, self.gate("g", x), _GATE)
        values["c"] = self.clipped(self.cell(forget, input_gate, candidate), "c")
        output_gate = self.curve(sigmoid, self.gate("o", x), _GATE)
        values["h"] = self.projected(output_gate * self.curve(self.activated, values["c"], self.tensors["c"]))
        return values["h"]

    def curve(self, function: Callable[[Array], Array], x: Array, like: Tensor) -> Array:
        return np.rint(function(x * scale_of(like)) * _ONE).astype(np.int64) if self.is_quantized else function(x)

    def gate(self, gate: str, x: Array) -> Array:
        """A gate's value before its sigmoid or activation."""
        values, norm = self.values, f"N{gate}"
        terms = {
            ("input", f"W{gate}"): self.product(x, f"W{gate}", "" if norm in values else f"b{gate}"),
            ("h", f"R{gate}"): self.product(values["h"], f"R{gate}"),
        }
        if (peephole := f"P{gate}") in values:
            terms["c", peephole] = values["c"] * (values[peephole] if self.is_quantized else self.real(peephole))
        if self.is_quantized:
            total = sum(self.rescaled(term, self.scale(a) * self.scale(b), _GATE) for (a, b), term in terms.items())
            return np.asarray(np.clip(total, -_ONE, _ONE - 1))
        total = np.asarray(sum(terms.values()))
        return self.normalized(total) * values[norm] + values[f"b{gate}"] if norm in values else total

    def normalized(self, x: Array) -> Array:
        return np.asarray((x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-8))

    def cell(self, forget: Array, input_gate: Array, new: Array) -> Array:
        old, tensor = self.values["c"], self.tensors["c"]
        if not self.is_quantized:
            return np.asarray(forget * old + input_gate * new)
        kept = self.rescaled(forget * old, self.scale("c") / _ONE, tensor)
        return np.asarray(np.clip(kept + self.rescaled(input_gate * new, _ONE**-2, tensor), -_ONE, _ONE - 1))

    def clipped(self, x: Array, state: str) -> Array:
        clip = self.options["cell_clip" if state == "c" else "proj_clip"]
        end = int(min(clip / self.scale(state), _ONE)) if self.is_quantized else clip
        return np.asarray(np.clip(x, -end, end)) if clip else x

    def projected(self, h: Array) -> Array:
        h = self.rescaled(h, _ONE**-2, self.tensors["hidden"]) if self.is_quantized else h
        if "projection" not in self.values:
            return h
        h = self.product(h, "projection", "bp")
        if self.is_quantized:
            h = self.rescaled(h, self.scale("hidden") * self.scale("projection"), self.tensors["h"])
        return self.clipped(h, "h")
