"""`report.html`: one file that works offline."""

import re
from base64 import b64encode
from hashlib import sha256
from itertools import count
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from markupsafe import Markup

from ...conformance.explain.causes import Harm
from ...conformance.results import Finding, Report
from ...conformance.storage.files import write_text
from ...oracle.vocabulary import FEATURES
from .. import digest, layers, precision
from ..causes import HEADINGS, Cause, causes_of, line_counts, rarest_line, sections
from ..evidence import case_rows, gather, piece_rows, reason_rows, result_rows
from ..headlines import effect, subject
from ..jinja import environment
from ..support import CAPTION, HEADS, support
from ..text import counted, visible
from .grids import Picture, picture
from .matrix import matrix

_FILES = ("reproduce.py", "issue.md", "case.json", "rewritten.tflite", "rewritten.circle")
_OPEN = 20  # causes whose first finding starts unfolded
_OPEN_CAUSES = 12  # a group of causes that starts after so many is folded
_MESSAGE_LINES = 16
# Opens the finding that a link points to. Browsers do that only for a target inside a <details>, not for the element.
_SCRIPT = (
    "const unfold=()=>{const e=document.getElementById(location.hash.slice(1));if(e)e.open=true};"
    "addEventListener('hashchange',unfold);unfold()"
)


class Card(NamedTuple):
    """A finding as the page shows it."""

    number: str  # that of its cause, such as "3"; then "3.2" and so on
    finding: Finding
    unfolded: bool
    case: list[tuple[str, str]]
    picture: Picture | None  # None if the case folder cannot be read
    results: list[tuple[str, str]]  # those that are not drawn
    outcome: list[tuple[str, str]]  # expected and received, for the list of causes
    reasons: list[tuple[str, str]]
    replay: str
    files: dict[str, str]  # name: address


def write_html(report: Report, out: Path) -> None:
    causes, said = causes_of(report.findings), line_counts(report.findings)
    ranks = count(1)
    parts = {
        heading: [(cause, _cards(next(ranks), cause, report, out)) for cause in own]
        for heading, own in sections(causes).items()
    }
    cards = [card for part in parts.values() for _, own in part for card in own]
    templates = environment(__package__, html=True)
    templates.finalize = lambda value: visible(value) if type(value) is str else value
    templates.filters.update(number="{:,}".format, counted=counted, meaning=_meaning)
    page = templates.get_template("report.html.jinja").render(
        report=report,
        digest=digest,
        sections=parts,
        subject=subject,
        effect=effect,
        refusal_line=lambda finding: rarest_line(finding, said),
        unfolded_causes=_OPEN_CAUSES,
        support=[support(report, cause.findings) for cause in causes if cause.harm == Harm.UNSUPPORTED],
        support_heading=HEADINGS[Harm.UNSUPPORTED],
        support_caption=CAPTION,
        support_heads=HEADS,
        precision=precision,
        layers=layers,
        matrix=report.command != "audit" and matrix(report, [(each.number, each.finding) for each in cards]),
        number_of_case={card.finding.case: card.number for card in cards},
        script=Markup(_SCRIPT),
        script_hash=Markup(b64encode(sha256(_SCRIPT.encode()).digest()).decode()),
    )
    write_text(out / "report.html", re.sub(r">\n +<", ">\n<", page))


def _cards(rank: int, cause: Cause, report: Report, out: Path) -> list[Card]:
    return [_card(rank, place, finding, report, out) for place, finding in enumerate(cause.findings, 1)]


def _card(rank: int, place: int, finding: Finding, report: Report, out: Path) -> Card:
    evidence = gather(finding, out)
    drawn = picture(evidence) if evidence else None
    grids = {grid.title.split()[0] for grid in drawn.results} if drawn else set()
    urgent = digest.counts_against(report, finding) and finding.suite != "invalid" and finding.kind != "refused"
    present = [name for name in _FILES if evidence and (out / finding.case / name).is_file()]
    results = result_rows(finding, evidence)
    return Card(
        str(rank) if place == 1 else f"{rank}.{place}",
        finding,
        (urgent and place == 1 and rank <= _OPEN) or len(report.findings) == 1,
        [*piece_rows(finding, out), *case_rows(finding, evidence)],
        drawn,
        [row for row in results if row[0] not in grids or "a refusal" in row[1]],
        [
            row
            for row in results
            if row[0] in ("expected", "reference", "received") and finding.kind.startswith("wrong")
        ],
        reason_rows(finding, _MESSAGE_LINES),
        digest.replay_command(report, finding, out),
        {name: quote(f"./{finding.case}/{name}", errors="surrogateescape") for name in present},
    )


def _meaning(feature: str) -> str:
    return FEATURES[feature].features[feature] if feature in FEATURES else ""
