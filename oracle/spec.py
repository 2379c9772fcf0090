"""The form in which an operator is specified."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from ..model.dtypes import DTYPES
from ..model.graph import Array, Format
from ..model.schema import formats_with
from .call import LEFT_OUT, Call, Operand
from .index_map import Output
from .notes import Notes

if TYPE_CHECKING:
    from .arithmetic.result import Computed


class Input(NamedTuple):
    """One input of an operator. Data and fill are moved to the outputs, or computed with; a parameter says how."""

    name: str
    role: Literal["data", "parameter", "fill", "weights", "bias", "condition", "state", "handle"] = "data"
    dtypes: tuple[str, ...] = ()  # of a parameter or a condition
    arity: Literal["one", "optional", "many"] = "one"  # only the last input may be "many"
    decides: bool = False  # its values decide the output's shape, or whether the call is valid


def parameter(name: str, *dtypes: str, optional: bool = False) -> Input:
    return Input(name, "parameter", dtypes or ("int32", "int64"), "optional" if optional else "one", True)


class Types(NamedTuple):
    """The data that an operator which computes is specified for."""

    plain: tuple[str, ...]
    quantized: tuple[str, ...]
    keep_quantization: bool = False  # all its data and its output have one scale and zero point
    mixed: bool = False  # some runtimes take operands of two types
    many_scales: bool = False  # its data may have a scale for each slice or block, and its own rules check that
    converts: bool = False  # the output's type is not the data's, and its own rules check it
    output_range: tuple[float, float] | None = None  # which a quantized output must span, whatever the data
    widens: tuple[str, str] | None = None  # data of the first type may have an output of the second

    def admit(self, dtype: str, quantized: bool) -> bool:
        return dtype in (self.quantized if quantized else self.plain)


class Scheme(NamedTuple):
    """A way of quantizing weights, beside data of some type."""

    data: str
    weights: str
    has_blocks: bool = False

    @property
    def is_hybrid(self) -> bool:
        return self.data == "float32" != self.weights


@dataclass(frozen=True)
class Rule:
    """A named statement, with the features that mark the cases to which it applies."""

    name: str
    text: str
    features: Mapping[str, str] = field(default_factory=dict)
    only_values: bool = False  # of an operator that computes, it says nothing of the output's shape


class Meaning(Rule):
    """What a valid call gives."""


class Validity(Rule):
    """What a call must satisfy."""


class Gap(Rule):
    """What is left unspecified, and why."""


def result_rule(op: str, text: str) -> Meaning:
    """Named after the operator, such as `leaky-relu.result`."""
    return Meaning(f"{op.lower().replace('_', '-')}.result", text)


class Example:
    """A worked example for the manual. Lists become float32 data and int32 parameters.

    `to` is the output's type, where the call states it.
    """

    def __init__(self, caption: str, *operands: Any, **options: Any) -> None:
        self.caption, self.operands, self.output_dtype, self.options = caption, operands, options.pop("to", ""), options


@dataclass(frozen=True, eq=False)
class Spec:
    op: str
    inputs: tuple[Input, ...]
    outputs: Callable[[Call, Notes], Sequence["Output | Computed"]]  # applies the rules
    rules: tuple[Rule, ...]  # the first says what the operator does
    examples: tuple[Example, ...]
    options: Mapping[str, Any] = field(default_factory=dict)  # with the schema's defaults
    ranks: range = range(7)  # of the first data input, as far as the suite goes
    many_outputs: bool = False
    checks_quantization: bool = False  # unequal quantization is invalid; otherwise it is unspecified
    # Given when values are not just copied. The operator's own rules then check unequal quantization.
    requantize: Callable[[Call, Operand], Array] | None = None
    notation: Callable[[Call], str] | None = None  # a valid call as Python, where a function call reads badly
    # Features that only say where a bug became visible. Triggers that differ only in these are one bug.
    incidental: tuple[str, ...] = ()
    # Beyond what the names say: `a.b` implies `a`, and `a.above-7` implies `a.above-3`.
    implies: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    never: tuple[str, ...] = ()  # shared features that no valid call of this operator has
    family: str = "movement"
    types: Types | None = None  # given for an operator that computes; one that only moves data takes any
    schemes: tuple[Scheme, ...] = ()  # besides those of `WEIGHT_TYPES`
    only_picks: bool = False  # it computes, but only by choosing or comparing, so it has no error to measure
    may_refuse: Callable[[Call], str] = lambda _call: ""  # why a runtime may refuse a valid call, if it may

    @cached_property
    def dtypes(self) -> tuple[str, ...]:
        return tuple(name for name in DTYPES if not self.types or name in (*self.types.plain, *self.types.quantized))

    @property
    def formats(self) -> tuple[Format, ...]:
        return formats_with(self.op)

    @property
    def reads_int32_scale(self) -> bool:
        return bool(self.types and "int32" in self.types.quantized)

    @cached_property
    def forwards_tensors(self) -> bool:
        """Whether it passes tensors of any type to a variable or a subgraph, and so checks their types itself."""
        return self.family in ("variables", "control")

    @cached_property
    def needs_trace(self) -> bool:
        """Whether a call of it can depend on earlier ones, or on earlier invocations."""
        return self.forwards_tensors or self.family == "recurrent"

    @cached_property
    def has_state(self) -> bool:
        return self.family == "variables" or any(entry.role == "state" for entry in self.inputs)

    @cached_property
    def keeps_absent_inputs(self) -> bool:
        """Whether an input before the last is optional. One that is left out is then the operand `LEFT_OUT`."""
        return any(entry.arity == "optional" for entry in self.inputs[:-1])

    @cached_property
    def fewest_inputs(self) -> int:
        may_lack = ("optional", "many") if self.op == "IF" else ("optional",)  # a branch needs no inputs
        return max((i + 1 for i, entry in enumerate(self.inputs) if entry.arity not in may_lack), default=0)

    @cached_property
    def last(self) -> Input:
        return self.inputs[-1] if self.inputs else Input("surplus", "handle")

    def input(self, index: int) -> Input:
        return self.inputs[index] if index < len(self.inputs) else self.last

    def entries(self, call: Call) -> tuple[Input, ...]:
        """The `Input` of each of the call's operands."""
        return _entries(self, len(call.operands))

    def indices(self, call: Call, *roles: str) -> tuple[int, ...]:
        """The positions of the call's operands that have one of these roles."""
        found = _indices(self, len(call.operands), roles)
        return tuple(i for i in found if not call.operands[i].absent) if self.keeps_absent_inputs else found

    def deciding(self, call: Call) -> list[int]:
        """The positions of the parameters, and of the data that acts as one."""
        return [i for i, entry in enumerate(self.entries(call)) if entry.decides]

    @cached_property
    def index_types(self) -> tuple[str, ...]:
        """The types that one parameter or another may have."""
        return tuple(
            dict.fromkeys(dtype for entry in self.inputs if entry.role == "parameter" for dtype in entry.dtypes)
        )

    @cached_property
    def data_index(self) -> int:
        """The position of the first data input; beyond the last, if there is none."""
        return next((i for i, entry in enumerate(self.inputs) if entry.role == "data"), len(self.inputs))

    def data(self, call: Call) -> Operand:
        return call.operands[self.data_index] if self.data_index < len(call.operands) else LEFT_OUT


@lru_cache(maxsize=1024)
def _entries(spec: Spec, count: int) -> tuple[Input, ...]:
    return tuple(map(spec.input, range(count)))


@lru_cache(maxsize=1024)
def _indices(spec: Spec, count: int, roles: tuple[str, ...]) -> tuple[int, ...]:
    return tuple(i for i, entry in enumerate(_entries(spec, count)) if entry.role in roles)
