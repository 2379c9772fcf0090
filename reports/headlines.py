"""A finding in one line: its case, and what happens to it. `x[:, :0] returns all of x`."""

import re

from ..conformance.results import FATAL, Finding
from .text import one_line

_LONGEST = 56  # characters of a case
_EFFECTS = {
    "crash": "crashes",
    "hang": "hangs",
    "wrong-value": "returns wrong values",
    "wrong-shape": "returns the wrong shape",
    "wrong-dtype": "returns the wrong type",
    "wrong-mean": "rounds with a bias",
    "wrong-input": "writes into an input",
    "wrong-model": "is rewritten as a bad model",
    "wrong-bits": "is not bit-exact with the reference",
    "accepted-invalid": "is accepted, though it is invalid",
    "refused": "is refused",
    "unsupported": "is no longer supported",
}
_CALL = re.compile(r"(\w+)\((.*)\)")


def headline(finding: Finding) -> str:
    return f"{subject(finding)} {effect(finding)}"


def title(finding: Finding, scope: str = "") -> str:
    """The headline, for a place that names neither the operator nor the backend."""
    own = f"{finding.op} on {finding.backend}"
    if scope in ("", own) and subject(finding) == finding.op:
        return f"{own} {effect(finding)}"
    return f"{scope or own}: {headline(finding)}"


def subject(finding: Finding) -> str:
    case = _shortened(one_line(finding.expression)) or finding.op
    return f"back-propagating {case}" if finding.suite == "gradient" else case


def effect(finding: Finding) -> str:
    if (finding.suite, finding.kind) == ("invalid", "unsupported"):
        return "can no longer be tested, as no valid model like it runs"
    text = finding.effect or _EFFECTS[finding.kind]
    if not finding.effect and finding.place:
        text += f" at {finding.place}"
    if "invoke.threads" in finding.trigger:
        text += " on several threads"
    is_broken = finding.suite == "invalid" and finding.kind in FATAL
    return f"{text} instead of being refused" if is_broken else text


def _shortened(expression: str) -> str:
    """A call loses its last arguments, and a chain all of them. Empty if that is not enough."""
    if len(expression) <= _LONGEST:
        return expression
    if "; " in expression:
        text = "; ".join(_CALL.sub(r"\1(...)", step) for step in expression.split("; "))
        return text if len(text) <= _LONGEST else ""
    if not (call := _CALL.fullmatch(expression)):
        return ""
    starts = (f"{call[1]}({call[2][: comma.start()]}, ...)" for comma in re.finditer(", ", call[2]))
    return max((text for text in starts if len(text) <= _LONGEST and _is_balanced(text)), key=len, default="")


def _is_balanced(text: str) -> bool:
    return "lambda" not in text and all(text.count(left) == text.count(right) for left, right in ("()", "[]", "{}"))
