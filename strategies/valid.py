"""Valid cases of one operator."""

from ..oracle.call import Call
from ..oracle.registry import SPECS
from .call_edits import data_indices
from .calls import draw_call
from .draft import Draft, Port, Repeat
from .factory import OperandFactory, Scope
from .forms.draw import with_forms
from .source import MinimalSource, Source
from .variable_graphs import draw_program


def draw_valid(source: Source, op: str, scope: Scope) -> Draft:
    factory = OperandFactory(source, scope, SPECS[op].types)
    if SPECS[op].family == "variables":
        draft = with_repeat(source, draw_program(factory, op))
    else:
        call = draw_call(factory, op)
        draft = with_repeat(source, Draft((call,), _repeated_input(source, call)))
    return with_forms(source, draft) if scope.forms else draft


def _repeated_input(source: Source, call: Call) -> dict[Port, Port]:
    """Where an operator takes several data inputs, the first is sometimes given again."""
    first, *others = data_indices(call)
    x = call.operands[first]
    others = [i for i in others if not SPECS[call.op].input(i).decides]
    alike = [i for i in others if (call.operands[i].shape, call.operands[i][1:]) == (x.shape, x[1:])]
    return {Port(0, "operand", source.pick(alike)): Port(0, "operand", first)} if alike and source.chance(8) else {}


def with_repeat(source: Source, draft: Draft) -> Draft:
    """Often adds a second invocation, which shows state that is left over from the first."""
    if any(SPECS[call.op].has_state for call in draft.calls):
        count = source.weighted({1: 2, 2: 5, 3: 5, 4: 2})
        if (
            count == 2
            and len(draft.calls) > 1
            and source.chance(30)
            and (other := draft.with_repeat("resized")).is_sound
        ):
            return other
        return draft.with_repeat("new-data", count - 2) if count > 1 else draft
    call = draft.calls[0]
    fed = any(not call.operands[i].constant for i in SPECS[call.op].deciding(call))
    weights: dict[Repeat, int] = {"once": 8, "new-data": 9, "resized": 2, "new-params": 10 if fed else 0}
    repeated = draft.with_repeat(source.weighted(weights))
    return repeated if repeated.is_sound else draft.with_repeat("new-data")


def minimal_case(op: str) -> Draft:
    return draw_valid(MinimalSource(), op, Scope())
