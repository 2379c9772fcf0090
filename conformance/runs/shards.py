"""What a shard leaves beside its report: the things that `merge` cannot get by adding reports up."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...strategies.steering import Coverage
from ..errors import UsageError
from ..results import Gone
from ..storage.files import check_version, read_array, read_json, write_array, write_text
from .run import Run

VERSION = 1


class Shard(NamedTuple):
    plan: dict[str, Any]  # what all shards of a run must agree on
    digests: bytes  # eight for each case drawn; none in a sweep, whose cases are all distinct
    fixed: bytes  # those of the cases that Hypothesis did not generate
    pairs: dict[str, Coverage]
    upheld: set[Gone]  # the profile's entries that a case bore out, whatever other shards saw
    proven: set[str]  # the backends that passed a valid case


def save_shard(
    run: Run, plan: Mapping[str, object], digests: bytearray, fixed: bytearray, coverage: Mapping[str, Coverage]
) -> None:
    record = {
        "version": VERSION,
        "plan": {key: value for key, value in plan.items() if key != "shard"},
        "pairs": {key: each.partners for key, each in coverage.items()},
        "upheld": [
            [state.name, bug.op, bug.trigger.terms, bug.limit]
            for state in run.states
            for bug in state.ledger
            if bug.known and bug.hits
        ],
        "proven": [state.name for state in run.states if state.valid_passed],
        "fixed": len(fixed) // 8,  # shard.npy begins with so many
    }
    write_array(run.settings.out / "shard.npy", np.frombuffer(fixed + digests, "<u8"))
    write_text(run.settings.out / "shard.json", json.dumps(record) + "\n")


def load_shard(folder: Path) -> Shard:
    path = folder / "shard.json"
    if not path.exists():
        raise UsageError(f"{path}: missing; `merge` needs the whole output folder of each shard")
    record = read_json(path)
    check_version(path, record.get("version"), VERSION)
    try:
        digests = read_array(folder / "shard.npy").astype(np.uint64, casting="equiv").ravel()
        return Shard(
            dict(record["plan"]),
            digests.tobytes(),
            digests[: record["fixed"]].tobytes(),
            {
                key: Coverage(partners={feature: int(bits) for feature, bits in partners.items()})
                for key, partners in record["pairs"].items()
            },
            {Gone(backend, op, tuple(terms), limit) for backend, op, terms, limit in record["upheld"]},
            set(record["proven"]),
        )
    except (AttributeError, LookupError, OverflowError, TypeError, ValueError):
        raise UsageError(f"{folder}: its shard.json or shard.npy is damaged; run that shard again") from None
