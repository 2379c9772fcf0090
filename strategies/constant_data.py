"""Constant data, which a converter or an optimiser folds with kernels of its own."""

from dataclasses import replace

from .draft import Draft, Port
from .source import Source

_PERCENT_CONSTANT = {0: 45, 100: 35, 50: 20}  # the share of a case's operands, and the weight of that share


def with_constants(source: Source, draft: Draft) -> Draft:
    """Often makes some or all operands constant. The case is then invoked only once."""
    if not (percent := source.in_proportion(_PERCENT_CONSTANT)):
        return draft
    calls = []
    for position, call in enumerate(draft.calls):
        operands = [
            x._replace(constant=True)
            if Port(position, "operand", i) not in draft.links
            and not x.variable
            and (percent == 100 or source.chance(percent))
            else x
            for i, x in enumerate(call.operands)
        ]
        calls.append(call.with_operands(operands))
    other = replace(draft, calls=tuple(calls), repeat="once")
    return other.with_forms(other.forms & other.features) if other.is_sound else draft
