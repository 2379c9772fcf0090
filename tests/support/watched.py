"""The backend of `releases`, which first adds a line to the file `met` with all that the model has."""

from pathlib import Path

from opsieve import oracle
from opsieve.model import Case, read
from opsieve.oracle.evaluation import trace

from . import releases

BACKEND = "py:support.watched:run"


def run(model, inputs):
    graph = read(model)
    names = {f"tensor.{tensor.dtype}" for tensor in graph.tensors}
    names |= oracle.judge(Case(graph, (tuple(inputs),))).features
    names.update(feature for call_verdict in trace(graph, inputs).call_verdicts for feature in call_verdict.features)
    with Path("met").open("a") as log:
        print(*names, file=log)
    return releases.run(model, inputs)


def met():
    """What the models have had since the last call."""
    names = set(Path("met").read_text().split())
    Path("met").unlink()
    return names
