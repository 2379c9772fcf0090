"""Notes and problems about what a run did not test, so that it does not look like a success."""

from collections.abc import Collection, Iterable, Sequence

from ...oracle.registry import SPECS
from ..isolation import BackendInfo
from ..results import Tally, grouped

_MOST_NAMED = 12  # operators in a note. The page's matrix has them all


def without_a_pass(backend: str, tallies: Iterable[Tally], reason: str) -> str:
    """The problem of a backend that has passed no valid case."""
    own = [tally for tally in tallies if tally.backend == backend]
    said = f" It said: {reason.strip()}" if reason.strip() else ""
    if any(tally.known or tally.new for tally in own):
        return f"{backend} passed no valid case, so this run vouches for nothing.{said}"
    tried = sum(tally.unsupported for tally in own)
    cause = f"all {tried:,} were unsupported" if tried else "none of those asked for applies to it"
    return f"{backend} ran no case: {cause}.{said}"


def beyond_its_format(info: BackendInfo, ops: Iterable[str]) -> str:
    """Why a backend is not given some of these operators; empty if it is given all."""
    lacking = ", ".join(op for op in ops if not info.reads(SPECS[op].formats))
    return lacking and f"{info.name} reads {info.format} files, and that format has no {lacking}."


def without_a_turn(due: Collection[tuple[str, str]], had: Collection[tuple[str, str]]) -> tuple[list[str], list[str]]:
    """The problem of operators that time did not reach, and a note on suites; given as operators with suites."""
    reached = {op for op, _ in had}
    ops = ", ".join(dict.fromkeys(op for op, _ in due if op not in reached))
    suites = ", ".join(dict.fromkeys(suite for op, suite in due if op in reached and (op, suite) not in had))
    return (
        [f"The time was up before these operators had a turn: {ops}. Allow more with --time."] if ops else [],
        [f"The time was up before every operator had a turn in these suites: {suites}."] if suites else [],
    )


def without_a_case(empty: Iterable[tuple[str, str]], ops: Collection[str]) -> list[str]:
    """A note for each suite in which a restriction left operators no case; given as operators with suites."""
    by_suite = {suite: [op for op, _ in own] for suite, own in grouped(empty, lambda pair: pair[1]).items()}
    return [
        f"Not tested, as no case is left: the {suite} suite" + ("." if {*own} == {*ops} else f" of {', '.join(own)}.")
        for suite, own in by_suite.items()
    ]


def unsupported_operators(tallies: Sequence[Tally]) -> list[str]:
    """For each backend, a note that names the operators of which it supported no case."""
    notes = []
    for backend, own in grouped((tally for tally in tallies if "+" not in tally.op), lambda t: t.backend).items():
        # Where there are valid cases, only those tell: a chain may fail in another of its operators.
        own = [tally for tally in own if tally.suite == "valid"] or own
        tested = {tally.op for tally in own if tally.tested}
        if ops := sorted({tally.op for tally in own if tally.unsupported} - tested):
            names = ", ".join(ops) if len(ops) <= _MOST_NAMED else f"{len(ops)} operators, such as {ops[0]}"
            notes.append(f"{backend} supported no case of {names}.")
    return notes
