"""JUnit XML, the Markdown summary, and the comparison of two runs."""

from dataclasses import replace
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from opsieve.conformance.results import Gone, Item, Tally
from opsieve.reports.comparison import compare
from opsieve.reports.junit import write_junit
from opsieve.reports.markdown import summary
from opsieve.reports.markup import code, escaped, table
from opsieve.reports.reproducers import write_reproducers
from support.findings import HOSTILE, finding, floats, hostile_report, padded, report_of, stored

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def junit(report, out):
    write_junit(report, out)
    return ElementTree.parse(out / "junit.xml").getroot()


def test_junit_fails_new_findings_and_skips_known_ones(tmp_path):
    report = report_of(stored(tmp_path, padded(), [[floats(9)]]), finding(op="UNPACK", known=True))
    root = junit(replace(report, tallies=(*report.tallies, Tally("tflm", "PAD", "valid", unsupported=3))), tmp_path)
    assert {(test.get("classname"), test.get("name")): test[0].tag for test in root.iter("testcase")} == {
        ("litert.valid", "PAD [rank.1]"): "failure",
        ("litert.valid", "UNPACK [rank.1]"): "skipped",
        ("litert.valid", "UNPACK"): "system-out",
        ("tflm.valid", "PAD"): "skipped",
    }
    assert [root.get(name) for name in ("tests", "failures", "errors")] == ["4", "1", "0"]
    assert set(root.attrib) <= {"name", "time", "tests", "failures", "errors", "disabled"}  # Jenkins' junit-10.xsd
    assert [suite.get("skipped") for suite in root] == ["1", "1"]
    assert "float32[1] = [9.0]" in root.findtext(".//failure") and "opsieve replay" in root.findtext(".//failure")


@pytest.mark.parametrize("command", ["replay", "audit"])
@pytest.mark.parametrize(
    "report",
    [
        report_of(),
        report_of(finding()),
        report_of(finding(known=True), items=(Item("a", "litert", "still failing"),)),
        report_of(items=(Item("a", "litert", "unsupported"),)),
        report_of(items=(Item("a", "", "could not run"), Item("b", "litert", "fixed"))),
        report_of(problems=("no backend",)),
        report_of(interrupted=True),
    ],
)
def test_junit_agrees_with_the_exit_code(tmp_path, report, command):
    report = replace(report, command=command)
    root = junit(report, tmp_path)
    assert bool(root.findall(".//failure") or root.findall(".//error")) == bool(report.exit_code)


def test_junit_keeps_hostile_text_as_text(tmp_path):
    root = junit(hostile_report(tmp_path), tmp_path)
    assert root.find(".//img") is None and "<img src=x" in root.findtext(".//failure")


def test_the_summary_has_the_outcome_the_counts_and_the_findings(tmp_path):
    refusal = finding(kind="refused", limit=True, trigger=("dtype.int64",))
    text = summary(report_of(stored(tmp_path, padded()), refusal, finding(op="UNPACK", known=True)))
    assert text.startswith("## opsieve check: 2 new findings, 1 known")
    assert "| `litert` | 2,000 | 0 | 1 | 2 | 2.4.1 |" in text
    assert "`pad(x, paddings=[[1, 2]])`" in text and "refuses every int64 PAD" in text and "UNPACK" in text


def test_the_summary_is_bounded():
    assert len(summary(report_of(*[finding(summary="long " * 999)] * 5000))) < 100_000


def test_markdown_keeps_hostile_text_as_text(tmp_path):
    report = hostile_report(tmp_path)
    write_reproducers(report, tmp_path)
    issue = (tmp_path / "findings/one/issue.md").read_text()
    for text in (summary(report), issue, compare(report_of(), report).markdown()):
        page = MARKDOWN.render(text)
        assert "<img" not in page and "&lt;img src=x" in page and "\x1b" not in page


@pytest.mark.parametrize("text", ["a|b", "`a``", "*a* _b_ a_b", "[a](b)", "<b>&lt;", "# a", "1. a", "- a", "~~a~~ \\"])
@pytest.mark.parametrize("write", [code, escaped])
def test_any_text_reads_the_same_in_a_paragraph_and_in_a_cell(text, write):
    for source in (write(text), table(["head"], [[write(text)]])):
        element = ElementTree.fromstring(f"<r>{MARKDOWN.render(source)}</r>")
        assert "".join(element.itertext()).replace("head", "").strip() == text


OLD = finding(trigger=("dtype.int8|dtype.uint8", "rank.5"))
CLEAN = report_of(backends={"litert": ""}, tallies=(Tally("litert", "PAD", "valid", 500),))


def test_findings_are_new_fixed_or_unchanged():
    again = replace(
        OLD, trigger=("rank.5", "dtype.uint8|dtype.int8"), kind="wrong-shape", known=True, case="findings/2"
    )
    mended, fresh = finding(trigger=("rank.6",)), finding(op="UNPACK")
    result = compare(report_of(OLD, mended), report_of(again, fresh))
    assert (result.new, result.fixed, result.unchanged, result.unchecked) == ((fresh,), (mended,), (again,), ())
    assert all(
        "1 new, 1 fixed, 1 unchanged" in text and "UNPACK" in text for text in (result.text(), result.markdown())
    )


def test_a_wrong_value_that_becomes_a_crash_is_new_and_not_fixed():
    crash = replace(OLD, kind="crash")
    result = compare(report_of(OLD), report_of(crash))
    assert (result.new, result.fixed, result.unchanged) == ((crash,), (), (OLD,))


def test_a_trigger_that_another_seed_states_more_narrowly_is_the_same_finding():
    wide, narrow = finding(trigger=("stride.huge",)), finding(trigger=("stride.huge", "stride.negative"))
    result = compare(report_of(wide), report_of(narrow))
    assert (result.new, result.fixed, result.unchanged) == ((), (), (narrow,))
    result = compare(report_of(narrow), report_of(wide))
    assert (result.new, result.fixed, result.unchanged) == ((wide,), (), (narrow,))
    assert compare(report_of(replace(wide, kind="refused")), report_of(narrow)).new == (narrow,)


def test_lone_backends_match_whatever_their_names():
    renamed = replace(OLD, backend="other")
    assert compare(report_of(OLD), report_of(renamed)).unchanged == (renamed,)
    assert compare(report_of(OLD, finding(backend="third")), report_of(renamed)).new == (renamed,)


@pytest.mark.parametrize(
    ("change", "is_fixed"),
    [
        ({}, True),
        ({"coverage": {"PAD": {"rank.5": 2, "dtype.int8": 0, "dtype.uint8": 1}}}, True),
        ({"coverage": {"PAD": {"rank.5": 0, "dtype.int8": 4, "dtype.uint8": 1}}}, False),
        ({"tallies": (Tally("litert", "UNPACK", "valid", 500),)}, False),
        ({"tallies": (Tally("litert", "PAD", "invalid", 500),)}, False),
        ({"tallies": (Tally("litert", "PAD", "valid", unsupported=500),)}, False),
        ({"tallies": (), "gone": (Gone("litert", "PAD", OLD.trigger, False),)}, True),
        ({"excluded": ("dtype.int8",)}, True),
        ({"excluded": ("dtype.int8", "dtype.uint8")}, False),
        ({"excluded": ("dtype.int8",), "coverage": {"PAD": {"rank.5": 2, "dtype.uint8": 0}}}, False),
        ({"interrupted": True}, False),
        ({"shard": "1/4"}, False),
        ({"command": "sweep"}, False),
        ({"command": "replay", "items": (Item("other", "litert", "passed"),)}, False),
        ({"command": "replay", "items": (Item("out/findings/absent", "litert", "fixed"),)}, True),
    ],
)
def test_only_what_was_exercised_is_fixed(change, is_fixed):
    result = compare(report_of(OLD), replace(CLEAN, **change))
    assert (result.fixed, result.unchecked) == (((OLD,), ()) if is_fixed else ((), (OLD,)))


def test_a_refusal_that_became_a_limit_is_not_fixed():
    after = replace(CLEAN, tallies=(Tally("litert", "PAD", "valid", 400, 100),))
    assert not compare(report_of(finding(kind="refused", limit=True)), after).fixed


def test_a_comparison_prints_no_control_characters():
    assert compare(CLEAN, report_of(finding(op=HOSTILE, expression=HOSTILE))).text().replace("\n", "").isprintable()
