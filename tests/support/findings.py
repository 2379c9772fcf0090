"""Findings with real case folders, for tests of the reports."""

from dataclasses import replace

import numpy as np

from opsieve.conformance.execute.assessment import op_of, suite_of
from opsieve.conformance.results import Finding, Outcomes, Report, Tally
from opsieve.conformance.storage.cases import save_case
from opsieve.oracle import judge
from opsieve.oracle.notation import expression
from opsieve.oracle.verdict import first_trace

from .models import Fed, counting, padding, single

HOSTILE = '<img src=x onerror="alert(1)"></pre> [red]x[/red] \x1b[2J\x1b]0;t\x07\x00 ``` | ]]> \u202e\ud800 &amp;'


def floats(*values):
    return np.array(values, "float32")


def idle_ellipsis():
    """x[..., 1:] of [1, 2]."""
    return single("STRIDED_SLICE", [Fed(counting(2)), [0, 1], [0, 0], [1, 1]], [(1,)], ellipsis_mask=1, end_mask=2)


def padded():
    """[1, 2] becomes [0, 1, 2, 0, 0]."""
    return padding(counting(2))


def negative_padding():
    return single("PAD", [Fed(counting(2)), [[-1, 2]]], [(3,)])


def twice(case):
    return replace(case, feeds=(case.feeds[0], tuple(x + 10 for x in case.feeds[0])))


def backward(case):
    return replace(case, output_gradients=tuple(counting(*case.graph.tensors[i].shape) for i in case.graph.outputs))


def named(case, name):
    tensors = tuple(tensor._replace(name=name) for tensor in case.graph.tensors)
    return replace(case, graph=case.graph._replace(tensors=tensors), files={})


def stored(out, case, received=(), *, name="one", **fields):
    """A finding whose case folder is in `out`."""
    save_case(out / "findings" / name, case, received=received)
    verdict = judge(case)
    facts = {
        "op": op_of(case.graph),
        "suite": suite_of(case, verdict),
        "case": f"findings/{name}",
        "expression": expression(first_trace(verdict)),
    }
    return finding(**facts | fields)


def finding(**fields):
    usual = {"backend": "litert", "op": "PAD", "suite": "valid", "kind": "wrong-value", "trigger": ("rank.1",)}
    return Finding(**usual | {"known": False, "case": "findings/absent"} | fields)


def report_of(*findings, **fields):
    counts = {}
    for each in findings:
        key = each.backend, each.op.split("+")[0], each.suite
        known, new = counts.get(key, (0, 0))
        counts[key] = known + each.known, new + (not each.known)
    usual = {
        "command": "check",
        "seed": 7,
        "cases": 1200,
        "backends": {each.backend: "2.4.1" for each in findings},
        "versions": {"opsieve": "0.1.0"},
        "tallies": tuple(Tally(*key, 1000, 0, *failed) for key, failed in counts.items()),
        "outcomes": (Outcomes("litert"),),
    }
    return Report(findings=findings, **usual | fields)


def hostile_report(out):
    """Every text that a model, a backend or a user can supply holds markup and control characters."""
    texts = dict.fromkeys(("message", "note", "boundary", "where", "expression"), HOSTILE)
    found = stored(
        out,
        named(padded(), HOSTILE.replace("\ud800", "")),
        [[floats(0, 2, 2, 0, 0)]],
        backend=f"cmd:{HOSTILE}",
        trigger=(HOSTILE,),
        summary=f"in short, {HOSTILE}",
        provenance=(HOSTILE,),
        opinions={HOSTILE: HOSTILE},
        **texts,
    )
    others = replace(found, kind="refused"), replace(found, suite="invalid", kind="crash"), replace(found, known=True)
    return report_of(
        found, *others, notes=(HOSTILE,), problems=(HOSTILE,), backends={found.backend: HOSTILE},
        coverage={HOSTILE: {HOSTILE: 0}}, versions={HOSTILE: HOSTILE},
    )  # fmt: skip
