"""Giving a case another form: the same operators on the same values, wired or written in another way.

A form that does not apply to a case leaves it unchanged. `oracle/forms.py` defines and detects each form.
"""

from collections.abc import Callable, Collection
from typing import Any

from ...model import Case, Graph, Operator, Tensor
from ...model.encoding import Encoding
from ...model.graph import ABSENT
from ...model.options import converter_omits_table, own_table
from ...model.versions import operator_version, table_version
from ...model.wiring import with_tensors
from ...model.writer import encode
from ...oracle.arithmetic.weights import STATED_BIAS_TYPES
from ...oracle.forms import has_default_options, parameter_reads, reads_as, tensor_kinds
from ...oracle.registry import SPECS
from ...oracle.vocabulary import closure
from ..recipe import resized_scales
from ..values import plain

Transform = Callable[[Case], Case]

_STEMS = ("input", "constant", "result")


def in_forms(case: Case, forms: Collection[str] = ()) -> Case:
    """The case as TensorFlow's converter would write it, but for these forms."""
    if not forms:
        return _arranged(case, backwards=False)
    for name, transform in _BEFORE_ARRANGING.items():
        case = transform(case) if name in forms else case
    case = _arranged(case, "order.tensors" in forms)
    for name, transform in _AFTER_ARRANGING.items():
        case = transform(case) if name in forms else case
    encoding = [each for each in Encoding if each in forms]
    if not encoding:
        return case
    return Case(case.graph, case.feeds, files={case.formats[0]: encode(case.graph, case.formats[0], encoding)})


def without_form(forms: frozenset[str], form: str) -> frozenset[str]:
    """Removes the form, and those that depend on it."""
    return frozenset(other for other in forms if form not in closure([other]))


def _with(case: Case, **fields: Any) -> Case:
    return Case(case.graph._replace(**fields), case.feeds)


def _arranged(case: Case, backwards: bool) -> Case:
    """Inputs first, then constants, then results, each with a name of its own."""
    graph, kinds = case.graph, tensor_kinds(case.graph)
    order = sorted(range(len(kinds)), key=kinds.__getitem__, reverse=backwards)
    tensors = [graph.tensors[old]._replace(name=f"{_STEMS[kinds[old]]}_{new}") for new, old in enumerate(order)]
    return Case(with_tensors(graph, tensors, {old: new for new, old in enumerate(order)}), case.feeds)


def _shared_parameters(case: Case) -> Case:
    graph, fed = case.graph, dict(zip(case.graph.inputs, zip(*case.feeds, strict=True), strict=True))
    firsts: dict[object, int] = {}
    same = {
        index: firsts.setdefault((graph.tensors[index], *(x.tobytes() for x in fed.get(index, ()))), index)
        for index in parameter_reads(graph.operators)
        if index in fed or graph.tensors[index].data is not None
    }
    kept = [index for index in range(len(graph.tensors)) if same.get(index, index) == index]
    numbers = {index: kept.index(same.get(index, index)) for index in range(len(graph.tensors))}
    inputs = tuple(index for index in graph.inputs if index in kept)
    shared = with_tensors(graph._replace(inputs=inputs), [graph.tensors[index] for index in kept], numbers)
    return Case(shared, tuple(tuple(fed[index][run] for index in inputs) for run in range(len(case.feeds))))


def _unread_outputs(case: Case) -> Case:
    """Drops every second output, starting with the first. A kernel that skips one then misplaces the next."""
    return _with(case, outputs=case.graph.outputs[1::2] or case.graph.outputs)


def _spare(graph: Graph) -> Tensor:
    like = graph.tensors[
        next(i for each in graph.operators[::-1] for i in each.outputs[:1] if graph.tensors[i].dtype != "resource")
    ]
    return Tensor(like.dtype, (2,), like.quantization and resized_scales(like.quantization, ()))


def _unused_tensor(case: Case) -> Case:
    return _with(case, tensors=(*case.graph.tensors, _spare(case.graph)))


def _unread_input(case: Case) -> Case:
    graph, spare = case.graph, _spare(case.graph)
    graph = graph._replace(tensors=(*graph.tensors, spare), inputs=(*graph.inputs, len(graph.tensors)))
    return Case(graph, tuple((*feed, plain(spare.dtype, spare.shape, 90)) for feed in case.feeds))


def _constant_output(case: Case) -> Case:
    graph, spare = case.graph, _spare(case.graph)
    constant = Tensor.constant(plain(spare.dtype, spare.shape, 70), spare.quantization)
    return _with(case, tensors=(*graph.tensors, constant), outputs=(*graph.outputs, len(graph.tensors)))


def _fed_data(graph: Graph) -> list[int]:
    read = {*reads_as(graph.operators, "data")} - {*parameter_reads(graph.operators)}
    return [index for index in graph.inputs if index in read and _may_be_open(graph.tensors[index])]


def _results(graph: Graph) -> list[int]:
    return [i for operator in graph.operators for i in operator.outputs if _may_be_open(graph.tensors[i])]


def _may_be_open(tensor: Tensor) -> bool:
    """Whether its sizes may be -1. Not with per-axis scales, which must match the stored shape."""
    return tensor.quantization is None or tensor.quantization.is_per_tensor


def _tensors(choose: Callable[[Graph], Collection[int]], change: Callable[[Tensor], Tensor]) -> Transform:
    def transform(case: Case) -> Case:
        chosen = set(choose(case.graph))
        return _with(case, tensors=tuple(change(t) if i in chosen else t for i, t in enumerate(case.graph.tensors)))

    return transform


def _all(graph: Graph) -> range:
    return range(len(graph.tensors))


def _dynamic(case: Case) -> Case:
    """As the converter writes a model of any batch size, run on a batch of one. Fed parameters make all sizes -1."""
    graph = case.graph
    is_fed = any(graph.tensors[index].data is None for index in parameter_reads(graph.operators))

    def of_input(tensor: Tensor) -> Tensor:
        return _opened(tensor, [axis for axis, size in enumerate(tensor.shape) if size == 1][:1])

    def of_result(tensor: Tensor) -> Tensor:
        first = [axis for axis, size in enumerate(tensor.shape) if size != 1][:1]
        return _opened(tensor, range(len(tensor.shape)) if is_fed else [0, *first])

    return _tensors(_results, of_result)(_tensors(_fed_data, of_input)(case))


def _opened(tensor: Tensor, axes: Collection[int]) -> Tensor:
    signature = tuple(-1 if axis in axes else size for axis, size in enumerate(tensor.signature or tensor.shape))
    return tensor._replace(signature=signature) if -1 in signature else tensor


def _placeholder(tensor: Tensor) -> Tensor:
    return tensor._replace(shape=tuple(map(abs, tensor.signature or tensor.shape)))


def _all_placeholders(tensor: Tensor) -> Tensor:
    return _placeholder(_opened(tensor, range(len(tensor.shape))))


def _unknown_rank(tensor: Tensor) -> Tensor:
    return tensor._replace(shape=(), signature=None, has_rank=False) if tensor.shape else tensor


def _fixed_signature(tensor: Tensor) -> Tensor:
    return tensor._replace(signature=tensor.signature or tensor.shape or None) if tensor.data is None else tensor


def _operators(change: Callable[[Operator, Graph], Operator]) -> Transform:
    return lambda case: _with(case, operators=tuple(change(each, case.graph) for each in case.graph.operators))


def _left_out_input(operator: Operator, _: Graph) -> Operator:
    lacks = operator.name == "RESHAPE" and len(operator.inputs) == 1
    return operator._replace(inputs=(*operator.inputs, ABSENT)) if lacks else operator


def _unlisted_bias(operator: Operator, _: Graph) -> Operator:
    lacks = SPECS[operator.name].last.role == "bias" and operator.inputs[-1] == ABSENT
    return operator._replace(inputs=operator.inputs[:-1]) if lacks else operator


def _table(usually_none: bool, name: Callable[[str], str]) -> Transform:
    """Another table, or none, for the operators whose options are all defaults."""

    def change(operator: Operator, _: Graph) -> Operator:
        defaults = SPECS[operator.name].options
        is_default = has_default_options(operator.name, operator.options) and operator.options.get("new_shape") is None
        if (
            is_default
            and not SPECS[operator.name].needs_trace
            and converter_omits_table(operator.name, defaults) == usually_none
        ):
            return operator._replace(table=name(operator.name), options=defaults)
        return operator

    return _operators(change)


def _no_vector(operator: Operator, _: Graph) -> Operator:
    return operator._replace(options={"squeeze_dims": None}) if operator.options.get("squeeze_dims") == () else operator


def _no_bias_type(operator: Operator, _: Graph) -> Operator:
    """Clears the option only for an int64 bias. Some kernels need it to read an int32 one."""
    is_wide = operator.options.get("quantized_bias_type") == STATED_BIAS_TYPES["int64"]
    return operator._replace(options={**operator.options, "quantized_bias_type": 0}) if is_wide else operator


def _version_for_int16(operator: Operator, graph: Graph) -> Operator:
    return operator._replace(version=max(operator_version(operator, graph), table_version(operator, graph)))


def _first_version(operator: Operator, _: Graph) -> Operator:
    return operator._replace(version=2 if operator.name == "BROADCAST_TO" else 1)


def _version_for_int8(operator: Operator, graph: Graph) -> Operator:
    """The version that the operator would need for int8, which every runtime with the operator supports."""
    as_int8 = graph._replace(tensors=tuple(tensor._replace(dtype="int8") for tensor in graph.tensors))
    return operator._replace(version=max(operator_version(operator, each) for each in (graph, as_int8)))


# In the order in which they are applied. A form comes after the one that its name extends, which it needs.
_BEFORE_ARRANGING: dict[str, Transform] = {
    "params.shared": _shared_parameters,
    "output.unread": _unread_outputs,
    "order.outputs": lambda case: _with(case, outputs=case.graph.outputs[::-1]),
    "output.repeated": lambda case: _with(case, outputs=(*case.graph.outputs, case.graph.outputs[0])),
    "output.is-input": lambda case: _with(case, outputs=(*case.graph.outputs, *_fed_data(case.graph)[:1])),
    "output.constant": _constant_output,
    "input.unread": _unread_input,
    "tensor.unused": _unused_tensor,
    "input.left-out": _operators(_left_out_input),
    "bias.unlisted": _operators(_unlisted_bias),
    "shape.fixed-signature": _tensors(_all, _fixed_signature),
    Encoding.NO_RANK_FLAG: _tensors(_all, lambda tensor: tensor._replace(has_rank=bool(tensor.shape))),
    "shape.dynamic": _dynamic,
    "shape.dynamic.placeholder": _tensors(_results, _placeholder),
    "shape.dynamic.placeholder.input": _tensors(lambda graph: _fed_data(graph) + _results(graph), _all_placeholders),
    "shape.unknown-rank": _tensors(_results, _unknown_rank),
    "shape.unknown-rank.input": _tensors(_fed_data, _unknown_rank),
    "options.no-vector": _operators(_no_vector),
    "options.no-bias-type": _operators(_no_bias_type),
    "options.added": _table(True, own_table),
    "options.omitted": _table(False, lambda _: ""),
    "options.omitted.foreign": _table(False, lambda _: "AbsOptions"),
    "version.int16": _operators(_version_for_int16),
    "version.higher": _operators(_version_for_int8),
    "version.lower": _operators(_first_version),
}
_AFTER_ARRANGING: dict[str, Transform] = {
    "order.inputs": lambda case: Case(
        case.graph._replace(inputs=case.graph.inputs[::-1]), tuple(feed[::-1] for feed in case.feeds)
    ),
    "names.repeated": _tensors(_all, lambda tensor: tensor._replace(name="tensor")),
    "names.empty": _tensors(_all, lambda tensor: tensor._replace(name="")),
}
APPLIED_FORMS: tuple[str, ...] = tuple(
    dict.fromkeys(map(str, (*_BEFORE_ARRANGING, "order.tensors", *_AFTER_ARRANGING, *Encoding)))
)
