"""`judge`: the outputs that a target wrote back for exported cases."""

from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

from ...oracle.notation import expression
from ...oracle.verdict import first_trace
from ..backends import MalformedOutputError
from ..backends.raw import read_raw_outputs
from ..errors import UsageError
from ..isolation import Answer, Status
from ..judging import assess
from ..results import Finding, Item, Outcome, Report, Tally, in_order
from ..settings import DEFAULT_PROFILE, Settings
from ..storage.cases import StoredCase, load_case, save_case, subject, suite_of
from ..storage.corpus import find_cases
from ..storage.files import read_text, slug
from ..storage.profile import Entry, entries_for, read_profile
from ..triage.finishing import plain_finding
from ..triage.ledger import Example, Ledger, Sighting
from .run import case_name, versions
from .stored_case import own_cause

_STATUSES: dict[str, Status] = {name: name for name in ("unsupported", "refused", "crash", "hang")}


def judge_exported(settings: Settings, cases: Path, outputs: Path, target: str) -> Report:
    """The target cannot be asked again, so a failure belongs to any finding whose trigger it carries."""
    profile = read_profile(settings.profile) if settings.profile.exists() else []
    entries = entries_for(target, profile, known=settings.known)
    ledger = Ledger(entry.cause(position) for position, entry in enumerate(entries))
    counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    items = []
    # The cases with the fewest features come first, since they say most about a trigger.
    for stored in sorted(map(load_case, find_cases([cases])), key=lambda stored: len(stored.verdict.features)):
        name, case, verdict = stored.folder.name, stored.case, stored.verdict
        answer = _written_back(outputs / stored.folder.relative_to(cases), stored)
        if answer is None:
            items.append(Item(name, target, "could not run", detail="it has neither output_0 nor status"))
            continue
        result = assess(verdict, answer)
        standing: str = result.outcome
        if result.kind:
            cause, features = own_cause(case, verdict, result), verdict.features | {verdict.rule}
            carried = (s for s in ledger.sightings if (s.cause.op, s.cause.suite) == (cause.op, cause.suite))
            home = next((s for s in carried if s.cause.trigger.matches(features) and s.cause.explains(result)), None)
            sighting = Sighting(home.cause if home else cause, 1, {result.kind}, Example(case, result), names=[name])
            cause = ledger.add(sighting).cause
            standing = "unsupported" if cause.nature == "limit" else "new" if cause.entry is None else "known"
        counts[subject(case.graph), suite_of(case, verdict)][standing] += 1
        outcome: Outcome = (
            "passed" if standing == "passed" else "unsupported" if standing == "unsupported" else "failed"
        )
        items.append(Item(name, target, outcome, expression(first_trace(verdict)), result.summary))
    findings = {
        s: _saved(s, s.example, target, settings.out, entries)
        for s in ledger.sightings
        if s.example and s.cause.nature != "limit"
    }
    folders = {name: finding.case for sighting, finding in findings.items() for name in sighting.names}
    outcomes = Counter(item.outcome for item in items)
    problems = (
        [f"{outcomes['could not run']} case(s) have no answer under {outputs}."] if outcomes["could not run"] else []
    )
    if outcomes["unsupported"] == len(items):
        problems.append(f"{target} ran no case: all were unsupported.")
    return Report(
        "judge",
        None,
        len(items) - outcomes["could not run"],
        in_order(findings.values()),
        backends={target: ""},
        versions=versions(),
        tallies=tuple(Tally(target, op, suite, **tally) for (op, suite), tally in sorted(counts.items())),
        items=tuple(replace(item, finding=folders.get(item.name, "")) for item in sorted(items, key=lambda i: i.name)),
        notes=_profile_notes(settings, profile, target),
        problems=tuple(problems),
        replay_options=("--profile", str(settings.profile)) if settings.profile != DEFAULT_PROFILE else (),
    )


def _profile_notes(settings: Settings, profile: list[Entry], target: str) -> tuple[str, ...]:
    if settings.profile != DEFAULT_PROFILE and not settings.profile.exists():
        return (f"The profile {settings.profile} does not exist yet; `opsieve accept` creates it.",)
    if profile and not any(entry.applies_to(target) for entry in profile):
        return (f"No entry of {settings.profile} is for {target}; see `backends` in it, and --name.",)
    return ()


def _written_back(folder: Path, stored: StoredCase) -> Answer | None:
    if (file := folder / "status").exists():
        word, *message = read_text(file, 2**20).split(maxsplit=1) or [""]
        if word.lower() not in _STATUSES:
            raise UsageError(f"{file}: must start with one of {', '.join(_STATUSES)}")
        return Answer(_STATUSES[word.lower()], [], "".join(message).strip())
    if not (folder / "output_0").exists():
        return None
    try:
        return Answer("ran", [read_raw_outputs(folder / "output_", stored.case.graph)])
    except MalformedOutputError as error:
        return Answer("malformed", [], str(error))


def _saved(sighting: Sighting, example: Example, target: str, out: Path, entries: list[Entry]) -> Finding:
    finding = plain_finding(target, sighting, example).finding
    folder = f"findings/{slug(target, 24)}-{case_name(finding, example.case)}"
    save_case(out / folder, example.case, failed_on={target: finding.kind}, received=example.result.received)
    return replace(
        finding, case=folder, note="" if sighting.cause.entry is None else entries[sighting.cause.entry].note
    )
