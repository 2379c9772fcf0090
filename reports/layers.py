"""An audit's table of layers, and the places of its errors in a plot."""

from collections import Counter
from collections.abc import Sequence
from math import log10
from typing import NamedTuple

from ..conformance.results import Item, Report, grouped
from .text import counted

HEADS = ("Part", "Outcome", "Ran on", "Checked by", "Of bound")
PLOT_WIDTH, PLOT_HEIGHT = 900, 180
DECADES = (-3, -2, -1, 0, 1)  # of a share of the bound; others are drawn at the edge

_CHECKERS = {
    "oracle": "by the oracle", "whole model": "only in the whole model", "could not run": "not checked",
    "failed": "failed", "unsupported": "refused", "compiled": "compiled",
}  # fmt: skip


class Point(NamedTuple):
    x: float
    y: float
    item: Item


def by_backend(report: Report) -> dict[str, list[Item]]:
    """Of the parts that are no layer of the main graph, those that passed are left out. The whole model comes first."""
    tables = grouped(report.items, lambda item: item.backend) if report.command == "audit" else {}
    return {backend: [whole, *filter(_is_listed, parts)] for backend, (whole, *parts) in tables.items()}


def _is_listed(item: Item) -> bool:
    return item.layer is not None or item.outcome != "passed" or not item.checked_by


def row(item: Item) -> tuple[str, ...]:
    return item.name, item.outcome, item.ran_on, item.checked_by, share_text(item.bound_used)


def share_text(share: float | None) -> str:
    if share is None:
        return ""
    if share >= 10:
        return f"{share:,.0f}x" if share < 1e6 else ">1,000,000x"
    return "<1%" if 0 < share < 0.005 else f"{share:.0%}"


def counts_text(items: Sequence[Item]) -> str:
    """Such as "28 layers: 20 by the oracle, 8 against litert"."""
    layers = (item for item in items if item.layer is not None)
    checkers = Counter(item.checked_by or item.outcome for item in layers)
    counts = (f"{count:,} {_CHECKERS.get(name, f'against {name}')}" for name, count in checkers.most_common())
    return ": ".join(filter(None, [counted(checkers.total(), "layer"), ", ".join(counts)]))


def points(items: Sequence[Item]) -> list[Point]:
    """A failure whose error is not known is at the top."""
    layers = [item for item in items if item.layer is not None]
    found = []
    for place, item in enumerate(layers):
        share = 10 ** DECADES[-1] if item.outcome == "failed" and (item.bound_used or 0) <= 1 else item.bound_used
        if share is not None:
            found.append(Point(round((place + 0.5) / len(layers) * PLOT_WIDTH, 1), height_of(share), item))
    return found


def height_of(share: float) -> float:
    """From the top."""
    low, high = DECADES[0], DECADES[-1]
    return round((high - min(log10(max(share, 10**low)), high)) / (high - low) * PLOT_HEIGHT, 1)
