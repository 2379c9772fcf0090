"""The recipes as Hypothesis strategies. Everything is built valid; only a restriction filters."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from difflib import get_close_matches
from numbers import Integral

from hypothesis import strategies as st
from hypothesis.errors import InvalidArgument

from ..model import Array, Case, LimitError
from ..model.dtypes import DTYPES, NUMPY_TYPES
from ..model.graph import Shape
from ..model.limits import check_size
from ..oracle.registry import GROUPS, SPECS
from ..oracle.vocabulary import FEATURES
from .axis import draw_axis
from .draft import Draft
from .drawn import drawn
from .factory import OperandFactory, Scope, Unfit
from .invalid import draw_invalid
from .mask import draw_masks
from .padding import draw_paddings
from .restriction import Restriction
from .shape import draw_shape
from .source import MinimalSource, Source
from .suites import drafts, has_cases
from .valid import draw_valid
from .values import MOVEMENT_FLAVOURS, draw_values


def _require(condition: object, problem: str) -> None:
    if not condition:
        raise InvalidArgument(problem)


def _require_whole(**numbers: object) -> None:
    for name, number in numbers.items():
        _require(isinstance(number, Integral), f"{name}={number!r} is not a whole number")


def _sizes(shape: Shape, item_size: int = 1) -> Shape:
    whole = isinstance(shape, Sequence) and all(isinstance(size, Integral) and int(size) >= 0 for size in shape)
    _require(whole, f"shape={shape!r} is not a sequence of sizes")
    sizes = tuple(map(int, shape))
    try:
        check_size(sizes, item_size, "the array")
    except LimitError as error:
        raise InvalidArgument(str(error)) from None
    return sizes


def _operators(names: str | Sequence[str] | None) -> list[str]:
    usual = sorted(op for op, spec in SPECS.items() if "tflite" in spec.formats)
    given = usual if names is None else map(str, [names] if isinstance(names, str) else names)
    ops = [op for name in given for op in GROUPS.get(name.lower(), [name.upper()])]
    _require(ops and set(ops) <= SPECS.keys(), f"{names!r} is not among the operators: {', '.join(sorted(SPECS))}")
    return ops


def _restriction(dtypes: Sequence[str], without: str | Sequence[str]) -> Restriction:
    _require(dtypes and set(dtypes) <= set(DTYPES), f"dtypes={dtypes!r} must be a list of some of {DTYPES}")
    _require(isinstance(without, Iterable), f"without={without!r} must be a list of features")
    names = tuple(str(name).lower() for name in ([without] if isinstance(without, str) else without))
    for name in names:
        hint = "".join(f"; did you mean {near!r}?" for near in get_close_matches(name, FEATURES, n=1, cutoff=0.5))
        _require(name in FEATURES, f"without={without!r} has the unknown feature {name!r}{hint}")
    restriction = Restriction(tuple(dtypes), names)
    _require(restriction.types, f"without={without!r} leaves none of dtypes={dtypes!r}")
    return restriction


def _obstacle(op: str, scope: Scope) -> str:
    """Why the scope has no case of this operator, if it has none."""
    if scope.max_rank < (lowest := SPECS[op].ranks.start):
        return f"max_rank={scope.max_rank} is too small: {op} needs rank {lowest}"
    if not has_cases(op, scope):
        return f"{op} takes none of dtypes={scope.dtypes!r}"
    try:
        draw_valid(MinimalSource(), op, scope)
    except Unfit:
        return f"max_rank={scope.max_rank} is too small for the output of {op}"
    return ""


def _valid_cases(
    suite: str,
    names: str | Sequence[str] | None,
    restriction: Restriction,
    max_rank: int,
    fed_parameters: bool,
    forms: bool,
) -> st.SearchStrategy[Case]:
    _require_whole(max_rank=max_rank)
    scope = Scope(restriction.types, max_rank, fed_parameters, forms=forms)
    obstacles = {op: _obstacle(op, scope) for op in _operators(names)}
    ops = [op for op, obstacle in obstacles.items() if not obstacle]
    # Without names, the operators are those that fit.
    _require(ops and (names is None or len(ops) == len(obstacles)), next(filter(None, obstacles.values()), ""))
    every = drafts(suite, ops, ops, scope)
    if suite == "chain" and restriction:  # a call may give the next one another type, as ARG_MAX does
        every = every.filter(Restriction(restriction.dtypes).allows)
    return _cases(
        every.map(lambda draft: draft if draft.case.has_state else replace(draft, repeat="once")), restriction
    )


def _cases(every: st.SearchStrategy[Draft], restriction: Restriction) -> st.SearchStrategy[Case]:
    return (every.filter(restriction.allows) if restriction.without else every).map(lambda draft: draft.case)


def shapes(*, min_rank: int = 0, max_rank: int = 6) -> st.SearchStrategy[Shape]:
    """Mostly small shapes; sizes 0 and 1 come in every position, and sometimes a long axis."""
    _require_whole(min_rank=min_rank, max_rank=max_rank)
    _require(0 <= min_rank <= max_rank <= 8, f"ranks {min_rank} to {max_rank} are not a range within 0 to 8")
    return drawn(lambda source: draw_shape(source, range(min_rank, max_rank + 1), huge=False))


def arrays(dtype: str, shape: Shape) -> st.SearchStrategy[Array]:
    """Distinct values, so that a misplaced element shows; or awkward ones, such as -0.0, NaN and extremes."""
    _require(dtype in DTYPES, f"dtype={dtype!r} is not one of {DTYPES}")
    sizes = _sizes(shape, NUMPY_TYPES[dtype].itemsize)
    return drawn(lambda source: draw_values(source, dtype, sizes, source.weighted(MOVEMENT_FLAVOURS)))


def axes(rank: int) -> st.SearchStrategy[int]:
    """An axis, counted from either end."""
    _require_whole(rank=rank)
    _require(rank > 0, f"rank={rank} is too small: there is no axis")
    return drawn(lambda source: draw_axis(source, rank))


def paddings(shape: Shape) -> st.SearchStrategy[list[list[int]]]:
    """A [before, after] pair for each axis."""
    sizes = _sizes(shape)
    return drawn(lambda source: draw_paddings(OperandFactory(source, Scope()), sizes))


def masks(entries: int) -> st.SearchStrategy[dict[str, int]]:
    """STRIDED_SLICE's five masks for so many entries, with one kind for each entry and at most one ellipsis."""
    _require_whole(entries=entries)
    _require(0 <= entries <= 31, f"entries={entries} is not within 0 to 31")
    scope = Scope(max_rank=entries + 1, small=True)  # room for a new axis
    return drawn(lambda source: draw_masks(OperandFactory(source, scope), entries))


def cases(
    op: str | Sequence[str] | None = None,
    *,
    dtypes: Sequence[str] = DTYPES,
    max_rank: int = 6,
    fed_parameters: bool = True,
    without: str | Sequence[str] = (),
    forms: bool = False,
) -> st.SearchStrategy[Case]:
    """Valid models of one operator with their inputs. `max_rank` bounds the data input's rank."""
    return _valid_cases("valid", op, _restriction(dtypes, without), max_rank, fed_parameters, forms)


def chain_cases(
    op: str | Sequence[str] | None = None,
    *,
    dtypes: Sequence[str] = DTYPES,
    max_rank: int = 6,
    fed_parameters: bool = True,
    without: str | Sequence[str] = (),
    forms: bool = False,
) -> st.SearchStrategy[Case]:
    """Valid models of 2 to 6 of these operators with their inputs."""
    return _valid_cases("chain", op, _restriction(dtypes, without), max_rank, fed_parameters, forms)


def invalid_cases(
    op: str | Sequence[str] | None = None, *, without: str | Sequence[str] = ()
) -> st.SearchStrategy[Case]:
    """Models of one operator that break exactly one rule; `opsieve.oracle.judge` names it."""
    ops = _operators(op)

    def recipe(source: Source) -> Draft:
        by_rule = draw_invalid(source, source.pick(ops)).values()
        return source.pick(source.pick([alike for alike in by_rule if alike[0].verdict.status == "invalid"]))

    return _cases(drawn(recipe), _restriction(DTYPES, without))
