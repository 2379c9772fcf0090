"""The cases of one work unit. The seed fixes them; coverage steers which of the drawn ones are kept."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from ..oracle.context import CHAIN_RULE, PAIRS
from ..oracle.vocabulary import FEATURES, reachable
from .chains import CHAIN_DTYPES, draw_backward, draw_chain
from .draft import Draft
from .edits import bulk
from .invalid import draw_spoilt_ways
from .maker import Scope
from .source import Dullest, Seeded, Source
from .valid import draw_valid

_BITS = {feature: 1 << position for position, feature in enumerate(sorted(FEATURES))}
_REDRAWS = 1  # for a case that shows no new pair of features
_HUNTS = 1500  # draws that a unit may spend on features that are still unseen near its end
_CHAIN_SCOPE = Scope(dtypes=CHAIN_DTYPES, max_rank=5)


@dataclass
class Coverage:
    counts: Counter[str] = field(default_factory=Counter)
    partners: dict[str, int] = field(default_factory=dict)  # for each feature, a bit for each one seen with it

    def add(self, features: frozenset[str]) -> None:
        self.counts.update(features)
        bits = _bits(features)
        for feature in features:
            self.partners[feature] = self.partners.get(feature, 0) | bits

    def is_new(self, features: frozenset[str]) -> bool:
        bits = _bits(features)
        return any(bits & ~self.partners.get(feature, 0) for feature in features)

    def merge(self, other: "Coverage") -> None:
        self.counts.update(other.counts)
        for feature, bits in other.partners.items():
            self.partners[feature] = self.partners.get(feature, 0) | bits

    @property
    def pairs(self) -> int:
        return sum(bits.bit_count() - 1 for bits in self.partners.values()) // 2


def _bits(features: Iterable[str]) -> int:
    return sum(map(_BITS.__getitem__, features))


def chain_targets(ops: Sequence[str]) -> list[str]:
    """The features that the chain suite is to reach with these operators."""
    from_into = {f"chain.{side}.{op.lower()}" for op in ops for side in ("from", "into")} if len(ops) > 1 else set()
    pairs = {name for name, (first, second, _) in PAIRS.items() if first & {*ops} and second & {*ops}}
    return [name for name in CHAIN_RULE.features if name in {"chain.fan-out", "chain.exposed", *from_into, *pairs}]


def unit_drafts(suite: str, op: str, ops: Sequence[str], seed: int, index: int, count: int) -> Iterator[Draft]:
    """`count` cases of a suite for an operator. Chains take their other operators from `ops`."""
    if suite == "invalid":
        # Any case that breaks a rule shows a missing check, and what follows is undefined behaviour. Searching
        # afresh with each seed would only make a gate flaky, so this suite is one fixed, endless list.
        return _spoilt(Seeded(suite, op, index), op, count, dull_start=index == 0)
    source = Seeded(seed, suite, op, index)
    if suite == "chain":
        return _steered(partial(draw_chain, source, op, ops, _CHAIN_SCOPE), count, ())
    if suite == "gradient":
        return _steered(partial(draw_backward, source, op, ops, Scope()), count, ())
    targets = reachable(op) if index == 0 and count >= 100 else ()
    return _steered(partial(draw_valid, source, op, Scope()), count, targets)


def _steered(draw: Callable[[], Draft], count: int, targets: Iterable[str]) -> Iterator[Draft]:
    seen, unseen, hunts = Coverage(), set(targets), _HUNTS
    for left in range(count, 0, -1):
        draft = draw()
        for _ in range(_REDRAWS):
            draft = draft if seen.is_new(draft.features) else draw()
        while left <= len(unseen) and hunts and unseen.isdisjoint(draft.features):
            draft, hunts = draw(), hunts - 1
        seen.add(draft.features)
        unseen -= draft.features
        yield draft


def _spoilt(source: Source, op: str, count: int, dull_start: bool) -> Iterator[Draft]:
    """Each way of breaking each rule takes its turn. The smallest cases are run first."""
    waiting: dict[object, list[Draft]] = {}
    for twin in range(8 + count // 12):
        for rule, way, draft in draw_spoilt_ways(Dullest() if dull_start and not twin else source, op):
            waiting.setdefault((rule, way), []).append(draft)
    queues = [source.shuffled(drafts) for drafts in waiting.values()]
    turns = [queue[turn] for turn in range(count) for queue in queues if turn < len(queue)]
    return iter(sorted(turns[:count], key=bulk))


def covering_drafts(op: str, seed: int) -> list[Draft]:
    """A few small cases that together have every feature of one invocation, and break every rule."""
    drafts = sorted(unit_drafts("valid", op, (), seed, 0, 500), key=bulk)
    chosen, seen = [], set[str]()
    for draft in (Draft(draft.calls) for draft in drafts):
        if not draft.features <= seen:
            chosen.append(draft)
            seen |= draft.features
    spoilt = {draft.verdict.rule: draft for draft in reversed(list(unit_drafts("invalid", op, (), seed, 0, 100)))}
    return chosen + [draft for draft in spoilt.values() if draft.verdict.status == "invalid"]
