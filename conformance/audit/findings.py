"""From a piece that fails to a finding, with as little of the user's model in it as the failure allows."""

from collections import deque
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ...model import Case, ModelError
from ..execute.assessment import op_of
from ..explain.effect import crash_effect
from ..results import KINDS, Finding, Kind
from ..storage.cases import save_piece
from ..storage.files import slug
from .comparison import Comparer, Comparison
from .parts import Walk
from .pieces import Piece


def anonymous(failure: Comparison, comparer: Comparer) -> tuple[Comparison, bool]:
    """The same failure, on made-up values and in one invocation if it can be; and whether it has the user's values."""

    def alike(piece: Piece) -> Comparison | None:
        other = comparer.compare(piece) if piece.invocations else None
        return other if other and other.result.grade == failure.result.grade else None

    made_up = None
    with suppress(ModelError):
        walk = Walk(failure.piece.without_own_values(), comparer.references, policy=comparer.policy)
        deque(walk.parts(()), maxlen=0)  # for the widths
        made_up = alike(walk.whole())
    shown = made_up or failure
    # Custom options cannot be made up, and may hold names or weights.
    is_private = not made_up or any(
        each.custom_options for graph in shown.piece.model.graphs for each in graph.operators
    )
    return alike(replace(shown.piece, invocations=shown.piece.invocations[:1])) or shown, is_private


def finding_of(backend: str, failure: Comparison) -> Finding:
    """It has no folder yet."""
    result, graph = failure.result, failure.piece.graph
    kind: Kind = "refused" if result.grade.is_rejection else KINDS[KINDS.index(result.outcome.kind)]
    return Finding(
        backend=backend,
        op=op_of(graph),
        suite="chain" if len(graph.operators) > 1 else "valid",
        kind=kind,
        trigger=(),
        known=False,
        case="",
        summary=result.summary,
        message=result.outcome.message,
        kinds=(kind,),
        place=result.outcome.place,
        reference=failure.expected.reference if failure.expected else "none",
        effect=crash_effect(result.outcome) if kind == "crash" else "",
    )


def saved(finding: Finding, failure: Comparison, out: Path) -> Finding:
    piece, format = failure.piece, failure.piece.model.format
    tag = Case(piece.graph, piece.feeds, files={format: piece.file(format)}).digest(format).hex()[:6]
    folder = f"findings/{slug(finding.backend, 24)}-{slug(finding.op, 56)}-{tag}"
    expected = failure.expected.outputs if failure.expected else []
    save_piece(out / folder, format, piece.file(format), piece.feeds, expected, failure.result.received)
    return replace(finding, case=folder)
