"""The units that are done, kept in the output folder so that a killed run can resume.

A unit that brought a finding's example is left out and simply run again, so every finding comes from the
backend as it is now.
"""

import json
from collections import Counter
from pathlib import Path
from typing import Any

from ...strategies.steering import Coverage
from ..errors import UsageError
from ..storage.files import read_bytes, write_text
from ..triage.ledger import Cause, Sighting
from ..triage.trigger import Trigger
from .units import Outcome, Share, Unit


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

    def take(self, unit: Unit) -> Outcome:
        return _decoded(self._done.pop(unit))

    def add(self, outcome: Outcome) -> None:
        try:
            with self.path.open("a") as file:
                file.write(json.dumps(_encoded(outcome)) + "\n")
        except OSError as error:
            raise UsageError(f"cannot write {self.path}: {error.strerror}") from None

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)


def _encoded(outcome: Outcome) -> dict[str, Any]:
    def sighting(each: Sighting) -> list[Any]:
        c = each.cause
        return [c.op, c.suite, c.trigger.terms, c.nature, c.deadly, c.entry, each.hits, sorted(each.kinds), each.clears]

    return {
        "unit": outcome.unit,
        "cases": outcome.cases,
        "digests": outcome.digests.hex(),
        "coverage": [outcome.coverage.counts, outcome.coverage.partners],
        "shares": [[share.counts, list(map(sighting, share.sightings)), share.excuse] for share in outcome.shares],
    }


def _decoded(line: dict[str, Any]) -> Outcome:
    def sighting(row: list[Any]) -> Sighting:
        op, suite, terms, nature, deadly, entry, hits, kinds, clears = row
        return Sighting(Cause(op, suite, Trigger(tuple(terms)), nature, deadly, entry), hits, set(kinds), None, clears)

    shares = [Share(Counter(counts), list(map(sighting, rows)), excuse) for counts, rows, excuse in line["shares"]]
    coverage = Coverage(Counter(line["coverage"][0]), line["coverage"][1])
    return Outcome(Unit(*line["unit"]), shares, bytearray.fromhex(line["digests"]), line["cases"], coverage, True)
