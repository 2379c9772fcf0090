"""Giving a finding its folder."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from ..attribution.bug import Bug, Example
from ..results import Finding
from ..storage.cases import save_case, save_rewritten
from ..storage.files import slug
from ..storage.pins import PINS_FILE, write_pins
from .state import BackendState


def record_finding(
    out: Path, state: BackendState, bug: Bug, finding: Finding, example: Example, others: Iterable[Finding]
) -> Finding:
    terms = "-".join(term for term in finding.trigger if "|" not in term)
    name, tag = f"{slug(state.name, 24)}-{slug(f'{finding.op}-{terms}', 56)}", example.case.digest().hex()[:6]
    taken = {other.case for other in others}
    while (folder := f"findings/{name}-{tag}") in taken:
        name += "-again"
    save_rewritten(out / folder, example.result.rewritten)
    save_case(out / folder, example.case, failed_on={state.name: finding.kind}, received=example.result.received)
    if bug.pins:
        write_pins(out / folder / PINS_FILE, bug.pins.values())
    else:
        (out / folder / PINS_FILE).unlink(missing_ok=True)  # an earlier run's
    entry = state.entry(bug)
    # An entry that covers a new finding has one of its pins among the failures. `accept` must not take them for one.
    entries = (each for each in state.ledger if each.known and not entry and (each.pinned or not each.limit))
    displaces = finding.displaces or next((each.trigger.text for each in entries if each.covers(bug)), "")
    limit = finding.limit and not displaces  # a second limit would excuse any words again
    return replace(finding, case=folder, note=entry.note if entry else "", displaces=displaces, limit=limit)
