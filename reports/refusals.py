"""Refusals of valid models, in as few sentences as say the same."""

from collections.abc import Sequence
from typing import NamedTuple

from ..conformance.results import Finding, grouped
from .digest import cases_text, dtypes_of


class RefusalGroup(NamedTuple):
    """Refusals that one sentence covers."""

    backend: str
    text: str
    findings: list[Finding]


def refusals(findings: Sequence[Finding]) -> list[RefusalGroup]:
    """One trigger over many operators is one sentence, and so are limits that differ in one term."""
    lines = []
    for (backend, limit), own in grouped(findings, lambda f: (f.backend, f.limit)).items():
        typed = [f for f in own if len(f.trigger) == 1 and dtypes_of(f.trigger[0])]
        rest = grouped((f for f in own if f not in typed), lambda f: f.trigger)
        for trigger, alike in (*_by_dtype(typed).items(), *(_joined(rest) if limit else rest.items())):
            lines.append(
                RefusalGroup(backend, f"refuses {cases_text(_operator_names(alike), trigger, every=limit)}", alike)
            )
    return lines


def _operator_names(findings: list[Finding]) -> list[str]:
    return sorted({f"{f.op} gradient" if f.suite == "gradient" else f.op for f in findings})


def _joined(groups: dict[tuple[str, ...], list[Finding]]) -> list[tuple[tuple[str, ...], list[Finding]]]:
    """Triggers of the same operators that differ only in their first term, as one that has either."""

    def likeness(trigger: tuple[str, ...]) -> tuple[object, ...]:
        if not trigger or dtypes_of(trigger[0]):
            return (trigger,)
        # Beside other terms, only alternatives of one family read without doubt.
        return tuple(_operator_names(groups[trigger])), trigger[1:], trigger[1:] and trigger[0].partition(".")[0]

    return [
        (("|".join(t[0] for t in alike), *alike[0][1:]) if alike[0] else (), [f for t in alike for f in groups[t]])
        for alike in grouped(groups, likeness).values()
    ]


def _by_dtype(findings: list[Finding]) -> dict[tuple[str, ...], list[Finding]]:
    """Operators often lack overlapping sets of types, which a line for each type may state in fewer lines."""
    plain = grouped(findings, lambda f: f.trigger)
    names = sorted({name for f in findings for name in f.trigger[0].split("|")})
    lacking = grouped(names, lambda name: tuple(i for i, f in enumerate(findings) if name in f.trigger[0].split("|")))
    if len(plain) <= len(lacking):
        return plain
    return {("|".join(alike),): [findings[i] for i in indices] for indices, alike in lacking.items()}
