"""Running a case that is given, not drawn: a stored one, or a part of a user's model."""

from ...strategies.valid import dullest
from ..attribution.bug import Bug, Example
from ..diagnosis.stored import settle_stored
from ..diagnosis.triage import Standing, Triage
from ..jobs.backend_set import subjects
from ..judging import Result, Trial, beside_twin, suite_of
from ..results import SUITES
from .run import Run


def run_stored(run: Run, position: int, name: str, trial: Trial) -> tuple[Standing, Result, list[Bug]]:
    """On one of the run's backends. The bugs are those that the failure was put down to, limits aside."""
    result = answer_stored(run, position, trial)
    standing, blamed = enter_stored(run, position, name, trial, result)
    return standing, result, blamed


def answer_stored(run: Run, position: int, trial: Trial) -> Result:
    backend = subjects(run.backends)[position]
    if not backend.offers(trial.case, trial.verdict):
        return Result("unsupported", message="it takes no part in this suite")
    (result,) = backend.run([trial], patient=True)
    if result.kind and result.kind != "hang":
        (result,) = backend.run([trial], fresh=True, patient=True)
    if trial.verdict.status != "valid":  # a stored case has no twin, so the plainest valid case stands in
        result = beside_twin(result, backend.run([dullest(trial.case.graph.operators[-1].name)], patient=True)[0])
    return result


def enter_stored(run: Run, position: int, name: str, trial: Trial, result: Result) -> tuple[Standing, list[Bug]]:
    state, backend = run.states[position], subjects(run.backends)[position]
    ops, suite = [operator.name for operator in trial.case.graph.operators], suite_of(trial.case, trial.verdict)
    if result.kind:
        run.review(ops, [each for each in SUITES if (each == "invalid") == (suite == "invalid")])
    triage = Triage(backend.run, state.ledger, explore=False)
    standing = settle_stored(triage, trial, result)
    blamed = [bug for bug in triage.blamed if not bug.limit]
    for bug in blamed:
        bug.hits += 1
        bug.names.append(name)
        bug.example = bug.example or Example(trial.case, result)
    state.count(trial, result, standing)
    return standing, blamed
