"""The values that tensors take when LiteRT runs a whole model."""

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from ...model import Model, ModelError
from ...model.schema import IDENTIFIERS
from ...model.wiring import check_tensor
from ..errors import BackendError
from ..isolation import Answer, Request, Sandbox
from .feeds import Feed


class Unobserved(Exception):
    """A value is not to be had; the message says why."""


def observe(data: bytes, model: Model, wanted: list[int], feeds: list[Feed], timeout: float) -> list[tuple[Feed, str]]:
    """For each feed, the wanted tensors; or none of them, and why."""
    graph = model.graphs[0]
    try:
        if not wanted or model.format != "tflite":
            raise Unobserved("LiteRT cannot run a Circle model to see it" if wanted else "that could not be followed")
        for index in graph.inputs:
            check_tensor(graph.tensors[index], index)
        exposing = _with_outputs(data, wanted)
        with Sandbox("litert", timeout=6 * timeout) as sandbox:
            answers = sandbox.ask([Request(exposing, [[feed[index] for index in graph.inputs]]) for feed in feeds])
    except (ModelError, BackendError) as error:
        return [({}, f"LiteRT cannot run the whole model: {error}")] * len(feeds)
    except Unobserved as error:
        return [({}, str(error))] * len(feeds)
    return [_shown(answer, wanted) for answer in answers]


def _shown(answer: Answer, wanted: list[int]) -> tuple[Feed, str]:
    if answer.status == "ran":
        return dict(zip(wanted, answer.outputs[0], strict=True)), "that could not be followed"
    return {}, f"LiteRT could not run the whole model: {next(iter(answer.message.strip().splitlines()), answer.status)}"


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
