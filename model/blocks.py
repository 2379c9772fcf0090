"""Block-wise scales. A file keeps them in a float16 tensor of their own, and a `Graph` in the `Quantization`."""

from collections.abc import Mapping

import numpy as np

from .errors import MalformedModelError, UnsupportedModelError
from .flatbuffer import File, Table
from .graph import ABSENT, Graph, Quantization, Tensor


def with_block_scales(graph: Graph, details: Mapping[int, Table | None], file: File) -> Graph:
    """`details` are the BlockwiseQuantization tables, by tensor. Tensors of scales that end the list are dropped."""
    tensors, scale_indices = list(graph.tensors), set()
    for index, table in details.items():
        if table and table.numbers("block_shape"):  # blocks of several axes, which stay out of scope
            continue
        if table is None or not 0 <= table.scalar("scales") < len(tensors) or table.scalar("block_size") < 1:
            raise MalformedModelError(f"tensor {index} is quantized in blocks, but lacks their scales or their size")
        scales = graph.tensors[table.scalar("scales")]
        is_plain = table.scalar("zero_points") == ABSENT and not scales.unsupported_reason
        if is_plain and scales.dtype == "float16" and scales.data:
            file.claim(0, len(scales.data), "the scales of blocks")  # each tensor that shares them gets a copy
            quant = Quantization(tuple(scales.array().ravel().tolist()), (0,), block=table.scalar("block_size"))
            tensors[index] = tensors[index]._replace(quantization=quant, unsupported_reason="")
            scale_indices.add(table.scalar("scales"))
    read = (index for each in graph.operators for index in (*each.inputs, *each.intermediates))
    scale_indices -= {*graph.inputs, *graph.outputs, *read}
    while len(tensors) - 1 in scale_indices:
        tensors.pop()
    return graph._replace(tensors=tuple(tensors))


def scale_tensors(graph: Graph) -> dict[int, Tensor]:
    """The tensors of scales that the file must add, by the index of the tensor that each belongs to."""
    found = {}
    for index, tensor in enumerate(graph.tensors):
        if (quant := tensor.quantization) and quant.block:
            with np.errstate(over="ignore"):
                scales = np.array(quant.scales, np.float16)
            if any(quant.zero_points) or not np.array_equal(scales, quant.scales, equal_nan=True):
                raise UnsupportedModelError(
                    f"cannot write tensor {index}: blocks need scales that float16 holds exactly, and no zero point"
                )
            if quant.fits(tensor.shape):
                scales = scales.reshape(*tensor.shape[:-1], tensor.shape[-1] // quant.block)
            found[index] = Tensor.constant(scales, name=f"{tensor.name}_scales")
    return found
