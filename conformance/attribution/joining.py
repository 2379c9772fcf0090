"""When two bugs of one run are one. A term is dropped only where a failure has been seen without it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import combinations

from ...oracle.forms import FORMS
from ...oracle.registry import SPECS
from ...oracle.vocabulary import is_label, is_telling
from .bug import ANY, Bug
from .trigger import EMPTIES, OBSERVED

_OWN_CIRCUMSTANCES = tuple(name for spec in SPECS.values() for name in spec.circumstances)


def joinable(bug: Bug, others: Sequence[Bug]) -> Iterator[tuple[Bug, Sequence[Bug]]]:
    """Groups of the others that are one with `bug`, each after the bug that they make, still without evidence."""
    others = [other for other in others if other.limit == bug.limit]
    for other in others:
        for wide, narrow in ((other, bug), (bug, other)):
            if _takes_in(wide, narrow):
                yield wide.blank(), [other]
        if _are_one_stray_access(bug, other):
            yield common(bug, other), [other]
    alike = [other for other in others if are_alike(bug, other)]
    for other in alike:
        whole = common(bug, other)
        if bug.loose and other.loose and _is_distinctive(whole, (bug, other)):
            yield whole, [other]
        if either := _alternatives(bug, other):
            yield replace(whole, trigger=whole.trigger.plus(either)), [other]
    triples = [(reduce(common, pair, bug), pair) for pair in combinations(alike, 2)]
    for whole, pair in sorted(triples, key=lambda each: -len(each[0].trigger.certain) - len(each[0].operators)):
        if _is_shown_thrice(whole, (bug, *pair)):
            yield whole, pair


def are_alike(a: Bug, b: Bug) -> bool:
    """Whether the two have the same place and a symptom in common, and differ only in what they need."""
    same_place = a.suite == b.suite != "invalid" and (a.op == b.op or (a.is_chain and b.is_chain))
    same_symptom = bool(a.symptoms & b.symptoms) and a.only_turns_down == b.only_turns_down
    return same_place and same_symptom and {a.trigger, b.trigger}.isdisjoint(OBSERVED)


def common(a: Bug, b: Bug) -> Bug:
    """The bug that needs only what both need, without evidence."""
    op = "+".join(name if name in b.operators else ANY for name in a.op.split("+"))
    trigger = a.trigger.common(b.trigger)
    return replace(a.blank(), op=fewest_wildcards(op), trigger=trigger, mapped=False, loose=False, pins={})


def fewest_wildcards(op: str) -> str:
    named = [name for name in op.split("+") if name != ANY]
    return "+".join([*named, ANY, ANY][: max(len(named), 2)]) if ANY in op.split("+") else op


def _takes_in(wide: Bug, narrow: Bug) -> bool:
    if not wide.spans(narrow) or wide.displaces != narrow.displaces:
        return False
    if not wide.trigger.terms:  # it spans everything, and that says nothing about a bug that needs more
        return wide.symptoms >= narrow.symptoms and (narrow.loose or narrow.is_chain or not _is_distinctive(narrow))
    if wide.only_turns_down and not narrow.only_turns_down:
        # A later check, such as that of the declared shape, catches most of a fault and lets some through. The worse
        # symptom then leads the finding, and pins keep the refusals from turning into it.
        return not wide.may_be_limit and not narrow.signals
    return True


def _are_one_stray_access(a: Bug, b: Bug) -> bool:
    """Whether a stray access kills the process, spoils an output or goes unnoticed is a matter of sizes and luck."""
    same = (a.op, a.suite, a.trigger.telling) == (b.op, b.suite, b.trigger.telling) and a.suite != "invalid"
    by_luck = all(bug.passes and not bug.only_turns_down and bug.trigger not in OBSERVED for bug in (a, b))
    return same and by_luck and bool(a.trigger.telling) and bool(a.signals or b.signals)


def _alternatives(a: Bug, b: Bug) -> frozenset[str] | None:
    """If the two differ in one term, and only as `pad.before` does from `pad.after`: the term that allows either."""
    mine = [choice for choice in a.trigger.choices if not b.trigger.entails(choice)]
    theirs = [choice for choice in b.trigger.choices if not a.trigger.entails(choice)]
    if a.operators != b.operators or not mine or not theirs:
        return None
    either = frozenset().union(*mine, *theirs)
    families = set(map(_family, either))
    return either if len(families) == 1 and "" not in families else None


def _family(feature: str) -> str:
    if feature in EMPTIES:
        return "empty"
    if feature in ("chain.fan-out", "chain.exposed"):
        return "read again"
    if is_label(feature) or feature.startswith(("index.", "data.awkward.", "fill.awkward.", "activation.")):
        return feature.rpartition(".")[0]
    return "circumstance" if feature.startswith(_OWN_CIRCUMSTANCES) else ""


def _is_shown_thrice(whole: Bug, bugs: Sequence[Bug]) -> bool:
    """Two failures that need different things beside their common part may be two bugs.

    A third shows that the common part fails without either. Where they have nothing distinctive in common, they are
    one only if none has anything distinctive, or fails every time. Three that each need another form are three bugs
    of the loader. And two that share a further telling term may be one bug, beside which the third is another.
    """
    if any({*common(a, b).trigger.telling} - {*whole.trigger.telling} for a, b in combinations(bugs, 2)):
        return False
    if all(FORMS & (bug.trigger.certain - whole.trigger.certain) for bug in bugs):
        return False
    return _is_distinctive(whole, bugs) or all(bug.passes and not _is_distinctive(bug) for bug in bugs)


def _is_distinctive(bug: Bug, parts: Sequence[Bug] = ()) -> bool:
    """Whether the trigger has a telling term or dtypes. Dtypes that were pooled from its parts say nothing."""
    trigger = bug.trigger
    if trigger.telling or any(all(map(is_telling, choice)) for choice in trigger.choices):
        return True
    return trigger.dtypes is not None and any(trigger.dtypes == part.trigger.dtypes for part in parts or [bug])
