"""Valid cases of one operator."""

from ..oracle.call import Call, Operand
from ..oracle.registry import SPECS
from .draft import Draft, Port, Repeat
from .factory import OperandFactory, Scope
from .forms.drawing import with_forms
from .registry import RECIPES
from .source import MinimalSource, Source


def draw_call(factory: OperandFactory, op: str, data: Operand | None = None) -> Call:
    """A valid call, on the given data or on data of its own."""
    spec, recipe = SPECS[op], RECIPES[op]
    factory.begin_call(spec.index_types)
    factory.choose_scheme(spec.schemes, factory.dtype if data is None else data.dtype)
    if data is None and recipe.data:
        data = recipe.data(factory)
    elif data is None:
        data = factory.data(recipe.shape(factory, factory.shape(spec.ranks)))
    return recipe.draw(factory, data)


def draw_valid(source: Source, op: str, scope: Scope) -> Draft:
    call = draw_call(OperandFactory(source, scope, SPECS[op].types), op)
    draft = with_repeat(source, Draft((call,), _repeated_input(source, call)))
    return with_forms(source, draft) if scope.forms else draft


def _repeated_input(source: Source, call: Call) -> dict[Port, Port]:
    """Where an operator takes several data inputs, the first is sometimes given again."""
    first, *others = SPECS[call.op].indices(call, "data")
    x = call.operands[first]
    others = [i for i in others if not SPECS[call.op].input(i).decides]
    alike = [i for i in others if (call.operands[i].shape, call.operands[i][1:]) == (x.shape, x[1:])]
    return {Port(0, "operand", source.pick(alike)): Port(0, "operand", first)} if alike and source.chance(8) else {}


def with_repeat(source: Source, draft: Draft) -> Draft:
    """Often adds a second invocation, which shows state that is left over from the first."""
    call = draft.calls[0]
    fed = any(not call.operands[i].constant for i in SPECS[call.op].deciding(call))
    weights: dict[Repeat, int] = {"once": 8, "new-data": 9, "resized": 2, "new-params": 10 * fed}
    repeated = draft.with_repeat(source.weighted(weights))
    return repeated if repeated.is_sound else draft.with_repeat("new-data")


def minimal_case(op: str) -> Draft:
    return draw_valid(MinimalSource(), op, Scope())
