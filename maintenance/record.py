"""Records the shipped profiles and their cases afresh. From the checkout: python -m maintenance.record"""

import shutil
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click
import tomlkit

from opsieve.conformance.attribution.bug import ANY, Bug
from opsieve.conformance.events import Event, Phase
from opsieve.conformance.runs.replay import replay_folders
from opsieve.conformance.runs.run import open_run
from opsieve.conformance.runs.check import check_in
from opsieve.conformance.settings import Settings
from opsieve.conformance.storage.accepting import as_toml, table_of
from opsieve.conformance.storage.corpus import find_cases
from opsieve.conformance.storage.files import read_text, write_text
from opsieve.conformance.storage.pins import PINS_FILE
from opsieve.conformance.storage.profile import VERSION, Entry, read_profile
from opsieve.oracle.registry import MOVEMENT, SPECS

SEED = 1
_ROUNDS = 4
# Entries that stay as they are, because the bug shows too seldom for one run to find its extent.
# This one is the builtin kernel's, which has that trigger; under the delegate, under 1% of such cases crash.
KEPT = {"xnnpack": [("STRIDED_SLICE", ["ellipsis.covers-nothing"])]}


def _operators(op: str) -> set[str]:
    """Those on which an entry may show."""
    return set(MOVEMENT) if ANY in op.split("+") else set(op.split("+"))


class Recording:
    """One profile. Its comment, its backends and its notes stay; the entries of `settings.ops` are made anew."""

    def __init__(self, path: Path, corpus: Path, settings: Settings) -> None:
        text = read_text(path)
        self.path, self.corpus, self.old = path, corpus, read_profile(path)
        document, kept = tomllib.loads(text), KEPT.get(path.stem, [])
        self.backends: list[str] = document["backends"]
        self.comment = "".join(takewhile(lambda line: line.startswith("#"), text.splitlines(keepends=True)))
        self.settings = replace(settings, backends=tuple(self.backends), shipped_profiles=False)
        limits = [table | {"op": op} for table in document.get("limit", []) for op in table["op"]]
        self.tables: list[dict[str, Any]] = [
            table | {"backends": table.get("backends", self.backends)}
            for table in (*limits, *document.get("known", []))
            if (table["op"], table["trigger"]) in kept or not _operators(table["op"]) <= {*settings.ops}
        ]

    def record(self, *, search: bool) -> bool:
        """Replay the corpus, which holds rare bugs that a search may miss. True if that or the search adds an entry."""
        with TemporaryDirectory(prefix="opsieve-record-") as folder:
            out = Path(folder)
            settings = replace(self.settings, out=out, profile=self._so_far(out / "profile.toml"))
            with open_run(settings, self._say, settings.jobs or 1) as run:
                replay_folders(run, find_cases([self.corpus]), keep=False)
                if search:
                    report = check_in(run, SEED)
                else:
                    run.map_new_bugs()
                    run.finish()
                    report = run.report("replay", 0)
            if report.problems or report.interrupted:
                raise click.ClickException(f"{self.path}: {' '.join(report.problems) or 'interrupted'}")
            new = [(bug, finding) for bug, finding in run.findings.items() if not finding.known]
            for bug, finding in new:
                if finding.limit:  # a shipped limit serves many versions of a runtime, whatever their words
                    (out / finding.case / PINS_FILE).unlink(missing_ok=True)
                table = table_of(finding, report, out, self.path, self.corpus)
                if "seen" in table:
                    table["seen"] = [f"{finding.backend.partition('-')[0]} {table['seen'][0]}"]
                self._add(table | {"note": self._note(finding.backend, bug)})
        self._write(self.path, self.tables)
        return bool(new)

    def _so_far(self, path: Path) -> Path:
        """A profile of the entries made so far. The old one stays in its place until the search has ended."""
        files = [
            {key: str(self.path.parent.resolve() / t[key]) for key in {"case", "pins"} & {*t}} for t in self.tables
        ]
        self._write(path, [table | absolute for table, absolute in zip(self.tables, files, strict=True)])
        return path

    def _say(self, event: Event) -> None:
        if isinstance(event, Phase):
            click.echo(f"{self.path.name}: {event.name}", err=True)

    def _note(self, backend: str, bug: Bug) -> str:
        """That of the old entries whose cases were put down to this bug, or else that have its trigger."""
        noted = [entry for entry in self.old if entry.note and entry.applies_to(backend)]
        names = {Path(name).name for name in bug.names}
        same = [entry for entry in noted if (entry.op, entry.suite, entry.trigger) == (bug.op, bug.suite, bug.trigger)]
        shown = [entry for entry in noted if entry.case and entry.case.name in names and entry.suite == bug.suite]
        return " ".join(dict.fromkeys(entry.note for entry in (same if same or bug.may_be_limit else shown)))

    def _add(self, table: dict[str, Any]) -> None:
        """Backends share an entry that is the same for each."""
        table = {key: value for key, value in table.items() if value != ""}
        apart = {"backends": None, "seen": None}
        for other in self.tables:
            if other | apart == table | apart:
                other["backends"] = [name for name in self.backends if name in other["backends"] + table["backends"]]
                if "seen" in table:
                    other["seen"] = sorted({*other["seen"], *table["seen"]})
                return
        self.tables.append(table)

    def _write(self, path: Path, tables: list[dict[str, Any]]) -> None:
        tables = sorted(tables, key=lambda each: (each.get("suite") == "invalid", each["op"], each["trigger"]))
        head = self.comment + tomlkit.dumps({"version": VERSION, "backends": self.backends})
        write_text(path, head + as_toml(tables, self.backends))


def _files(entries: Sequence[Entry]) -> set[Path]:
    return {path.resolve() for entry in entries for path in (entry.case, entry.pins) if path}


def record(profiles: Sequence[Path], corpus: Path, settings: Settings) -> Iterator[str]:
    """Yields what is left for a person to do."""
    recordings = [Recording(path, corpus, settings) for path in profiles]
    for recording in recordings:
        recording.record(search=True)
    # The corpus is replayed on every backend, so each must also be known on the others' new cases.
    for _ in range(_ROUNDS):
        if not any([recording.record(search=False) for recording in recordings]):  # noqa: C419 (each must run)
            break
    else:
        yield "Replaying the corpus still gives new findings."
    old = [entry for recording in recordings for entry in recording.old]
    new = [entry for path in profiles[0].parent.glob("*.toml") for entry in read_profile(path)]
    for path in sorted(_files(old) - _files(new), reverse=True):
        shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
    for recording in recordings:
        entries = read_profile(recording.path)
        for entry in (entry for entry in recording.old if entry.note):
            if not any(entry.note in each.note for each in entries if entry.op == each.op or "+" in entry.op):
                yield f"{recording.path.name}: no entry took the note of {entry.op} {entry.trigger.text}: {entry.note}"
        for entry in entries:
            if not (entry.note or entry.limit or entry.suite == "invalid"):
                yield f"{recording.path.name}: {entry.op} {entry.trigger.text} needs a note."


@click.command()
@click.argument("names", nargs=-1)
@click.option("--op", "ops", multiple=True, help="Only this operator's entries; may be repeated.")
@click.option("--jobs", type=click.IntRange(1), default=2, show_default=True)
def main(names: tuple[str, ...], ops: tuple[str, ...], jobs: int) -> None:
    """Record the shipped profiles with these NAMES, or all, on the installed runtimes."""
    shipped = {path.stem: path for path in sorted(Path("conformance/profiles").glob("*.toml"))}
    if not shipped:
        raise click.ClickException("run this in the root of a checkout")
    if unknown := set(names) - set(shipped):
        raise click.BadParameter(f"{min(unknown)}: choose from {', '.join(shipped)}", param_hint="NAMES")
    settings = Settings(ops=tuple(SPECS), jobs=jobs, least_cases=0).updated(ops=ops)
    for line in record([shipped[name] for name in names or shipped], Path("corpus"), settings):
        click.echo(line)


if __name__ == "__main__":
    main()
