"""The first cases of a list."""

from opsieve.oracle.registry import GROUPS
from opsieve.strategies.lists import Selection, explored_case, fixed_case


def fixed(op, suite, count, **selection):
    return [draft for n in range(count) if (draft := fixed_case(op, suite, n, Selection(**selection)))]


def explored(op, suite, count, seed, *, rare=False, **selection):
    return [explored_case(op, suite, n, Selection(**selection), seed, rare=rare) for n in range(count)]


def digests(drafts):
    return [draft.case.digest() for draft in drafts]


def always_there(op):
    """The features that even the plainest case has. Recurrent weights are fractions, or the gates would saturate."""
    if op in GROUPS["recurrent"]:
        return {"data.awkward", "data.negative"}
    return {"DEQUANTIZE": {"quantized"}, "CALL_ONCE": {"variable.initialized"}}.get(op, set())
