"""The suites: what each draws, as a function of a source and as a Hypothesis strategy."""

from collections.abc import Callable, Sequence
from functools import partial

from hypothesis.strategies import SearchStrategy

from ..oracle.graph_features import CHAIN_RULE, PAIRS
from ..oracle.registry import SPECS
from .chains import CHAIN_DTYPES, GRADIENT_DTYPES, draw_backward, draw_chain
from .constant_data import with_constants
from .draft import Draft
from .drawn import drawn
from .factory import OperandFactory, Scope
from .forms.draw import with_forms
from .invalid import TWIN_SCOPE
from .mixed_chains import draw_mixed_chain
from .operators.variables import ONCE
from .restriction import UNRESTRICTED, Restriction
from .source import Source
from .valid import draw_valid, with_repeat
from .variable_graphs import draw_program, draw_stream

_SCOPES = {
    "valid": Scope(forms=True, int2=True),
    "chain": Scope(dtypes=CHAIN_DTYPES, max_rank=5, forms=True),
    "gradient": Scope(dtypes=GRADIENT_DTYPES),
    "invalid": TWIN_SCOPE,
}


def chain_targets(ops: Sequence[str]) -> list[str]:
    """The features that the chain suite is to reach with these operators."""
    ops = [op for op in ops if SPECS[op].family != "variables"]  # their chains follow a pattern
    from_into = {f"chain.{side}.{op.lower()}" for op in ops for side in ("from", "into")} if len(ops) > 1 else set()
    pairs = {name for name, (first, second, _) in PAIRS.items() if first & {*ops} and second & {*ops}}
    pairs |= {"chain.residual"} if "ADD" in ops else set()
    return [name for name in CHAIN_RULE.features if name in {"chain.fan-out", "chain.exposed", *from_into, *pairs}]


def scope_of(suite: str, restriction: Restriction = UNRESTRICTED, op: str = "") -> Scope:
    """The suite's scope, restricted. If no usual dtype fits, any allowed one will do, except for gradients."""
    usual = _SCOPES[suite]._replace(
        dtypes=tuple(dtype for dtype in _SCOPES[suite].dtypes if dtype in restriction.types)
    )
    suits = has_cases(op, usual) if op else usual.dtypes
    return usual if suits or suite == "gradient" else usual._replace(dtypes=restriction.types)


def has_cases(op: str, scope: Scope) -> bool:
    return not set(scope.dtypes).isdisjoint(SPECS[op].dtypes)


def draw_function(suite: str, op: str, ops: Sequence[str], scope: Scope | None = None) -> Callable[[Source], Draft]:
    """The function that draws one valid, chain or gradient case."""
    scope = scope or scope_of(suite, op=op)
    of_chains = (
        _draw_stateful if SPECS[op].family == "variables" else draw_mixed_chain if SPECS[op].types else draw_chain
    )
    draws: dict[str, Callable[[Source], Draft]] = {
        "valid": partial(draw_valid, op=op, scope=scope),
        "chain": partial(of_chains, op=op, ops=ops, scope=scope),
        "gradient": partial(draw_backward, op=op, ops=ops, scope=scope),
    }
    draw = draws[suite]
    return (lambda source: with_constants(source, draw(source))) if scope.folding and suite != "gradient" else draw


def _draw_stateful(source: Source, op: str, ops: Sequence[str], scope: Scope) -> Draft:
    factory = OperandFactory(source, scope._replace(small=True), SPECS[op].types)
    has_branches = "IF" in ops and source.chance(30)
    draft = with_repeat(
        source, draw_program(factory, ONCE, branches=True) if has_branches else draw_stream(factory, ops)
    )
    return with_forms(source, draft) if scope.forms else draft


def drafts(
    suite: str, main_ops: Sequence[str], ops: Sequence[str], scope: Scope, *, rare: bool = False, shrinks: bool = True
) -> SearchStrategy[Draft]:
    """The strategy behind the search and the public strategies: cases of one of `main_ops`, in chains with `ops`."""
    draws = [draw_function(suite, op, ops, scope) for op in main_ops]
    return drawn(lambda source: source.pick(draws)(source), rare=rare, shrinks=shrinks)
