"""`audit`: is a real model right on each backend, as a whole and layer by layer?"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ...model import Model, ModelError
from ...model.encoding import Encoding
from ...model.encoding_reader import read_encoding
from ..audit.auditor import Auditor
from ..audit.comparison import Comparer
from ..audit.extent import with_room
from ..audit.parts import Walk
from ..audit.pieces import Piece, with_feeds
from ..audit.reference import References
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
        encoding = read_encoding(data)
        whole = replace(with_feeds(model, read_inputs(model.graphs[0], inputs), encoding), files={model.format: data})
    except ModelError as error:
        raise UsageError(f"{path}: it cannot be audited: {error}") from None
    own_settings = replace(with_room(settings, model), known=False, dtypes=Settings.dtypes, without=())
    with open_run(own_settings, listener, allows_fallback=True) as run, References(own_settings) as references:
        assert run.backends is not None
        run.notes.clear()  # they are about the gate
        auditors = [
            Auditor(own, subject, Comparer(subject, references, settings.value_policy))
            for own, subject in zip(run.each, subjects(run.backends), strict=False)
        ]
        summaries: list[Summary] = []
        with suppress(KeyboardInterrupt):
            with interruptible():
                _check(run, auditors, whole, ops, encoding, references)
            run.explain()
            _label(run, with_known=settings.known)
            with interruptible():
                summaries = [Summary(auditor, whole.graph, settings.out) for auditor in auditors]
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
    policy = run.settings.value_policy
    walks = [
        Walk(each, references, number=number, free={*each.graph.inputs} - each.secret, encoding=encoding, policy=policy)
        for number, each in enumerate([whole, *_subgraphs(whole.model, encoding)])
    ]
    total, done = sum(len(graph.operators) for graph in whole.model.graphs), set[object]()
    run.listener(Phase("checking", total, "layers"))
    for walk in walks:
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
    whole = walks[0].whole()
    # The first input comes again, to show what the second left behind.
    whole = replace(whole, invocations=[*whole.invocations[:2], *whole.invocations[:1], *whole.invocations[2:]])
    for auditor in auditors:
        if whole.invocations:
            auditor.check_whole(whole)
        else:
            auditor.whole = auditor.whole._replace(why_not=walks[0].evaluations[0].unfit)
        run.cases["stored"] += auditor.cases


def _subgraphs(model: Model, encoding: Collection[Encoding]) -> Iterator[Piece]:
    """Each as the main graph of a model. One that the real main graph does not call gets feeds of its own."""
    called = set(reached(model, model.graphs[0].operators))
    for number, graph in enumerate(model.graphs[1:], 1):
        piece = Piece(Model((graph, *model.graphs[1:]), model.format), [])
        with suppress(ModelError):
            piece = piece if number in called else with_feeds(piece.model, [], encoding)
        yield piece


def _label(run: Run, *, with_known: bool) -> None:
    for own in run.each:
        labels = (own.label_of(load_case(run.settings.out / each.case).case, grade_of(each.kind)) for each in own.new)
        own.new = [replace(each, known=with_known and bool(label)) for each, label in zip(own.new, labels, strict=True)]


def _report(run: Run, summaries: list[Summary], *, with_known: bool) -> Report:
    items = tuple(item for summary in summaries for item in summary.items)
    run.notes += (note for summary in summaries for note in summary.notes())
    problems = [problem for summary in summaries for problem in summary.problems()]
    has_failed = any(item.outcome in ("failed", "unsupported") for item in items)
    run.problems += [] if has_failed or requested() else problems
    warnings = tuple(warning for summary in summaries for warning in summary.warnings())
    report = run.report("audit", items=items, warnings=warnings)
    options = [each for each in report.replay_options if each != "--no-known" or not with_known]
    return replace(report, replay_options=tuple(options), outcomes=(), tallies=())
