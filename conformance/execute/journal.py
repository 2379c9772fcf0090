"""The rows of the batches that are done, kept in the output folder so that a killed run can resume."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

from ..errors import UsageError
from ..storage.files import read_bytes, write_text
from .batch import Batch, BatchResult, Rows
from .coverage import Coverage
from .outcome import Outcome
from .rows import Address, Row, Traits


class Journal:
    def __init__(self, out: Path) -> None:
        self.path = out / "journal.jsonl"
        self._done: dict[object, dict[str, Any]] = {}

    def _lines(self) -> list[dict[str, Any]]:
        """The last line may have been cut short by the kill."""
        try:
            lines = [json.loads(line) for line in read_bytes(self.path).split(b"\n")[:-1]]
            if lines[0]["journal"] == "opsieve" and all(isinstance(line, dict) for line in lines):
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
        self._done = {line.get("batch"): line for line in lines[1:]}
        write_text(self.path, "".join(json.dumps(line) + "\n" for line in lines))

    def __contains__(self, batch: Batch) -> bool:
        return _key(batch) in self._done

    def take(self, batch: Batch) -> BatchResult:
        try:
            return _decoded(batch, self._done.pop(_key(batch)))
        except (ValueError, LookupError, TypeError):
            raise UsageError(f"{self.path}: damaged; run without --resume to start afresh") from None

    def add(self, batch: Batch, result: BatchResult) -> None:
        """A batch with a case that cannot be made again is simply run again."""
        if result.complete and all(isinstance(row.source, Address) for own in result.backends for row in own.rows):
            try:
                with self.path.open("a") as file:
                    file.write(json.dumps(_encoded(batch, result)) + "\n")
            except OSError as error:
                raise UsageError(f"cannot write {self.path}: {error.strerror}") from None

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)


def _key(batch: Batch) -> str:
    cases = batch.cases
    return f"{cases.op}/{cases.suite}/{cases.origin}/{cases.seed}/{batch.numbers[0]}/{batch.positions}" if cases else ""


def _encoded(batch: Batch, result: BatchResult) -> dict[str, Any]:
    return {
        "batch": _key(batch),
        "cases": result.cases,
        "coverage": [result.coverage.counts, result.coverage.partners],
        "backends": [
            [[(row.source[1], *row[1:]) for row in own.rows], own.caveats, own.bound_used] for own in result.backends
        ],
        "bad_exits": [sorted(own.bad_exits) for own in result.backends],
    }


def _decoded(batch: Batch, line: dict[str, Any]) -> BatchResult:
    def traits(op: str, suite: str, features: int, calls: list[Any]) -> Traits:
        return Traits(op, suite, features, tuple(traits(*call) for call in calls))

    def row(number: int, digest: str, size: int, own: list[Any], outcome: list[Any], cases: int) -> Row:
        assert batch.cases is not None
        return Row(Address(batch.cases, number), digest, size, traits(*own), Outcome(*outcome), cases)

    backends = [Rows([row(*each) for each in rows], Counter(caveats), used) for rows, caveats, used in line["backends"]]
    for own, exits in zip(backends, line["bad_exits"], strict=True):
        own.bad_exits.update(exits)
    counts, partners = line["coverage"]
    return BatchResult(backends, Coverage(Counter(counts), partners), line["cases"], complete=True)
