import json
import re
from dataclasses import replace

import pytest

from opsieve.conformance.results import Item, Tally
from opsieve.reports.causes import causes_of, line_counts, rarest_line
from opsieve.reports.json_report import write_report
from opsieve.reports.markdown import summary
from opsieve.reports.support import support
from opsieve.reports.terminal import print_report
from support.commands import opsieve, search
from support.findings import finding, report_of


def bug(text, kind="wrong-value", **fields):
    op, *trigger = text.split()
    return finding(op=op, trigger=tuple(trigger), kind=kind, **fields)


def refusal(text, message="", **fields):
    return bug(text, "refused", message=message, **fields)


def crash(text, place):
    return bug(text, "crash", message=f"ERROR: AddressSanitizer: SEGV\nat {place} in run", place=place)


def stray(text):
    return replace(crash(text, "Slice.h:7"), any_symptom=True)


def invalid(text):
    return bug(text, "accepted-invalid", suite="invalid")


@pytest.mark.parametrize(
    "findings",
    [
        [bug("PACK axis.negative"), bug("UNPACK axis.negative rank.above-2", "wrong-shape")],
        [bug("PAD buffer.outside", "crash"), bug("TILE buffer.outside data.constant"), refusal("SLICE buffer.outside")],
        [bug("PAD index.int64 pad.after"), bug("TILE index.int16|index.int64", "crash")],
        [bug("PAD shape.unknown-rank"), bug("TILE shape.dynamic.placeholder", "crash")],
        [bug("PAD dtype.int8 unquantized", "crash"), bug("PACK dtype.int16|dtype.int8 unquantized", "crash")],
        [crash("PAD rank.0", "Shape.h:7"), crash("TILE tile.zero", "Shape.h:7")],
        [crash("PAD buffer.outside", "Pad.h:7"), crash("TILE buffer.outside", "Tile.h:9")],
        [bug("STRIDED_SLICE new-axis"), stray("STRIDED_SLICE ignored.bits new-axis rank.above-1")],
        [bug("SLICE rank.1|rank.2|rank.4"), stray("SLICE rank.above-3")],
        [
            bug("PAD dtype.int64"),
            bug("TILE data.awkward.wide dtype.int64"),
            bug("PACK data.negative dtype.int64|dtype.uint64"),
            bug("SLICE dtype.uint64"),
        ],
        [
            refusal("PAD input.empty", "PAD: #2 is dynamic"),
            refusal("TILE output.empty", "TILE: #5 is dynamic"),
        ],
    ],
)
def test_related_findings_are_one_cause(findings):
    assert len(causes_of(findings)) == 1


@pytest.mark.parametrize(
    "findings",
    [
        [bug("PAD"), bug("TILE")],
        [bug("PAD quantized"), bug("CONCATENATION quantized")],
        [bug("PAD dtype.int8 quantized"), bug("CONCATENATION dtype.int8 quantized")],
        [bug("CONV_2D quantized"), bug("MEAN quantized")],
        [bug("PAD dtype.int64"), bug("ADD dtype.int64")],
        [bug("PAD dtype.int64"), bug("TILE dtype.int8|dtype.int32|dtype.int64")],
        [bug("STRIDED_SLICE ellipsis"), bug("STRIDED_SLICE new-axis")],
        [bug("PACK axis.negative"), refusal("UNPACK axis.negative")],
        [bug("PACK axis.negative"), bug("PACK axis.negative", suite="gradient")],
        [bug("PACK axis.negative"), bug("PACK axis.negative", backend="other")],
        [bug("PACK axis.negative"), bug("UNPACK axis.negative", known=True)],
        [crash("PACK axis.negative", "Pack.cc:7"), crash("UNPACK axis.negative", "Unpack.cc:7")],
        [refusal("PACK axis.negative", "bad axis"), refusal("UNPACK axis.negative", "out of range")],
        [refusal("PAD shape.dynamic", "no size"), refusal("TILE buffer.outside shape.dynamic", "no size")],
        [refusal("PAD index.int64", "wrong shape"), refusal("PAD pad.before", "wrong shape")],
    ],
)
def test_unrelated_findings_are_two_causes(findings):
    assert len(causes_of(findings)) == 2


TRUNCATING = """
from opsieve import runtime
def run(model, inputs):
    return [y.astype("int32").astype(y.dtype) if y.dtype == "int64" else y for y in runtime.run(model, inputs)]
"""


@pytest.mark.usefixtures("inline")
def test_one_truncation_of_int64_that_several_operators_share_is_one_cause(tmp_path):
    (tmp_path / "truncating.py").write_text(TRUNCATING)
    ops = "GATHER PACK PADV2 SLICE TILE"
    ran = opsieve(*search("py:truncating.py:run", "--dtype", "int32,int64", op=ops, cases=40))
    assert {each["op"] for each in ran.findings} == {*ops.split()}
    assert len(ran.report["causes"]) == 1


def test_causes_are_ranked_by_harm_and_by_how_ordinary_the_model_is():
    ranked = [
        bug("SLICE slice.to-end", hits=9),
        bug("PAD pad.before"),
        bug("TILE axis.negative", "crash", hits=99),
        refusal("UNPACK axis.negative"),
        bug("PACK data.negative", convertible=False),
        bug("PAD input.empty", "crash"),
        refusal("CONCATENATION parts.unequal.empty", hits=99),
        invalid("PAD params.type"),
        refusal("PAD dtype.int64", limit=True),
        bug("SPLIT", known=True),
    ]
    assert [cause.lead for cause in causes_of(ranked[::-1])] == ranked


@pytest.mark.parametrize(
    ("checks", "details"),
    [
        (
            ["PAD a", "PAD b", "PAD c", "TILE a"],
            ["PAD on litert: no check of a, b and c", "TILE on litert: no check of a"],
        ),
        (["PAD a", "TILE a", "PACK a"], ["PAD, TILE and PACK on litert: no check of a"]),
    ],
)
def test_missing_checks_are_grouped_in_the_shorter_way(checks, details):
    assert [cause.detail for cause in causes_of(list(map(invalid, checks)))] == details


def test_report_json_has_each_finding_in_one_cause(tmp_path):
    write_report(report_of(invalid("PAD a"), crash("PAD rank.1", "Pad.cpp:45"), crash("PADV2", "Pad.cpp:45")), tmp_path)
    assert json.loads((tmp_path / "report.json").read_text())["causes"] == [
        {"title": "PADV2 crashes at Pad.cpp:45", "detail": "PADV2 and PAD on litert", "findings": [2, 1]},
        {"title": "PAD is accepted, though it is invalid", "detail": "PAD on litert: no check of a", "findings": [0]},
    ]


def test_a_refusal_is_shown_by_the_line_that_sets_it_apart():
    messages = "Prepare has failed, sorry\n/a/b/c/pad.cc:7 bad axis", "Prepare has failed, sorry\nother"
    first, second = (refusal("PAD", message) for message in messages)
    assert rarest_line(first, line_counts([first, second])) == "pad.cc:7 bad axis"


def test_a_failed_assertion_is_shown_by_its_place_and_condition():
    failed = refusal("PAD", "driver: /a/b/Tensor.h:228: static int ns::dim(const T*, int): Assertion `i >= 0' failed.")
    assert rarest_line(failed, line_counts([failed])) == "Tensor.h:228: Assertion `i >= 0' failed."


@pytest.mark.parametrize(
    ("wrong", "crashes"),
    [
        ("STRIDED_SLICE new-axis", "STRIDED_SLICE stride.huge"),
        ("STRIDED_SLICE rank.1", "STRIDED_SLICE new-axis"),
        ("SLICE dtype.int8", "SLICE dtype.float32"),
        ("SLICE rank.1", "SLICE rank.above-5"),
        ("SLICE rank.1", "PAD rank.1"),
    ],
)
def test_a_stray_access_on_other_cases_than_a_wrong_answer_is_a_cause_of_its_own(wrong, crashes):
    assert len(causes_of([bug(wrong), stray(crashes)])) == 2


def test_a_crash_that_two_bugs_share_does_not_join_them():
    features = "new-axis", "entries.short"
    causes = causes_of([make(f"STRIDED_SLICE {each}") for each in features for make in (bug, stray)])
    assert [{each.trigger for each in cause.findings} for cause in causes] == [{(each,)} for each in features]


def test_the_table_has_what_was_right_and_the_limits_that_it_cannot_show():
    right = "dtype.float32", "dtype.uint8", "rank.1", "rank.2", "rank.4"
    tallies = (Tally("litert", op, "valid", ran=(*right, "dtype.int64"), right=right) for op in ("PAD", "PACK"))
    limits = *(refusal(f"PAD rank.{n}", limit=True) for n in range(8)), refusal("PACK count.above-10", limit=True)
    report = report_of(*limits, tallies=(*tallies, Tally("litert", "TILE", "valid", unsupported=9)))
    table = support(report, limits)
    assert table.rows == [("f32 u8", "1-2,4", "PACK, PAD"), ("none", "", "TILE")]
    assert [line.text for line in table.refusals] == ["refuses every PACK with count.above-10"]
    assert "| f32 u8 | 1-2,4 | PACK, PAD |" in summary(report)
    assert [line.text for line in support(report, limits[:1]).refusals] == ["refuses every PAD with rank.0"]


def test_many_causes_fit_two_screens_and_none_is_left_out(tmp_path, capsys):
    findings = [bug(f"OP{i} f{i}", expression="x[0]") for i in range(30)] + [refusal("LAST f", "its very words")]
    print_report(report_of(*findings, *(invalid(f"OP{i} r{i}{j}") for i in range(20) for j in range(5))), tmp_path)
    text = capsys.readouterr().out
    assert len(text.splitlines()) < 110 and "its very words" in text and "51 causes" in text
    assert all(re.search(rf"\bf{i}\b", text) for i in range(30)) and "OP19 (5)" in text


def test_a_replay_only_counts_the_known_cases_that_still_fail(tmp_path, capsys):
    findings = finding(known=True, case="old"), finding(case="new")
    items = (Item(f"{name}-case", "litert", "still failing", finding=name) for name in ("old", "new"))
    report = report_of(*findings, command="replay", items=tuple(items))
    print_report(report, tmp_path)
    for text in (capsys.readouterr().out, summary(report)):
        assert "2 still failing" in text and "new-case" in text and "old-case" not in text
