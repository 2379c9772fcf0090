"""`reproduce.py`, which judges the case as opsieve does."""

from collections.abc import Iterable
from contextlib import suppress
from math import isfinite
from pathlib import Path

from ...conformance.backends.tflm_sizes import arena_for, count_variables
from ...conformance.results import Finding, Report
from ...conformance.storage.files import write_array, write_text
from ...model import Array
from ...model.subgraphs import every_graph
from ...oracle.forms import UNSTORED_SHAPES
from .. import digest
from ..evidence import Evidence
from ..headlines import title
from ..jinja import environment
from ..text import one_line
from .runtimes import Runtime, needs_ml_dtypes, runtime_of

_SECONDS = 10  # before a script calls it a hang, unless the run had a limit of its own
_ATTEMPTS = 20  # at a case that does not fail every time

_TEMPLATES = environment(__package__)


def write_script(report: Report, finding: Finding, evidence: Evidence) -> None:
    runtime, folder = runtime_of(report, finding), evidence.stored.path
    case, verdict = evidence.stored.case, evidence.stored.verdict
    runs = ["", *(f"run_{run}" for run in range(1, _invocations(finding, evidence, runtime)))]
    stem = {"valid": "expected_gradient" if evidence.backward else "expected", "invalid": "recomputed"}.get(
        verdict.status
    )
    if verdict.status == "invalid" and verdict.expected:  # a case folder has expected values only if it is valid
        for run, arrays in zip(runs, verdict.expected, strict=False):
            for i, array in enumerate(arrays):
                write_array(folder / run / f"{stem}_{i}.npy", array)
    remarks = [title(finding), finding.expression, finding.summary]
    text = _TEMPLATES.get_template(f"{runtime.template}.py.jinja").render(
        runtime=runtime,
        remarks=[one_line(remark, 116) for remark in remarks if remark],
        backend=digest.backend_argument(report, finding.backend),
        options=list(report.replay_options),
        status=verdict.status,
        rule=verdict.rule,
        stem=stem if verdict.expected else None,
        runs=runs,
        has_bounds=bool(verdict.bounds),
        backward=evidence.backward,
        has_state=case.has_state,
        threads=case.threads,
        ml_dtypes=needs_ml_dtypes(case.graph),
        inputs=_dtypes(case.inputs),
        output_gradients=_dtypes(case.output_gradients or ()),
        outputs=[(case.graph.tensors[i].dtype, case.graph.tensors[i].shape) for i in case.graph.outputs],
        results=_dtypes(verdict.expected[0] if verdict.expected else ()),
        may_be_flat=runtime.template == "command" and not verdict.features.isdisjoint(UNSTORED_SHAPES),
        attempts=_ATTEMPTS if finding.intermittent else 1,
        seconds=_time_limit(report),
        arena=arena_for(every_graph(case.graph)),
        variables=count_variables(every_graph(case.graph)),
        start=str(Path.cwd()),
    )
    write_text(folder / "reproduce.py", text)


def _dtypes(arrays: Iterable[Array]) -> list[str]:
    return [array.dtype.name for array in arrays]


def _invocations(finding: Finding, evidence: Evidence, runtime: Runtime) -> int:
    """How many the script makes. It stops after a wrong answer, as the backend may be unable to make the next."""
    if runtime.template == "command" or evidence.backward:
        return 1
    return evidence.run + 1 if finding.kind.startswith("wrong") and evidence.received else len(evidence.traces)


def _time_limit(report: Report) -> float:
    words = [part for option in report.replay_options for part in option.split("=", 1)]
    with suppress(ValueError, IndexError):
        if isfinite(seconds := float(words[words.index("--timeout") + 1])) and seconds > 0:
            return seconds
    return _SECONDS


def _literal(value: object) -> str:
    """Python source for a value, with the double quotes of the code around it where that is safe."""
    source = repr(value)
    return source if '"' in source or "\\" in source else source.replace("'", '"')


_TEMPLATES.filters["literal"] = _literal
