"""An operator's page, and the index of them all. Every word about an operator comes from the oracle."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...oracle.call import LEFT_OUT, Call, Operand
from ...oracle.call_verdict import CallVerdict, examine
from ...oracle.notation import call_text, option_text, raw_text, type_text, value_text
from ...oracle.registry import FAMILIES, GROUPS, SPECS
from ...oracle.spec import Example, Gap, Input, Meaning, Rule, Spec, Validity
from ...oracle.vocabulary import ARITHMETIC_RULES, COMMON_RULES
from ...strategies.registry import RECIPES
from ..text import listed
from .pages import Block, Code, CodeBlock, Heading, Link, Page, Paragraph, Table, section

_WHOLE = 1000  # elements of an example's tensor: none is cut short
_ARITHMETIC = "These hold for every family but movement. Each operator's page derives the rest of its bound."
_PARTS = (
    ("Inputs", "In the file's order. A parameter says how the others are moved, or computed with."),
    ("Options", "The fields of the operator's options table, with the schema's names and defaults."),
    (
        "Meaning",
        "What a valid call gives. A backend must give that output count, dtype and shape, and the same bits, or "
        "for arithmetic values within the bounds.",
    ),
    ("Feature", "A name for the cases to which a rule applies. Triggers, limits and coverage are stated in features."),
    ("Validity", "What a call must satisfy. A backend must refuse a model that breaks one of these rules."),
    (
        "Unspecified",
        "Where the sources disagree or are silent. Any answer or refusal passes; a crash or hang does not.",
    ),
    ("Examples", "The oracle computed each result when the page was made."),
    ("Sweep", "The boxes of small cases that a sweep runs in full. Combinations that are not valid are left out."),
)


def page_name(op: str) -> str:
    return f"{op.lower()}.md"


def operator_page(spec: Spec) -> Page:
    options = [
        (Code(name), "absent" if value is None else Code(option_text(name, value)))
        for name, value in spec.options.items()
    ]
    boxes = [(f"{len(box):,}", box.description) for box in RECIPES[spec.op].boxes]
    return [
        Heading(1, spec.op),
        Paragraph(spec.rules[0].text),
        Paragraph(["The ", Link("common rules", "README.md#common-rules"), *_and_of_arithmetic(spec), _scope(spec)]),
        *section(2, "Inputs", [Table(("Input", "Role", "Type"), [_input_row(spec, entry) for entry in spec.inputs])]),
        *section(2, "Options", [Table(("Option", "Default"), options)]),
        *section(2, "Examples", (block for example in spec.examples for block in worked(spec, example))),
        *_rules(2, spec.rules),
        *section(2, "Sweep", [Table(("Combinations", "Box"), boxes)]),
    ]


def _and_of_arithmetic(spec: Spec) -> list[str | Link]:
    if not spec.types:
        return [" hold too. "]
    return [" and the ", Link("rules of arithmetic", "README.md#rules-of-arithmetic"), " hold too. "]


def _scope(spec: Spec) -> str:
    if spec.forwards_tensors:
        return "Its tensors may have any type. Unequal quantization on the two sides of a copy is unspecified."
    ranks = f"The suite draws data of rank {listed(dict.fromkeys(map(str, (spec.ranks[0], spec.ranks[-1]))), 'to')}."
    if types := spec.types:
        quantized = f", or quantized {listed(types.quantized, 'or')}" if types.quantized else ""
        same = (
            " Unequal quantization of data and output is unspecified." if types.keep_quantization and quantized else ""
        )
        return f"The data is {listed(types.plain, 'or')}{quantized}.{same}{_schemes(spec)} {ranks}{_only_circle(spec)}"
    unequal = "invalid" if spec.checks_quantization else "unspecified"
    return (
        f"There is {'an output for each part' if spec.many_outputs else 'one output'}. "
        + ("" if spec.requantize else f"Unequal quantization of inputs and outputs is {unequal}. ")
        + ranks
    )


def _schemes(spec: Spec) -> str:
    pairs = (f"{each.weights}{' in blocks' if each.has_blocks else ''} beside {each.data}" for each in spec.schemes)
    return f" The weights may also be {listed(pairs, 'or')}." if spec.schemes else ""


def _only_circle(spec: Spec) -> str:
    return "" if "tflite" in spec.formats else " Only Circle files have this operator."


def _input_row(spec: Spec, entry: Input) -> tuple[Code, str, str]:
    arity = {"one": "", "optional": ", optional", "many": ", one or more"}[entry.arity]
    usual = {"data": "see above" if spec.types else "any", "fill": "the data's"}
    usual |= dict.fromkeys(("weights", "bias", "state"), "see the rules") if spec.family == "recurrent" else {}
    types = listed(entry.dtypes, "or") or usual.get(entry.role, f"see {entry.role}.type")
    return Code(entry.name), entry.role + arity, types


def _rules(level: int, rules: Sequence[Rule]) -> Page:
    meanings: Page = []
    for rule in rules:
        if isinstance(rule, Meaning):
            meanings += [Heading(level + 1, Code(rule.name)), Paragraph(rule.text), *feature_table(rule)]

    def brief(kind: type[Rule], head: str) -> Page:
        alike = [rule for rule in rules if isinstance(rule, kind)]
        features = [table for rule in alike for table in feature_table(rule)]
        return [Table(("Rule", head), [(Code(rule.name), rule.text) for rule in alike]), *features]

    return [
        *section(level, "Meaning", meanings),
        *section(level, "Validity", brief(Validity, "Requires")),
        *section(level, "Unspecified", brief(Gap, "What, and why")),
    ]


def feature_table(rule: Rule) -> Page:
    rows = [(Code(name), text) for name, text in rule.features.items()]
    return [Table(("Feature", "A case has it when"), rows)] if rows else []


def call_verdict_on(spec: Spec, example: Example) -> CallVerdict:
    operands = []
    for position, value in enumerate(example.operands):
        role = spec.input(position).role
        dtype = getattr(value, "dtype", np.int32 if role == "parameter" else np.float32)
        operand = Operand(np.asarray(value, dtype), constant=role not in ("data", "state"), variable=role == "state")
        operands.append(LEFT_OUT if value is None else operand)
    call_verdict = examine(
        Call(spec.op, tuple(operands), {**spec.options, **example.options}, output_dtype=example.output_dtype)
    )
    if call_verdict.status != "valid":
        raise ValueError(f"the {spec.op} example {example.caption!r} is {call_verdict.status}: {call_verdict.rule}")
    return call_verdict


def worked(spec: Spec, example: Example) -> Iterator[Block]:
    call_verdict = call_verdict_on(spec, example)
    call, values = call_verdict.call, call_verdict.values()
    data = dict(zip(spec.indices(call, "data"), _names("x", len(spec.indices(call, "data"))), strict=True))
    data |= {i: spec.input(i).name for i in spec.indices(call, "condition", "weights", "bias", "state")}
    names, results = [data.get(i, "") for i in range(len(call.operands))], _names("y", len(values))
    short, full = call_text(call_verdict, names), raw_text(call, names)

    def line(name: str, value: np.ndarray) -> str:
        return f"{name}: {type_text(str(value.dtype), value.shape)} = {value_text(value, _WHOLE)}"

    lines = [line(name, call.operands[i].value) for i, name in data.items()]
    lines.append(f"{', '.join(results)} = {full}" + (f"  # {short}" if short != full else ""))
    lines += [f"# {line(name, value)}" for name, value in zip(results, values, strict=True)]
    yield Paragraph(f"{example.caption}:")
    yield CodeBlock("\n".join(lines))


def _names(stem: str, count: int) -> list[str]:
    return [f"{stem}{i}" for i in range(count)] if count > 1 else [stem]


def operator_table() -> Table:
    rows = [
        (Link(op, page_name(op)), family, SPECS[op].rules[0].text)
        for family in FAMILIES
        for op in sorted(GROUPS[family])
    ]
    return Table(("Operator", "Family", "What it does"), rows)


def index_page() -> Page:
    return [
        Heading(1, "Operators"),
        Paragraph(
            [
                f"The specification of the {len(SPECS)} operators, as the oracle applies it. Meaning follows "
                "TensorFlow's ops, with TFLite's deliberate extensions. ",
                Code("opsieve explain NAME"),
                " prints any operator, rule or feature. See also ",
                Link("where real runtimes diverge", "../divergences.md"),
                " and ",
                Link("how to add an operator", "../adding-an-operator.md"),
                ".",
            ]
        ),
        operator_table(),
        *section(2, "How to read a page", [Table(("Part", "What it says"), _PARTS)]),
        *section(2, "Common rules", [Paragraph("These hold for every operator."), *_rules(3, COMMON_RULES)]),
        *section(2, "Rules of arithmetic", [Paragraph(_ARITHMETIC), *_rules(3, ARITHMETIC_RULES)]),
    ]
