"""Forms: the ways of wiring a graph and of writing it to a file, none of which changes what it computes.

What TensorFlow's converter writes for a model of fixed shapes has none of these features, but for `options.none`.
"""

from collections.abc import Iterable, Iterator

from ..model import Case, Graph, Operator, Tensor
from ..model.encoding import Encoding
from ..model.graph import ABSENT, Options, Shape
from ..model.options import converter_omits_table, is_own_table, portable_options
from ..model.versions import operator_version, table_version
from ..model.wiring import computed_tensors
from .arithmetic.weights import STATED_BIAS_TYPES
from .call import Call
from .call_verdict import CallVerdict
from .registry import SPECS, data_of
from .spec import Meaning

FORM_RULES = (
    Meaning(
        "form.wiring",
        "A tensor may be shared, left unused, or listed in any place and order. Operators compute the same.",
        {
            "params.shared": "One tensor is the parameter in several places.",
            "params.computed": "A parameter is the output of another operator.",
            "input.left-out": "An input that may be missing is given as the index -1.",
            "bias.unlisted": "A missing bias has no place among the inputs, where TFLite gives it the index -1.",
            "input.unread": "Nothing reads one of the graph's inputs.",
            "output.unread": "An operator has an output that nothing reads, and that is no graph output.",
            "output.repeated": "The graph lists one tensor twice among its outputs.",
            "output.is-input": "A graph input is also a graph output.",
            "output.constant": "A constant is a graph output.",
            "tensor.unused": "A tensor is neither read nor written.",
            "order.tensors": "The tensors are not numbered inputs first, then constants, then results.",
            "order.inputs": "The graph does not list its inputs in the order of their numbers.",
            "order.outputs": "The graph does not list its results in the order of their numbers.",
        },
    ),
    Meaning(
        "form.shape",
        "A stored size counts for nothing where the shape_signature has -1, nor does an empty shape without has_rank.",
        {
            "shape.dynamic.placeholder": "A tensor stores a size, usually 1, under a -1, and really has another.",
            "shape.dynamic.placeholder.input": "That tensor is a graph input, which must be resized before it is fed.",
            "shape.unknown-rank": "A tensor that is no scalar has an empty shape, without has_rank.",
            "shape.unknown-rank.input": "That tensor is a graph input.",
            "shape.fixed-signature": "A tensor has a shape_signature without a -1.",
            Encoding.NO_RANK_FLAG: "A tensor of known rank lacks has_rank, as in files older than that field.",
            Encoding.NO_SHAPE_VECTOR: "An empty shape is left out, rather than stored as an empty vector.",
        },
    ),
    Meaning(
        "form.operator",
        "A missing options table, or another operator's, means the default options. An operator's code is the larger "
        "of its two fields, and its version does not change its meaning.",
        {
            "options.none": "An operator has no options table of its own.",
            "options.omitted": "An operator lacks the table that the converter writes; all its options are defaults.",
            "options.omitted.foreign": "It has another operator's table instead.",
            "options.added": "An operator has an empty table where the converter writes none.",
            "options.no-vector": "An options table leaves out an empty vector, as only the 16x8 quantizer does.",
            "options.no-bias-type": "The table leaves out quantized_bias_type for int16 data, as in older files.",
            "version.lower": "An operator has a lower version than the converter gives it.",
            "version.int16": "An operator has the higher version that TFLite has for int16, and the converter omits.",
            "version.higher": "An operator has a higher version than the converter or TFLite gives it.",
            Encoding.OLD_CODE_ONLY: "An operator's code is only in deprecated_builtin_code, as in older files.",
            Encoding.NEW_CODE_ONLY: "An operator's code is only in builtin_code. A Circle file keeps both.",
            Encoding.UNUSED_CODE: "The file lists an operator code that no operator uses.",
        },
    ),
    Meaning(
        "form.buffer",
        "A tensor is constant if its buffer has data, wherever that lies and whatever else names it.",
        {
            Encoding.BUFFER_ZERO: "A tensor without data names buffer 0, rather than an empty one of its own.",
            Encoding.SHARED_BUFFER: "Several tensors name one buffer.",
            Encoding.UNUSED_BUFFER: "Nothing names one of the buffers.",
            Encoding.UNALIGNED: "A constant's data is not aligned to 16 bytes.",
            Encoding.OUTSIDE: "A constant's data lies after the flatbuffer, as in files of over 2 GB.",
            Encoding.NO_DATA_VECTOR: "An empty constant has no data vector, rather than an empty one.",
        },
    ),
    Meaning(
        "form.file",
        "Names, signatures, metadata, calibration ranges and subgraphs that nothing calls change no result.",
        {
            "names.empty": "A tensor's name is empty.",
            Encoding.NO_NAMES: "A tensor has no name field at all.",
            "names.repeated": "Several tensors have one name.",
            Encoding.NO_SIGNATURE: "The file has no signature.",
            Encoding.NO_DESCRIPTION: "The file has no description, or a subgraph has no name field.",
            Encoding.METADATA: "The file has metadata.",
            Encoding.SUBGRAPHS: "The file has a subgraph that nothing calls.",
            Encoding.STORED_DEFAULTS: "Fields that hold their default are stored all the same.",
            Encoding.NO_QUANTIZATION_TABLE: "An unquantized tensor has no quantization table, not even an empty one.",
            Encoding.EMPTY_QUANTIZATION_VECTORS: "A quantization table has empty vectors.",
            Encoding.RANGES: "A quantization table has a min and a max.",
            Encoding.IDLE_AXIS: "A quantized_dimension is set, though there is only one scale.",
        },
    ),
)
FORMS = frozenset(str(name) for rule in FORM_RULES for name in rule.features)

# With these, a tensor's real shape is not the stored one.
UNSTORED_SHAPES = ("shape.dynamic.placeholder", "shape.unknown-rank")
# The schema allows these, but no converter is known to write them.
HANDMADE = frozenset({
    "input.left-out", "tensor.unused", "options.omitted", "names.repeated", Encoding.NEW_CODE_ONLY,
    Encoding.UNUSED_CODE, Encoding.NO_DATA_VECTOR,
})  # fmt: skip
# A runtime may refuse these.
BEYOND_TFLITE = {
    "input.left-out": "an input is -1, and TFLite defines none of this operator's as optional",
    "bias.unlisted": "a missing bias is not listed, and TFLite's definition gives it the index -1",
    "options.omitted.foreign": "an operator has another one's options table",
    "version.higher": "an operator has a higher version than it needs, and a runtime need not know that one",
}
# These apply only to some operators, or to few cases.
OCCASIONAL = frozenset({
    "params.shared", "params.computed", "input.left-out", "bias.unlisted", "output.unread", "order.inputs",
    "order.outputs", "options.no-bias-type", "version.int16",
    "options.none", "options.added", "options.omitted", "options.no-vector", "version.lower", "version.higher",
    Encoding.SHARED_BUFFER, Encoding.NO_DATA_VECTOR, Encoding.NO_SHAPE_VECTOR, Encoding.OLD_CODE_ONLY,
    Encoding.UNALIGNED, Encoding.OUTSIDE, Encoding.IDLE_AXIS,
})  # fmt: skip


def tensor_kinds(graph: Graph) -> list[int]:
    """For each tensor, where the converter numbers it: 0 among the inputs, 1 the constants, and 2 the rest."""
    kinds = [2 if tensor.data is None else 1 for tensor in graph.tensors]
    for index in graph.inputs:
        kinds[index] = 0
    return kinds


def reads_as(operators: Iterable[Operator], *roles: str) -> list[int]:
    """The tensor in each place that has one of these roles."""
    return [
        index
        for operator in operators
        for position, index in enumerate(operator.inputs)
        if index != ABSENT and SPECS[operator.name].input(position).role in roles
    ]


def parameter_reads(operators: Iterable[Operator]) -> list[int]:
    """The tensor in each place that takes a parameter or a fill value."""
    return reads_as(operators, "parameter", "fill")


def graph_forms(case: Case) -> list[str]:
    """The forms that belong to no one operator."""
    graph = case.graph
    tensors, inputs, outputs = graph.tensors, graph.inputs, graph.outputs
    read = {index for operator in graph.operators for index in (*operator.inputs, *operator.intermediates)}
    computed = computed_tensors(graph)
    names, kinds = [tensor.name for tensor in tensors if tensor.name], tensor_kinds(graph)
    output_kinds = [kinds[index] for index in outputs]
    results, parameters = [*dict.fromkeys(i for i in outputs if i in computed)], parameter_reads(graph.operators)
    found = {
        "params.shared": len(set(parameters)) < len(parameters),
        "params.computed": not computed.isdisjoint(parameters),
        "input.unread": not read.union(outputs).issuperset(inputs),
        "output.unread": not read.union(outputs).issuperset(computed),
        "output.repeated": len(set(outputs)) < len(outputs),
        "output.is-input": 0 in output_kinds,
        "output.constant": 1 in output_kinds,
        "tensor.unused": len(read.union(computed, inputs, outputs) - {ABSENT}) < len(tensors),
        "order.tensors": kinds != sorted(kinds),
        "order.inputs": list(inputs) != sorted(inputs),
        "order.outputs": results != sorted(results),
        "names.empty": len(names) < len(tensors),
        "names.repeated": len(set(names)) < len(names),
        "shape.fixed-signature": any(tensor.signature and -1 not in tensor.signature for tensor in tensors),
    }
    return [name for name, present in found.items() if present] + sorted(map(str, case.encoding))


def operator_forms(graph: Graph, operator: Operator, call_verdict: CallVerdict) -> list[str]:
    """The forms of one operator and its tensors, given its call verdict in the first invocation."""
    found = list(_table_forms(operator))
    if "options.none" not in found and _lacks_bias_type(operator, call_verdict.call):
        found.append("options.no-bias-type")
    if SPECS[operator.name].last.role == "bias":
        if lists_missing_bias(operator.name) and len(operator.inputs) == 2:
            found.append("bias.unlisted")
    elif ABSENT in operator.inputs and not SPECS[operator.name].keeps_absent_inputs:
        found.append("input.left-out")
    found += _version_forms(operator, graph)
    shapes = {index: x.shape for index, x in zip(operator.inputs, call_verdict.call.operands, strict=False)}
    shapes |= {index: y.shape for index, y in zip(operator.outputs, call_verdict.outputs or (), strict=False)}
    for index, shape in shapes.items():
        if index != ABSENT and ((tensor := graph.tensors[index]).shape != shape or not tensor.has_rank):
            found += _shape_forms(tensor, shape, index in graph.inputs)
    return found


def lists_missing_bias(op: str) -> bool:
    """Whether TFLite lists a missing bias as the index -1."""
    return SPECS[op].last.role == "bias" and op != "TRANSPOSE_CONV"


def has_default_options(op: str, options: Options) -> bool:
    """Whether each option has its default value, or one that means the same."""
    defaults = {**SPECS[op].options, "quantized_bias_type": STATED_BIAS_TYPES["int64"]}
    return all(not value or value == defaults.get(name) for name, value in options.items())


def _lacks_bias_type(operator: Operator, call: Call) -> bool:
    spec = SPECS[operator.name]
    is_unset = "quantized_bias_type" in spec.options and not operator.options.get("quantized_bias_type")
    return is_unset and len(call.operands) > spec.data_index and data_of(call).dtype == "int16"


def _version_forms(operator: Operator, graph: Graph) -> list[str]:
    if operator.version is None:
        return []
    usual = operator_version(operator._replace(version=None), graph)
    if operator.version <= usual:
        return ["version.lower"] if operator.version < usual else []
    return ["version.int16" if operator.version <= table_version(operator, graph) else "version.higher"]


def _table_forms(operator: Operator) -> Iterator[str]:
    usually_none = converter_omits_table(operator.name, operator.options)
    has_table = not usually_none if operator.table is None else is_own_table(operator.name, operator.table)
    if has_table and usually_none:
        yield "options.added"
    elif has_table and None in portable_options(operator.options).values():
        yield "options.no-vector"
    elif not has_table:
        yield "options.none"
        if operator.table or not usually_none:
            yield "options.omitted"
        if operator.table:
            yield "options.omitted.foreign"


def _shape_forms(tensor: Tensor, shape: Shape, is_input: bool) -> tuple[str, ...]:
    if tensor.signature and -1 in tensor.signature:
        form = "shape.dynamic.placeholder"
    elif tensor.shape or tensor.has_rank:
        return ()
    elif shape:
        form = "shape.unknown-rank"
    else:
        return ("shape.no-rank-flag",)
    return (form, f"{form}.input") if is_input else (form,)
