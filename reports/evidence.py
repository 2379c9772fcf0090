"""What a finding's case folder shows: the case, and the first place where the answer is wrong."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..conformance.errors import UsageError
from ..conformance.execute.comparison import differing, first_difference, past_overflows, place
from ..conformance.explain.unwritten import NEVER_WRITTEN, never_written
from ..conformance.results import Finding
from ..conformance.storage.cases import StoredCase, load_case, model_files
from ..conformance.storage.files import read_bytes
from ..model import Array, ModelError
from ..oracle import Bounds
from ..oracle.evaluation import Trace, traces
from ..oracle.notation import declarations, element_text, expression, raw_text, tensor_names, type_text, value_text
from ..oracle.registry import SPECS
from .digest import change_text, hits_text, needs_text, opinions_text, rule_text
from .listing import listing
from .text import excerpt, one_line, visible

_SHOWN = 24  # elements of a tensor on one line


@dataclass(frozen=True, eq=False)
class Evidence:
    stored: StoredCase
    traces: list[Trace]  # one for each invocation
    run: int  # the first invocation that went wrong
    position: int  # its first wrong output
    expected: list[Array]  # in that invocation; empty if the oracle has no answer
    received: list[Array]  # empty if the backend gave none
    reference: list[Array]  # empty unless it has other bits than the backend of `--bit-exact-with`
    binding: list[Array]  # `reference`, but with the received value in each element that an overflow reaches

    @property
    def backward(self) -> bool:
        return self.stored.case.output_gradients is not None

    @property
    def due(self) -> Array | None:
        """The array at `position` that `got` is held to: the reference's, or else the expected one."""
        arrays = self.reference or self.expected
        return arrays[self.position] if self.position < len(arrays) else None

    @property
    def compared(self) -> Array | None:
        """`due`, but equal to `got` where an overflow excuses a difference."""
        return self.binding[self.position] if self.position < len(self.binding) else self.due

    @property
    def due_label(self) -> str:
        return "reference" if self.reference else "expected"

    @property
    def got(self) -> Array | None:
        """The received array at `position`."""
        return self.received[self.position] if self.position < len(self.received) else None

    @property
    def bounds(self) -> Bounds | None:
        """Of `due`."""
        bounds = self.stored.verdict.bounds_in(self.run) if self.expected and not self.reference else ()
        return bounds[self.position] if self.position < len(bounds) else None

    @property
    def first_wrong(self) -> int:
        """The flat position of the first wrong element; 0 unless the two are alike but for their values."""
        due, got = self.compared, self.got
        if due is None or got is None or (due.dtype, due.shape) != (got.dtype, got.shape) or not due.size:
            return 0
        return int(np.argmax(differing(due, got, self.bounds)))

    @property
    def unwritten(self) -> Array:
        """For each element of `got`, whether it was never written."""
        due, got = self.compared, self.got
        if due is None or got is None:
            return np.zeros(() if got is None else got.shape, bool)
        return never_written(self.traces[self.run], due, got, self.bounds)

    @property
    def subject(self) -> str:
        """Which tensor `due` and `got` are; empty where there is only one."""
        several = max(len(self.expected), len(self.received)) > 1
        noun = "gradient" if self.backward else "output"
        which = f"{noun} {self.position}" if several else noun if self.backward else ""
        return ", ".join(filter(None, [f"invocation {self.run + 1}" if len(self.traces) > 1 else "", which]))


def gather(finding: Finding, out: Path) -> Evidence | None:
    """None if it has no folder, that is missing or damaged, or the oracle cannot judge it."""
    if not finding.case or finding.reference:
        return None
    try:
        stored = load_case(out / finding.case)
        received, reference, _ = stored.received, stored.reference, stored.rewritten  # each is read on first use
        runs = traces(stored.case)
    except (UsageError, ModelError, OSError):
        return None
    expected = stored.verdict.expected or []
    binding = reference and past_overflows(stored.case, reference, received)
    run, position, _ = first_difference(stored.verdict, received, binding)
    outputs = (each[run] if run < len(each) else [] for each in (expected, received, reference, binding))
    return Evidence(stored, runs, run, position, *outputs)


def array_text(array: Array, around: int = 0) -> str:
    """Such as `float32[2] = [1.0, 2.0]`. Of a large array, the elements near a flat position."""
    declared = type_text(str(array.dtype), array.shape)
    if around < _SHOWN:
        return f"{declared} = {value_text(array, _SHOWN)}"
    start = around - _SHOWN // 4
    return f"{declared}, from {place(array.shape, start)} on: {value_text(array.ravel()[start:], _SHOWN // 2)}"


def bounds_rows(bounds: Bounds | None, around: int = 0) -> list[tuple[str, str]]:
    """No rows where each interval holds only the expected value."""
    if bounds is None or np.array_equal(bounds.low, bounds.high):
        return []
    return [("at least", array_text(bounds.low, around)), ("at most", array_text(bounds.high, around))]


def case_rows(finding: Finding, evidence: Evidence | None) -> list[tuple[str, str]]:
    """The case as labelled passages of Python."""
    if evidence is None:
        return [("case", finding.expression)] if finding.expression else []
    first, *later = evidence.traces
    threads = [f"on {count} threads"] if (count := evidence.stored.case.threads) > 1 else []
    rows = [("case", "\n".join([*expression(first).split("; "), *declarations(first), *threads]))]
    rows += [("operator", text) for text in _spelled_out(first)]
    for again in later:
        changed = [line for line in declarations(again) if line not in declarations(first)]
        is_alike = evidence.stored.case.has_state and expression(again) == expression(first)
        rows.append(
            ("then", "\n".join([*(["the same again"] if is_alike else expression(again).split("; ")), *changed]))
        )
    if gradients := evidence.stored.case.output_gradients:
        names = tensor_names(first.graph)
        lines = [f"d{names[i]}: {array_text(each)}" for i, each in zip(first.graph.outputs, gradients, strict=False)]
        rows.append(("backward", excerpt("\n".join(lines), 7)))
    if evidence.stored.rewritten and (lines := listing(evidence.stored.rewritten)):
        rows.append(("rewritten", excerpt("\n".join(lines), 14)))
    return rows


def piece_rows(finding: Finding, out: Path) -> list[tuple[str, str]]:
    """Of a case that the oracle cannot judge."""
    files = [file for file in model_files(out / finding.case) if file.is_file()] if finding.case else []
    lines = listing(read_bytes(files[0])) if files and finding.reference else []
    return [("case", excerpt("\n".join(lines), 20))] if lines else []


def _spelled_out(traced: Trace) -> list[str]:
    """Python's notation hides which masks and options spell a slice, and a kernel sees only those."""
    names = tensor_names(traced.graph)
    texts = [
        raw_text(call_verdict.call, [names[index] for index in operator.inputs])
        for operator, call_verdict in zip(traced.graph.operators, traced.call_verdicts, strict=False)
        if SPECS[operator.name].notation and call_verdict.call.options != SPECS[operator.name].options
    ]
    return [text for text in texts if text not in expression(traced)]


def result_rows(finding: Finding, evidence: Evidence | None) -> list[tuple[str, str]]:
    """Expected and received."""
    if evidence is None:
        return []
    verdict, which = evidence.stored.verdict, f"  ({evidence.subject})" if evidence.subject else ""
    if verdict.status == "invalid":
        rows = [("expected", f"a refusal: {verdict.detail}" if verdict.detail else "a refusal")]
    elif verdict.status == "unspecified":
        rows = [("expected", "any answer, or a refusal")]
    elif evidence.due is None:
        rows = [("expected", f"nothing{which}")]
    else:
        rows = [(evidence.due_label, array_text(evidence.due, evidence.first_wrong) + which)]
        rows += bounds_rows(evidence.bounds, evidence.first_wrong)
    failures = {"crash": "a crash", "hang": "no answer in time", "refused": "a refusal", "unsupported": "unsupported"}
    if evidence.got is not None:
        afterwards = f", and then {failures[finding.kind]}" if finding.kind in failures else ""
        return [*rows, ("received", _received_text(evidence.got, evidence) + afterwards)]
    nothing = failures.get(finding.kind, "nothing" if evidence.received else "")
    return [*rows, ("received", nothing)] if nothing else rows


def _received_text(got: Array, evidence: Evidence) -> str:
    text, unwritten = array_text(got, evidence.first_wrong), evidence.unwritten
    if got.size and unwritten.all():
        return f"{type_text(str(got.dtype), got.shape)}, {NEVER_WRITTEN}"
    fills = " and ".join(dict.fromkeys(map(element_text, got[unwritten]))) if unwritten.any() else ""
    return f"{text}, where {fills} is memory that was {NEVER_WRITTEN}" if fills else text


def reason_rows(finding: Finding, message_lines: int = 6) -> list[tuple[str, str]]:
    """All that the report itself says of a finding."""
    rows = [
        ("origin", "\n".join(finding.provenance)),
        ("rule", ": ".join(filter(None, [finding.rule, rule_text(finding.rule)]))),
        ("trigger", "" if finding.reference else f"{needs_text(finding)}  ({hits_text(finding)})"),
        ("against", finding.reference if finding.kind.startswith("wrong") else ""),
        ("change", change_text(finding)),
        ("boundary", finding.boundary),
        ("message", excerpt(finding.message, message_lines)),
        ("others", opinions_text(finding)),
        ("where", finding.where),
        ("note", finding.note),
        ("reach", "" if finding.convertible else "no converter is known to write such a model"),
        ("beware", "intermittent: this case does not fail every time" if finding.intermittent else ""),
    ]
    return [(label, text) for label, text in rows if text]


def all_rows(finding: Finding, evidence: Evidence | None) -> list[tuple[str, str]]:
    return [*case_rows(finding, evidence), *result_rows(finding, evidence), *reason_rows(finding)]


def plain_block(finding: Finding, evidence: Evidence | None, replay: str) -> str:
    """A finding as aligned lines of plain text."""
    lines = [one_line(finding.summary, 400)] if finding.summary else []
    for label, text in [*all_rows(finding, evidence), ("replay", replay)]:
        lines += [f"{'' if i else label:10}{line}" for i, line in enumerate(visible(text).split("\n"))]
    return "\n".join(lines)
