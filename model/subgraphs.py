"""A file numbers its subgraphs. In a linked graph, an operator's options hold the subgraphs themselves.

So one `Graph` is a whole model. The option `body_subgraph_index` becomes `body_subgraph`, and so on.
"""

from collections.abc import Iterator, Sequence

from .errors import LimitError, MalformedModelError
from .graph import Graph, Operator
from .limits import MAX_NESTING

CALLED = {
    "CALL_ONCE": ("init_subgraph",),
    "IF": ("then_subgraph", "else_subgraph"),
    "WHILE": ("cond_subgraph", "body_subgraph"),
    "STABLEHLO_COMPOSITE": ("decomposition_subgraph",),
}


def linked(graphs: Sequence[Graph], number: int = 0) -> Graph:
    """One of a file's graphs, with all that it calls."""
    done: dict[int, tuple[Graph, int]] = {}  # each with the depth of the calls below it

    def link(number: int, callers: tuple[int, ...]) -> tuple[Graph, int]:
        if not 0 <= number < len(graphs):
            raise MalformedModelError(f"subgraph {callers[-1]} calls subgraph {number}, but there are {len(graphs)}")
        if number in callers:
            cycle = " calls ".join(map(str, (*callers[callers.index(number) :], number)))
            raise LimitError(f"subgraphs call each other in a cycle: {cycle}")
        if len(callers) + (done[number][1] if number in done else 0) > MAX_NESTING:
            raise LimitError(f"subgraphs are nested more than {MAX_NESTING} deep, which is the limit")
        if number not in done:
            operators, depth = list(graphs[number].operators), 0
            for position, operator in enumerate(operators):
                for name in CALLED.get(operator.name, ()):
                    options = dict(operators[position].options)
                    options[name], below = link(options.pop(f"{name}_index"), (*callers, number))
                    operators[position], depth = operator._replace(options=options), max(depth, below + 1)
            done[number] = graphs[number]._replace(operators=tuple(operators)), depth
        return done[number]

    return link(number, ())[0]


def called_by(operator: Operator) -> Iterator[Graph]:
    return (operator.options[name] for name in CALLED.get(operator.name, ()) if name in operator.options)


def every_graph(main: Graph) -> list[Graph]:
    """A linked graph, and then each that it calls, directly or not."""
    graphs, seen = [main], {id(main)}
    for graph in graphs:
        for called in (each for operator in graph.operators if operator.name in CALLED for each in called_by(operator)):
            if id(called) not in seen:
                seen.add(id(called))
                graphs.append(called)
    return graphs


def numbered(main: Graph) -> tuple[Graph, ...]:
    """The graphs of a file: the inverse of `linked`."""
    if len(graphs := every_graph(main)) == 1:
        return (main,)
    numbers = {id(graph): number for number, graph in enumerate(graphs)}

    def unlinked(operator: Operator) -> Operator:
        options = dict(operator.options)
        for name in options.keys() & CALLED.get(operator.name, ()):
            options[f"{name}_index"] = numbers[id(options.pop(name))]
        return operator._replace(options=dict(sorted(options.items())))

    return tuple(graph._replace(operators=tuple(map(unlinked, graph.operators))) for graph in graphs)
