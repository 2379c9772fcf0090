"""The values that tensors take when LiteRT runs a whole model."""

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from ...model import Array, Model, ModelError
from ...model.dtypes import is_float
from ...model.schema import IDENTIFIERS
from ...model.wiring import check_tensor
from ..errors import BackendError
from ..isolation import Request, Sandbox
from ..storage.cases import made_up_inputs


class Unobserved(Exception):
    """A value is not to be had; the message says why."""


def observe(data: bytes, model: Model, wanted: list[int], timeout: float) -> dict[int, Array]:
    graph = model.graphs[0]
    if model.format != "tflite":
        raise Unobserved("LiteRT cannot run a Circle model to see it")
    try:
        for index in graph.inputs:
            check_tensor(graph.tensors[index], index)
        # Zeros are the likeliest to be valid as indices or counts.
        inputs = [x if is_float(x.dtype) or x.max(initial=0) <= 1 else np.zeros_like(x) for x in made_up_inputs(graph)]
        with Sandbox("litert", timeout=6 * timeout) as sandbox:
            (answer,) = sandbox.ask([Request(_with_outputs(data, wanted), [inputs])])
    except (ModelError, BackendError) as error:
        raise Unobserved(f"LiteRT cannot run the whole model: {error}") from None
    if answer.status != "ran":
        cause = next(iter(answer.message.strip().splitlines()), answer.status)
        raise Unobserved(f"LiteRT could not run the whole model: {cause}")
    return dict(zip(wanted, answer.outputs[0], strict=True))


def _with_outputs(data: bytes, outputs: list[int]) -> bytes:
    """Through the official bindings, which keep the options of operators that opsieve does not know."""
    try:
        model = schema.ModelT.InitFromPackedBuf(data, 0)
        for buffer in model.buffers:
            if buffer.offset > 1:
                buffer.data, buffer.offset = (
                    np.frombuffer(data[buffer.offset : buffer.offset + buffer.size], np.uint8),
                    0,
                )
        model.subgraphs[0].outputs, model.signatureDefs = outputs, None
        builder = flatbuffers.Builder(len(data))
        builder.Finish(model.Pack(builder), IDENTIFIERS["tflite"])
    except Exception as error:  # the bindings trust the file, and fail in any way where it is damaged
        raise Unobserved(f"the whole model could not be prepared for LiteRT: {error}") from None
    return bytes(builder.Output())
