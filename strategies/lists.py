"""Numbered lists of cases for one operator and suite: the fixed ones, and those that Hypothesis draws from a seed.

A case depends only on its list and its number, so it can be made again anywhere, and a longer list extends a shorter.
"""

from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import chain, islice, repeat, takewhile
from typing import NamedTuple

from ..oracle.definitions import beyond_tflite
from ..oracle.registry import SPECS
from ..oracle.vocabulary import reachable
from .draft import Draft
from .engine import generated
from .extremes import extreme_draw_function
from .factory import Scope
from .forms.draw import with_forms
from .forms.transforms import APPLIED_FORMS
from .invalid import Way, draw_invalid_ways
from .restriction import UNRESTRICTED, Restriction, filtered
from .size import size_key
from .source import MinimalSource, RareBiasedSource, Seeded, Source
from .suites import drafts, draw_function, has_cases, scope_of

PAGE = 100  # the cases that Hypothesis draws in a row
_INVALID_PAGE, _TWINS = 200, 20  # a page of invalid cases, and the valid twins that they come from

_THREADED_EVERY, _THREADS = 3, 2  # an odd period, so that everyday and rare cases both get their share

_COVERING_DRAWS, _TARGETED_DRAWS = 600, 100
_ONLY_OF_FLOATS = ("data.awkward.nan", "data.negative-zero")

_EVERYDAY_DTYPES = ("float32", "int8", "int16")
_EVERYDAY_RANK = 4
_EVERYDAY_DRAWS = 12  # tries, before assuming that the operator or the restriction allows no such case
_NOT_EVERYDAY = frozenset({
    "input.empty", "output.empty", "data.constant", "weights.runtime", "bias.runtime", "rank.above-4",
    "index.int8", "index.int16", "index.int64", "weights.int4", "weights.int2",
    "lstm.coupled", "lstm.peephole", "lstm.norm", "lstm.projection", "lstm.twenty-inputs", "lstm.other-activation",
    "svdf.int8-state", "if.shapes-differ", "subgraph.open",
})  # fmt: skip


class Selection(NamedTuple):
    """All that a fixed list depends on, besides opsieve's version."""

    ops: tuple[str, ...] = tuple(SPECS)  # those that chains are made of
    restriction: Restriction = UNRESTRICTED
    folding: bool = False  # with much constant data, for tools that fold it

    @lru_cache(maxsize=8)  # noqa: B019 (a plain value)
    def scope(self, suite: str, op: str) -> Scope:
        return scope_of(suite, self.restriction, op)._replace(folding=self.folding)


def fixed_case(op: str, suite: str, number: int, selection: Selection) -> Draft | None:
    """None where the list ends. Even cases are what converters write every day, and odd ones favour rare choices."""
    scope = selection.scope(suite, op)
    if not has_cases(op, scope):
        return None
    if suite == "invalid":
        page = _invalid_page(op, number // _INVALID_PAGE, selection.restriction)
        return page[number % _INVALID_PAGE] if number % _INVALID_PAGE < len(page) else None
    ops = _partners(selection.ops)
    plain, usual = Seeded(suite, op, number), _everyday_scope(op, scope)
    everyday = iter(()) if number % 2 else _everyday(plain, op, suite, ops, usual)
    source, targets = RareBiasedSource(suite, op, number), _targets(op) if suite == "valid" and number % 2 else ()
    targeted = _with_feature(source, op, targets[number // 2], scope) if number // 2 < len(targets) else iter(())
    rare = map(draw_function(suite, op, ops, scope), repeat(source))
    draw = extreme_draw_function(op, suite, number, ops, usual)
    extreme = (each for each in map(draw, repeat(plain, _EVERYDAY_DRAWS)) if _suits(each, number)) if draw else ()
    draft = next(filtered(chain(extreme, everyday, targeted, rare), selection.restriction.allows), None)
    return draft and _with_threads(draft, number, selection.restriction)


def _with_threads(draft: Draft, number: int, restriction: Restriction) -> Draft:
    """With several threads, a runtime may split the work, or choose another kernel."""
    is_due = number % _THREADED_EVERY == _THREADED_EVERY - 1 and not draft.backward
    return draft.with_threads(_THREADS) if is_due and "invoke.threads" not in restriction.excluded else draft


def _suits(extreme: Draft, number: int) -> bool:
    return extreme.is_sound and (bool(number % 2) or len(extreme.calls) > 1 or _is_everyday_call(extreme, large=True))


@lru_cache(maxsize=8)
def _partners(ops: tuple[str, ...]) -> list[str]:
    """The operators for chains. Many backends lack those that only Circle has, and those with state or subgraphs."""
    usual = (op for op in ops if "tflite" in SPECS[op].formats and not SPECS[op].needs_trace)
    return [op for op in usual if has_cases(op, scope_of("chain"))] or [*ops]


@cache
def _targets(op: str) -> list[str]:
    """The features that chance alone often misses. Each has a case of its own, early in the list."""
    seldom = (name for name in reachable(op) if name in APPLIED_FORMS or name.startswith(("dtype.", "data.")))
    return Seeded("targets", op).shuffled(sorted(seldom))


def _with_feature(source: Source, op: str, feature: str, scope: Scope) -> Iterator[Draft]:
    """One case with the feature, if a few draws give one."""
    if feature.startswith("dtype.") and (dtype := feature.removeprefix("dtype.")) in scope.dtypes:
        scope = scope._replace(dtypes=(dtype,))
    floats = scope._replace(dtypes=("float32",))
    if feature in _ONLY_OF_FLOATS and "float32" in scope.dtypes and has_cases(op, floats):
        scope = floats
    plain = map(draw_function("valid", op, [op], scope._replace(forms=False)), repeat(source, _TARGETED_DRAWS))
    if feature in APPLIED_FORMS:
        return islice(
            (each for draft in plain if feature in (each := with_forms(source, draft, [feature])).features), 1
        )
    return (with_forms(source, draft) for draft in islice((each for each in plain if feature in each.features), 1))


@lru_cache(maxsize=8)
def _everyday_scope(op: str, scope: Scope) -> Scope:
    """Float or quantized data of up to four axes, with constant parameters and fixed shapes, in the usual form."""
    usual = scope._replace(dtypes=tuple(dtype for dtype in scope.dtypes if dtype in _EVERYDAY_DTYPES))
    usual = usual if has_cases(op, usual) else scope
    return usual._replace(max_rank=_EVERYDAY_RANK, fed_parameters=False, forms=False)


def _everyday(source: Source, op: str, suite: str, ops: list[str], scope: Scope) -> Iterator[Draft]:
    for draft in map(draw_function(suite, op, ops, scope), repeat(source, _EVERYDAY_DRAWS)):
        if suite != "valid" or _is_everyday_call(draft, large=False):
            yield draft.with_repeat("new-data") if draft.second else draft


def _is_everyday_call(draft: Draft, *, large: bool) -> bool:
    assert draft.call_verdicts is not None
    features = draft.call_verdicts[0].features
    lacks_scale = "unquantized" in features and ("dtype.int8" in features or "dtype.int16" in features)
    if "elements.above-32767" in features and not large:
        return False
    return not lacks_scale and _NOT_EVERYDAY.isdisjoint(features) and not beyond_tflite(draft.call_verdicts[0].call)


@lru_cache(maxsize=2)
def _invalid_page(op: str, page: int, restriction: Restriction) -> list[Draft]:
    """Invalid cases, taken in turn from each way of breaking each rule. The smallest case of a way comes first."""

    def allowed_ways(source: Source) -> list[tuple[str, Way, Draft]]:
        ways = draw_invalid_ways(source, op, scope_of("invalid", restriction, op))
        # The edits are made one by one, so a twin that is excluded costs only the first.
        of_allowed_twin = takewhile(lambda way: way[2].twin and restriction.allows(way[2].twin), ways)
        return [way for way in of_allowed_twin if restriction.allows(way[2])]

    source, waiting = Seeded("invalid", op, page), dict[object, list[Draft]]()
    twins = map(allowed_ways, chain([] if page else [MinimalSource()], repeat(source)))
    for ways in islice(filtered(twins, bool), _TWINS):
        for rule, way, draft in ways:
            waiting.setdefault((rule, way), []).append(draft)
    queues = [[first, *source.shuffled(rest)] for first, *rest in waiting.values()]
    return [queue[turn] for turn in range(_TWINS) for queue in queues if turn < len(queue)][:_INVALID_PAGE]


def explored_case(op: str, suite: str, number: int, selection: Selection, seed: int, *, rare: bool) -> Draft | None:
    """A case that Hypothesis draws; None if the restriction leaves none."""
    drawn, rest = _explored_page(op, suite, number // PAGE, selection, seed, rare)
    drawn += islice(rest, max(number % PAGE + 1 - len(drawn), 0))
    return _with_threads(drawn[number % PAGE], number, selection.restriction) if number % PAGE < len(drawn) else None


@lru_cache(maxsize=4)
def _explored_page(
    op: str, suite: str, page: int, selection: Selection, seed: int, rare: bool
) -> tuple[list[Draft], Iterator[Draft]]:
    """The cases that have been drawn so far, and the rest."""
    scope = selection.scope(suite, op)
    if not has_cases(op, scope):
        return [], iter(())
    scope = scope._replace(forms=scope.forms and rare)
    strategy = drafts(suite, [op], _partners(selection.ops), scope, rare=rare, shrinks=False)
    return [], filtered(generated(strategy, seed, rare, suite, op, page), selection.restriction.allows)


def covering_cases(op: str, seed: int) -> list[Draft]:
    """A few small cases that together have every feature of one invocation, and break every rule.

    They are for targets on which each try is costly, so all are in the converter's form.
    """
    draw, source = draw_function("valid", op, [op], Scope()), RareBiasedSource("covering", op, seed)
    valid = [Draft(draft.calls, draft.links, draft.exposed) for draft in map(draw, repeat(source, _COVERING_DRAWS))]
    chosen, seen = [], set[str]()
    for draft in sorted(valid, key=size_key):
        if not draft.features <= seen:
            chosen.append(draft)
            seen |= draft.features
    invalid = {draft.verdict.rule: draft for draft in sorted(_invalid_page(op, 0, UNRESTRICTED), key=size_key)[::-1]}
    return chosen + [draft for draft in invalid.values() if draft.verdict.status == "invalid"]
