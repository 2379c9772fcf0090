"""The commands that work on what runs leave behind."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from .options import PATH, options, publish, settings_from

if TYPE_CHECKING:
    from ..model import Format


def _folder(path: Path) -> Path:
    return path.parent if path.is_file() else path


def _stem(path: Path) -> str:
    return path.resolve().name.removesuffix(".cases.json")


@click.command()
@click.argument("run", type=PATH, required=False, metavar="[DIR]")
@options("profile", "corpus")
def accept(run: Path | None, **given: Any) -> None:
    """Record a run as the baseline, with its new findings in your profile and corpus.

    From then on, a run fails if a case gets worse. Findings that are fixed are dropped. DIR is that run's --out.
    """
    from ..conformance.storage.accept import accept
    from ..reports.accepted import accepted_lines
    from ..reports.json_report import read_report

    settings = settings_from(given)
    run = run or settings.out
    done = accept(read_report(run), _folder(run), settings.profile, settings.corpus)
    click.echo("\n".join(accepted_lines(done, settings.profile, settings.corpus)))


@click.command()
@click.argument("paths", nargs=-1, required=True, type=PATH, metavar="PATH...")
@options("corpus")
def keep(paths: tuple[Path, ...], **given: Any) -> None:
    """Add findings, or any cases, to a corpus folder."""
    from ..conformance.storage.case_files import load_cases
    from ..conformance.storage.corpus import add_case, find_cases
    from ..conformance.storage.files import slug

    corpus = settings_from(given).corpus
    for path in find_cases(paths):
        for stored in load_cases(path):
            click.echo(add_case(stored, corpus, slug(_stem(path), 100), as_folder=True))


@click.command()
@click.argument("paths", nargs=-1, type=PATH, metavar="[PATH]...")
@click.option("--out", type=PATH, required=True, metavar="DIR", help="Where the cases and cases.h go.")
@click.option(
    "--format",
    type=click.Choice(["tflite", "circle"], case_sensitive=False),
    help="Of the models in the C or C++ file. Cases that it cannot hold are left out. Default: the backend's.",
)
@click.option(
    "-b", "--backend", "backends", multiple=True, metavar="BACKEND", help="Export in the format that it reads."
)
@click.option("--gtest", is_flag=True, help="Write a GoogleTest file instead, with a test for each case.")
@options("ops", "suites")
@click.option("--seed", type=int, metavar="N", help="Fixes the generated cases. Default: 0.")
def export(paths: tuple[Path, ...], out: Path, format: "Format | None", gtest: bool, **given: Any) -> None:
    """Write cases as raw files and a C header, for a target without Python.

    Without PATH, a generated set that covers every feature and rule. See `judge` for the way back.
    """
    from ..conformance.errors import UsageError
    from ..conformance.execute.assessment import op_of, suite_of
    from ..conformance.storage.case_files import load_cases
    from ..conformance.storage.corpus import find_cases
    from ..oracle import judge
    from ..reports.export import export_cases, export_tests, format_for
    from ..strategies.lists import covering_cases

    settings = settings_from(given)
    format = format or format_for(settings.backends)
    cases = [(_stem(path) + each.part, each.case) for path in find_cases(paths) for each in load_cases(path)] or [
        (f"{op.lower()}-{number:03}", draft.case)
        for op in settings.selected_ops
        for number, draft in enumerate(covering_cases(op, settings.seed or 0))
    ]
    chosen = [(name, case) for name, case in cases if settings.selects(op_of(case.graph), suite_of(case, judge(case)))]
    if not chosen:
        hint = "" if paths else "; the generated set has only the valid and invalid suites"
        raise UsageError(f"no case is left to export with these operators and suites{hint}")
    if unfit := [case for _, case in chosen if format not in case.formats]:
        ops = ", ".join(sorted({op_of(case.graph) for case in unfit}))
        reason = (
            f"a {format} file cannot hold {len(unfit):,} case(s) of {ops}; they need --format {unfit[0].formats[0]}"
        )
        if not (chosen := [(name, case) for name, case in chosen if format in case.formats]):
            raise UsageError(f"no case is left to export: {reason}")
        click.echo(f"Left out: {reason}.")
    if gtest:
        click.echo(f"Exported {len(chosen):,} test(s) to {export_tests(chosen, out, format)}, with {format} models.")
    else:
        export_cases(chosen, out, format)
        click.echo(f"Exported {len(chosen):,} case(s) to {out}, and as C to {out / 'cases.h'}, with {format} models.")


@click.command()
@click.argument("runs", nargs=-1, required=True, type=PATH, metavar="DIR...")
@options("out", "verbose")
def merge(runs: tuple[Path, ...], verbose: bool, **given: Any) -> int:
    """Join the runs of all shards into one report."""
    from ..conformance.runs import merge
    from ..conformance.storage.locks import claimed_output
    from ..reports.json_report import read_report

    out = settings_from(given).out
    shards = [(_folder(run), read_report(run)) for run in runs]
    with claimed_output(out):
        return publish(merge.merge(shards, out), out, verbose)


@click.command()
@click.argument("run", type=PATH, required=False, metavar="[DIR]")
@options("verbose")
def report(run: Path | None, verbose: bool) -> None:
    """Print a run again, and rebuild its HTML, JUnit and Markdown files."""
    from ..conformance.storage.locks import claimed_output
    from ..reports import write_views
    from ..reports.json_report import read_report
    from ..reports.terminal import print_report

    run = run or settings_from({}).out
    read_report(run)  # so that a mistyped DIR is refused before the claim creates it
    with claimed_output(_folder(run)):
        stored = read_report(run)  # again, as a run may have ended since
        write_views(stored, _folder(run))
        print_report(stored, _folder(run), verbose=verbose)


@click.command()
@click.argument("before", type=PATH)
@click.argument("after", type=PATH)
@click.option("--markdown", is_flag=True, help="For a CI job page or a pull request.")
def compare(before: Path, after: Path, markdown: bool) -> int:
    """Compare two runs: new, fixed, unchanged.

    Exits 1 if a case got worse or a finding is new, or else 2 if AFTER is incomplete.
    """
    from ..conformance.errors import UsageError
    from ..reports import comparison
    from ..reports.json_report import read_report

    earlier, later = read_report(before), read_report(after)
    changes = comparison.compare(earlier, later)
    click.echo(changes.markdown() if markdown else changes.text())
    if not changes.is_worse and (later.problems or later.interrupted):
        raise UsageError(f"{after}: that run is incomplete: {' '.join(later.problems) or 'it was interrupted'}")
    return 1 if changes.is_worse else 0


COMMANDS = (accept, keep, export, merge, report, compare)
