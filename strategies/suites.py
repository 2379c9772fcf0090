"""The cases of one work unit."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import zip_longest

from ..oracle.graph_features import CHAIN_RULE, PAIRS
from ..oracle.vocabulary import reachable
from .chains import CHAIN_DTYPES, draw_backward, draw_chain
from .draft import Draft
from .invalid import draw_invalid_ways
from .maker import Scope
from .size import size_key
from .source import Dullest, Seeded, Source
from .steering import Bold, steered
from .valid import draw_valid

# The rarest bugs show in bold cases. If those changed with the seed, a gate would keep failing on bugs that were
# there all along, so as far as the default budget goes they are the same for every seed.
_FIXED_UNITS = 6


def chain_targets(ops: Sequence[str]) -> list[str]:
    """The features that the chain suite is to reach with these operators."""
    from_into = {f"chain.{side}.{op.lower()}" for op in ops for side in ("from", "into")} if len(ops) > 1 else set()
    pairs = {name for name, (first, second, _) in PAIRS.items() if first & {*ops} and second & {*ops}}
    return [name for name in CHAIN_RULE.features if name in {"chain.fan-out", "chain.exposed", *from_into, *pairs}]


def drawer(suite: str, op: str, ops: Sequence[str]) -> Callable[[Source], Draft]:
    """The function that draws one valid, chain or gradient case."""
    drawers: dict[str, Callable[[Source], Draft]] = {
        "valid": partial(draw_valid, op=op, scope=Scope()),
        "chain": partial(draw_chain, op=op, ops=ops, scope=Scope(dtypes=CHAIN_DTYPES, max_rank=5)),
        "gradient": partial(draw_backward, op=op, ops=ops, scope=Scope()),
    }
    return drawers[suite]


def unit_drafts(suite: str, op: str, ops: Sequence[str], seed: int, index: int, count: int) -> Iterator[Draft]:
    """`count` cases of a suite for an operator. Chains take their other operators from `ops`."""
    if suite == "invalid":
        # Any case that breaks a rule shows a missing check, and what follows is undefined behaviour. Searching
        # afresh with each seed would only make a gate flaky, so this suite is one fixed, endless list.
        return _invalid(Seeded(suite, op, index), op, count, dull_start=index == 0)
    draw = drawer(suite, op, ops)
    targets = reachable(op) if (suite, index) == ("valid", 0) and count >= 100 else ()
    usual = steered(partial(draw, Seeded(seed, suite, op, index)), count - count // 2)
    bold = steered(
        partial(draw, Bold(seed if index >= _FIXED_UNITS else None, "bold", suite, op, index)), count // 2, targets
    )
    return (draft for pair in zip_longest(usual, bold) for draft in pair if draft)


def _invalid(source: Source, op: str, count: int, dull_start: bool) -> Iterator[Draft]:
    """Each way of breaking each rule takes its turn. The smallest cases are run first."""
    waiting: dict[object, list[Draft]] = {}
    for twin in range(8 + count // 12):
        for rule, way, draft in draw_invalid_ways(Dullest() if dull_start and not twin else source, op):
            waiting.setdefault((rule, way), []).append(draft)
    queues = [source.shuffled(drafts) for drafts in waiting.values()]
    turns = [queue[turn] for turn in range(count) for queue in queues if turn < len(queue)]
    return iter(sorted(turns[:count], key=size_key))


def covering_drafts(op: str, seed: int) -> list[Draft]:
    """A few small cases that together have every feature of one invocation, and break every rule."""
    drafts = sorted(unit_drafts("valid", op, (), seed, 0, 500), key=size_key)
    chosen, seen = [], set[str]()
    for draft in (Draft(draft.calls, draft.links) for draft in drafts):
        if not draft.features <= seen:
            chosen.append(draft)
            seen |= draft.features
    invalid = {draft.verdict.rule: draft for draft in reversed(list(unit_drafts("invalid", op, (), seed, 0, 100)))}
    return chosen + [draft for draft in invalid.values() if draft.verdict.status == "invalid"]
