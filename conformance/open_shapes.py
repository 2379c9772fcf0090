"""Models whose stored shapes are not the real ones, on backends that cannot be told a shape or cannot tell one."""

from ..model import Array, Case, Tensor
from ..oracle import Verdict
from .isolation import Answer


def needs_resizing(case: Case) -> bool:
    """Whether the first invocation already feeds another shape than the one that is stored."""
    graph = case.graph
    return any(graph.tensors[i].shape != x.shape for i, x in zip(graph.inputs, case.feeds[0], strict=True))


def through_raw_files(case: Case, verdict: Verdict, answer: Answer) -> Answer:
    """Raw inputs have their stored shapes, and a raw output that has another may come as a flat vector."""
    if needs_resizing(case):
        return Answer("unsupported", [], "a raw file cannot give an input another shape than the stored one")
    if verdict.status != "valid" or not verdict.expected or [*map(len, answer.outputs)] != [len(case.graph.outputs)]:
        return answer
    tensors = [case.graph.tensors[index] for index in case.graph.outputs]
    return answer._replace(outputs=[list(map(_unflattened, answer.outputs[0], tensors, verdict.expected[0]))])


def _unflattened(received: Array, tensor: Tensor, expected: Array) -> Array:
    is_flat = tensor.shape != expected.shape and received.ndim <= 1 and received.size == expected.size
    return received.reshape(expected.shape) if is_flat else received


def through_a_function(case: Case, answer: Answer) -> Answer:
    """A function has no other way than an error to say that it cannot resize."""
    if answer.status == "refused" and needs_resizing(case):
        return answer._replace(status="unsupported", message=f"inputs of another size: {answer.message}")
    return answer
