"""From a first look to the full run, which is what a gate needs."""

import shlex
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..conformance.errors import UsageError
from ..conformance.jobs import interrupts
from .options import settings_from
from .running import check

if TYPE_CHECKING:
    from ..conformance.results import Report


def completed(report: "Report", out: Path) -> "Report":
    """The run to accept. If the full one cannot be made, that is the first look, with a warning."""
    from ..reports.digest import new_findings
    from ..reports.text import counted, one_line

    if not report.full_run:
        return report
    command = one_line(shlex.join(["opsieve", "check", *report.full_run]))
    try:
        full = _full_run(report, out, command)
    except UsageError as error:
        click.echo(one_line(f"Warning: that run was a first look, and cannot be completed here: {error}"), err=True)
        click.echo(f"A gate on it will report old bugs as new, until you also accept this run: {command}", err=True)
        return report
    if full.interrupted:
        raise UsageError("interrupted; nothing was accepted")
    found = counted(len(new_findings(full)), "new finding")
    click.echo(one_line(f"The full run has {found}. See {out / 'report.html'}"))
    return full


@interrupts.held()
def _full_run(first: "Report", out: Path, command: str) -> "Report":
    """Its reports take the place of the first look's, if it goes well."""
    from ..conformance.runs import search
    from ..conformance.runs.first_look import place_mark
    from ..conformance.storage.locks import claimed_output
    from ..reports import write_all
    from ..reports.digest import new_findings
    from ..reports.progress import LiveProgress

    if first.place != place_mark(out):
        raise UsageError("it was made in another folder")
    click.echo(f"That run was a first look. Completing it with: {command}", err=True)
    given = check.make_context("check", [*first.full_run]).params
    settings = settings_from({key: value for key, value in given.items() if key not in ("full", "verbose")})
    with claimed_output(out):
        with LiveProgress() as listener:
            full = search.check(replace(settings, out=out), listener)
        if not full.interrupted:
            if full.problems or len(new_findings(full)) < len(new_findings(first)) / 2:
                raise UsageError(full.problems[0] if full.problems else "most of its findings no longer show")
            write_all(full, out)
    return full
