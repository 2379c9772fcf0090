"""`check` and `sweep`: the baseline's cases, and then any others."""

import secrets
import shlex
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from hashlib import blake2b
from itertools import islice, takewhile
from math import inf
from typing import Any

from ...oracle.registry import SPECS
from ...oracle.vocabulary import FEATURES, reachable
from ...strategies.registry import RECIPES
from ...strategies.restriction import Restriction
from ...strategies.suites import chain_targets
from ..doctor.checks import find_mistakes, find_unresponsive
from ..errors import UsageError
from ..events import Listener, Phase
from ..execute import interrupts
from ..execute.assessment import op_of, suite_of
from ..execute.batch import Batch
from ..execute.journal import Journal
from ..execute.outcome import Grade
from ..execute.rows import CaseList
from ..execute.sweep import sweep_batch
from ..results import Report, Swept, grouped
from ..settings import Settings
from ..storage.cases import StoredCase
from .fixes import fixed_entries
from .merge import save_shard
from .plan import Plan, Stretch, boxes, has_suite
from .run import Run, jobs_for, open_run, versions
from .stored import enter_corpus, own_cases, run_stored
from .untested import beyond_its_format, unsupported_operators, without_a_case, without_a_pass, without_a_turn

Turns = list[tuple[Batch, int, bool]]  # as `Run.execute` gives them

_STRETCHES_AT_ONCE = 2000  # of each backend, among which the shared ones are sought
_LEAST_FOR_EXPLAINING = 10.0  # seconds. With `--time`, it gets half as long again as the search


def check(settings: Settings, listener: Listener) -> Report:
    cases = (settings.cases or inf) * len(settings.selected_ops) * len(settings.selected_suites)
    with open_run(settings, listener, jobs_for(settings, cases)) as run:
        return check_in(run)


def check_in(
    run: Run,
    chosen: Callable[[str, str], bool] = lambda _op, _suite: True,
    default_seed: int | None = None,
    corpus: Sequence[StoredCase] | None = None,
) -> Report:
    """`chosen` takes a part of the run, by operator and suite. `corpus` is the user's, if it has been read before."""
    settings, journal = run.settings, Journal(run.settings.out)
    plans = [Plan(settings, own.info, own.board.baseline, chosen) for own in run.per_backend]
    lists = [cases for plan in plans for cases in plan.lists]
    seed = _seed(settings, journal, default_seed) if any(plan.explored for plan in plans) else None
    _begin(run, journal, "check", seed, [cases.op for cases in lists])

    corpus = own_cases(run) if corpus is None else corpus
    enter_corpus(run, corpus)
    stored = [each for each in corpus if _is_chosen(each, settings, chosen)] if settings.shard[0] == 1 else []
    run_stored(run, stored, settings.restriction())

    turns: Turns = []
    if gated := list(_batches(run, [plan.gated() for plan in plans])):
        turns += run.execute(Phase("comparing with the baseline", _size(gated)), gated, journal)
    further, end = _batches(run, [plan.further(seed or 0) for plan in plans]), time.time() + (settings.time or inf)
    if settings.time:
        if not any(_has_a_case(cases, settings) for cases in lists):  # then one turn shows all there is
            further = takewhile(lambda batch: batch.numbers[0] == 0, further)
        # In one turn, a list has a batch of fixed cases and up to two of Hypothesis's.
        share = settings.time * run.pool.jobs / max(len(lists) + 2 * len(plans[0].explored if plans else ()), 1)
        timed = (batch._replace(deadline=end, seconds=share) for batch in further)
        turns += run.execute(Phase("searching", None), takewhile(lambda _: time.time() < end, timed), journal)
    elif batches := list(further):
        turns += run.execute(Phase("searching", _size(batches)), batches, journal)
    deadline = time.time() + max((settings.time or inf) / 2, _LEAST_FOR_EXPLAINING)
    run.explain(deadline=deadline)
    run.grade_alone(deadline)
    _report_not_compared(run)

    whole = {cases[:2] for cases in lists if _restriction_of(cases, settings) == cases.selection.restriction}
    gone = tuple(fixed_entries(run, whole)) if settings.known and not interrupts.requested() else ()
    due = [cases[:2] for cases in lists]
    return _end(run, journal, "check", seed, due, turns, gone=gone, **_coverage(run, lists))


def _restriction_of(cases: CaseList, settings: Settings) -> Restriction:
    return cases.selection.restriction.within(settings.restriction())


def _has_a_case(cases: CaseList, settings: Settings) -> bool:
    selection = cases.selection._replace(restriction=_restriction_of(cases, settings))
    return cases._replace(selection=selection).case(0) is not None


def _coverage(run: Run, lists: Sequence[CaseList]) -> dict[str, Any]:
    """The keys `coverage` and `pairs` of a report."""
    chains, coverage = [cases for cases in lists if cases.suite == "chain"], {}
    for cases in (*(cases for cases in lists if cases.suite == "valid"), *chains[:1]):
        key = "chain" if cases.suite == "chain" else cases.op
        names = chain_targets([each.op for each in chains]) if cases.suite == "chain" else reachable(cases.op)
        targets = _restriction_of(cases, run.settings).targets(names)
        coverage[key] = {name: run.coverage[key].counts[name] for name in targets}
    return {"coverage": coverage, "pairs": {key: run.coverage[key].pairs for key in coverage}}


def sweep(settings: Settings, listener: Listener) -> Report:
    settings = replace(settings, time=None, bit_exact_with=None)  # a settings file's are meant for `check`
    journal, size = Journal(settings.out), sum(len(box) for op in settings.selected_ops for box in RECIPES[op].boxes)
    with open_run(settings, listener, jobs_for(settings, size)) as run:
        with_boxes = (op for op in settings.selected_ops if RECIPES[op].boxes)
        ops = [op for op in with_boxes if any(own.info.reads(SPECS[op].formats) for own in run.per_backend)]
        _begin(run, journal, "sweep", None, ops)
        batches = list(_batches(run, [boxes(settings, own.info) for own in run.per_backend]))
        turns = run.execute(Phase("sweeping", _size(batches), "points"), batches, journal, sweep_batch)
        run.explain()
        cases, points = Counter[object](), Counter[object]()
        for batch, count, complete in turns:
            assert batch.cases is not None
            cases[batch.cases.op, batch.cases.seed] += count
            points[batch.cases.op, batch.cases.seed] += len(batch.numbers) if complete else 0
        swept = tuple(
            Swept(op, box.description, cases[op, number], points[op, number] == len(box))
            for op in ops
            for number, box in enumerate(RECIPES[op].boxes)
        )
        return _end(run, journal, "sweep", None, [(op, "valid") for op in ops], turns, swept=swept)


def _seed(settings: Settings, journal: Journal, default: int | None) -> int:
    seeds = settings.seed, default, journal.seed() if settings.resume else None
    if (seed := next((seed for seed in seeds if seed is not None), None)) is None and settings.shard[1] > 1:
        raise UsageError("--shard needs --seed, so that the shards share one run between them")
    return secrets.randbelow(10**6) if seed is None else seed


def _is_chosen(stored: StoredCase, settings: Settings, chosen: Callable[[str, str], bool]) -> bool:
    op, suite = op_of(stored.case.graph), suite_of(stored.case, stored.verdict)
    return settings.selects(op, suite) and chosen(op.rpartition("+")[2], suite)


def _batches(run: Run, stretches: Sequence[Iterable[Stretch]]) -> Iterator[Batch]:
    """This shard's, given each backend's stretches. Backends that have the same one share its cases."""

    def every() -> Iterator[Batch]:
        while turn := [pair for position, own in enumerate(sources) for pair in _next_turn(position, own)]:
            for (cases, numbers), alike in grouped(turn, lambda pair: pair[1]).items():
                assert run.backends is not None
                positions, restriction = tuple(position for position, _ in alike), run.settings.restriction()
                yield Batch(run.backends, positions, cases, numbers, restriction=restriction)

    sources = list(map(iter, stretches))
    return islice(every(), run.settings.shard[0] - 1, None, run.settings.shard[1])


def _next_turn(position: int, stretches: Iterator[Stretch]) -> list[tuple[int, Stretch]]:
    return [(position, stretch) for stretch in islice(stretches, _STRETCHES_AT_ONCE)]


def _size(batches: Iterable[Batch]) -> int:
    return sum(len(batch.numbers) for batch in batches)


def _begin(run: Run, journal: Journal, command: str, seed: int | None, ops: Sequence[str]) -> None:
    settings = run.settings
    assert run.backends is not None
    if ops and (names := next(run.pool.map(find_unresponsive, [(run.backends, ops[0], settings.restriction())]), None)):
        hung = f"hung on each of its first cases, for {settings.timeout:g} s"
        raise UsageError(f"{' and '.join(names)} {hung}; if it is only slow, raise --timeout")
    if not interrupts.requested():
        limits = {"timeout": settings.timeout, "memory": settings.memory, "shard": settings.shard}
        journal.begin(_identity(run, command, seed) | limits, settings.resume)


def _identity(run: Run, command: str, seed: int | None) -> dict[str, object]:
    """What the shards of a run, or the parts of one that is resumed, must agree on."""
    settings = run.settings
    entries = [[(e.op, e.suite, e.trigger, e.limit, e.kinds) for e in own.board.entries] for own in run.per_backend]
    return {
        "command": command,
        "seed": seed,
        "backends": {own.name: own.info.version for own in run.per_backend},
        "operators": settings.selected_ops,
        "suites": settings.selected_suites,
        "dtypes": settings.dtypes,
        "excluded features": settings.restriction().without,
        "patterns for unsupported": settings.unsupported,
        "patterns for refused": settings.refused,
        "reference for bits": settings.bit_exact_with,
        "value policy": settings.value_policy,
        "budget": [settings.cases, bool(settings.time)],
        "profiles": blake2b(repr((entries, run.records.sections)).encode(), digest_size=8).hexdigest(),
        "version": versions().get("opsieve"),
        "version of Hypothesis": versions().get("hypothesis"),
    }


def _end(
    run: Run, journal: Journal, command: str, seed: int | None, due: list[tuple[str, str]], turns: Turns, **more: Any
) -> Report:
    settings, restriction = run.settings, run.settings.restriction()
    if restriction:
        run.notes.append(f"This run had only cases {restriction.text}. No others were tested.")
        more["excluded"] = tuple(sorted(FEATURES.keys() - restriction.targets(FEATURES)))
    if settings.shard[1] > 1:  # it sees only some of an operator's cases, so `merge` says what is untested
        save_shard(run, _identity(run, command, seed))
        more["shard"] = "{}/{}".format(*settings.shard)
    if interrupts.requested():
        run.notes.append("To go on from here, run the same command with --resume.")
    else:
        _report_untested(run, due, turns)
        _report_driver_mistakes(run)
        journal.remove()
    explored = sum(run.cases[origin] for origin in ("usual", "rare", "max-error"))
    return run.report(command, seed, drawn={"hypothesis": explored, "fixed": run.cases.total() - explored}, **more)


def _report_not_compared(run: Run) -> None:
    settings = run.settings
    for own in run.per_backend:
        name, baseline = own.name, own.board.baseline
        suites = {suite for _, suite in baseline.lists}
        readable = (op for op, spec in SPECS.items() if own.info.reads(spec.formats))
        every = sum(any(has_suite(op, suite) for suite in suites) for op in readable)
        if baseline.has_grade(Grade.OTHER_BITS) and not settings.bit_exact_with:
            run.records.problems.append(
                f"The baseline of {name} compares bits. Give --bit-exact-with, or accept this run to stop."
            )
        for restriction in dict.fromkeys(cases.selection.restriction for cases in baseline.lines):
            if restriction.excluded - settings.restriction().excluded:
                run.notes.append(f"The baseline of {name} has cases {restriction.text}, and no others were tested.")
        if not settings.ops and 0 < len(ops := {op for op, _ in baseline.lists}) < every:
            run.notes.append(
                f"The baseline of {name} has {len(ops)} of the {every} operators, and no others were tested. "
                "To add them, accept a run with --op all."
            )


def _report_untested(run: Run, due: list[tuple[str, str]], turns: Turns) -> None:
    settings, is_shard = run.settings, run.settings.shard[1] > 1
    had = {batch.cases[:2] for batch, count, complete in turns if batch.cases and (count or complete)}
    problems, notes = without_a_turn(
        [batch.cases[:2] for batch, _, _ in turns if batch.cases] if is_shard else due, had
    )
    run.problems += problems
    run.notes += notes
    if is_shard:
        return
    empty = had - {batch.cases[:2] for batch, count, _ in turns if batch.cases and count}
    run.notes += without_a_case([pair for pair in dict.fromkeys(due) if pair in empty], {op for op, _ in due})
    for own in run.per_backend:
        run.notes += unsupported_operators(list(own.board.tallies()))
        lacking = beyond_its_format(own.info, settings.selected_ops)
        if not any(own.info.reads(SPECS[op].formats) for op in settings.selected_ops):
            run.problems.append(f"There is nothing to run: {lacking}")
            continue
        run.notes += [f"Not tested: {lacking}"] if lacking and settings.ops else []
        if had and had == empty:
            run.problems.append(f"{own.name} ran no case: there is none {settings.restriction().text}.")
        elif not (own.board.has_passed or own.board.worse or problems):
            run.problems.append(without_a_pass(own.name, own.board.tallies(), own.board.first_rejection))


def _report_driver_mistakes(run: Run) -> None:
    """The models of `doctor` may lie outside a restriction, so they are not tried under one."""
    assert run.backends is not None
    for position, (own, spec) in enumerate(zip(run.per_backend, run.settings.backends, strict=True)):
        is_due = own.info.protocol in ("cmd", "pipe") and own.new and not run.settings.restriction()
        if is_due and (mistakes := next(run.pool.map(find_mistakes, [(run.backends, position)]), None)):
            command = shlex.join(["opsieve", "doctor", "-b", spec])
            run.notes.append(f"Findings may be the driver's own: it {'; it '.join(mistakes)}. See: {command}")
