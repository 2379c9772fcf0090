"""The units that are done, kept in the output folder so that a killed run can resume.

A unit that brought a finding's example is left out and simply run again, so every finding comes from the
backend as it is now.
"""

import json
from collections import Counter
from pathlib import Path
from typing import Any

from ...strategies.steering import Coverage
from ..attribution.bug import Bug
from ..attribution.trigger import Trigger
from ..errors import UsageError
from ..storage.files import read_bytes, write_text
from .units import Unit, UnitResult, UnitRun

_PLAIN_FIELDS = ("op", "suite", "limit", "entry", "hits", "passes", "signals", "hangs")


class Journal:
    def __init__(self, out: Path) -> None:
        self.path = out / "journal.jsonl"
        self._done: dict[Unit, dict[str, Any]] = {}

    def _lines(self) -> list[dict[str, Any]]:
        """The last line may have been cut short by the kill."""
        try:
            lines = [json.loads(line) for line in read_bytes(self.path).split(b"\n")[:-1]]
            if lines[0]["journal"] == "opsieve":
                return lines
        except (ValueError, LookupError, TypeError):
            pass
        raise UsageError(f"{self.path}: not a journal that opsieve can read; move it away to start afresh")

    def seed(self) -> int | None:
        return self._lines()[0].get("seed") if self.path.exists() else None

    def begin(self, plan: dict[str, Any], resume: bool) -> None:
        plan = json.loads(json.dumps({"journal": "opsieve", **plan}))
        lines = self._lines() if self.path.exists() else []
        if not resume or not lines:
            lines = [plan]
        elif differing := [key for key in plan if lines[0].get(key) != plan[key]]:
            raise UsageError(f"{self.path}: cannot resume, as that run differs in its {' and '.join(differing)}")
        try:
            self._done = {Unit(*line["unit"]): line for line in lines[1:]}
            for line in self._done.values():
                _decoded(line)
        except (ValueError, LookupError, TypeError):
            raise UsageError(f"{self.path}: damaged; run without --resume to start afresh") from None
        write_text(self.path, "".join(json.dumps(line) + "\n" for line in lines))

    def __contains__(self, unit: Unit) -> bool:
        return unit in self._done

    def take(self, unit: Unit) -> UnitRun:
        return _decoded(self._done.pop(unit))

    def add(self, run: UnitRun) -> None:
        try:
            with self.path.open("a") as file:
                file.write(json.dumps(_encoded(run)) + "\n")
        except OSError as error:
            raise UsageError(f"cannot write {self.path}: {error.strerror}") from None

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)


def _encoded(run: UnitRun) -> dict[str, Any]:
    def row(bug: Bug) -> dict[str, Any]:
        sets = {name: sorted(getattr(bug, name)) for name in ("symptoms", "messages", "kinds")}
        return {name: getattr(bug, name) for name in _PLAIN_FIELDS} | sets | {"trigger": bug.trigger.terms}

    return {
        "unit": run.unit,
        "cases": run.cases,
        "digests": run.digests.hex(),
        "fixed": run.fixed.hex(),
        "coverage": [run.coverage.counts, run.coverage.partners],
        "results": [
            [r.counts, list(map(row, r.bugs)), r.valid_passed, r.excuse, r.ran, r.bound_used] for r in run.results
        ],
    }


def _decoded(line: dict[str, Any]) -> UnitRun:
    def bug(row: dict[str, Any]) -> Bug:
        return Bug(
            **{name: row[name] for name in _PLAIN_FIELDS},
            trigger=Trigger(tuple(row["trigger"])),
            symptoms=frozenset(row["symptoms"]),
            messages=frozenset(row["messages"]),
            kinds=set(row["kinds"]),
        )

    results = [UnitResult(Counter(counts), list(map(bug, rows)), *rest) for counts, rows, *rest in line["results"]]
    coverage = Coverage(Counter(line["coverage"][0]), line["coverage"][1])
    digests, fixed = bytearray.fromhex(line["digests"]), bytearray.fromhex(line["fixed"])
    return UnitRun(Unit(*line["unit"]), results, digests, line["cases"], coverage, True, fixed)
