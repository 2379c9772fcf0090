"""`run`: one invocation of any model on one backend, with nothing judged."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ...model import Array, Format, Graph, ModelError, UnsupportedModelError, read_model
from ...model.conversion import Converted, convert
from ...model.wiring import check_tensor
from ...oracle.registry import SPECS
from ..errors import UsageError
from ..isolation import Request, Sandbox
from ..storage.cases import made_up_inputs
from ..storage.files import read_model_file
from ..storage.inputs import read_inputs

MAX_MADE_UP_ELEMENTS = 2**26  # a file of a few bytes can declare any number of huge inputs

_FAILURES = {
    "compiled": "compiled it, and cannot run it",
    "unsupported": "does not support it",
    "refused": "refused it",
    "overwrote": "wrote into an input",
    "malformed": "gave outputs that cannot be read",
    "crash": "crashed",
    "hang": "hung",
}


class RunOutputs(NamedTuple):
    outputs: list[Array]
    made_up: dict[int, Array]  # the inputs for which no file was given, by position
    converted: str  # the format to which the model was converted, if it was


def run_once(path: Path, files: Sequence[Path], backend: str, timeout: float, memory: int) -> RunOutputs:
    """`memory` is in MiB. Raises UsageError unless the backend gives outputs."""
    data, model = read_model_file(path)
    try:
        inputs = _inputs(model.graphs[0], files)
    except ModelError as error:
        raise UsageError(f"{path}: {error}") from None
    with Sandbox(backend, timeout=timeout, memory=memory << 20) as sandbox:
        name, format = sandbox.info.name, sandbox.info.format
        if sandbox.info.rewrites:
            raise UsageError(f"{name} rewrites models, and runs none")
        converts = format != model.format and not sandbox.info.any_format
        try:
            data = converted(data, format).data if converts else data
        except ModelError as error:
            raise UsageError(f"{path}: {name} takes {format} files, and {error}") from None
        (answer,) = sandbox.ask([Request(data, [inputs])])
    if answer.status != "ran":
        raise UsageError(f"{path}: {name} {_FAILURES[answer.status]}: {answer.message}")
    return RunOutputs(answer.outputs[0], dict(list(enumerate(inputs))[len(files) :]), format if converts else "")


def converted(data: bytes, format: Format) -> Converted:
    """Raises ModelError if that would lose anything."""
    names = {operator.name for graph in read_model(data).graphs for operator in graph.operators}
    if lacking := sorted(name for name in names & SPECS.keys() if format not in SPECS[name].formats):
        raise UnsupportedModelError(f"a {format} file cannot hold {', '.join(lacking)}")
    return convert(data, format, SPECS)


def _inputs(graph: Graph, files: Sequence[Path]) -> list[Array]:
    given, missing = read_inputs(graph, files), graph.inputs[len(files) :]
    for index in missing:
        check_tensor(graph.tensors[index], index)
    if (elements := sum(graph.tensors[index].size for index in missing)) > MAX_MADE_UP_ELEMENTS:
        raise UsageError(f"the inputs that were not given have {elements:,} elements, too many to make up")
    return given + made_up_inputs(graph._replace(inputs=missing))
