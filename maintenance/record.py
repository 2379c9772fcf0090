"""Brings the catalogue up to date with the installed runtimes. From the checkout: python -m maintenance.record

It checks each file's backends on several seeds, adds the new findings, drops the fixed entries and sets `seen`. Write
the notes yourself. If a new entry has the same cause as an older one, move it into that entry's `also`.

A stray write kills its worker only in some layouts of memory, so a case that passed here can crash later. glibc's heap
checks show such cases at once. Give each such crash its own entry, with `intermittent`:

    LD_PRELOAD=libc_malloc_debug.so.0 MALLOC_CHECK_=3 MALLOC_PERTURB_=90 opsieve replay -b tflite -b litert

The checking library ignores opsieve's request to fill fresh memory, so `MALLOC_PERTURB_` does that. Without it, an
output that was never written can pass.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import tomlkit

from opsieve.conformance.events import Event, Phase
from opsieve.conformance.runs.check import check
from opsieve.conformance.settings import Settings
from opsieve.conformance.storage.accept import accept
from opsieve.conformance.storage.files import read_text, write_text


def record(profile: Path, corpus: Path, settings: Settings, seeds: Iterable[int]) -> Iterator[str]:
    """Check a profile's backends as if it were the user's, and accept each run. Yields what is left for a person."""
    backends = tuple(tomlkit.parse(read_text(profile))["backends"])
    for seed in seeds:
        with TemporaryDirectory(prefix="opsieve-record-") as folder:
            own = replace(settings, backends=backends, profile=profile, corpus=corpus, out=Path(folder), seed=seed)
            report = check(replace(own, shipped_profiles=False), _say)
            if not report.outcomes:
                raise click.ClickException(f"{profile}: {' '.join(report.problems) or 'interrupted'}")
            # The catalogue has no baseline, since outcomes differ between machines.
            done = accept(replace(report, outcomes=(), problems=()), own.out, profile, corpus)
        yield from (f"{profile.name}: {each.op} {' + '.join(each.trigger)} needs a note." for each in done.added)
        yield from (f"{profile.name}: dropped {each.op}, which is fixed: {each.note}" for each in done.dropped)
        _set_seen(profile, {f"{name.partition('-')[0]} {version}" for name, version in report.backends.items()})


def _set_seen(profile: Path, versions: set[str]) -> None:
    document = tomlkit.parse(read_text(profile))
    document["seen"] = sorted(versions)
    write_text(profile, tomlkit.dumps(document))


def _say(event: Event) -> None:
    if isinstance(event, Phase):
        click.echo(event.name, err=True)


@click.command()
@click.argument("names", nargs=-1)
@click.option("--op", "ops", multiple=True, help="Only this operator's entries; may be repeated.")
@click.option("--seeds", type=click.IntRange(1), default=3, show_default=True, help="Search with the seeds 1 to this.")
def main(names: tuple[str, ...], ops: tuple[str, ...], seeds: int) -> None:
    """Record the files of the catalogue with these NAMES, or all, on the installed runtimes."""
    shipped = {path.stem: path for path in sorted(Path("conformance/profiles").glob("*.toml"))}
    if not shipped:
        raise click.ClickException("run this in the root of a checkout")
    if unknown := set(names) - set(shipped):
        raise click.BadParameter(f"{min(unknown)}: choose from {', '.join(shipped)}", param_hint="NAMES")
    for name in names or shipped:
        for line in record(shipped[name], Path("corpus"), Settings().updated(ops=ops), range(1, seeds + 1)):
            click.echo(line)


if __name__ == "__main__":
    main()
