"""From graphs back to drafts, and from chains to their parts."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from itertools import product

from ..model import Case, Graph
from ..oracle.call import Call
from ..oracle.evaluation import traces
from ..oracle.registry import SPECS
from ..oracle.verdict import Verdict
from ..strategies.draft import Draft, Port, Repeat, with_linked_values
from ..strategies.forms.transforms import APPLIED_FORMS, without_form


def _linked(graph: Graph, calls: Mapping[int, Call]) -> Draft:
    """A draft of some of a graph's operators, given their calls by position. Tensor names are dropped."""
    ports: dict[int, Port] = {}
    links: dict[Port, Port] = {}
    for step, (position, call) in enumerate(calls.items()):
        operator = graph.operators[position]
        for i, (index, operand) in enumerate(zip(operator.inputs, call.operands, strict=False)):
            is_data = SPECS[call.op].input(i).role == "data"
            if index in ports:
                links[Port(step, "operand", i)] = ports[index]
            elif is_data and not operand.constant:  # a shared parameter is a form, not a link
                ports[index] = Port(step, "operand", i)
        ports.update((index, Port(step, "output", i)) for i, index in enumerate(operator.outputs))
    others = (operator for position, operator in enumerate(graph.operators) if position not in calls)
    wanted = {*graph.outputs, *(index for operator in others for index in operator.inputs)}
    exposed = {ports[index] for index in wanted & ports.keys() if ports[index].side == "output"}
    return Draft(tuple(map(_undeclared, calls.values())), links, frozenset(exposed & set(links.values())))


def _undeclared(call: Call) -> Call:
    """The call without declared outputs, so that the oracle derives them."""
    own = SPECS[call.op].needs_trace or any(
        operand.quantization not in (None, call.output_quantization) for operand in call.operands
    )
    converts = (types := SPECS[call.op].types) and types.converts
    return replace(call, output_quantization=call.output_quantization if own or converts else None, declared=None)


def drafts_of(case: Case, verdict: Verdict) -> Iterator[Draft]:
    """Drafts that resemble a case, the closest first. None is exact, since a draft derives its second invocation."""
    repeats: list[Repeat] = [
        repeat for repeat in ("resized", "new-params") if f"invoke.twice.{repeat}" in verdict.features
    ]
    repeats.append("new-data" if len(case.feeds) > 1 else "once")
    choices = _form_choices(verdict.features.intersection(APPLIED_FORMS), is_varied=len(repeats) > 1)
    further = max(len(case.feeds) - 2, 0) if case.has_state else 0
    for traced in traces(case)[: 1 if case.has_state else None]:
        call_verdicts = traced.call_verdicts
        if invalid := [call_verdict.call for call_verdict in call_verdicts if call_verdict.status != "valid"]:
            yield Draft((invalid[0],))
        elif call_verdicts and verdict.status == "valid":
            draft = _linked(
                case.graph, {position: call_verdict.call for position, call_verdict in enumerate(call_verdicts)}
            )
            draft = replace(draft, backward=case.output_gradients is not None, further=further, threads=case.threads)
            for repeat, chosen in product(repeats, choices):
                repeated = replace(draft, repeat=repeat, forms=chosen)
                if repeated.is_sound:
                    yield repeated


def _form_choices(forms: frozenset[str], *, is_varied: bool) -> list[frozenset[str]]:
    """Subsets of the forms to try. A file's tensors may differ in form, but a draft applies each form to all."""
    others = [without_form(forms, form) for form in sorted(forms, reverse=True) if form.startswith("shape.")]
    if is_varied and "shape.dynamic.placeholder" not in forms:  # the second invocation brings open sizes of its own
        return list(dict.fromkeys([forms - {"shape.dynamic"}, forms, *others]))
    return [forms, *others]


def folded(draft: Draft) -> Iterator[Draft]:
    """The chain with each DEQUANTIZE of a constant replaced by its result, if it has any."""
    decoders = {step for step, call in enumerate(draft.calls) if call.op == "DEQUANTIZE" and call.operands[0].constant}
    if not decoders or len(decoders) == len(draft.calls):
        return
    calls, links = list(with_linked_values(draft).calls), dict(draft.links)
    for (step, _, i), origin in draft.links.items():
        if origin.call in decoders and origin.side == "output":
            calls[step] = calls[step].with_operand(i, calls[step].operands[i]._replace(constant=True))
            del links[Port(step, "operand", i)]
    yield only(replace(draft, calls=tuple(calls), links=links), set(range(len(calls))) - decoders)


def only(draft: Draft, kept: Collection[int]) -> Draft:
    """The chain with just these calls. What the others computed is fed instead."""
    steps = {old: new for new, old in enumerate(sorted(kept))}
    calls = with_linked_values(draft).calls
    stand_ins: dict[Port, Port] = {}
    links: dict[Port, Port] = {}
    for operand, origin in sorted(draft.links.items()):
        if operand.call in steps:
            moved = operand._replace(call=steps[operand.call])
            target = origin._replace(call=steps[origin.call]) if origin.call in steps else stand_ins.get(origin)
            if target:
                links[moved] = target
            else:
                stand_ins[origin] = moved
    exposed = {port._replace(call=steps[port.call]) for port in draft.exposed if port.call in steps}
    return replace(
        draft, calls=tuple(calls[old] for old in steps), links=links, exposed=frozenset(exposed & set(links.values()))
    )
