"""Mapping a bug when it is found, so that later runs meet nothing of it that its entry does not state.

Cases are aimed at the trigger, and at the trigger less each term. They go through triage like any others: a failure
inside adds a symptom, and one outside widens the trigger or is another bug. The passes inside become pins.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations, permutations

from ...oracle import judge
from ...oracle.forms import FORMS, UNSTORED_SHAPES
from ...oracle.registry import MOVEMENT
from ...oracle.vocabulary import is_telling
from ...strategies.aiming import Aim
from ...strategies.draft import Draft
from ...strategies.maker import Scope
from ...strategies.restriction import UNRESTRICTED, Restriction
from ...strategies.suites import drawer, has_cases, scope_of, unit_cases
from ..attribution.bug import ANY, CHAINS, Bug, Site, group_of, size_of
from ..attribution.joining import are_alike, common, fewest_wildcards
from ..attribution.ledger import Ledger
from ..attribution.symptoms import message_lines
from ..attribution.trigger import OBSERVED, Trigger
from ..judging import Judged, Runner
from .pinning import MAX_PIN_BYTES, MAX_PINS, MAX_REFUSED_PINS, choose_limit_pins, choose_pins
from .triage import Triage

# Cases for one aim. A refusal of a type or a rank is a check that someone wrote, and holds few surprises.
# A bug that is rare inside its trigger is rarer outside.
_INSIDE, _OUTSIDE, _FOR_LIMIT, _FOR_LOOSE, _INVALID = 200, 100, 24, 400, 150
_INSIDE_PER_HIT, _MOST_INSIDE = 10, 1200
_FOR_MESSAGE, _FOR_RARE, _MAX_MESSAGES = 600, 40, 6
_MAX_SIGNALS, _MAX_HANGS = 40, 2  # in one aim, since each costs a worker, or a sanitizer's slow report
_MAX_MAPS = 40  # for one operator; a trigger that changes is mapped again


def needs_mapping(bug: Bug) -> bool:
    observed = bug.trigger in OBSERVED  # no case can be aimed at these
    return not (bug.known or bug.limit or bug.mapped or bug.displaces or observed)


def map_bugs(run: Runner, ledger: Ledger, op: str, ops: Sequence[str], restriction: Restriction = UNRESTRICTED) -> None:
    """Map the new bugs of one operator, or with `CHAINS` those of chains of `ops`."""

    def own() -> list[Bug]:
        return [bug for bug in ledger if not bug.known and group_of(bug.op) == op]

    mapper, unmapped = _Mapper(run, ledger, ops, restriction), {bug for bug in own() if needs_mapping(bug)}
    for _ in range(_MAX_MAPS):
        if bug := next(filter(needs_mapping, own()), None):
            unmapped.add(bug)
            try:
                mapper.map(bug)
            except KeyboardInterrupt:
                bug.mapped = False  # with one job, this is the run's own bug and no copy
                raise
        elif not mapper.join_any(own()):
            break
    for bug in own():
        if bug in unmapped and not _may_stray(bug):  # beside a stray access, a case may pass by luck
            bug.pins = choose_pins(run, mapper.only_of(bug, mapper.small["passed"]), MAX_PINS)
            if not bug.only_turns_down:
                refused = mapper.only_of(bug, mapper.small["refused"])
                bug.pins |= choose_pins(run, refused, MAX_REFUSED_PINS, refused=True)
            elif bug.may_be_limit and bug.suite == "valid":
                alone = [draft for draft in mapper.small["refused"] if ledger.carried_by(draft) == [bug]]
                bug.pins = choose_limit_pins(run, alone, bug.messages)
        bug.mapped = True


class _Mapper:
    def __init__(self, run: Runner, ledger: Ledger, ops: Sequence[str], restriction: Restriction) -> None:
        self.run, self.ledger, self.ops, self.restriction = run, ledger, ops, restriction
        self.triage = Triage(run, ledger, explore=False)
        # A draft holds its expected values, so only those are kept that are small enough to become pins.
        self.passed: list[Site] = []
        self.failed: list[Site] = []
        self.small: dict[str, list[Draft]] = {"passed": [], "refused": []}
        self._refused: dict[frozenset[str], list[Site]] = defaultdict(list)  # the failures with each message
        self._aims: dict[tuple[str, str], Aim] = {}
        self._tried: set[bytes] = set()
        self._narrowed: set[Bug] = set()

    def map(self, bug: Bug) -> None:
        bug.mapped = True
        if bug.suite == "invalid":
            cases = unit_cases("invalid", bug.op, (), 0, 0, _INVALID, self.restriction)
            self._try([draft for draft, _ in cases if bug.is_carried_by(Site.of_draft(draft))])
            return
        if bug.may_be_limit:
            self._try(self._aimed(bug, _FOR_LIMIT))
        if not bug.may_be_limit:  # no `else`: those cases may have shown that it is none
            self._try(self._aimed(bug, _INSIDE))
        if bug in self.ledger and bug.mapped and bug not in self._narrowed:
            self._narrowed.add(bug)
            self._narrow(bug)
        if bug in self.ledger and not (bug.may_be_limit or bug.signals):
            # Later runs meet a common bug so often that they would find its rarest symptom.
            self._try(self._aimed(bug, min(_INSIDE_PER_HIT * bug.hits, _MOST_INSIDE)))
        if bug in self.ledger and _has_several_messages(bug):
            self._follow_messages(bug)
        bug.loose = len(_carrying(bug, self.passed)) > len(_carrying(bug, self.failed))
        count = _FOR_LIMIT if bug.may_be_limit else _FOR_LOOSE if bug.loose else _OUTSIDE
        for wider in _widenings(bug):
            if bug in self.ledger and bug.mapped:  # or else it has changed, and is mapped anew
                self._try(self._aimed(wider, count))
        if bug in self.ledger:  # its passes may now show that it is one with others
            self.ledger.join(bug, [bug])

    def join_any(self, bugs: list[Bug]) -> bool:
        """Join two bugs if one never fails without the other's trigger, or if no case with their common part passes."""
        bugs = [bug for bug in bugs if not bug.limit and not bug.displaces]
        for inner, outer in permutations(bugs, 2):
            if are_alike(inner, outer) and outer.trigger.terms and self._fails_only_within(inner, outer):
                self.ledger.join(outer.blank(), [outer, inner])
                return True
        for a, b in combinations(bugs, 2):
            whole = common(a, b)
            if are_alike(a, b) and not self._ever_passes(whole) and (drafts := self._aimed(whole, _OUTSIDE, (a, b))):
                self._try(drafts)
                if a not in self.ledger or b not in self.ledger or not (a.mapped and b.mapped):
                    return True
                if not self._ever_passes(whole):
                    self.ledger.join(whole, [a, b])
                    return True
        return False

    def only_of(self, bug: Bug, drafts: list[Draft]) -> list[Draft]:
        """Those that carry this bug's trigger, and no other bug's."""
        return [draft for draft in drafts if {b for b in self.ledger.carried_by(draft) if not b.limit} == {bug}]

    def _fails_only_within(self, inner: Bug, outer: Bug) -> bool:
        assert inner.example is not None
        sites = [Site.of(*Judged.of(inner.example.case)), *_carrying(inner, self.failed)]
        return all(map(outer.is_carried_by, sites))

    def _ever_passes(self, bug: Bug) -> bool:
        contrary = self.triage.experiments.contrary(bug, refusal=bug.only_turns_down)
        wrong = "wrong answer" in bug.symptoms and "output.empty" not in bug.trigger.certain
        return any(bug.trigger.matches(each) and not (wrong and "output.empty" in each) for each in contrary)

    def _follow_messages(self, bug: Bug) -> None:
        """A message shows which checks its cases got past, so one not yet met is likeliest among cases like them."""
        messages = [message for message, sites in self._refused.items() if _carrying(bug, sites)]
        for message in messages[:_MAX_MESSAGES]:
            shared = frozenset.intersection(*(site.features for site in _carrying(bug, self._refused[message])))
            self._try(self._aimed(_needing(bug, shared), _FOR_MESSAGE))
            counts = Counter(feature for site in _carrying(bug, self._refused[message]) for feature in site.features)
            for feature in sorted(filter(_may_change_message, counts.keys() - shared)):
                if counts[feature] < _FOR_RARE:
                    self._try(self._aimed(_needing(bug, shared | {feature}), _FOR_RARE))

    def _narrow(self, bug: Bug) -> None:
        """Add the feature that every failure has and most passes lack. A failure without it takes it out again."""
        failed, passed = ([site.features for site in _carrying(bug, each)] for each in (self.failed, self.passed))
        if bug.example and len(failed) >= _FOR_LIMIT and not bug.is_chain:
            shared = judge(bug.example.case).features.intersection(*failed)
            lacking = {feature: sum(feature not in each for each in passed) for feature in sorted(shared)}
            if lacking and lacking[best := max(lacking, key=lacking.__getitem__)] >= _FOR_LIMIT:
                bug.trigger, bug.passes = bug.trigger.plus(frozenset({best})), len(passed) - lacking[best]

    def _aimed(self, target: Bug, count: int, allowed: Sequence[Bug] = ()) -> list[Draft]:
        """Cases that carry the target's trigger, and no other that can be avoided."""
        allowed = [
            *allowed,
            *(bug for bug in self.ledger if bug.spans(target) or not (bug.trigger.terms or bug.is_chain)),
        ]

        def distance(draft: Draft) -> int:
            site = Site.of_draft(draft)
            missing = sum(map(site.features.isdisjoint, target.trigger.choices)) + (not target.is_on(site.op))
            missing += not self.restriction.allows(draft)
            return 2 * missing + any(bug not in allowed for bug in self.ledger.carried_by(draft))

        key = target.suite, group_of(target.op)
        if key not in self._aims:
            self._aims[key] = _aim(*key, self.ops, scope_of(target.suite, self.restriction))
        return self._aims[key].drafts(distance, count, target.trigger.choices)

    def _try(self, drafts: list[Draft]) -> None:
        """Empties the list as it goes, to free each draft."""
        signals = hangs = 0
        while drafts:
            draft = drafts.pop(0)
            if (digest := draft.case.digest()) not in self._tried:
                self._tried.add(digest)
                (result,) = self.run([draft])
                standing = self.triage.settle(draft, result)
                if standing == "new" or result.is_right:
                    (self.passed if result.is_right else self.failed).append(Site.of_draft(draft))
                if standing == "new" and result.outcome == "refused":
                    self._refused[message_lines(result.message)].append(self.failed[-1])
                if result.outcome in self.small and size_of(draft.case) <= MAX_PIN_BYTES:
                    self.small[result.outcome].append(draft)
                signals += result.by_signal or result.by_sanitizer
                hangs += result.kind == "hang"
                if signals >= _MAX_SIGNALS or hangs >= _MAX_HANGS:
                    return


def _may_stray(bug: Bug) -> bool:
    """A runtime that runs a model with the stored shapes, where the real ones are larger, overruns its tensors."""
    overruns = not bug.only_turns_down and not bug.trigger.certain.isdisjoint(UNSTORED_SHAPES)
    return bool(bug.signals) or overruns


def _has_several_messages(bug: Bug) -> bool:
    """Whether it is a fault that various later checks catch. Its entry will excuse only the messages that were seen."""
    assert bug.example is not None
    return bug.only_turns_down and not bug.may_be_limit and bug.messages > message_lines(bug.example.result.message)


def _may_change_message(feature: str) -> bool:
    """Of the forms, only those of shapes change what a kernel checks, or when."""
    return is_telling(feature) and (feature not in FORMS or feature.startswith(UNSTORED_SHAPES))


def _needing(bug: Bug, features: frozenset[str]) -> Bug:
    """The bug's cases that have these features. The features come from its failures, so they meet its trigger."""
    return replace(bug, trigger=Trigger.of(features, *bug.trigger.choices))


def _aim(suite: str, op: str, ops: Sequence[str], scope: Scope) -> Aim:
    if op == CHAINS:
        leads = [each for each in ops if has_cases(each, scope) and (suite == "chain" or each in MOVEMENT)]
        return Aim(lambda source: drawer(suite, source.pick(leads), ops, scope)(source), suite, op)
    return Aim(drawer(suite, op, [op], scope._replace(forms=False)), suite, op, forms=scope.forms)


def _carrying(bug: Bug, sites: Iterable[Site]) -> list[Site]:
    return [site for site in sites if bug.is_carried_by(site)]


def _widenings(bug: Bug) -> Iterator[Bug]:
    """The bug less each term, and a chain's less each operator."""
    blank = bug.blank()
    for choice in blank.trigger.choices:
        yield replace(blank, trigger=blank.trigger.less(choice))
    for name in sorted(blank.operators) if blank.is_chain else ():
        trigger = blank.trigger
        for side in ("from", "into"):
            trigger = trigger.less(frozenset({f"chain.{side}.{name.lower()}"}))
        op = fewest_wildcards("+".join(ANY if each == name else each for each in blank.op.split("+")))
        yield replace(blank, op=op, trigger=trigger)
