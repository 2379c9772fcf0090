"""The planted faults. Each sees one operator about to run, and returns wrong results, or None to let it run.

None looks at a name or at the file, so each shows in any piece of a network that has its trigger.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from opsieve.conformance.backends import Crash
from opsieve.model import Array, Tensor

from .executor import Kernel, Step

Results = list[Array] | None

SAME, VALID = 0, 1  # the schema's paddings
NO_ACTIVATION = 0


class Fault(NamedTuple):
    kernel: Kernel
    network: str  # the one that it is tried on
    listed: bool  # one of the seven that the audit is required to catch


FAULTS: dict[str, Fault] = {}


def fault(network: str, listed: bool = False) -> Callable[[Kernel], Kernel]:
    def register(kernel: Kernel) -> Kernel:
        FAULTS[kernel.__name__] = Fault(kernel, network, listed)
        return kernel

    return register


def _is(step: Step, name: str, dtype: str = "float32") -> bool:
    return step.op.name == name and step.tensor(0).dtype == dtype


def _has_bias(step: Step) -> bool:
    return len(step.op.inputs) > 2 and step.op.inputs[2] >= 0


def _scales(tensor: Tensor) -> Array:
    assert tensor.quantization
    return np.array(tensor.quantization.scales)


def _zero_point(tensor: Tensor) -> int:
    assert tensor.quantization
    return tensor.quantization.zero_point


def _rescaled(tensor: Tensor, scales: Array) -> Tensor:
    assert tensor.quantization
    return tensor._replace(quantization=replace(tensor.quantization, scales=tuple(scales.tolist())))


# The listed faults


@fault("cnn-dynamic", listed=True)
def hybrid_conv(step: Step) -> Results:
    """A hybrid CONV_2D quantizes its input around the middle of its range, and forgets that offset."""
    if not _is(step, "CONV_2D") or step.tensor(1).dtype != "int8":
        return None
    x = step.value(0)
    return step.run({0: x - (x.max() + x.min()) / 2})


@fault("lstm-fused", listed=True)
def lstm(step: Step) -> Results:
    """UNIDIRECTIONAL_SEQUENCE_LSTM swaps its input gate and its forget gate."""
    if step.op.name != "UNIDIRECTIONAL_SEQUENCE_LSTM" or step.op.inputs[1] < 0:
        return None
    swaps = {1: 2, 2: 1, 5: 6, 6: 5, 12: 13, 13: 12}  # input weights, recurrent weights, biases
    return step.run({slot: step.value(other) for slot, other in swaps.items()})


@fault("lstm-while", listed=True)
def while_loop(step: Step) -> Results:
    """WHILE returns the wrong one of its two buffers: the values from before the last iteration."""
    if step.op.name != "WHILE":
        return None
    executor, options = step.executor, step.op.options
    cond, body = (executor.load(executor.model.graphs[options[f"{part}_subgraph_index"]]) for part in ("cond", "body"))
    before = values = [step.values[index] for index in step.op.inputs]
    while cond.invoke(values)[0].all():
        before, values = values, body.invoke(values)
    return before


@fault("transformer-float32", listed=True)
def gelu(step: Step) -> Results:
    """GELU is computed as x * sigmoid(1.702 x), which is off by up to 0.02."""
    if not _is(step, "GELU"):
        return None
    x = step.value(0)
    return [x * (1 + np.tanh(0.851 * x)) / 2]


@fault("wide-float32", listed=True)
def large_conv(step: Step) -> Results:
    """A 3x3 CONV_2D from 224x224x64 to 64 channels returns all ones. Every other size is right."""
    if _is(step, "CONV_2D") and step.value(0).shape[1:] == (224, 224, 64) and step.value(1).shape == (64, 3, 3, 64):
        return [np.ones_like(step.run()[0])]
    return None


@fault("cnn-float32", listed=True)
def early_free(step: Step) -> Results:
    """The planner frees a tensor after its first reader, and gives its memory to the next result of that size."""
    results = step.run()
    if not step.is_internal(step.op.outputs[0]):
        return results
    for index, value in step.values.items():
        if value.nbytes == results[0].nbytes and value.dtype == results[0].dtype and step.is_internal(index):
            readers = step.readers(index)
            if readers and readers[0] < step.position < readers[-1]:
                step.values[index] = results[0].reshape(value.shape)
                break
    return results


@fault("cnn-float32", listed=True)
def pad_fusion(step: Step) -> Results:
    """PAD and a VALID CONV_2D fuse into a SAME one whenever the shapes agree, even if SAME pads other sides."""
    if not _is(step, "CONV_2D") or step.op.options["padding"] != VALID or not (pad := step.fusable(0, "PAD")):
        return None
    if pad.value(1)[[0, 3]].any():
        return None
    right, fused = step.run(), step.run({0: pad.value(0)}, padding=SAME)
    return fused if fused[0].shape == right[0].shape else right


# Kernels that are wrong for some parameters or sizes


@fault("cnn-float32")
def pool_counts_padding(step: Step) -> Results:
    """A SAME AVERAGE_POOL_2D divides by the whole window at the borders too."""
    if not _is(step, "AVERAGE_POOL_2D") or step.op.options["padding"] != SAME:
        return None
    x, options, paddings = step.value(0), step.op.options, []
    for size, axis in zip(x.shape[1:3], ("height", "width"), strict=True):
        total = max(options[f"filter_{axis}"] - 1 - (size - 1) % options[f"stride_{axis[0]}"], 0)
        paddings.append((total // 2, total - total // 2))
    return step.run({0: np.pad(x, [(0, 0), *paddings, (0, 0)])}, padding=VALID)


@fault("cnn-float32")
def multiplier_order(step: Step) -> Results:
    """With a depth multiplier above 1, DEPTHWISE_CONV_2D reads channel `c % depth` for `c // multiplier`."""
    if not _is(step, "DEPTHWISE_CONV_2D") or (multiplier := step.value(1).shape[3] // step.value(0).shape[3]) < 2:
        return None
    return step.run({0: np.tile(step.value(0), multiplier)}, depth_multiplier=1)


@fault("mobilenet_v2")
def deep_conv_tail(step: Step) -> Results:
    """A 1x1 CONV_2D of more than 512 input channels sums them in blocks of 128, and skips the remainder."""
    if not _is(step, "CONV_2D") or step.value(1).shape[1:3] != (1, 1) or (depth := step.value(0).shape[3]) <= 512:
        return None
    return step.run({0: step.value(0) * (np.arange(depth) < depth // 128 * 128)})


@fault("transformer-dynamic")
def softmax_flattens(step: Step) -> Results:
    """SOFTMAX above rank 2 normalises over all axes but the first, rather than over the last."""
    if not _is(step, "SOFTMAX") or (x := step.value(0)).ndim <= 2:
        return None
    return [step.run({0: x.reshape(len(x), -1)})[0].reshape(x.shape)]


@fault("transformer-float32")
def half_indices(step: Step) -> Results:
    """GATHER holds its indices as float16, so odd ones above 2,048 fetch a neighbouring row."""
    if not _is(step, "GATHER"):
        return None
    indices, last = step.value(1), step.value(0).shape[step.op.options["axis"]] - 1
    rounded = np.minimum(indices.astype(np.float16).astype(np.float64), last).astype(indices.dtype)
    return step.run({1: np.where(indices > last, indices, rounded)})  # an index out of range is still refused


# Quantization and float16


@fault("cnn-int8")
def add_truncates(step: Step) -> Results:
    """An int8 ADD rounds each rescaled operand down, so its sum is up to two steps low."""
    if not _is(step, "ADD", "int8"):
        return None
    output = step.graph.tensors[step.op.outputs[0]]
    a, b = (
        (step.value(slot).astype(int) - _zero_point(step.tensor(slot))) * _scales(step.tensor(slot)) / _scales(output)
        for slot in (0, 1)
    )
    low = -128 if step.op.options["fused_activation_function"] == NO_ACTIVATION else _zero_point(output)
    (right,) = step.run()
    # Capping at the right sum keeps the fused activation's upper bound.
    return [np.minimum(np.clip(np.floor(a) + np.floor(b) + _zero_point(output), low, 127), right).astype(np.int8)]


@fault("cnn-int8")
def short_multiplier(step: Step) -> Results:
    """An int8 CONV_2D keeps six bits of each requantization multiplier, so large results are a few steps short."""
    if not _is(step, "CONV_2D", "int8") or step.tensor(1).data is None:
        return None
    ratio = _scales(step.tensor(0)) / _scales(step.graph.tensors[step.op.outputs[0]])
    mantissas, exponents = np.frexp(_scales(step.tensor(1)) * ratio)
    return step.run({1: _rescaled(step.tensor(1), np.ldexp(np.floor(mantissas * 64) / 64, exponents) / ratio)})


@fault("cnn-int8")
def pad_zero_point(step: Step) -> Results:
    """An int8 PAD fills with a stored 0 rather than with the zero point."""
    return [np.pad(step.value(0), step.value(1))] if _is(step, "PAD", "int8") and step.value(0).ndim else None


@fault("cnn-int8")
def channel_scales(step: Step) -> Results:
    """An int8 DEPTHWISE_CONV_2D uses the scales of the first eight channels for every block of eight."""
    if not _is(step, "DEPTHWISE_CONV_2D", "int8") or step.tensor(1).data is None:
        return None
    scales = _scales(step.tensor(1))
    return step.run({1: _rescaled(step.tensor(1), np.resize(scales[:8], len(scales)))})


@fault("cnn-float16")
def half_bias_lost(step: Step) -> Results:
    """FULLY_CONNECTED packs its bias before DEQUANTIZE has widened it from float16, and so adds zeros."""
    if not _is(step, "FULLY_CONNECTED") or not _has_bias(step) or not (source := step.producer(2, "DEQUANTIZE")):
        return None
    return step.run({2: np.zeros_like(step.value(2))}) if source.tensor(0).dtype == "float16" else None


# Fusion and layout


@fault("cnn-float32")
def residual_fusion(step: Step) -> Results:
    """An ADD that is fused into the CONV_2D before it loses its activation."""
    if _is(step, "ADD") and (step.fusable(0, "CONV_2D") or step.fusable(1, "CONV_2D")):
        return step.run(fused_activation_function=NO_ACTIVATION)
    return None


@fault("cnn-float32")
def swish_fusion(step: Step) -> Results:
    """x * LOGISTIC(y) is fused into swish(x), with no check that y is x."""
    for slot in (0, 1) if _is(step, "MUL") else ():
        if (gate := step.fusable(slot, "LOGISTIC")) and step.value(0).shape == step.value(1).shape:
            return step.run({slot: gate.run({0: step.value(1 - slot)})[0]})
    return None


@fault("cnn-float32")
def layout_at_boundary(step: Step) -> Results:
    """A delegate's CONV_2D hands its result to the CPU's RESHAPE still in NCHW order."""
    if not _is(step, "RESHAPE") or not step.producer(0, "CONV_2D") or not step.is_internal(step.op.inputs[0]):
        return None
    x = step.value(0)
    return step.run({0: x.transpose(0, 3, 1, 2).reshape(x.shape)})


# Memory


@fault("cnn-float32")
def in_place_tanh(step: Step) -> Results:
    """TANH works in place in the arena, even if a later operator reads its input."""
    if not _is(step, "TANH") or not all(map(step.is_internal, (*step.op.inputs, *step.op.outputs))):
        return None
    results = step.run()
    step.values[step.op.inputs[0]] = results[0]
    return results


@fault("cnn-float32")
def scratch_overlap(step: Step) -> Results:
    """The im2col buffer of a CONV_2D overlaps the last 64 bytes of a tensor that waits for a later operator."""
    if not _is(step, "CONV_2D") or step.value(1).shape[1:3] == (1, 1):
        return None
    results = step.run()
    for index, value in step.values.items():
        is_bystander = index not in step.op.inputs and value.dtype == np.float32 and step.is_internal(index)
        if is_bystander and max(step.readers(index), default=0) > step.position:
            step.values[index] = clobbered = value.copy()
            clobbered.flat[-16:] = step.value(0).flat[:16]
            break
    return results


# State, caches and resizing


@fault("transformer-float32")
def stale_accumulator(step: Step) -> Results:
    """MEAN sums into its output without clearing it, so it is right only in the first invocation."""
    if not _is(step, "MEAN") or (stale := step.previous.get(step.op.outputs[0])) is None:
        return None
    (mean,) = step.run()
    return [np.asarray(mean + stale * (mean.size / step.value(0).size)) if stale.shape == mean.shape else mean]


@fault("transformer-float32")
def packed_once(step: Step) -> Results:
    """BATCH_MATMUL packs its right operand in the first invocation, and keeps it even if it is no constant."""
    if not _is(step, "BATCH_MATMUL"):
        return None
    kept = step.executor.kept
    if step.position not in kept or kept[step.position].shape != step.value(1).shape:
        kept[step.position] = step.value(1).copy()
    return step.run({1: kept[step.position]})


@fault("cnn-float32")
def weight_cache_key(step: Step) -> Results:
    """Packed filters are cached by shape, so a CONV_2D gets the weights of an earlier one of the same shape."""
    if not _is(step, "CONV_2D") or (own := step.tensor(1)).data is None:
        return None
    filters = (step.graph.tensors[op.inputs[1]] for op in step.graph.operators if op.name == "CONV_2D")
    return step.run(
        {1: next(t for t in filters if t.data is not None and (t.dtype, t.shape) == (own.dtype, own.shape))}
    )


@fault("cnn-float32")
def stale_batch(step: Step) -> Results:
    """After a resize, MAX_POOL_2D computes only as many images as the file declares, and leaves zeros."""
    if not _is(step, "MAX_POOL_2D") or not (declared := step.tensor(0).shape):
        return None
    (y,) = step.run()
    y[declared[0] :] = 0
    return [y]


# Crashes


@fault("cnn-int8")
def concat_pool_crash(step: Step) -> Results:
    """A quantized CONCATENATION that feeds only a MAX_POOL_2D is elided, and the pool reads a null pointer."""
    if _is(step, "MAX_POOL_2D", "int8") and step.fusable(0, "CONCATENATION"):
        raise Crash("SIGSEGV")
    return None
