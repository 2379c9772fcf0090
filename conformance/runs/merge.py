"""`merge`: the reports of shards, as one."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ...strategies.steering import Coverage
from ..attribution.bug import Bug
from ..attribution.ledger import Ledger
from ..errors import UsageError
from ..results import KINDS, Finding, Gone, Report, Swept, Tally, in_order, largest
from ..storage.cases import load_case, save_case, save_rewritten
from ..storage.pins import PINS_FILE, read_pins, write_pins
from .counting import count_drawn, count_swept
from .shards import Shard, load_shard
from .untested import is_about_passes, unsupported_operators


def merge(shards: Sequence[tuple[Path, Report]], out: Path) -> Report:
    reports = [report for _, report in shards]
    first = reports[0]
    for folder, report in shards:
        if report.problems and not report.backends:
            raise UsageError(f"{folder}: that run could not be made: {report.problems[0]}")
        if (report.command, report.seed, report.backends) != (first.command, first.seed, first.backends):
            raise UsageError(f"{folder}: not of the same run as {shards[0][0]}: the command, seed or backends differ")
    missing = _missing_shards(shards)
    records = _records(shards)
    findings = _findings(shards, out)
    coverage: dict[str, Counter[str]] = defaultdict(Counter)
    tallies: dict[tuple[str, str, str], Counter[str]] = defaultdict(Counter)
    ran: dict[tuple[str, str, str], set[str]] = defaultdict(set)
    used: dict[tuple[str, str, str], dict[str, float]] = defaultdict(dict)
    boxes: Counter[tuple[str, str]] = Counter()
    for report in reports:
        for key, counts in report.coverage.items():
            coverage[key].update(counts)
        for t in report.tallies:
            ran[t.backend, t.op, t.suite].update(t.ran)
            used[t.backend, t.op, t.suite] = largest(used[t.backend, t.op, t.suite], t.bound_used)
            tallies[t.backend, t.op, t.suite].update(
                passed=t.passed, unsupported=t.unsupported, known=t.known, new=t.new, compiled=t.compiled
            )
        boxes.update({(swept.op, swept.box): swept.cases for swept in report.swept})
    interrupted = any(report.interrupted for report in reports)
    upheld = {Gone(f.backend, f.needs or f.op, f.trigger, limit=False) for f in findings if f.known}
    upheld.update(*(record.upheld for record in records))
    gone = dict.fromkeys(entry for report in reports for entry in report.gone)
    # A shard may have been dealt only what a backend does not support.
    proven = set[str]().union(*(record.proven for record in records))
    problems = [p for report in reports for p in report.problems if not any(is_about_passes(p, b) for b in proven)]
    summed = tuple(
        Tally(
            *key, n["passed"], n["unsupported"], n["known"], n["new"], tuple(sorted(ran[key])), used[key], n["compiled"]
        )
        for key, n in tallies.items()
    )
    drawn = count_swept(sum(report.cases for report in reports)) if first.command == "sweep" else _drawn(records)
    return replace(
        first,
        cases=sum(drawn.values()),
        drawn=drawn,
        findings=in_order(findings),
        tallies=summed,
        coverage={key: dict(counts) for key, counts in coverage.items()},
        pairs={key: _pairs(records, key) for key in coverage},
        gone=() if missing else tuple(entry for entry in gone if entry not in upheld),
        swept=tuple(Swept(*key, cases, not missing and not interrupted) for key, cases in boxes.items()),
        notes=(*dict.fromkeys(note for report in reports for note in report.notes), *unsupported_operators(summed)),
        problems=(*dict.fromkeys(problems), *missing),
        interrupted=interrupted,
        seconds=max(report.seconds for report in reports),
        shard="",
    )


def _missing_shards(shards: Sequence[tuple[Path, Report]]) -> list[str]:
    total = shards[0][1].shard.partition("/")[2]
    due = (
        {f"{number}/{total}" for number in range(1, int(total) + 1)} if total.isdecimal() and len(total) < 7 else set()
    )
    for folder, report in shards:
        if report.shard not in due:
            raise UsageError(f"{folder}: not a further shard of this run (its shard is {report.shard or 'not set'})")
        due.remove(report.shard)
    return [f"Missing shards: {', '.join(sorted(due)[:20])}."] if due else []


def _records(shards: Sequence[tuple[Path, Report]]) -> list[Shard]:
    """Of all shards but those that were interrupted before their first case."""
    records = [(folder, load_shard(folder)) for folder, report in shards if report.cases or not report.interrupted]
    for folder, record in records[1:]:
        home, plan = records[0][0], records[0][1].plan
        if differing := [key for key in plan if record.plan.get(key) != plan[key]]:
            raise UsageError(f"{folder}: not of the same run as {home}: it differs in its {' and '.join(differing)}")
    return [record for _, record in records]


def _drawn(records: Sequence[Shard]) -> dict[str, int]:
    return count_drawn(b"".join(each.digests for each in records), b"".join(each.fixed for each in records))


def _pairs(records: Sequence[Shard], key: str) -> int:
    seen = Coverage()
    for record in records:
        seen.merge(record.pairs.get(key, Coverage()))
    return seen.pairs


def _findings(shards: Sequence[tuple[Path, Report]], out: Path) -> list[Finding]:
    """The same bug is often found by several shards, so findings are joined as they are within a run."""
    every = [(folder, finding) for folder, report in shards for finding in report.findings]
    ledgers: dict[object, Ledger] = defaultdict(Ledger)
    for position, (_, finding) in enumerate(every):
        bug = replace(Bug.of_finding(finding), names=[str(position)])
        ledgers[finding.backend, finding.known and (bug.op, bug.trigger)].add(bug)
    bugs = (bug for ledger in ledgers.values() for bug in ledger)
    return [_joined(bug, [every[int(position)] for position in bug.names], out) for bug in bugs]


def _joined(bug: Bug, alike: list[tuple[Path, Finding]], out: Path) -> Finding:
    folder, finding = min(alike, key=lambda pair: (pair[1].kind == "refused", len(pair[1].trigger), pair[1].case))
    stored, pins = load_case(folder / finding.case), folder / finding.case / PINS_FILE
    save_case(out / finding.case, stored.case, failed_on=stored.failed_on, received=stored.received)
    save_rewritten(out / finding.case, stored.rewritten)
    if pins.exists():
        write_pins(out / finding.case / PINS_FILE, read_pins(pins).values())
    return replace(
        finding,
        needs=bug.op if bug.op != finding.op else "",
        trigger=bug.trigger.terms,
        hits=bug.hits,
        passes=bug.passes,
        kinds=tuple(kind for kind in KINDS if kind in bug.kinds),
        messages=tuple(sorted(bug.messages)) if all(each.messages for _, each in alike) else (),
        any_symptom=any(each.any_symptom for _, each in alike),
        limit=bug.trigger.is_limit and all(each.limit for _, each in alike),
    )
