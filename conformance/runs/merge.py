"""`merge`: the reports of shards, as one. `shard.json` has what cannot be summed from the reports."""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import astuple, replace
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import UsageError
from ..execute.coverage import Coverage
from ..gate.baseline import merged
from ..gate.entries import Entry
from ..results import KINDS, Finding, Gone, Report, Swept, Tally, grouped, in_order, largest
from ..storage.cases import load_case, save_case, save_rewritten
from ..storage.files import read_json, write_text
from .fixes import as_gone
from .run import Run
from .untested import unsupported_operators, without_a_pass

_COUNTS = ("passed", "unsupported", "known", "new", "compiled", "unspecified")


class _Shard(NamedTuple):
    identity: dict[str, Any]  # what all shards of a run must agree on
    pairs: dict[str, Coverage]
    upheld: set[Gone]  # the profile's entries that still explain a failure, whatever other shards saw
    tested: set[str]  # the backends that passed a valid case, or that got worse


def save_shard(run: Run, identity: Mapping[str, object]) -> None:
    record = {
        "identity": identity,
        "pairs": {key: each.partners for key, each in run.coverage.items()},
        "upheld": [
            astuple(as_gone(own.name, entry)) for own in run.per_backend for entry in own.upheld() if entry.is_own
        ],
        "tested": [own.name for own in run.per_backend if own.board.has_passed or own.board.worse],
    }
    write_text(run.settings.out / "shard.json", json.dumps(record) + "\n")


def _load_shard(folder: Path) -> _Shard:
    if not (path := folder / "shard.json").exists():
        raise UsageError(f"{path}: missing; `merge` needs the whole output folder of each shard")
    record = read_json(path)
    try:
        pairs = {
            key: Coverage(partners={f: int(bits) for f, bits in own.items()}) for key, own in record["pairs"].items()
        }
        upheld = {Gone(*(tuple(x) if isinstance(x, list) else x for x in each)) for each in record["upheld"]}  # type: ignore[arg-type]
        return _Shard(dict(record["identity"]), pairs, upheld, set(record["tested"]))
    except (AttributeError, LookupError, OverflowError, TypeError, ValueError):
        raise UsageError(f"{path}: damaged; run that shard again") from None


def merge(shards: Sequence[tuple[Path, Report]], out: Path) -> Report:
    reports = [report for _, report in shards]
    problems, records = _missing_shards(shards), _records(shards)
    tallies = tuple(
        map(_summed, grouped((t for each in reports for t in each.tallies), lambda t: astuple(t)[:3]).values())
    )
    is_whole = not (problems or any(report.interrupted for report in reports))
    untested = reports[0].backends.keys() - set[str]().union(*(record.tested for record in records))
    problems += (without_a_pass(name, tallies, "") for name in sorted(untested) if is_whole)
    upheld = set[Gone]().union(*(record.upheld for record in records))
    coverage, pairs = defaultdict[str, Counter[str]](Counter), defaultdict[str, Coverage](Coverage)
    drawn, boxes = Counter[str](), Counter[tuple[str, str]]()
    for report in reports:
        drawn.update(report.drawn)
        boxes.update({(swept.op, swept.box): swept.cases for swept in report.swept})
        for key, counts in report.coverage.items():
            coverage[key].update(counts)
    for key, seen in (item for record in records for item in record.pairs.items()):
        pairs[key].merge(seen)
    is_acceptable = not problems and all(report.outcomes for report in reports)
    return replace(
        reports[0],
        cases=drawn.total(),
        drawn=dict(drawn),
        findings=in_order(_findings(shards, out)),
        tallies=tallies,
        coverage={key: dict(counts) for key, counts in coverage.items()},
        pairs={key: pairs[key].pairs for key in coverage},
        gone=tuple({gone: None for each in reports for gone in each.gone if is_whole and gone not in upheld}),
        swept=tuple(Swept(*key, cases, is_whole) for key, cases in boxes.items()),
        notes=(*dict.fromkeys(note for report in reports for note in report.notes), *unsupported_operators(tallies)),
        problems=(*dict.fromkeys(problem for report in reports for problem in report.problems), *problems),
        interrupted=any(report.interrupted for report in reports),
        seconds=max(report.seconds for report in reports),
        shard="",
        worse=sum(report.worse for report in reports),
        improved=sum(report.improved for report in reports),
        outcomes=tuple(merged(section for each in reports for section in each.outcomes)) if is_acceptable else (),
    )


def _missing_shards(shards: Sequence[tuple[Path, Report]]) -> list[str]:
    (home, first), total = shards[0], shards[0][1].shard.partition("/")[2]
    due = (
        {f"{number}/{total}" for number in range(1, int(total) + 1)} if total.isdecimal() and len(total) < 7 else set()
    )
    for folder, report in shards:
        if report.problems and not report.backends:
            raise UsageError(f"{folder}: that run could not be made: {report.problems[0]}")
        if (report.command, report.seed, report.backends) != (first.command, first.seed, first.backends):
            raise UsageError(f"{folder}: not of the same run as {home}: the command, seed or backends differ")
    for folder, report in shards:
        if report.shard not in due:
            raise UsageError(f"{folder}: not a further shard of this run (its shard is {report.shard or 'not set'})")
        due.remove(report.shard)
    return [f"Missing shards: {', '.join(sorted(due)[:20])}."] if due else []


def _records(shards: Sequence[tuple[Path, Report]]) -> list[_Shard]:
    """Of all shards but those that were interrupted before their first case."""
    records = [(folder, _load_shard(folder)) for folder, report in shards if report.cases or not report.interrupted]
    for folder, record in records[1:]:
        home, identity = records[0][0], records[0][1].identity
        if differing := [key for key in identity if record.identity.get(key) != identity[key]]:
            raise UsageError(f"{folder}: not of the same run as {home}: it differs in its {' and '.join(differing)}")
    return [record for _, record in records]


def _summed(alike: list[Tally]) -> Tally:
    counts: dict[str, Any] = {name: sum(getattr(tally, name) for tally in alike) for name in _COUNTS}
    ran = tuple(sorted({feature for tally in alike for feature in tally.ran}))
    right = tuple(sorted({feature for tally in alike for feature in tally.right}))
    return replace(alike[0], ran=ran, right=right, bound_used=largest(*(tally.bound_used for tally in alike)), **counts)


def _findings(shards: Sequence[tuple[Path, Report]], out: Path) -> list[Finding]:
    """Several shards often find one bug. The finding with the widest trigger then stands for those that it covers."""
    kept: list[Finding] = []
    every = [(folder, finding) for folder, report in shards for finding in report.findings]
    for folder, finding in sorted(every, key=lambda pair: (len(pair[1].trigger), not pair[1].case, pair[1].case)):
        if (place := next((i for i, wide in enumerate(kept) if _is_same(wide, finding)), None)) is None:
            kept.append(finding)
            if finding.case:
                stored = load_case(folder / finding.case)
                save_case(
                    out / finding.case,
                    stored.case,
                    failed_on=stored.failed_on,
                    received=stored.received,
                    reference=stored.reference,
                )
                save_rewritten(out / finding.case, stored.rewritten)
            continue
        wide = kept[place]
        kept[place] = replace(
            wide,
            was=dict(Counter(wide.was) + Counter(finding.was)),
            hits=wide.hits + finding.hits,
            passes=wide.passes + finding.passes,
            kinds=tuple(kind for kind in KINDS if kind in (*wide.kinds, *finding.kinds)),
            any_symptom=wide.any_symptom or finding.any_symptom,
            limit=wide.limit and finding.limit,
        )
    return kept


def _is_same(wide: Finding, other: Finding) -> bool:
    if len({(each.backend, each.known, bool(each.was), each.place) for each in (wide, other)}) > 1:
        return False
    return Entry.of(wide).covers(Entry.of(other)) and (bool(wide.trigger) or not other.trigger)
