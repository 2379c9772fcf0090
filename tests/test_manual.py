"""The pages under docs/."""

import re
import subprocess
import sys
from dataclasses import replace
from functools import cache
from itertools import pairwise

import pytest
from markdown_it import MarkdownIt

from maintenance import reference
from opsieve.conformance.storage.cases import save_case
from opsieve.conformance.storage.profile import read_profile
from opsieve.oracle.registry import SPECS
from opsieve.oracle.spec import Example
from opsieve.oracle.vocabulary import FEATURES, RULES
from opsieve.reports.manual.divergences import divergences_page
from opsieve.reports.manual.files import COMMAND, changes, rewrite
from opsieve.reports.manual.operators import call_verdict_on
from opsieve.reports.manual.pages import Paragraph, markdown
from support.models import counting, padding
from support.paths import CHECKOUT, DOCS

PARSER = MarkdownIt().enable("table")

PROFILE = """
version = 3
backends = ["litert", "litert-ref", "tflm"]
seen = ["litert 2.10.0", "litert 2.4.1", "tflm 0.1"]

[[known]]
op = "PAD"
trigger = ["pad.before", "dtype.int8|dtype.float32"]
kinds = ["wrong-value"]
note = "<b>Garbage</b> in the *border*"
case = "corpus/pad border"
also = [{ op = "PADV2", trigger = ["input.empty"], kinds = ["crash"] }]

[[known]]
op = ["PAD", "TILE"]
suite = "invalid"
trigger = "params.shape"
kinds = ["accepted-invalid"]
backends = "tflm"

[[known]]
op = "SLICE"
suite = "invalid"
trigger = "params.shape"
kinds = ["crash"]
backends = "tflm"

[[limit]]
op = ["PACK", "UNPACK"]
trigger = "dtype.bool"
backends = "tflm"
"""


def test_the_pages_are_up_to_date():
    stale = [path.name for path in changes(DOCS)]
    assert not stale, f"{', '.join(stale)}: stale. Run: {COMMAND}"


def test_the_reference_is_up_to_date():
    written = {page.name: page.read_text() for page in DOCS.glob("reference/*.md")}
    assert written == reference.pages(), f"Run: {reference.COMMAND}"


def test_the_handwritten_pages_stay_short():
    texts = [page.read_text() for page in (CHECKOUT / "README.md", *DOCS.rglob("*.md"))]
    assert sum(len(text.split()) for text in texts if not text.startswith("<!-- Generated")) <= 15_000


def test_every_rule_and_feature_is_on_a_page():
    text = "".join(page.read_text() for page in DOCS.glob("operators/*.md"))
    assert [name for name in (*RULES, *FEATURES) if f"`{name}`" not in text] == []


@cache
def anchors(page):
    """Of its headings, as GitHub makes them."""
    blocks = PARSER.parse(page.read_text())
    headings = (text.content for before, text in pairwise(blocks) if before.type == "heading_open")
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    links = [
        (page, span.attrs["href"])
        for page in (*CHECKOUT.glob("*.md"), *CHECKOUT.glob("examples/*/README.md"), *DOCS.rglob("*.md"))
        for block in PARSER.parse(page.read_text())
        for span in block.children or ()
        if span.type == "link_open" and "://" not in span.attrs["href"]
    ]
    assert len(links) > 100
    for page, link in links:
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{page.name}: {link}"


def test_the_command_mends_and_removes_only_its_own_pages(tmp_path):
    rewrite(tmp_path)
    pad, gone, mine = (tmp_path / "operators" / name for name in ("pad.md", "gone.md", "mine.md"))
    right = pad.read_text()
    for page, text in ((pad, right.replace("2.0", "3.0")), (gone, right), (mine, "Notes")):
        page.write_text(text)
    assert changes(tmp_path) == {pad: right, gone: None}
    subprocess.run([sys.executable, *COMMAND.split()[1:-1], tmp_path], check=True, cwd=tmp_path)
    assert (pad.read_text(), gone.exists(), mine.read_text()) == (right, False, "Notes")


def test_an_example_that_is_not_valid_is_refused():
    with pytest.raises(ValueError, match=r"tile\.not-negative"):
        call_verdict_on(SPECS["TILE"], Example("Wrong", [1], [-1]))


@pytest.mark.parametrize("text", ["1. a * b * c is 0.", "# x[i](j) | `k` _l_ 2\\."])
def test_prose_stays_prose(text):
    assert PARSER.render(markdown([Paragraph(text)])) == f"<p>{text}</p>\n"


def test_divergences_are_told_once_for_each_cause(tmp_path):
    save_case(tmp_path / "corpus" / "pad border", replace(padding(counting(2)), threads=2))
    (tmp_path / "profile.toml").write_text(PROFILE)
    text = markdown(divergences_page([read_profile(tmp_path / "profile.toml")], tmp_path / "docs"))
    for passage in (
        "(#litert-litert-ref-and-tflm) | litert 2.4.1, litert 2.10.0, tflm 0.1 | 1 | 3 |",
        "### [PAD](operators/pad.md) with `dtype.float32|int8` and `pad.before`",
        "It shows as wrong-value or crash. Also in PADV2.",
        "| `params.shape` | PAD, TILE | SLICE |",
        "| `dtype.bool` | PACK, UNPACK | Only on tflm. |",
        "pad(x, paddings=[[1, 2]])\n# expected float32[5] = [0.0, 1.0, 2.0, 0.0, 0.0]",
        "# on 2 threads\nx: float32[2]",
        "(../corpus/pad%20border)",
    ):
        assert passage in text
    html = PARSER.render(text)
    assert html.count("&lt;b&gt;Garbage&lt;/b&gt; in the *border*") == 1
