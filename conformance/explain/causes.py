"""Causes: findings of any operators that look like one bug, ranked by how much they matter.

They only arrange a report. The gate works on cases, so a wrong grouping hides nothing.
"""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from enum import IntEnum

from ...oracle.forms import FORMS, UNSTORED_SHAPES
from ...oracle.registry import MOVEMENT
from ...oracle.vocabulary import HIGH_RANKS, is_discriminating
from ..execute.outcome import grade_of, message_lines
from ..gate.trigger import EMPTIES, Trigger
from ..results import FATAL, Finding, grouped


class Harm(IntEnum):
    """The worst first. Wrong answers, crashes and refusals are those on ordinary models."""

    WORSE = -1  # than in the baseline
    WRONG = 0
    CRASH = 1
    REFUSAL = 2
    UNUSUAL = 3
    INVALID = 4
    UNSUPPORTED = 5


# A limit with only these terms goes into the table of what a runtime supports.
_IN_TABLE = ("dtype.", "quantized", "unquantized", "index.", "rank.", "count.", "params.runtime", "fill.runtime")
# What a converter may write, and a real network hardly has.
_UNUSUAL = (
    "input.empty", "output.empty", "indices.none", "entries.none", "entries.many", "ignored.", "stride.huge",
    "params.above-32767", "params.above-2147483647", "size.above-32767", "rank.0", "rank.above-5", "data.constant",
    "unquantized", "reverse.no-axes", "tile.zero", "reshape.inferred.beside-zero", "end.zero", "bounds.crossed",
    "parts.unequal.empty", "split.rest.nothing", "broadcast.to-zero", "gather-nd.empty-slices",
)  # fmt: skip
_USUAL_FORMS = ("shape.dynamic.placeholder", "shape.unknown-rank", "params.", "options.none", "buffer.shared")
_SECTIONS = {Harm.INVALID: "invalid", Harm.UNSUPPORTED: "limit"}
_SIXTY_FOUR_BITS = frozenset({"dtype.int64", "dtype.uint64", "dtype.float64"})


def by_cause(findings: Sequence[Finding]) -> list[list[Finding]]:
    """New causes first, and then by harm. Of equal ones, the one that more cases met.

    The first finding of each shows it best.
    """
    causes: list[list[Finding]] = []
    for own in grouped(findings, lambda f: (f.backend, f.known, bool(f.was))).values():
        kinds = grouped(own, lambda f: _SECTIONS.get(harm_of(f), "valid"))
        causes += map(_best_first, (*_alike(kinds.get("valid", [])), *_missing_checks(kinds.get("invalid", []))))
        causes += filter(None, [kinds.get("limit")])
    return sorted(causes, key=lambda alike: (alike[0].known, *severity(alike[0]), -sum(f.hits for f in alike)))


def is_about_support(trigger: Iterable[str]) -> bool:
    return all(feature.startswith(_IN_TABLE) for feature in _features(trigger))


def _features(terms: Iterable[str]) -> list[str]:
    return [feature for term in terms for feature in term.split("|")]


def harm_of(finding: Finding) -> Harm:
    if finding.was:
        return Harm.WORSE
    if finding.suite == "invalid":
        return Harm.INVALID
    if finding.limit and is_about_support(finding.trigger):
        return Harm.UNSUPPORTED
    if not finding.convertible or any(all(map(_is_unusual, term.split("|"))) for term in finding.trigger):
        return Harm.UNUSUAL
    if grade_of(finding.kind).is_rejection:
        return Harm.REFUSAL
    return Harm.CRASH if finding.kind in FATAL else Harm.WRONG


def _is_unusual(feature: str) -> bool:
    return feature.startswith(_UNUSUAL) or (feature in FORMS and not feature.startswith(_USUAL_FORMS))


def severity(finding: Finding) -> tuple[Harm, bool, bool]:
    """Wrong answers, crashes, refusals. On an invalid model a crash is worse than an answer."""
    is_fatal = finding.kind in FATAL
    return harm_of(finding), finding.kind == "refused", is_fatal != (finding.suite == "invalid")


def _best_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda f: (*severity(f), len(f.trigger), len(f.expression)))


def _alike(findings: list[Finding]) -> list[list[Finding]]:
    """Findings that share a sign are one cause, and so are those that are linked by others."""
    groups: list[tuple[set[Hashable], list[Finding]]] = []
    for finding in findings:
        signs, members = _signs_among(finding, findings), [finding]
        for other in [group for group in groups if not signs.isdisjoint(group[0])]:
            groups.remove(other)
            signs, members = signs | other[0], other[1] + members
        groups.append((signs, members))
    return [members for _, members in groups]


def _signs_among(finding: Finding, findings: list[Finding]) -> set[Hashable]:
    """A stray access goes with the wrong answer that it is another symptom of, if there is one."""
    first = next((other for other in findings if _strays_like(finding, other)), finding)
    return {id(first), *_signs(first)}


def _strays_like(crash: Finding, wrong: Finding) -> bool:
    """Whether a kernel reads or writes outside its tensors on the kind of case that it also answers wrongly."""
    if not (crash.kind == "crash" and crash.any_symptom and wrong.kind in ("wrong-value", "wrong-shape")):
        return False
    if (crash.op, crash.suite) != (wrong.op, wrong.suite):
        return False
    own, other = Trigger.parse(crash.trigger), Trigger.parse(wrong.trigger)
    if own.dtypes and other.dtypes and own.dtypes.isdisjoint(other.dtypes):
        return False
    if other.discriminating - {"quantized"}:
        return other.discriminating <= own.discriminating
    # Neither needs anything special, so the kernel's main path is at fault.
    return own.discriminating == other.discriminating and Harm.UNUSUAL not in (harm_of(crash), harm_of(wrong))


def _signs(finding: Finding) -> Iterator[Hashable]:
    """A line of source tells most, unless the loader has misread a rare form: any kernel may then fail."""
    terms = main_terms(finding)
    is_form = bool(terms) and FORMS.issuperset(terms)
    if finding.place and not (is_form and _is_unusual(terms[0])):
        yield finding.place
        return
    message = message_lines(finding.message) if finding.kind == "refused" else None
    has_open_shape = is_form and terms[0].startswith(UNSTORED_SHAPES)
    # A model that was misread may fail any check, and a general check refuses cases of unrelated features.
    if message and (has_open_shape or not is_form):
        yield from ((message, family) for family in _families(finding))
    if has_open_shape or (finding.kind == "wrong-shape" and "shape.dynamic" in terms):
        yield UNSTORED_SHAPES
    elif is_form:  # the loader reads those for every operator, and anything may follow
        yield terms
    elif finding.kind == "wrong-value" and finding.op in MOVEMENT and all(map(_is_about_values, terms)):
        # These operators only copy, so it is the code for the type that loses a value, however a case shows that.
        dtypes = Trigger.parse(finding.trigger).dtypes or ()
        yield from dtypes if _SIXTY_FOUR_BITS.issuperset(dtypes) else ()
        # Each operator has its own use for a scale and a zero point.
        yield from [terms] if terms and not any(term.startswith("quantized") for term in terms) else []
    elif message is not None or not all(map(_is_about_values, terms)):  # a type alone joins no two kernels that compute
        # A parameter that is read in the wrong type gives wrong answers and crashes alike.
        misreads = message is None and terms == ("index.int64",)
        yield from [(terms, finding.suite, message, misreads or grade_of(finding.kind))] if terms else []


def _is_about_values(term: str) -> bool:
    return term.startswith(("dtype.", "quantized", "data.awkward", "data.negative", "fill.awkward", "fill.negative"))


def main_terms(finding: Finding) -> tuple[str, ...]:
    """Those that say which bug it is. A form, an index type, a high rank or the lack of a scale does so alone."""
    forms = [term for term in finding.trigger if term in FORMS or term == "unquantized"]
    indices = ["index.int64" for term in finding.trigger if "index.int64" in term.split("|")]
    ranks = [HIGH_RANKS[0] for term in finding.trigger if term in HIGH_RANKS]
    discriminating = [term for term in finding.trigger if any(map(is_discriminating, term.split("|")))]
    return tuple(forms[:1] or indices or ranks or discriminating or finding.trigger)


def _families(finding: Finding) -> frozenset[str]:
    features = filter(is_discriminating, _features(finding.trigger))
    return frozenset("empty" if name in EMPTIES else name.partition(".")[0] for name in features)


def _missing_checks(findings: list[Finding]) -> Iterable[list[Finding]]:
    """One cause for each kernel or for each rule, whichever gives fewer."""
    return min(grouped(findings, lambda f: f.op), grouped(findings, broken_rule), key=len).values()


def broken_rule(finding: Finding) -> str:
    return " + ".join(finding.trigger) or finding.rule
