"""How forms are drawn: after the calls, so that they take nothing from the variety of those."""

from collections import Counter
from dataclasses import replace

from ...model.encoding import Encoding
from ...oracle.registry import SPECS
from ...oracle.vocabulary import closure
from ..draft import Draft
from ..source import Source
from .applying import APPLIED_FORMS

# Runtimes differ most in these.
_COMMON = ("shape.dynamic.placeholder", "shape.unknown-rank", "options.omitted", "options.added")
_CHOICES = (*APPLIED_FORMS, *_COMMON, *_COMMON)


def with_forms(source: Source, draft: Draft) -> Draft:
    """Most cases stay as the converter would write them. Some get many forms at once, as old files have."""
    chosen = [source.pick(_CHOICES) for _ in range(source.weighted({0: 66, 1: 22, 2: 8, 6: 4}))]
    if (rare := _rare_occasions(draft)) and source.chance(18):
        chosen.append(source.pick(rare))
    if not chosen:
        return draft
    other = replace(draft, forms=closure(chosen).intersection(APPLIED_FORMS))
    return other if other.forms <= other.features else replace(draft, forms=other.forms & other.features)


def _rare_occasions(draft: Draft) -> list[str]:
    """The forms that this draft can take, and few others can."""
    found: list[str] = []
    parameters = Counter[object]()
    for ruling in draft.rulings or ():
        call = ruling.call
        found += ["output.unread", "order.outputs"] if len(ruling.outputs or ()) > 1 else ()
        found += ["input.left-out"] if len(call.operands) < len(SPECS[call.op].inputs) else ()
        found += ["options.no-vector"] if not call.options.get("squeeze_dims", True) else ()
        found += [Encoding.NO_DATA_VECTOR] if any(x.constant and not x.value.size for x in call.operands) else ()
        values = (call.operands[i].value for i in SPECS[call.op].indices(call, "parameter"))
        parameters.update((value.shape, value.tobytes()) for value in values if value.size)
    if parameters.total() > len(parameters):
        found += ["params.shared", Encoding.SHARED_BUFFER] * 2
    return [str(name) for name in found]
