"""`audit`: is a real model right on each backend, as a whole and layer by layer?"""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from ...model import Model, ModelError
from ...model.encoding import Encoding
from ...model.encoding_reader import read_encoding
from ...model.subgraphs import linked
from ..audit.auditor import Auditor
from ..audit.comparison import Comparer
from ..audit.parts import Walk
from ..audit.pieces import Invocation, Piece, with_feeds
from ..audit.reference import References
from ..audit.resources import with_raised_limits
from ..audit.summary import Summary
from ..audit.wiring import reached
from ..errors import UsageError
from ..events import Listener, Phase, Progress
from ..execute.backend_set import subjects
from ..execute.interrupts import interruptible, requested
from ..execute.outcome import grade_of
from ..results import Report
from ..settings import Settings
from ..storage.cases import load_case
from ..storage.files import read_model_file
from ..storage.inputs import read_inputs
from .run import Run, open_run


def audit(
    settings: Settings, listener: Listener, path: Path, inputs: Sequence[Path], ops: Collection[str] | None
) -> Report:
    """`ops` narrows the layers that are checked alone. A known bug fails an audit too, so entries only label."""
    data, model = read_model_file(path, in_place=True)
    try:
        linked(model.graphs)  # which refuses subgraphs that call each other in a cycle
        encoding = read_encoding(data)
        whole = replace(with_feeds(model, read_inputs(model.graphs[0], inputs), encoding), files={model.format: data})
    except ModelError as error:
        raise UsageError(f"{path}: it cannot be audited: {error}") from None
    own_settings = replace(with_raised_limits(settings, model).unrestricted(), known=False)
    with open_run(own_settings, listener, allows_fallback=True) as run, References(own_settings) as references:
        assert run.backends is not None
        run.notes.clear()  # they are about the gate
        auditors = [
            Auditor(own, subject, Comparer(subject, references, settings.value_policy))
            for own, subject in zip(run.per_backend, subjects(run.backends), strict=False)
        ]
        summaries: list[Summary] = []
        with suppress(KeyboardInterrupt):
            with interruptible():
                _check(run, auditors, whole, ops, encoding, references)
            run.explain()
            _label(run, with_known=settings.known)
            with interruptible():
                summaries = [Summary(auditor, whole.graph, settings.out) for auditor in auditors]
                for own, auditor in zip(run.per_backend, auditors, strict=True):
                    own.bad_exits |= auditor.subject.sandbox.bad_exits()
        return _report(run, summaries, with_known=settings.known)


def _check(
    run: Run,
    auditors: list[Auditor],
    whole: Piece,
    ops: Collection[str] | None,
    encoding: Collection[Encoding],
    references: References,
) -> None:
    """The layers come first, since their bounds say how far the whole model may drift."""
    walk_of = partial(Walk, references=references, encoding=encoding, policy=run.settings.value_policy)
    main = walk_of(whole, free={*whole.graph.inputs} - whole.secret)
    total, done = sum(len(graph.operators) for graph in whole.model.graphs), set[object]()
    run.listener(Phase("checking", total, "layers"))
    for walk in _walks(main, whole, walk_of, encoding):
        for part in walk.parts(ops):
            for auditor in auditors:
                auditor.check_part(part)
            done.update((walk, position) for position in part.positions)
            run.listener(Progress(len(done), part.name))
    if not all(part.is_called for auditor in auditors for part, _ in auditor.parts):
        run.notes.append("Only the main graph ran as a whole. The layers of other signatures were checked alone.")
    if ops is not None and (left := sum(operator.name not in ops for operator in whole.graph.operators)):
        run.notes.append(f"--op leaves {left:,} layer(s) to the check of the whole model.")
    run.listener(Phase("running the whole model", None, ""))
    whole = main.whole()
    # The first input comes again, to show what the second left behind.
    whole = replace(whole, invocations=[*whole.invocations[:2], *whole.invocations[:1], *whole.invocations[2:]])
    for auditor in auditors:
        if whole.invocations:
            auditor.check_whole(whole)
        else:
            auditor.whole = auditor.whole._replace(why_not=main.evaluations[0].unfit)
        run.cases["stored"] += auditor.cases


def _walks(main: Walk, whole: Piece, walk_of: Callable[..., Walk], encoding: Collection[Encoding]) -> Iterator[Walk]:
    """The main graph's, and each subgraph's once its caller's is done. One that nothing calls gets feeds of its own."""
    model, walks = whole.model, {0: main}
    yield main
    called = set(reached(model, whole.graph.operators))
    while waiting := [number for number in range(1, len(model.graphs)) if number not in walks]:
        callers = {number: walk for number in waiting for walk in walks.values() if number in walk.calls}
        number = next(iter(callers or waiting))
        piece, free = Piece(Model((model.graphs[number], *model.graphs[1:]), model.format), []), set[int]()
        if caller := callers.get(number):
            feeds = (feed for feed in caller.calls[number] if len(feed) == len(piece.graph.inputs))
            secret = frozenset(piece.graph.inputs if whole.secret else ())
            piece = replace(piece, invocations=[Invocation(feed, {}) for feed in feeds], secret=secret)
        elif number not in called:
            with suppress(ModelError):
                piece, free = with_feeds(piece.model, [], encoding), {*piece.graph.inputs}
        walks[number] = walk_of(piece, number=number, free=free, caller=caller if number in called else None)
        yield walks[number]


def _label(run: Run, *, with_known: bool) -> None:
    for own in run.per_backend:
        labels = (own.label_of(load_case(run.settings.out / each.case).case, grade_of(each.kind)) for each in own.new)
        own.new = [replace(each, known=with_known and bool(label)) for each, label in zip(own.new, labels, strict=True)]


def _report(run: Run, summaries: list[Summary], *, with_known: bool) -> Report:
    items = tuple(item for summary in summaries for item in summary.items)
    run.notes += (note for summary in summaries for note in summary.notes())
    problems = [problem for summary in summaries for problem in summary.problems()]
    has_failed = any(item.outcome in ("failed", "unsupported") for item in items)
    if not (has_failed or requested()):
        run.problems += problems
    warnings = tuple(warning for summary in summaries for warning in summary.warnings())
    report = run.report("audit", items=items, warnings=warnings)
    options = [each for each in report.replay_options if each != "--no-known" or not with_known]
    return replace(report, replay_options=tuple(options), outcomes=(), tallies=())
