"""What `opsieve explain` prints: the part of the manual that a name stands for."""

from collections.abc import Iterable
from difflib import get_close_matches

from ...conformance.errors import UsageError
from ...conformance.gate.trigger import Trigger
from ...conformance.storage.toml_table import normalized
from ...oracle.registry import SPECS
from ...oracle.spec import Gap, Meaning, Rule
from ...oracle.vocabulary import ARITHMETIC_RULES, COMMON_RULES, FEATURES, RULES, implied
from ..text import listed
from .operators import call_verdict_on, feature_table, operator_page, operator_table, worked
from .pages import CodeBlock, Heading, Page, Paragraph, Table, section

_EXAMPLES = 2
_NEXT = """\
opsieve explain strided_slice   # an operator: its inputs, examples, rules and features
opsieve explain axis.range      # a rule, as a finding names it
opsieve explain output.empty    # a feature, as a trigger or a profile names it
opsieve explain dtype           # all the names that start so"""


def explanation(word: str | None) -> Page:
    if word is None:
        common = Paragraph(", ".join(rule.name for rule in COMMON_RULES))
        return [
            operator_table(),
            *section(2, "Rules common to all", [common]),
            *section(2, "To go on", [CodeBlock(_NEXT)]),
        ]
    names = {normalized(name): name for name in (*FEATURES, *RULES, *SPECS)}
    name = names.get(normalized(word), "")
    if name in SPECS:
        return operator_page(SPECS[name])
    if name:
        return _rule_page(RULES[name]) if name in RULES else _feature_page(name)
    prefix = normalized(word).removesuffix(".") + "."
    if family := [name for spelling, name in names.items() if spelling.startswith(prefix)]:
        rows = [
            (name, "rule", RULES[name].text) if name in RULES else (name, "feature", FEATURES[name].features[name])
            for name in family
        ]
        return [Table(("Name", "Kind", "Says"), rows)]
    nearest = get_close_matches(normalized(word)[:100], names, n=1, cutoff=0.5)
    hint = f"did you mean {names[nearest[0]]!r}?" if nearest else "`opsieve explain` lists the operators"
    raise UsageError(f"no operator, rule or feature is called {word!r}; {hint}")


def _owners(rule: Rule) -> str:
    if rule in ARITHMETIC_RULES:
        return "every operator that computes"
    return "every operator" if rule in COMMON_RULES else listed(sorted(op for op in SPECS if rule in SPECS[op].rules))


def _rule_page(rule: Rule) -> Page:
    if isinstance(rule, Meaning):
        kind = "A backend must give what this rule says."
    elif isinstance(rule, Gap):
        kind = "The result is unspecified: any answer or refusal passes, but a crash or a hang does not."
    else:
        kind = "A model that breaks this rule is invalid, and a backend must refuse it."
    return [
        Heading(1, f"{rule.name}, a rule of {_owners(rule)}"),
        Paragraph(rule.text),
        Paragraph(kind),
        *feature_table(rule),
        *(() if rule in COMMON_RULES else _examples(rule.features)),
    ]


def _feature_page(name: str) -> Page:
    rule = FEATURES[name]
    remarks = [f"A case that has it also has {listed(sorted(implied(name)))}."] if implied(name) else []
    remarks += ["A profile may name it in a limit."] if Trigger((name,)).is_limit else []
    return [
        Heading(1, f"{name}, a feature of {_owners(rule)}"),
        Paragraph(" ".join([rule.features[name], *remarks])),
        Paragraph(f"Its rule is {rule.name}: {rule.text}"),
        *_examples([name]),
    ]


def _examples(features: Iterable[str]) -> Page:
    """The first worked examples that have one of these features."""
    wanted = set(features)
    found = [
        (spec, example)
        for spec in SPECS.values()
        for example in spec.examples
        if not wanted.isdisjoint(call_verdict_on(spec, example).features)
    ]
    return section(2, "Examples", (block for pair in found[:_EXAMPLES] for block in worked(*pair)))
