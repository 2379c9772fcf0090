"""UNIDIRECTIONAL_SEQUENCE_LSTM."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

from ...model.graph import Quantization, Shape, Tensor
from ...oracle.arithmetic.activation import NONE, RELU, RELU6, RELU_N1_TO_1
from ...oracle.arithmetic.operand_types import scale_of
from ...oracle.arithmetic.recurrent import TANH
from ...oracle.call import LEFT_OUT, Call, Operand
from ...oracle.operators.lstm import (
    AXES,
    GATES,
    NAMES,
    NORMS,
    OF_INPUT_GATE,
    OP,
    PEEPHOLES,
    PROJECTION,
    dtypes_for,
    named,
    shapes_for,
    sizes_of,
)
from ..arithmetic.operands import require_type
from ..arithmetic.recurrent import (
    CASES,
    box_factory,
    draw_input,
    draw_outer_size,
    draw_width,
    in_floats,
    largest,
    noise,
    plainer_data,
    quantized,
    state,
    weight_magnitude,
    with_operand_shapes,
)
from ..arithmetic.weights import smaller
from ..factory import OperandFactory, Unfit
from ..recipe import Axes, Box, Recipe, Rewrite, counted, make_call
from ..source import MinimalSource, Source

# The recurrent weights of a cell add up to less than 1, so that an error fades rather than grows with time.
_FEEDBACK = 1.2
_UNSCALED = Tensor("float32", (0,), data=b"")  # an intermediate that only a kernel with norms reads


def draw_data(factory: OperandFactory) -> Operand:
    return draw_input(factory, (draw_outer_size(factory), draw_outer_size(factory), draw_width(factory)))


def draw(factory: OperandFactory, x: Operand) -> Call:
    require_type(OP, x)
    if x.rank != 3 or not 0 < x.shape[0] * x.shape[1] <= 20 or not x.shape[2]:
        raise Unfit
    source = factory.source
    is_hybrid = x.is_float and source.chance(35)
    is_plain = x.is_float and not is_hybrid
    odds = {OF_INPUT_GATE: 20, PEEPHOLES: 80, PROJECTION: 75, PROJECTION[1:]: 35, NORMS: 80 if is_plain else 100}
    absent = {name for group, percent in odds.items() if _is_absent(source, percent) for name in group}
    options = {"time_major": source.chance(45), "cell_clip": source.weighted({0.0: 4, 10.0: 3, 0.25: 3})}
    options["proj_clip"] = source.weighted({0.0: 6, 0.125: 4}) if "projection" not in absent else 0.0
    activations = {TANH: 16, NONE: 2, RELU: 1, RELU6: 1, RELU_N1_TO_1: 1}
    options["fused_activation_function"] = source.weighted(activations) if is_plain else TANH
    cells = draw_width(factory, 1 if NORMS[1] in absent else 4)  # few cells may have no variance
    call = _built(factory, x, cells, cells if "projection" in absent else draw_width(factory), absent, options)
    if NORMS[1] in absent and source.chance(15):
        call = call.with_operands(call.operands[:20])
    if is_hybrid:
        return _hybrid(call).with_options(asymmetric_quantize_inputs=source.chance(50))
    return call if x.is_float else _integer(call, source)


def _is_absent(source: Source, percent: int) -> bool:
    """True with this chance. It is drawn so that the likelier answer is the minimal choice."""
    return source.chance(percent) if percent < 50 else not source.chance(100 - percent)


def _built(
    factory: OperandFactory, x: Operand, cells: int, units: int, absent: set[str], options: Mapping[str, float]
) -> Call:
    sizes = {"batch": x.shape[1 if options["time_major"] else 0], "depth": x.shape[2], "cells": cells, "units": units}
    magnitudes: dict[tuple[str, ...], float] = {
        ("cells", "depth"): weight_magnitude(x),
        ("cells", "units"): _FEEDBACK / units,
        ("units", "cells"): 2 / cells,
    }

    def operand(name: str, shape: Shape) -> Operand:
        if name in absent:
            return LEFT_OUT
        magnitude = magnitudes.get(AXES[name], 0.25 if name == PROJECTION[1] else 0.5 if name in PEEPHOLES else 1)
        return state(shape) if name.endswith("state") else noise(factory, shape, magnitude)

    return make_call(OP, x, *map(operand, AXES, shapes_for(sizes).values()), **options)


def _with(call: Call, operands: Mapping[str, Operand]) -> Call:
    return call.with_operands([operands.get(name, x) for name, x in zip(NAMES, call.operands, strict=False)])


def _hybrid(call: Call) -> Call:
    operands = named(call)
    return _with(
        call, {name: quantized(operands[name], dtype) for name, dtype in dtypes_for("float32", "int8").items()}
    )


def _integer(call: Call, source: Source) -> Call:
    """Quantizes the rest of a call in which only the data is quantized so far."""
    floats, x = named(call), call.operands[0]
    dtypes, steps = dtypes_for(x.dtype, "int8"), 2 ** (8 * x.value.itemsize - 1)
    new = {name: quantized(floats[name], dtypes[name]) for name in AXES if not name.endswith(("bias", "state"))}

    def around(magnitude: float) -> Quantization:
        return Quantization.per_tensor(magnitude / steps, source.pick((0, -1, 9, -20)) if x.dtype == "int8" else 0)

    hidden = output = around(source.pick((1, 0.77)))
    if not floats["projection"].absent:
        output = around(largest(floats["projection"]) * floats["projection"].shape[1] ** 0.5 / 2 + 0.25)
    units = {f"{gate}_bias": scale_of(x) * scale_of(new[f"input_to_{gate}"]) for gate in GATES}
    units["projection_bias"] = hidden.scale * scale_of(new["projection"])
    new |= {name: quantized(floats[name], dtypes[name], unit) for name, unit in units.items()}
    cell = Quantization.per_tensor(2.0 ** source.weighted({-11: 4, -12: 4, -13: 1, -14: 1, -15: 2, -10: 1, -9: 1}), 0)
    new["output_state"] = state(floats["output_state"].shape, x.dtype, output)
    new["cell_state"] = state(floats["cell_state"].shape, "int16", cell)
    return _with_hidden(replace(_with(call, new), output_quantization=output), hidden)


def _with_hidden(call: Call, hidden: Quantization | None) -> Call:
    inner = (*[_UNSCALED] * 4, Tensor(call.operands[0].dtype, (0,), hidden, b"")) if hidden else ()
    return replace(call, intermediates=inner)


def retype(call: Call, dtype: str) -> Call:
    call = in_floats(call)
    if dtype == "float32":
        return call
    return _integer(call.with_operand(0, quantized(call.operands[0], dtype)), MinimalSource())


def _with_sizes(call: Call, **sizes: int) -> Call:
    shapes = shapes_for(sizes_of(call) | sizes)
    return with_operand_shapes(call, {NAMES.index(name): shape for name, shape in shapes.items()})


def reshape(call: Call, _axes: Axes, shape: Shape) -> Call | None:
    return _with_sizes(with_operand_shapes(call, {0: shape})) if len(shape) == 3 and all(shape) else None


def _other_sizes(call: Call) -> Iterator[Call]:
    sizes = sizes_of(call)
    yield from (_with_sizes(call, cells=size, units=size) for size in smaller(sizes["cells"]))
    yield from (_with_sizes(call, **{name: size}) for name in ("cells", "units") for size in smaller(sizes[name]))


def _without(names: tuple[str, ...], call: Call) -> Iterator[Call]:
    yield _with(call, dict.fromkeys(names, LEFT_OUT))


def _plainer_projection(call: Call) -> Iterator[Call]:
    operands, cells = named(call), sizes_of(call)["cells"]
    bare = _with_sizes(_with(call, dict.fromkeys(PROJECTION, LEFT_OUT)), units=cells).with_options(proj_clip=0.0)
    yield from (_with_hidden(bare, operands["output_state"].quantization), call.with_options(proj_clip=0.0))
    for hidden in (each.quantization for each in call.intermediates[4:] if each.quantization):
        yield _with_hidden(call, Quantization(hidden.scales, (0,)))
    if operands[PROJECTION[1]].absent:
        zeros = operands["output_bias"].holding([0] * sizes_of(call)["units"])
        yield _with(call, {PROJECTION[1]: zeros})


def _with_input_gate(call: Call) -> Iterator[Call]:
    operands = named(call)
    if operands["input_to_input"].absent:
        yield _with(call, {name: operands["forget".join(name.rsplit("input", 1))] for name in OF_INPUT_GATE})


def _batch_major(call: Call) -> Iterator[Call]:
    if call.options["time_major"]:
        yield call.with_values(0, call.operands[0].value.swapaxes(0, 1).copy()).with_options(time_major=False)


def invalidate(call: Call) -> Iterator[Call]:
    operands = named(call)
    yield from (call.with_options(cell_clip=-1.0), call.with_options(fused_activation_function=5))
    yield from (_with(call, {name: LEFT_OUT}) for name in ("recurrent_to_input", "cell_to_forget", "input_to_cell"))
    yield _with(call, {"cell_state": operands["cell_state"]._replace(variable=False)})
    for name in ("forget_bias", "output_state", "cell_state"):
        *outer, last = operands[name].shape
        yield from (
            with_operand_shapes(call, {NAMES.index(name): (*outer, size)}) for size in (last + 1, max(last - 1, 1))
        )


def box_call(shape: Shape, cells: int, time_major: bool, absent: tuple[str, ...]) -> Call:
    options = {"time_major": time_major, "fused_activation_function": TANH}
    return _built(box_factory(OP), counted(shape), cells, cells, {*NORMS, *absent}, options)


SHAPES = [(first, second, depth) for first in (1, 2, 3) for second in (1, 2, 3) for depth in (1, 4, 5)]
ABSENT_GROUPS = ((*PEEPHOLES, *PROJECTION), (*PEEPHOLES, *PROJECTION, *OF_INPUT_GATE), PROJECTION, PEEPHOLES)
BOXES = (
    Box(
        "1 to 3 steps and batches in both layouts, 1 to 9 cells; plain, coupled, with peepholes, or projected",
        (SHAPES, range(1, 10), (False, True), ABSENT_GROUPS),
        box_call,
    ),
)
REWRITES: dict[str, Rewrite] = {
    "lstm.norm": partial(_without, NORMS),
    "lstm.peephole": partial(_without, PEEPHOLES),
    "lstm.projection": _plainer_projection,
    "lstm.coupled": _with_input_gate,
    "lstm.time-major": _batch_major,
    "lstm.cell-clip": lambda call: [call.with_options(cell_clip=0.0)],
    "lstm.other-activation": lambda call: (call.with_options(fused_activation_function=each) for each in (TANH, RELU6)),
    "lstm.twenty-inputs": lambda call: [call.with_operands(list(named(call).values()))],
    "weights.hybrid": lambda call: [in_floats(call)],
    "recurrent.units": _other_sizes,
    "data.": plainer_data,
}
RECIPES = [
    Recipe(
        OP,
        draw,
        reshape,
        BOXES,
        data=draw_data,
        rewrites=REWRITES,
        invalidate=invalidate,
        retype=retype,
        default_cases=CASES,
    )
]
