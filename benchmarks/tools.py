"""Whether the search finds a known bug in each tool of examples/tools, given only the operator. Exits 1 if not."""

import sys
from pathlib import Path
from typing import NamedTuple

import click

from opsieve.conformance.results import Kind
from opsieve.conformance.runs.check import check
from opsieve.conformance.settings import Settings
from opsieve.conformance.storage.cases import load_case
from opsieve.reports import write_all

BACKENDS = {
    "openvino": "py:examples/tools/with_openvino.py:run",
    "tvm": "py:examples/tools/with_tvm.py:run",
    "tf2onnx": "py:examples/tools/with_tf2onnx.py:run",
    "litert-converter": "py+rewrite:examples/tools/with_litert_converter.py:optimise",
}

# What a tool does on purpose.
VALUE_POLICIES = {"openvino": ("narrow-64", "unsigned-zero", "finite")}


class Bug(NamedTuple):
    tool: str
    op: str
    kinds: tuple[Kind, ...]
    features: set[str]  # of the finding's case


BUGS = (
    Bug("openvino", "SPACE_TO_BATCH_ND", ("wrong-value",), {"space-to-batch.padded"}),
    Bug("openvino", "GATHER", ("crash",), {"gather.batch"}),
    Bug("tvm", "GATHER", ("wrong-shape",), {"gather.batch"}),
    Bug("tf2onnx", "STRIDED_SLICE", ("wrong-shape", "wrong-value"), {"begin.masked"}),
    Bug("litert-converter", "REVERSE_V2", ("wrong-value",), {"data.constant", "axis.negative"}),
)


def search(bug: Bug, seconds: float, out: Path) -> bool:
    """Prints a row."""
    settings = Settings(seed=1, time=seconds, out=out, profile=out / "none.toml")
    backend, policy = f"{bug.tool}={BACKENDS[bug.tool]}", VALUE_POLICIES.get(bug.tool, ())
    settings = settings.updated(backends=[backend], ops=[bug.op], suites=["valid"], value_policy=policy)
    report = check(settings, lambda _event: None)
    write_all(report, out)
    alike = (finding for finding in report.findings if finding.kind in bug.kinds)
    found = [f for f in alike if bug.features <= load_case(out / f.case).verdict.features]
    shown = min((f"`{finding.expression}`" for finding in found), key=len, default="NOT FOUND")
    version = report.backends[bug.tool]
    print(f"| {bug.tool} {version} | {bug.op} | {report.cases:,} | {report.seconds:.0f} | {shown} |", flush=True)
    return bool(found)


@click.command()
@click.option("--time", "seconds", default=60.0, show_default=True, help="As for `opsieve check`, for each search.")
@click.option("--out", type=Path, default="opsieve-out/tools", show_default=True, help="For the reports.")
def main(seconds: float, out: Path) -> None:
    print("| Tool | Operator | Cases | Seconds | The bug's case |\n|---|---|---|---|---|")
    found = [search(bug, seconds, out / f"{bug.tool}-{bug.op.lower()}") for bug in BUGS]
    sys.exit(not all(found))


if __name__ == "__main__":
    main()
