"""What a run found, as plain values. `report.json` holds exactly these."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias, TypeVar, get_args

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)

Kind: TypeAlias = Literal[
    "crash", "hang", "wrong-value", "wrong-shape", "wrong-dtype", "wrong-mean", "wrong-input", "wrong-model",
    "wrong-bits", "accepted-invalid", "refused", "unsupported",
]  # fmt: skip
ItemOutcome: TypeAlias = Literal[
    "passed", "compiled", "unspecified", "fixed", "still failing", "failed", "unsupported", "could not run",
    "not compared",
]  # fmt: skip

KINDS: tuple[Kind, ...] = get_args(Kind)
FATAL = ("crash", "hang")
SUITES = ("valid", "invalid", "chain", "gradient")


@dataclass(frozen=True)
class Finding:
    """One bug of one backend, with an example case."""

    backend: str
    op: str  # for a chain, its operators joined by "+"
    suite: str
    kind: Kind  # of the stored case; "unsupported" only for cases that passed in the baseline
    # The features that the failure needs; "a|b" is either. In the invalid suite: the rule that the case breaks.
    trigger: tuple[str, ...]
    known: bool  # the profile or the catalogue lists it
    case: str  # a case folder, relative to the report; empty for a known finding that only the baseline shows
    expression: str = ""  # the case in Python notation
    rule: str = ""  # the rule that the backend breaks, or fails to enforce
    summary: str = ""  # such as "output 0 has shape (2,), not (1,)"
    message: str = ""  # what the backend said or printed
    hits: int = 1  # the cases that were attributed to this finding
    kinds: tuple[Kind, ...] = ()  # all the ways in which they failed
    limit: bool = False  # a refusal that needs only what a profile's limit may name
    intermittent: bool = False  # the stored case does not fail every time
    note: str = ""  # the profile's, for a known finding
    boundary: str = ""  # the nearest passing case, such as "passes with strides=[1]: x[0:2]"
    provenance: tuple[str, ...] = ()  # such as "output[0] holds input[3]; it should hold input[2]"
    opinions: dict[str, str] = field(default_factory=dict)  # the other backends: a kind, "passed" and so on
    where: str = ""  # in an audit, the operators of the user's model that hit it
    needs: str = ""  # of a chain, the operators that the failure needs, such as "PAD+ANY"; empty if that is `op`
    passes: int = 0  # cases that carried the trigger and passed
    any_symptom: bool = False  # it corrupts memory, so it may fail in any way
    convertible: bool = True  # False: its case is valid, but no converter is known to write such a model
    place: str = ""  # of a crash, such as "Pad.cpp:45"
    was: dict[str, int] = field(default_factory=dict)  # its cases that got worse, by their grade in the baseline
    address: str = ""  # the smallest of its cases that has a row, as `replay` takes it
    # In an audit, of a piece that the oracle cannot judge: the backend that it was compared with, or "none".
    reference: str = ""
    effect: str = ""  # what its case does, such as "returns all of x"; empty if `kind` says it all
    data: str = ""  # the data of its case, such as "x: float32[2] = [1.0, 2.0]"


@dataclass(frozen=True)
class Tally:
    """Each case that reached a backend counts once."""

    backend: str
    op: str
    suite: str
    passed: int = 0
    unsupported: int = 0
    known: int = 0  # failed in a known way
    new: int = 0  # failed in a new way
    ran: tuple[str, ...] = ()  # in the valid suite: the dtypes and ranks, as features, of the cases that it answered
    # The largest error of a right answer, as a share of what the rules allow; for "float32" and for "quantized" data.
    bound_used: dict[str, float] = field(default_factory=dict)
    compiled: int = 0  # taken without fault, but not run
    unspecified: int = 0  # the rules leave the result open, so only a crash or a hang could have failed
    right: tuple[str, ...] = ()  # as `ran`, of the cases that it answered rightly, and whose output has elements

    @property
    def tested(self) -> bool:
        return bool(self.passed or self.compiled or self.known or self.new)


@dataclass(frozen=True)
class Gone:
    """An entry of the user's profile whose cases all pass now."""

    backend: str
    op: str
    trigger: tuple[str, ...]
    limit: bool
    suite: str = ""
    kinds: tuple[str, ...] = ()


@dataclass(frozen=True)
class Outcomes:
    """The grades of one backend's cases under one selection. A baseline is a list of these."""

    backend: str
    ops: tuple[str, ...] = ()  # those that chains are made of; none: all
    dtypes: tuple[str, ...] = ()  # none: all
    without: tuple[str, ...] = ()
    folding: bool = False  # the backend rewrites models, so it gets more constant operands
    # By the address of its first case, a stretch of a fixed list: a hash of its cases, a space, and their grades.
    lines: dict[str, str] = field(default_factory=dict)
    # By a stored case's digest: its grade, and after a space its path if `check` is to run it.
    stored: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Item:
    """One stored case of a replay, or one part of an audited model, on one backend."""

    name: str
    backend: str  # empty if it could not be run on any
    outcome: ItemOutcome  # "fixed" and "still failing" are for cases on record as failing on this backend
    expression: str = ""
    detail: str = ""
    finding: str = ""  # the `case` of the finding that it belongs to
    layer: int | None = None  # in an audit: its position in the main graph, if it is one operator
    ran_on: str = ""  # in an audit: the backend, or "fallback" for the kernels that stand in for a delegate
    checked_by: str = ""  # in an audit: "oracle", "oracle (sample)", the name of a reference, or "whole model"
    bound_used: float | None = None  # in an audit: its largest error, as a share of what is allowed


@dataclass(frozen=True)
class Swept:
    """One box of a sweep."""

    op: str
    box: str
    cases: int
    complete: bool  # every valid case of the box was run


@dataclass(frozen=True)
class Report:
    """One run. `report.json` has these keys at its top."""

    command: Literal["check", "sweep", "replay", "audit", "shrink", "judge"]
    seed: int | None  # null if the run did not explore
    cases: int  # that reached a backend, shrinking aside
    findings: tuple[Finding, ...]  # new before known; then wrong results and crashes, invalid cases, refusals
    backends: dict[str, str] = field(default_factory=dict)  # name: version
    versions: dict[str, str] = field(default_factory=dict)  # opsieve, Hypothesis, Python and the platform
    tallies: tuple[Tally, ...] = ()
    # For each operator of the valid suite, and for "chain": how many cases had each feature that it can have.
    coverage: dict[str, dict[str, int]] = field(default_factory=dict)
    pairs: dict[str, int] = field(default_factory=dict)  # the pairs of features seen together, by the same keys
    gone: tuple[Gone, ...] = ()  # the fixed entries
    items: tuple[Item, ...] = ()  # in an audit, each backend's first is the "whole model"
    swept: tuple[Swept, ...] = ()
    notes: tuple[str, ...] = ()  # worth knowing, but no failure
    problems: tuple[str, ...] = ()  # why the run, or part of it, could not be made
    interrupted: bool = False
    seconds: float = 0.0
    shard: str = ""  # such as "1/4"
    replay_options: tuple[str, ...] = ()  # what `opsieve replay CASE -b BACKEND` needs besides
    # In a check or a sweep, how many of `cases` "hypothesis" generated, and how many are "fixed" for every seed.
    drawn: dict[str, int] = field(default_factory=dict)
    specs: dict[str, str] = field(default_factory=dict)  # what each backend with a short name stands for
    value_policy: tuple[str, ...] = ()
    excluded: tuple[str, ...] = ()  # the features that --dtype and --without kept out of the run
    worse: int = 0  # cases that are worse than in the baseline
    improved: int = 0  # cases that pass now, and did not in the baseline
    # What `accept` writes to the baseline. Empty if the run has a problem that `accept` would not clear.
    outcomes: tuple[Outcomes, ...] = ()
    warnings: tuple[str, ...] = ()  # that it holds some of the user's weights, names or inputs
    # In a run without a baseline: a case for each limit that it met, other than those of types and ranks.
    limits: tuple[Finding, ...] = ()

    @property
    def exit_code(self) -> int:
        if self.problems:
            return 2
        if self.worse or any(not finding.known for finding in self.findings):
            return 1
        if self.gone and not self.shard:  # another shard may still have met the bug
            return 1
        if self.command == "audit" and (
            self.findings or any(i.outcome in ("failed", "unsupported") for i in self.items)
        ):
            return 1
        return 2 if self.interrupted else 0


def in_order(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """New before known; then wrong results and crashes, invalid cases, refusals."""
    return tuple(sorted(findings, key=lambda f: (f.known, f.kind == "refused", f.suite == "invalid", f.op, f.trigger)))


def largest(*shares: Mapping[str, float]) -> dict[str, float]:
    """Several records of `bound_used` as one."""
    return {kind: max(each.get(kind, 0) for each in shares) for kind in sorted(set[str]().union(*shares))}


def grouped(things: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups: dict[K, list[T]] = {}
    for thing in things:
        groups.setdefault(key(thing), []).append(thing)
    return groups
