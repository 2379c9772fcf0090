"""Models whose stored shapes are not the real ones, on backends that cannot be told a shape or cannot tell one."""

from ...model import Array, Case, Tensor
from ...oracle import Verdict
from ..backends.raw import Unshaped
from ..isolation import Answer


def needs_resizing(case: Case, invocations: int = 1) -> bool:
    """Whether one of the first invocations feeds another shape than the one that is stored."""
    stored = [case.graph.tensors[index].shape for index in case.graph.inputs]
    return any([x.shape for x in feed] != stored for feed in case.feeds[:invocations])


def through_raw_files(case: Case, verdict: Verdict, answer: Answer) -> Answer:
    """Raw inputs have their stored shapes, and a raw output that has another may come as a flat vector."""
    if needs_resizing(case):
        return Answer("unsupported", [], "a raw file cannot give an input another shape than the stored one")
    return with_open_shapes(case, verdict, answer)


def with_open_shapes(case: Case, verdict: Verdict, answer: Answer) -> Answer:
    """A driver need not report shapes, so only the size counts of an output whose stored shape is not the real one."""
    tensors = [case.graph.tensors[index] for index in case.graph.outputs]
    is_forward = verdict.status == "valid" and case.output_gradients is None
    if not (is_forward and verdict.expected) or any(len(outputs) != len(tensors) for outputs in answer.outputs):
        return answer
    pairs = zip(answer.outputs, verdict.expected, strict=False)
    return answer._replace(outputs=[list(map(_shaped, received, tensors, due)) for received, due in pairs])


def _shaped(received: Array, tensor: Tensor, expected: Array) -> Array:
    is_open = isinstance(received, Unshaped) and tensor.shape != expected.shape and received.size == expected.size
    return received.reshape(expected.shape) if is_open else received


def through_a_function(case: Case, answer: Answer) -> Answer:
    """A function has no other way than an error to say that it cannot resize."""
    if answer.status == "refused" and needs_resizing(case, len(answer.outputs) + 1):
        return answer._replace(status="unsupported", message=f"inputs of another size: {answer.message}")
    return answer
