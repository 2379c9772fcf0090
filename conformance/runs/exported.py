"""`judge`: the outputs that a target wrote back for exported cases."""

from dataclasses import replace
from pathlib import Path

from ...oracle.notation import expression
from ...oracle.verdict import first_trace
from ..attribution.bug import Bug
from ..backends import MalformedOutputError
from ..backends.raw import read_raw_outputs
from ..diagnosis.finishing import plain_finding
from ..diagnosis.stored import settle_untested
from ..diagnosis.triage import standing_of, standing_without_failure
from ..errors import UsageError
from ..isolation import Answer, Status
from ..judging import Result, assess_under, beside_twin, declared_unsupported, op_of
from ..open_shapes import through_raw_files
from ..results import Finding, Item, Outcome, Report, in_order
from ..settings import DEFAULT_PROFILE, Settings
from ..storage.cases import StoredCase, load_case
from ..storage.corpus import find_cases
from ..storage.files import read_text
from .recording import record_finding
from .run import versions
from .state import BackendState, own_entries
from .untested import unsupported_operators, without_a_pass

_STATUSES: dict[str, Status] = {name: name for name in ("unsupported", "refused", "crash", "hang")}
_NO_TWIN = Result("unsupported", message="no valid case of its operator ran, so a refusal says nothing")


def judge_exported(settings: Settings, cases: Path, outputs: Path, target: str) -> Report:
    """The target cannot be asked again, so a failure belongs to any entry that may explain it."""
    if cases.is_file():
        raise UsageError(f"{cases}: give the folder of the exported cases, or of one of them")
    entries, notes = own_entries(settings, (target,))
    state = BackendState(target, entries, settings)
    # The cases with the fewest features come first, since they say most about a trigger.
    stored = sorted(map(load_case, find_cases([cases])), key=lambda each: len(each.verdict.features))
    answers = {each: _written_back(outputs / each.folder.relative_to(cases), each) for each in stored}
    results = {
        each: assess_under(settings.value_policy, each, declared_unsupported(answer, settings.unsupported))
        for each, answer in answers.items()
        if answer
    }
    valid = {each: result for each, result in results.items() if each.verdict.status == "valid"}
    running = {operator.name for each in valid if valid[each].answered for operator in each.case.graph.operators}
    _review(state, results)
    missing = "it has neither output_0 nor status"
    items = [Item(each.folder.name, target, "could not run", detail=missing) for each in stored if not answers[each]]
    for each, result in results.items():
        has_twin = each in valid or running.issuperset(op_of(each.case.graph).split("+"))
        items.append(_item(state, each, result if has_twin else beside_twin(result, _NO_TWIN)))
    findings: dict[Bug, Finding] = {}
    for bug in state.ledger:
        if bug.example and not bug.limit:
            finding = plain_finding(target, bug, bug.example)
            findings[bug] = record_finding(settings.out, state, bug, finding, bug.example, findings.values())
    folders = {name: finding.case for bug, finding in findings.items() for name in bug.names}
    tallies = tuple(sorted(state.tallies(), key=lambda tally: (tally.op, tally.suite)))
    problems = [f"{len(stored) - len(results)} case(s) have no answer under {outputs}."] * (len(results) < len(stored))
    # The cases of findings, when they are run again, may all fail. But a gate is green only if a valid case passed.
    if results and not any(each.is_right for each in valid.values()) and all(bug.known for bug in findings):
        problems.append(without_a_pass(target, tallies, state.excuse))
    return Report(
        "judge",
        None,
        len(results),
        in_order(findings.values()),
        backends={target: ""},
        versions=versions(),
        tallies=tallies,
        gone=tuple(state.gone()),
        items=tuple(replace(item, finding=folders.get(item.name, "")) for item in sorted(items, key=lambda i: i.name)),
        notes=(*notes, *state.notes, *state.caveat_notes(), *unsupported_operators(tallies)),
        problems=tuple(problems),
        replay_options=("--profile", str(settings.profile)) if settings.profile != DEFAULT_PROFILE else (),
        value_policy=settings.value_policy,
    )


def _review(state: BackendState, results: dict[StoredCase, Result]) -> None:
    """An entry's stored case speaks for it only if it is among these."""
    passed = {each.case.digest() for each, result in results.items() if result.is_right}
    for bug in state.ledger:
        state.read_own_cases(bug)  # sets `bug.stored` and `bug.pinned`
        if bug.stored in passed:
            state.enter_stored_pass(bug)


def _item(state: BackendState, stored: StoredCase, result: Result) -> Item:
    standing = standing_without_failure(result)
    if result.kind:
        bug = settle_untested(state.ledger, stored, result)
        bug.hits += 1
        bug.names.append(stored.folder.name)
        standing = standing_of([bug])
    state.count(stored, result, standing)
    outcome: Outcome = "passed" if standing == "passed" else "unsupported" if standing == "unsupported" else "failed"
    return Item(stored.folder.name, state.name, outcome, expression(first_trace(stored.verdict)), result.summary)


def _written_back(folder: Path, stored: StoredCase) -> Answer | None:
    if (file := folder / "status").exists():
        word, *message = read_text(file, 2**20).split(maxsplit=1) or [""]
        if word.lower() not in _STATUSES:
            raise UsageError(f"{file}: must start with one of {', '.join(_STATUSES)}")
        return Answer(_STATUSES[word.lower()], [], "".join(message).strip())
    if not (folder / "output_0").exists():
        return None
    try:
        outputs = read_raw_outputs(folder / "output_", stored.case.graph)
    except MalformedOutputError as error:
        return Answer("malformed", [], str(error))
    return through_raw_files(stored.case, stored.verdict, Answer("ran", [outputs]))
