"""Saying what a run did not test, so that it cannot pass for a success."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from ..results import Tally

_NO_PASS, _NO_CASE = "passed no valid case", "ran no case"


def about_caveats(backend: str, counts: Mapping[str, int], reference: str | None) -> list[str]:
    """A note on each kind of case that says less than its count suggests."""
    caveats = {
        "unconfirmed": "failure(s) did not show again in a fresh worker, and are not counted. Each was only "
        "slow, or came after a failing case that may have corrupted the worker's memory",
        "uncompared": f"case(s) passed on their bounds alone, since {reference} did not answer them rightly",
        "excused": "case(s) passed only under the value policy",
        "untested": "rewritten model(s) are untested, and count as unsupported: the oracle does not cover them, and "
        "LiteRT could not stand in",
        "compiled": "case(s) went no further than compiling, so no answer was checked",
    }
    return [f"{backend}: {counts[name]:,} {text}." for name, text in caveats.items() if counts.get(name)]


def without_a_pass(backend: str, tallies: Iterable[Tally], excuse: str) -> str:
    """The problem of a backend that has passed no valid case."""
    own = [tally for tally in tallies if tally.backend == backend]
    said = f" It said: {excuse.strip()}" if excuse.strip() else ""
    if any(tally.known or tally.new for tally in own):
        return f"{backend} {_NO_PASS}, so this run vouches for nothing.{said}"
    tried = sum(tally.unsupported for tally in own)
    cause = f"all {tried:,} were unsupported" if tried else "none of those asked for applies to it"
    return f"{backend} {_NO_CASE}: {cause}.{said}"


def without_any_case(backend: str, restriction: str) -> str:
    return f"{backend} {_NO_CASE}: there is none {restriction}."


def is_about_passes(problem: str, backend: str) -> bool:
    """Whether `without_a_pass` or `without_any_case` wrote this."""
    return problem.startswith((f"{backend} {_NO_PASS}", f"{backend} {_NO_CASE}"))


def without_a_turn(due: Collection[tuple[str, str]], had: Collection[tuple[str, str]]) -> tuple[list[str], list[str]]:
    """The problem of operators that time did not reach, and a note on suites; given as operators with suites."""
    reached = {op for op, _ in had}
    ops = dict.fromkeys(op for op, _ in due if op not in reached)
    suites = dict.fromkeys(suite for op, suite in due if op in reached and (op, suite) not in had)
    return (
        [f"The time was up before these operators had a turn: {', '.join(ops)}. Allow more with --time."] * bool(ops),
        [f"The time was up before every operator had a turn in these suites: {', '.join(suites)}."] * bool(suites),
    )


def without_a_diagnosis(backend: str, failures: int) -> str:
    return f"The time was up before {failures:,} failure(s) of {backend} had been examined. Allow more with --time."


def without_analysis(unmapped: int, unshrunk: int, was_wanted: bool) -> list[str]:
    """A note on the findings that `--no-shrink` or `--time` left as they were found."""
    unshrunk_text = f", and {unshrunk:,} not shrunk or tried again" if unshrunk else ""
    cause = "As time ran out" if was_wanted else "With --no-shrink"
    advice = "A gate that accepts them may later report the same bugs as new; accept a run that is not cut short."
    return [f"{cause}, {unmapped:,} finding(s) were not mapped{unshrunk_text}. {advice}"] * bool(unmapped or unshrunk)


def without_a_case(empty: Iterable[tuple[str, str]], ops: Sequence[str]) -> list[str]:
    """A note for each suite in which a restriction left operators no case; given as operators with suites."""
    by_suite: dict[str, list[str]] = defaultdict(list)
    for op, suite in empty:
        by_suite[suite].append(op)
    return [
        f"Not tested, as no case is left: the {suite} suite" + ("." if {*own} == {*ops} else f" of {', '.join(own)}.")
        for suite, own in by_suite.items()
    ]


def unsupported_operators(tallies: Sequence[Tally]) -> list[str]:
    """For each backend, a note that names the operators of which it supported no case."""
    notes = []
    for backend in dict.fromkeys(tally.backend for tally in tallies):
        own = [tally for tally in tallies if tally.backend == backend and "+" not in tally.op]
        # Where there are valid cases, only those tell: a chain may fail in another of its operators.
        own = [tally for tally in own if tally.suite == "valid"] or own
        tested = {tally.op for tally in own if tally.tested}
        if ops := sorted({tally.op for tally in own if tally.unsupported} - tested):
            notes.append(f"{backend} supported no case of {', '.join(ops)}.")
    return notes
