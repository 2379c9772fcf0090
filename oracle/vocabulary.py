"""Every rule and feature by name, and how features relate to each other."""

from collections.abc import Iterable
from functools import cache

from ..model.dtypes import FLOATS, PACKED, TYPES
from .arithmetic.operand_types import TYPE_RULES
from .arithmetic.result import RESULT_RULES
from .common_checks import GENERAL_RULES
from .forms import FORM_RULES, OCCASIONAL
from .graph_features import CHAIN_RULE, INVOKE_RULE
from .registry import SPECS
from .spec import Rule, Spec, Types
from .traits import MAX_NAMED_RANK, STEPS, TRAIT_RULES

COMMON_RULES: tuple[Rule, ...] = (*TRAIT_RULES, INVOKE_RULE, CHAIN_RULE, *FORM_RULES, *GENERAL_RULES)
ARITHMETIC_RULES: tuple[Rule, ...] = (*RESULT_RULES, *TYPE_RULES)  # common to the operators that compute
RULES: dict[str, Rule] = {
    rule.name: rule
    for rule in (*COMMON_RULES, *ARITHMETIC_RULES, *(rule for spec in SPECS.values() for rule in spec.rules))
}
FEATURES: dict[str, Rule] = {str(name): rule for rule in RULES.values() for name in rule.features}

HIGH_RANKS = ("rank.above-6", "rank.above-8")  # a bug that needs one has outgrown an array of fixed size
_INCIDENTAL = (
    "rank.", "size.", "count.", "params.above-", "axis.not-", "output.scalar", "data.awkward.", "fill.awkward.",
    "chain.from.", "chain.into.", "activation.",
    *(name for spec in SPECS.values() for name in spec.incidental),
)  # fmt: skip
_OF_QUANTIZED_ARITHMETIC = (
    "output.zero-point", "output.saturated", "rescale.up", "weights.zero-point", "bias.int32",
    "operands.scales-differ", "operands.zero-point",
)  # fmt: skip
_ONLY_OF_FLOATS = {"data.negative-zero", "data.awkward.nan", "data.awkward.infinity", "data.awkward.fraction"}
_IMPLIES = {
    "invoke.twice.resized": ("shape.dynamic",),
    "options.omitted": ("options.none",),
    "params.computed": ("params.runtime",),
    "bias.unlisted": ("bias.none",),
    "weights.blocks": ("weights.hybrid", "weights.int4"),
    **dict.fromkeys(_OF_QUANTIZED_ARITHMETIC, ("quantized",)),
} | {name: implied for spec in SPECS.values() for name, implied in spec.implies.items()}


def is_dtype(feature: str) -> bool:
    return feature.startswith("dtype.")


def is_rank(feature: str) -> bool:
    """Such as `rank.3`, and not `rank.above-3`."""
    return feature.startswith("rank.") and feature.removeprefix("rank.").isdecimal()


def is_incidental(feature: str) -> bool:
    """Whether a feature tends to say where a bug became visible, rather than which bug it is."""
    return feature.startswith(_INCIDENTAL) and feature not in HIGH_RANKS


@cache
def is_label(feature: str) -> bool:
    """Even the plainest case has a dtype and a rank, is unquantized, and may have no options table.

    These can only be exchanged for others.
    """
    family, _, rest = feature.partition(".")
    return (
        feature == "options.none"
        or family in ("dtype", "unquantized")
        or (family == "rank" and rest.isdigit() and rest != "0")
    )


@cache
def implied(feature: str) -> frozenset[str]:
    """The other features that every case with this one has."""
    parent, _, last = feature.rpartition(".")
    direct = {*_IMPLIES.get(feature, ()), *([parent] if parent in FEATURES else [])}
    number = last.removeprefix("above-")
    if parent in STEPS and number.isdigit():
        direct |= {f"{parent}.above-{step}" for step in STEPS[parent] if step < int(number)}
    return frozenset(direct.union(*map(implied, direct)))


def closure(features: Iterable[str]) -> frozenset[str]:
    names = frozenset(features)
    return names.union(*map(implied, names))


def essentials(features: Iterable[str]) -> list[str]:
    """The features without those that the others imply, sorted."""
    names = set(features)
    return sorted(names.difference(*map(implied, names)))


def is_discriminating(feature: str) -> bool:
    """Whether a feature tends to say which bug it is."""
    return not is_label(feature) and not is_incidental(feature)


def rule_for(op: str, features: Iterable[str], *, wrong_shape: bool = False) -> Rule:
    """The rule that a wrong answer breaks, given the features that it needs."""
    spec = SPECS.get(op)
    if spec is None:
        return CHAIN_RULE
    default = spec.rules[0]
    if wrong_shape and spec.types:
        features = (name for name in features if not FEATURES[name].only_values)
        default = next((rule for rule in spec.rules if rule.name == "stretch.shapes"), default)
    names = sorted(features, key=lambda name: (not is_discriminating(name), name))
    discriminating = [name for name in names if is_discriminating(name)]
    own = [rule for name in discriminating or names for rule in spec.rules if name in rule.features]
    return next(iter(own or [FEATURES[name] for name in discriminating]), default)


@cache
def reachable(op: str) -> tuple[str, ...]:
    """The features that the `valid` suite is to reach for an operator."""
    spec = SPECS[op]
    if spec.family == "variables":  # its cases are graphs, which lack the features of single calls
        return tuple(str(name) for rule in spec.rules for name in rule.features)
    never = {"invoke.threads", "invoke.unrepeatable", f"rank.above-{spec.ranks[-1]}", *spec.never, *OCCASIONAL}
    never |= {f"rank.{rank}" for rank in range(MAX_NAMED_RANK + 1) if rank not in spec.ranks}
    never |= {f"index.{dtype}" for dtype in ("int8", "int16", "int64") if dtype not in spec.index_types}
    if op not in ("SLICE", "STRIDED_SLICE"):
        never.add(f"size.above-{2**24}")
    if not spec.index_types:
        never |= {"params.runtime", "params.above-127", "invoke.twice.new-params"}
    if not spec.many_outputs and spec.last.arity != "many":
        never.add("count.above-1")
    if spec.last.arity != "many":
        never.add("data.repeated")
    if not spec.has_state:
        never.add("invoke.twice.more")
    if spec.forwards_tensors or spec.has_state:
        never.add("invoke.twice.resized")
    rules = (*spec.rules, *TRAIT_RULES, INVOKE_RULE, *FORM_RULES)
    if spec.types:
        rules += RESULT_RULES
        never |= _never_computed(spec, spec.types)
    else:
        never |= {f"dtype.{name}" for name in PACKED}
    names = [str(name) for rule in rules for name in rule.features]
    return tuple(name for name in names if never.isdisjoint(closure([name])))


def _never_computed(spec: Spec, types: Types) -> set[str]:
    """Further features that an operator which computes does not reach. Its tensors are smaller, as it costs more."""
    never = {"size.above-255", "elements.above-32767", "params.above-127", "count.above-1", "invoke.twice.new-params"}
    never |= {f"dtype.{name}" for name in TYPES if name not in (*types.plain, *types.quantized)}
    if types.keep_quantization or spec.only_picks:
        never |= {"rescale.up", "output.saturated", "output.zero-point"}
    if not any(name in FLOATS for name in spec.dtypes):
        never |= _ONLY_OF_FLOATS
    if spec.dtypes == ("bool",):
        never |= {"data.negative", "data.awkward"}
    is_possible = {
        "weights.hybrid.asymmetric": "asymmetric_quantize_inputs" in spec.options,
        "code.new-field": "tflite" in spec.formats,
        "output.scalar": spec.family != "windows",
        "quantized": bool(types.quantized),
        "output.far": spec.last.role == "bias" or spec.op == "QUANTIZE",
        "output.saturated": not types.output_range or max(map(abs, types.output_range)) != 1,
        "operand.constant": len(spec.inputs) > 1 and spec.input(0).role == spec.input(1).role,
    }
    return never | {feature for feature, possible in is_possible.items() if not possible}
