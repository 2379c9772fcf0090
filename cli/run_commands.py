"""The commands that test backends."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from os.path import realpath
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..conformance.errors import UsageError
from ..conformance.execute import interrupts
from .options import JUDGING, PATH, RESTRICTING, SCALING, options, publish, settings_from

if TYPE_CHECKING:
    from ..conformance.results import Report
    from ..conformance.settings import Settings


def _run(start: Callable[..., "Report"], given: dict[str, Any], *arguments: object, reads: Sequence[Path] = ()) -> int:
    """Make a run and publish it. `start` is named after its command; `reads` are the cases that it is given."""
    from ..conformance.storage.locks import claimed_output
    from ..reports.progress import LiveProgress

    verbose = given.pop("verbose")
    settings, command = settings_from(given), start.__name__
    # Replaying one finding must not overwrite the report that it came from, which `accept` still needs.
    if given["out"] is None and any(_is_of_a_finding(path, settings) for path in reads):
        settings = replace(settings, out=settings.out / command)
    with claimed_output(settings.out):
        with _failure_reported(command, settings), LiveProgress() as listener:
            report = start(settings, listener, *arguments)
        return publish(report, settings.out, verbose)


def _is_of_a_finding(path: Path, settings: "Settings") -> bool:
    """A report names a case by its folder under --out, by its address, or by its file in the corpus."""
    from ..conformance.runs.replay import address_in

    real = Path(realpath(path))
    is_stored = real.is_relative_to(realpath(settings.corpus)) and real.is_file()
    return real.is_relative_to(realpath(settings.out)) or is_stored or bool(address_in(path))


@contextmanager
def _failure_reported(command: Any, settings: "Settings") -> Iterator[None]:
    """A run that cannot proceed has a report too, or CI would show the last one's. Claim the folder first."""
    try:
        yield
    except UsageError as error:
        from ..conformance.results import Report
        from ..reports import write_all

        with suppress(UsageError):
            write_all(Report(command, settings.seed, 0, (), problems=(str(error),)), settings.out)
        raise


@click.command()
@options(
    "backends", "ops", "suites", *RESTRICTING, "seed", "cases", "time", "bit_exact_with", "corpus", *SCALING, *JUDGING
)
@interrupts.held()
def check(**given: Any) -> int:
    """Search for bugs, and report each once, shrunk.

    After `accept`, it runs the cases of the baseline, and fails if any got worse.
    """
    from ..conformance.runs.check import check

    if given["corpus"] and not given["corpus"].is_dir():
        raise UsageError(f"{given['corpus']}: no such folder")
    return _run(check, given)


@click.command()
@options("backends", "ops", *RESTRICTING, *SCALING, *JUDGING)
@interrupts.held()
def sweep(**given: Any) -> int:
    """Run every case in a box of small ones."""
    from ..conformance.runs.check import sweep

    return _run(sweep, given)


@click.command()
@click.argument("paths", nargs=-1, type=PATH, metavar="[PATH]...")
@click.option("--op", "ops", multiple=True, metavar="NAME", help="Without PATH, only the shipped cases of these.")
@options("backends", "bit_exact_with", "jobs", *JUDGING)
@interrupts.held()
def replay(paths: tuple[Path, ...], **given: Any) -> int:
    """Run stored cases: fixed, or still failing?

    PATH is a stored case, a folder of them, a model file, or an address such as PAD/valid/137. Without one, the
    shipped corpus is run.
    """
    from ..conformance.runs import replay

    return _run(replay.replay, given, paths, reads=paths)


@click.command()
@click.argument("model", type=PATH)
@click.option(
    "--input", "inputs", type=PATH, multiple=True, metavar="FILE",
    help="The model's next input, as .npy or raw data; may be repeated. Default: several made-up ones.",
)  # fmt: skip
@options("backends", "ops", *JUDGING)
@interrupts.held()
def audit(model: Path, inputs: tuple[Path, ...], **given: Any) -> int:
    """Check that a real model is right on a backend, as a whole and layer by layer.

    Exits 1 if a backend gets it wrong, even by a known bug, or refuses it. Exits 2 if it cannot be checked.
    """
    from ..conformance.runs import audit

    # A settings file may narrow a search, but an audit that quietly skipped operators would pass them unchecked.
    ops = settings_from({"ops": given["ops"]}).ops if given["ops"] else None
    return _run(audit.audit, given, model, inputs, None if "all" in map(str.lower, given["ops"]) else ops)


@click.command()
@click.argument("path", type=PATH)
@options("backends", "bit_exact_with", "value_policy", "profile", "timeout", "memory", "out", "verbose")
@interrupts.held()
def shrink(path: Path, **given: Any) -> int:
    """Reduce a failing case to a minimal one that can be shared.

    PATH is a case folder or a model file. Exits 1 if it fails, with the minimal case under --out.
    """
    from ..conformance.runs import replay

    return _run(replay.shrink, given, path, reads=[path])


@click.command()
@click.argument("cases", type=PATH, metavar="DIR")
@click.option("--outputs", type=PATH, metavar="DIR", help="Where the target wrote, if not beside the cases.")
@click.option("--name", default="target", metavar="NAME", help="What reports and profiles call it. Default: target.")
@options("value_policy", "known", "profile", "out", "verbose")
def judge(cases: Path, outputs: Path | None, name: str, verbose: bool, **given: Any) -> int:
    """Judge what a target wrote back for exported cases."""
    from ..conformance.runs.judge import judge_exported
    from ..conformance.storage.locks import claimed_output

    settings = settings_from(given)
    with claimed_output(settings.out):
        with _failure_reported("judge", settings):
            report = judge_exported(settings, cases, outputs or cases, name)
        return publish(report, settings.out, verbose)


@click.command()
@options("backends", "timeout", "memory")
def doctor(**given: Any) -> int:
    """Try a few plain models, and name a driver's usual mistakes.

    Exits 1 if there is one. A search would take it for many bugs in the kernels.
    """
    from ..conformance.doctor.checks import examine
    from ..conformance.execute.subject import Subject
    from ..conformance.isolation import Sandbox
    from ..reports.doctor import print_remarks

    settings, status = settings_from(given), 0
    for spec in settings.backends:
        with Sandbox(spec, timeout=settings.timeout, memory=settings.memory << 20) as sandbox:
            remarks = list(examine(Subject(sandbox, settings.declared)))
            print_remarks(sandbox.info.name, remarks)
        if remarks[0].level == "not tried":
            status = 2
        elif any(remark.level == "mistake" for remark in remarks):
            status = max(status, 1)
    return status


COMMANDS = (check, doctor, sweep, replay, audit, shrink, judge)
