"""What a run shows on standard error while it goes on."""

import sys
import threading
from contextlib import suppress
from time import monotonic
from typing import Self

from rich import progress as bars
from rich.console import Console
from rich.table import Column
from rich.text import Text

from ..conformance.events import Event, Found, Phase, Progress
from .text import counted, duration, one_line

_QUIET_SECONDS, _LONGEST_QUIET = 10, 60  # between plain lines of progress, which grow sparser as a phase goes on
_MOST_ANNOUNCED = 4  # findings; the report has them all
_UNANNOUNCED_KINDS = ("refused", "accepted-invalid")  # a first run may have hundreds


class LiveProgress:
    """A listener: a bar on a terminal, and a plain line now and then anywhere else."""

    def __init__(self) -> None:
        self._bar: bars.Progress | None = None
        self._phase = Phase("starting", None)
        self._found = self._announced = 0
        self._due = monotonic() + _QUIET_SECONDS
        self._began, self._last = monotonic(), Progress(0)
        self._ended = threading.Event()

    def __enter__(self) -> Self:
        console = Console(stderr=True, markup=False, highlight=False, emoji=False)
        if console.is_terminal and not console.is_dumb_terminal and sys.stderr.isatty():
            self._bar = bars.Progress(
                bars.TextColumn("{task.description}", "bold", markup=False),
                bars.BarColumn(24),
                bars.TimeElapsedColumn(),
                bars.TextColumn("{task.fields[status]}", markup=False, table_column=Column(no_wrap=True, ratio=1)),
                console=console,
                transient=True,
                expand=True,
                refresh_per_second=5,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._bar.add_task(self._phase.name, total=None, status="")
            self._bar.start()
        else:
            threading.Thread(target=self._print_while_quiet, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        if self._bar:
            self._bar.stop()
            self._bar = None

    def __call__(self, event: Event) -> None:
        if isinstance(event, Phase):
            self._begin(event)
        elif isinstance(event, Progress):
            self._advance(event)
        else:
            self._announce(event)

    def _begin(self, phase: Phase) -> None:
        self._phase, self._due = phase, monotonic() + _QUIET_SECONDS
        self._began, self._last = monotonic(), Progress(0)
        if self._bar:
            self._bar.remove_task(self._bar.task_ids[0])
            self._bar.add_task(one_line(phase.name), total=phase.total, status="")
        elif phase.total != 0:
            unit = phase.unit.removesuffix("s")
            self._say(phase.name if phase.total is None else f"{phase.name}: {counted(phase.total, unit)}")

    def _print_while_quiet(self) -> None:
        """One step can take minutes on a slow backend, and a silent log looks like a hang."""
        while not self._ended.wait(_QUIET_SECONDS):
            if monotonic() >= self._due + _QUIET_SECONDS / 2:
                self._postpone()
                self._say(
                    f"{self._phase.name}: {self._status(self._last)}, after {duration(monotonic() - self._began)}"
                )

    def _advance(self, progress: Progress) -> None:
        self._last = progress
        if self._bar:
            self._bar.update(self._bar.task_ids[0], completed=progress.done, status=self._status(progress))
        elif monotonic() >= self._due:
            self._postpone()
            self._say(f"{self._phase.name}: {self._status(progress)}")

    def _postpone(self) -> None:
        self._due = monotonic() + min(max(monotonic() - self._began, _QUIET_SECONDS), _LONGEST_QUIET)

    def _status(self, progress: Progress) -> str:
        total = "" if self._phase.total is None else f" of {self._phase.total:,}"
        found = f"{counted(self._found, 'operator')} failing" if self._found else ""
        return one_line(
            ", ".join(filter(None, [f"{progress.done:,}{total} {self._phase.unit}", found, progress.doing]))
        )

    def _announce(self, found: Found) -> None:
        if found.kind == "hang":  # until it is confirmed, it is more likely a busy machine
            return
        self._found += 1
        if found.kind not in _UNANNOUNCED_KINDS and self._announced < _MOST_ANNOUNCED:
            self._announced += 1
            self._say(f"  found {found.op} on {found.backend}: {found.kind}")

    def _say(self, text: str) -> None:
        line = f"  {one_line(text)}" if text.startswith(" ") else one_line(text)
        if self._bar:
            self._bar.console.print(Text(line, "dim"), no_wrap=True, overflow="ellipsis")
        else:
            with suppress(OSError):  # a closed log must not end the run
                print(line, file=sys.stderr, flush=True)
