"""`judge`: the outputs that a target wrote back for exported cases."""

import signal
from pathlib import Path

from ...oracle.notation import expression
from ...oracle.verdict import first_trace
from ..backends import MalformedOutputError
from ..backends.raw import read_raw_outputs
from ..errors import UsageError
from ..execute.assessment import Result, assess_under, beside_twin, op_of
from ..execute.batch import Rows
from ..execute.open_shapes import through_raw_files
from ..execute.outcome import Outcome
from ..execute.pools import Pool
from ..execute.rows import Given
from ..isolation import Answer, BackendInfo
from ..results import Item, Report
from ..settings import Settings
from ..storage.cases import StoredCase, load_case
from ..storage.corpus import find_cases
from ..storage.files import read_text
from .records import Records
from .run import Run
from .stored import item_of
from .untested import unsupported_operators, without_a_pass

_STATUSES = {
    "unsupported": Answer("unsupported", []),
    "refused": Answer("refused", []),
    "abort": Answer("crash", [], signal=signal.SIGABRT.value),
    "crash": Answer("crash", []),
    "hang": Answer("hang", []),
}
_NO_TWIN = Result(Outcome("unsupported", "no valid case of its operator ran, so a refusal says nothing"))


def judge_exported(settings: Settings, cases: Path, outputs: Path, target: str) -> Report:
    """The target cannot be asked again, so nothing is confirmed or shrunk."""
    if cases.is_file():
        raise UsageError(f"{cases}: give the folder of the exported cases, or of one of them")
    run = Run(settings, lambda _event: None, None, Pool(), Records.read(settings, [target]))
    run.start([BackendInfo(target, "tflite", "", False, False, True, None)])
    (own,), stored = run.per_backend, list(map(load_case, find_cases([cases])))
    answers = {each: _written_back(outputs / each.path.relative_to(cases), each) for each in stored}
    results = {
        each: assess_under(settings.value_policy, each, settings.declared.applied_to(answer))
        for each, answer in answers.items()
        if answer
    }
    valid = {each: result for each, result in results.items() if each.verdict.status == "valid"}
    running = {operator.name for each in valid if valid[each].answered for operator in each.case.graph.operators}
    rows = Rows()
    for each, result in results.items():
        has_twin = each in valid or running.issuperset(op_of(each.case.graph).split("+"))
        result = result if has_twin else beside_twin(result, _NO_TWIN)
        rows.add(Given(each.path.name, each.case, result), each, result)
    own.add(rows)
    run.cases["stored"] = len(results)
    run.explain()
    if len(results) < len(stored):
        run.problems.append(f"{len(stored) - len(results)} case(s) have no answer under {outputs}.")
    # The cases of findings, when they are run again, may all fail. But a gate is green only if a valid case passed.
    if results and not any(each.is_right for each in valid.values()) and not own.new:
        run.problems.append(without_a_pass(target, own.board.tallies(), own.board.first_rejection))
    run.notes += unsupported_operators(list(own.board.tallies()))
    items = (
        item_of(own, each.path.name, expression(first_trace(each.verdict)))
        if each in results
        else Item(each.path.name, target, "could not run", detail="it has neither output_0 nor status")
        for each in stored
    )
    return run.report("judge", items=tuple(items))


def _written_back(folder: Path, stored: StoredCase) -> Answer | None:
    if (file := folder / "status").exists():
        word, *message = read_text(file, 2**20).split(maxsplit=1) or [""]
        if word.lower() not in _STATUSES:
            raise UsageError(f"{file}: must start with one of {', '.join(_STATUSES)}")
        return _STATUSES[word.lower()]._replace(message="".join(message).strip())
    if not (folder / "output_0").exists():
        return None
    try:
        outputs = read_raw_outputs(folder / "output_", stored.case.graph)
    except MalformedOutputError as error:
        return Answer("malformed", [], str(error))
    return through_raw_files(stored.case, stored.verdict, Answer("ran", [outputs]))
