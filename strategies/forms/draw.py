"""How forms are drawn. That happens after the calls are drawn, so it does not change their odds."""

from collections import Counter
from collections.abc import Sequence

from ...model.encoding import Encoding
from ...model.options import converter_omits_table
from ...oracle.forms import OCCASIONAL, has_default_options, lists_missing_bias
from ...oracle.registry import SPECS
from ...oracle.vocabulary import closure
from ..draft import Draft
from ..source import Source
from .transforms import APPLIED_FORMS

# Runtimes differ most in the first two, so those come more often.
_FOR_ANY_CASE = (
    *("shape.dynamic.placeholder", "shape.unknown-rank") * 2,
    *(form for form in APPLIED_FORMS if OCCASIONAL.isdisjoint(closure([form]))),
)
_COMMON_WEIGHT, _RARE_WEIGHT = 2, 10


def with_forms(source: Source, draft: Draft, wanted: Sequence[str] = ()) -> Draft:
    """Many cases stay as the converter would write them. Some get several forms at once, as old files have."""
    count = source.in_proportion({0: 42, 1: 38, 2: 14, 5: 6})
    if not (count or wanted):
        return draft
    common, rare = _applicable_forms(draft)
    choices = (*_FOR_ANY_CASE, *common * _COMMON_WEIGHT, *rare * _RARE_WEIGHT)
    forms = closure([*wanted, *(str(source.pick(choices)) for _ in range(count))]).intersection(APPLIED_FORMS)
    other = draft.with_forms(forms)
    return other if forms <= other.features else other.with_forms(forms & other.features)


def _applicable_forms(draft: Draft) -> tuple[list[str], list[str]]:
    """The conditional forms that this draft can probably take: the common ones, and the rare ones."""
    graph, parameters = draft.assembled.graph, Counter[object]()
    for call in draft.calls:
        values = (call.operands[i].value for i in SPECS[call.op].indices(call, "parameter"))
        parameters.update((value.shape, value.tobytes()) for value in values if value.size)
    has_table = [not converter_omits_table(call.op, call.options) for call in draft.calls]
    is_plain = [has_default_options(call.op, call.options) for call in draft.calls]
    common: dict[tuple[str, ...], object] = {
        ("version.lower", "version.higher", Encoding.OLD_CODE_ONLY): True,
        ("options.added",): not all(has_table),
        ("options.omitted", "options.omitted.foreign"): (True, True) in zip(has_table, is_plain, strict=True),
        ("output.unread", "order.outputs"): len(graph.outputs) > 1,
        ("order.inputs",): len(graph.inputs) > 1,
        (Encoding.UNALIGNED, Encoding.OUTSIDE): any(tensor.data for tensor in graph.tensors),
        (Encoding.IDLE_AXIS,): any(tensor.quantization for tensor in graph.tensors),
        (Encoding.NO_SHAPE_VECTOR,): not all(tensor.shape for tensor in graph.tensors),
    }
    rare: dict[tuple[str, ...], object] = {
        ("params.shared", Encoding.SHARED_BUFFER): parameters.total() > len(parameters),
        ("input.left-out",): any(call.op == "RESHAPE" and len(call.operands) == 1 for call in draft.calls),
        ("bias.unlisted",): any(lists_missing_bias(call.op) and len(call.operands) == 2 for call in draft.calls),
        ("options.no-vector",): any(not call.options.get("squeeze_dims", True) for call in draft.calls),
        ("options.no-bias-type",): any(call.options.get("quantized_bias_type") for call in draft.calls),
        ("version.int16",): any(tensor.dtype == "int16" for tensor in graph.tensors),
        (Encoding.NO_DATA_VECTOR,): any(tensor.data == b"" for tensor in graph.tensors),
    }
    return _present(common), _present(rare)


def _present(conditions: dict[tuple[str, ...], object]) -> list[str]:
    return [form for forms, holds in conditions.items() if holds for form in forms]
