"""Block-wise scales. A file keeps them in a float16 tensor of their own, and a `Graph` in the `Quantization`."""

from collections.abc import Mapping

import numpy as np

from .errors import MalformedModelError
from .flatbuffer import Table
from .graph import ABSENT, Graph, Quantization, Tensor


def with_block_scales(graph: Graph, details: Mapping[int, Table | None]) -> Graph:
    """`details` are the BlockwiseQuantization tables, by tensor. Tensors of scales that end the list are dropped."""
    tensors, held = list(graph.tensors), set()
    for index, table in details.items():
        if table is None or not 0 <= table.scalar("scales") < len(tensors) or table.scalar("block_size") < 1:
            raise MalformedModelError(f"tensor {index} is quantized in blocks, but lacks their scales or their size")
        scales = tensors[table.scalar("scales")]
        is_plain = table.scalar("zero_points") == ABSENT and not table.numbers("block_shape")
        if is_plain and scales.dtype == "float16" and scales.data:
            used = Quantization(tuple(scales.array().ravel().tolist()), (0,), block=table.scalar("block_size"))
            tensors[index] = tensors[index]._replace(quantization=used, unsupported_reason="")
            held.add(table.scalar("scales"))
    held -= {*graph.inputs, *graph.outputs, *(index for each in graph.operators for index in each.inputs)}
    while len(tensors) - 1 in held:
        tensors.pop()
    return graph._replace(tensors=tuple(tensors))


def scale_tensors(graph: Graph) -> dict[int, Tensor]:
    """What the file must add, by the tensor that each belongs to."""
    found = {}
    for index, tensor in enumerate(graph.tensors):
        if (used := tensor.quantization) and used.block:
            shape = (*tensor.shape[:-1], -1) if used.fits(tensor.shape) else (-1,)
            found[index] = Tensor.constant(
                np.array(used.scales, np.float16).reshape(shape), name=f"{tensor.name}_scales"
            )
    return found
