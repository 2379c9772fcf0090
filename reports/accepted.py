"""What `accept` prints."""

from collections.abc import Iterator
from pathlib import Path

from ..conformance.storage.accept import Accepted
from .digest import cases_text
from .text import counted, listed, one_line

_CHANGES = {
    "new": "added", "worse": "now accepted as worse", "other": "now failing in another way", "better": "improved",
    "dropped": "dropped",
}  # fmt: skip


def accepted_lines(done: Accepted, profile: Path, corpus: Path) -> Iterator[str]:
    if done.cases:
        changes = (f"{counted(done.cases[key], 'case')} {text}" for key, text in _CHANGES.items() if done.cases[key])
        yield f"Baseline {done.baseline}: {listed(changes)}."
    for entry in done.dropped:
        what = cases_text([entry.op], entry.trigger.terms, every=False)
        yield one_line(f"Dropped the fixed {'limit' if entry.limit else 'finding'} of {what}. {entry.note}")
    if done.added:
        limits = sum(finding.limit for finding in done.added)
        yield f"Added {counted(limits, 'limit')} and {counted(len(done.added) - limits, 'known finding')} to {profile}."
    if done.cases or done.dropped or done.added:
        files = [profile, *filter(None, [done.baseline]), *([corpus] if done.has_cases else ())]
        yield f"Commit {listed(map(str, files))}."
    else:
        yield f"Nothing to add to {profile}: it has this run already."
