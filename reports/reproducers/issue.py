"""`issue.md`, for a maintainer who has never heard of opsieve."""

import base64

from ...conformance.results import Finding, Report
from .. import digest
from ..evidence import Evidence, case_rows, result_rows
from ..headlines import title
from ..markup import bullets, code, document, escaped, fenced, folded, section
from ..text import excerpt
from .runtimes import Runtime, needs_ml_dtypes, runtime_of

_LARGEST_INLINE_MODEL = 4096  # bytes
_LEADS = {
    "case": "",
    "operator": "# As the model spells it:\n",
    "then": "# Then, on the same loaded model:\n",
    "rewritten": "# The tool rewrote it as:\n",
    "backward": "# The gradients of the outputs:\n",
}


def issue(report: Report, finding: Finding, evidence: Evidence) -> str:
    runtime = runtime_of(report, finding)
    case = "\n\n".join(_LEADS[label] + text for label, text in case_rows(finding, evidence))
    results = "\n".join(f"{label}: {text}" for label, text in result_rows(finding, evidence))
    message = excerpt(finding.message, 30)
    return document(
        f"## {escaped(title(finding))}",
        ": ".join(filter(None, [code(finding.expression), escaped(finding.summary)])),
        section("The case", fenced(case, "python")),
        section(
            "Expected and received",
            fenced(results),
            bullets(map(escaped, finding.provenance)),
            message and f"The runtime said:\n\n{fenced(message)}",
        ),
        section("What is known", bullets(_facts(finding))),
        section("To reproduce", *_steps(runtime, evidence, scripted=report.command != "judge")),
        section("Versions", bullets(_versions(report, finding, runtime))),
    )


def _facts(finding: Finding) -> list[str]:
    rule = digest.rule_text(finding.rule)
    needs = finding.trigger and finding.suite != "invalid"
    facts = [
        f"The rule ({code(finding.rule)}): {escaped(rule, 1000)}" if rule else "",
        f"The failure needs {code(digest.trigger_text(finding.trigger))}." if needs else "",
        f"The boundary: {code(finding.boundary)}" if finding.boundary else "",
        f"The same case elsewhere: {escaped(digest.opinions_text(finding))}." if finding.opinions else "",
        "It does not fail every time, so the script makes several attempts." if finding.intermittent else "",
    ]
    return list(filter(None, facts))


def _steps(runtime: Runtime, evidence: Evidence, *, scripted: bool) -> list[str]:
    case = evidence.stored.case
    format = case.format_for(runtime.format)
    name, model = f"model.{format}", case.model(format)
    inline = fenced(base64.encodebytes(model).decode().strip()) if len(model) <= _LARGEST_INLINE_MODEL else ""
    files = " or ".join(f"`model.{each}`" for each in case.formats)
    steps = [f"Run {files} from the attached folder, on the inputs in its `.npy` files."]
    if scripted:
        steps = [
            f"The attached folder has `{name}`, its inputs as `.npy` files, and a script that needs NumPy and "
            f"{runtime.needs}. It exits with 0 once the bug is fixed.",
            fenced("python reproduce.py", "sh"),
        ]
    if needs_ml_dtypes(case.graph):
        steps.append("The `.npy` files hold the bits of bfloat16 as uint16, so reading them also needs ml_dtypes.")
    return [*steps, folded(f"{name} in base64", inline)]


def _versions(report: Report, finding: Finding, runtime: Runtime) -> list[str]:
    version = escaped(report.backends.get(finding.backend) or "version unknown")
    name = runtime.needs if runtime.is_native else code(finding.backend)
    resolver = f", with {code(f'OpResolverType.{runtime.detail}')}" if runtime.is_native and runtime.detail else ""
    delegate = [f"The delegate: {code(str(runtime.delegate))}"] if runtime.delegate else []
    others = [escaped(f"{key}: {value}") for key, value in report.versions.items()]
    return [f"{name}: {version}{resolver}", *delegate, *others]
