"""What a reproducer has to know of each backend."""

from typing import NamedTuple

from ...conformance.backends.delegate import Plugin, split_delegate
from ...conformance.backends.endings import MEMORY_LIMIT
from ...conformance.backends.registry import RESOLVERS
from ...conformance.backends.sanitizers import without_log_path
from ...conformance.backends.schemes import split_scheme
from ...conformance.results import Finding, Report
from ...model import Format, Graph
from ...model.dtypes import DTYPES, TYPES


class Runtime(NamedTuple):
    template: str
    needs: str  # besides NumPy
    format: Format = "tflite"
    detail: str = ""  # the resolver, the function or the command
    delegate: Plugin | None = None

    @property
    def is_native(self) -> bool:
        return self.template in ("litert", "tflite", "delegate", "compiled", "tflm", "onert", "onert_python")


_BUILT_IN = {
    **{f"litert{suffix}": Runtime("litert", "ai-edge-litert", detail=name) for suffix, name in RESOLVERS.items()},
    **{f"tflite{suffix}": Runtime("tflite", "tensorflow", detail=name) for suffix, name in RESOLVERS.items()},
    "litert-compiled": Runtime("compiled", "ai-edge-litert"),
    "tflm": Runtime("tflm", "tflite-micro"),
    "onert": Runtime("onert", "onert", "circle"),
    "onert-python": Runtime("onert_python", "onert", "circle"),
    "runtime": Runtime("replay", "opsieve", "circle"),
}


def runtime_of(report: Report, finding: Finding) -> Runtime:
    runtime = _runtime_named(report.specs.get(finding.backend, finding.backend))
    # Left to itself, such a case could take all of the machine's memory.
    needs_limit = finding.place == MEMORY_LIMIT
    is_judged_otherwise = (
        finding.kind in ("wrong-bits", "wrong-mean", "wrong-input", "unsupported") or report.value_policy
    )
    return Runtime("replay", "opsieve", runtime.format) if needs_limit or is_judged_otherwise else runtime


def needs_ml_dtypes(graph: Graph) -> bool:
    """Whether a tensor has a type that NumPy lacks. Packed ones are only ever inside the model."""
    types = (TYPES[tensor.dtype] for tensor in graph.tensors if tensor.dtype in DTYPES)
    return any(type.npy != type.numpy for type in types)


def _runtime_named(backend: str) -> Runtime:
    scheme, target = split_scheme(backend)
    if scheme is None:
        return _BUILT_IN.get(backend, Runtime("replay", "opsieve"))
    if scheme.task or scheme.protocol == "pipe":
        return Runtime("replay", "opsieve", scheme.format)
    if scheme.protocol == "delegate":
        return Runtime("delegate", "ai-edge-litert", detail=RESOLVERS[""], delegate=split_delegate(target))
    if scheme.protocol == "py":
        return Runtime("function", "the function under test", scheme.format, target)
    return Runtime("command", "the program under test", scheme.format, without_log_path(target))
