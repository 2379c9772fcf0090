"""The page that holds opsieve's operators against those that the runtimes register."""

import tomllib
from pathlib import Path
from typing import NamedTuple

from ...oracle.registry import SPECS
from .operators import page_name
from .pages import Heading, Link, Page, Paragraph, Table, section


class Registered(NamedTuple):
    name: str
    source: str
    operators: frozenset[str]


def registered() -> list[Registered]:
    runtimes = tomllib.loads(Path(__file__).with_name("registered.toml").read_text(encoding="utf-8"))["runtime"]
    return [Registered(each["name"], each["source"], frozenset(each["operators"].split())) for each in runtimes]


def coverage_page() -> Page:
    runtimes = registered()
    totals = [
        (each.name, f"{len(each.operators & SPECS.keys())} of {len(each.operators)}", each.source) for each in runtimes
    ]
    rows = [
        (
            Link(op, f"operators/{page_name(op)}") if op in SPECS else op,
            *("yes" if op in own else "" for own in (SPECS, *(each.operators for each in runtimes))),
        )
        for op in sorted(set(SPECS).union(*(each.operators for each in runtimes)))
    ]
    return [
        Heading(1, "Operators by runtime"),
        Paragraph("How many of the builtin operators that each runtime registers are specified here."),
        Table(("Runtime", "Specified", "Read from"), totals),
        Paragraph(
            "Custom operators are out of scope. XNNPACK has no kernel for DENSIFY, but unpacks a constant behind one "
            "when it loads a model. That is not tested, since sparse tensors are out of scope too."
        ),
        *section(2, "Each operator", [Table(("Operator", "opsieve", *(each.name for each in runtimes)), rows)]),
    ]
