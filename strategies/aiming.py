"""Drawing cases that have wanted features, however rare those are."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple, TypeAlias

from ..oracle.forms import FORMS
from ..oracle.graph_features import INVOKE_RULE
from .draft import Draft
from .forms.drawing import with_forms
from .source import Bold, Seeded, Source
from .steering import Coverage

Wishes: TypeAlias = Sequence[frozenset[str]]  # a case is to have one feature of each

_POOL = 600  # cases drawn blind, and looked through for every aim
_TRIES = 8  # further draws for each case that is wanted; every second one is blind
_PATIENCE = 500  # draws without a hit, after which there is likely no such case
_OF_THE_GRAPH = FORMS.union(INVOKE_RULE.features, ["data.repeated"])


class _Choice(NamedTuple):
    limit: int
    number: int | None  # None is chosen anew


class _Replayed(Bold):
    """Makes the given choices again, and then new ones.

    Choices are matched by their limit and not by their place, so that one more axis does not shift all later ones.
    """

    def __init__(self, fresh: Source, choices: list[_Choice]) -> None:
        self._fresh, self.choices = fresh, list[_Choice]()
        self._given: dict[int, list[int | None]] = defaultdict(list)
        for limit, number in reversed(choices):
            self._given[limit].append(number)

    def below(self, limit: int) -> int:
        given = self._given[limit].pop() if self._given[limit] else None
        number = self._fresh.below(limit) if given is None else given
        self.choices.append(_Choice(limit, number))
        return number


class _Drawn(NamedTuple):
    draft: Draft
    choices: list[_Choice]


class Aim:
    """Finds cases among many drawn ones, and where those are too few, varies the choices behind the nearest."""

    def __init__(self, draw: Callable[[Source], Draft], *seed: object, forms: bool = False) -> None:
        """With `forms`, `draw` gives a single call without any. They cost more than the call, so they come last."""
        self._draw, self._fresh, self._forms = draw, Seeded("aim", *seed), forms
        self._pool = [self._drawn([]) for _ in range(_POOL)]

    def drafts(self, distance: Callable[[Draft], int], count: int, wishes: Wishes = ()) -> list[Draft]:
        """Up to `count` cases at distance 0. `wishes` are a part of what the distance counts, and only save time."""
        return list(islice(self._hits(distance, count, wishes), count))

    def _hits(self, distance: Callable[[Draft], int], count: int, wishes: Wishes) -> Iterator[Draft]:
        nearest, parents, pairs, seen = 2**30, list[list[_Choice]](), Coverage(), set[bytes]()
        last_hit = _POOL
        for tried in range(_POOL + _TRIES * count):
            if tried > last_hit + _PATIENCE:
                return
            blind = tried < _POOL or tried % 2
            choices = [] if blind else self._varied(self._fresh.pick(parents))
            drawn = self._pool[tried] if tried < _POOL else self._drawn(choices, wishes, hits_only=nearest == 0)
            if drawn is None:
                continue
            if (gap := distance(drawn.draft)) < nearest:
                nearest, parents, pairs = gap, [], Coverage()
            # If every variation were varied in turn, the descendants of one case would soon crowd out all others.
            if gap == nearest and (blind or not parents or pairs.is_new(drawn.draft.features)):
                parents.append(drawn.choices)
                pairs.add(drawn.draft.features)
            if gap == 0 and (digest := drawn.draft.case.digest()) not in seen:
                seen.add(digest)
                last_hit = max(last_hit, tried)
                yield drawn.draft

    def _varied(self, parent: list[_Choice]) -> list[_Choice]:
        choices = list(parent)
        for _ in range(self._fresh.integer(1, 2 + len(choices) // 6)):
            place = self._fresh.below(len(choices))
            choices[place] = choices[place]._replace(number=None)
        return choices

    def _drawn(self, choices: list[_Choice], wishes: Wishes = (), *, hits_only: bool = False) -> _Drawn | None:
        source = _Replayed(self._fresh, choices)
        draft = self._draw(source)
        if self._forms:
            if hits_only and _misses_in_any_form(draft, wishes):
                return None
            draft = with_forms(source, draft, [self._fresh.pick(sorted(wish)) for wish in wishes if wish <= FORMS])
        return _Drawn(draft, source.choices)


def _misses_in_any_form(draft: Draft, wishes: Wishes) -> bool:
    rulings = (*(draft.rulings or ()), *(draft.second or ()))
    possible = _OF_THE_GRAPH.union(*(ruling.features for ruling in rulings))
    return any(map(possible.isdisjoint, wishes))
