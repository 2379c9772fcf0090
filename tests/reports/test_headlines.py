"""Titles, in each kind of report."""

import re
from dataclasses import replace
from html import unescape

import numpy as np
import pytest

from opsieve.conformance.results import KINDS
from opsieve.reports import write_all
from opsieve.reports.evidence import gather, result_rows
from opsieve.reports.headlines import headline, title
from opsieve.reports.html.grids import picture
from opsieve.reports.terminal import print_report
from support.findings import finding, floats, idle_ellipsis, padded, report_of, stored
from support.models import counting

LONG = "conv_2d(x, filter=[[[[1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0]]]], stride_h=1)"


@pytest.mark.parametrize(
    ("fields", "text"),
    [
        ({"effect": "returns all of x"}, "x[:0] returns all of x"),
        ({"kind": "crash", "place": "Pad.cpp:45"}, "x[:0] crashes at Pad.cpp:45"),
        ({"kind": "hang", "suite": "invalid"}, "x[:0] hangs instead of being refused"),
        ({"kind": "unsupported", "suite": "invalid"}, "x[:0] can no longer be tested, as no valid model like it runs"),
        ({"suite": "gradient"}, "back-propagating x[:0] returns wrong values"),
        ({"trigger": ("invoke.threads",)}, "x[:0] returns wrong values on several threads"),
        ({"expression": LONG}, "conv_2d(x, ...) returns wrong values"),
        ({"expression": f"t = {LONG}; y = t[0]"}, "t = conv_2d(...); y = t[0] returns wrong values"),
        ({"expression": f"x[{'0:1, ' * 20}0]"}, "PAD returns wrong values"),
    ],
)
def test_a_headline_is_the_case_and_what_happens(fields, text):
    assert headline(finding(**{"expression": "x[:0]"} | fields)) == text


def test_each_kind_has_its_own_words_and_no_title_names_its_operator_twice():
    titles = {title(finding(kind=kind)) for kind in KINDS}
    assert len(titles) == len(KINDS) and all(text.count("PAD") == 1 for text in titles)


def test_every_report_has_the_title_and_the_trigger(tmp_path, capsys):
    found = stored(tmp_path, idle_ellipsis(), [[counting(2)]], effect="returns all of x", trigger=("ellipsis.idle",))
    write_all(report_of(found), tmp_path)
    print_report(report_of(found), tmp_path)
    files = "report.html", "summary.md", "junit.xml", "report.json", "findings/one/issue.md"
    texts = {name: (tmp_path / name).read_text() for name in files} | {"terminal": capsys.readouterr().out}
    for name, text in texts.items():
        words = unescape(re.sub(r"</?code>|[`\\]", "", text))
        assert "x[..., 1:] returns all of x" in words and "ellipsis.idle" in words, name


def test_a_fill_pattern_is_shown_as_never_written(tmp_path):
    fill = np.full(20, 0xBE, np.uint8).view("float32")
    whole = stored(tmp_path, padded(), [[fill]])
    assert dict(result_rows(whole, gather(whole, tmp_path)))["received"] == "float32[5], never written"
    part = stored(tmp_path, padded(), [[floats(0, 1, 2, 0, fill[0])]])
    evidence = gather(part, tmp_path)
    assert dict(result_rows(part, evidence))["received"].endswith("where -0.372549 is memory that was never written")
    ((_, row),) = picture(evidence).results[1].planes[0].rows
    assert [cell.text for cell in row[-2:]] == ["0.0", "never written"]


def known(op, expression, effect="returns 1, not 2", **fields):
    return finding(op=op, expression=expression, effect=effect, known=True, data="x: float32[1] = [1.0]", **fields)


def test_a_run_with_nothing_new_shows_short_known_cases_on_one_page(tmp_path, capsys):
    sliced = known("STRIDED_SLICE", "x[0:0]", "returns all of x", trigger=("end.zero",))
    others = [known(f"OP{i}", f"op{i}(x)", trigger=(f"f{j}",)) for i in range(40) for j in range(3)]
    findings = *others, known("PAD", LONG), known("PAD", "pad(x, [[1, 0]])", kind="crash", trigger=("pad.before",))
    limit = known("UNPACK", "unpack(x)", "is refused", kind="refused", limit=True, case="")
    report = report_of(*findings, sliced, replace(sliced, backend="tflite"), limits=(limit,))
    print_report(report, tmp_path)
    text = capsys.readouterr().out
    assert "x[0:0] returns all of x\n    x: float32[1] = [1.0]; on litert and tflite; end.zero\n" in text
    assert text.index("x[0:0]") < text.index("pad(x, [[1, 0]])") < text.index("unpack(x) is refused")
    assert "conv_2d" not in text and len(text.splitlines()) < 40


@pytest.mark.parametrize("findings", [[known("PAD", "x[0:0]", case="")], [known("PAD", "x[0:0]"), finding()]])
def test_a_green_gate_and_a_run_with_new_findings_only_count_the_known(findings, tmp_path, capsys):
    print_report(report_of(*findings), tmp_path)
    text = capsys.readouterr().out
    assert "1 on litert" in text and "x[0:0]" not in text
