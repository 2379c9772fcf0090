import json
import subprocess
import sys
from dataclasses import fields

import pytest

from opsieve.conformance.errors import UsageError
from opsieve.conformance.results import Finding, Gone, Item, Report, Swept, Tally
from opsieve.reports import write_all, write_views
from opsieve.reports.json_report import read_report, write_report
from support.findings import finding, floats, hostile_report, padded, report_of, stored
from support.paths import DOCS

FINDING = {
    "backend": "litert", "op": "STRIDED_SLICE", "suite": "valid", "kind": "wrong-shape",
    "trigger": ["ellipsis.covers-nothing"], "known": False, "case": "findings/one",
}  # fmt: skip
MINIMAL = {"version": 1, "seed": 7, "cases": 12000, "findings": [FINDING]}


def read(folder, data):
    (folder / "report.json").write_text(json.dumps(data))
    return read_report(folder)


def test_every_field_survives(tmp_path):
    report = report_of(
        *hostile_report(tmp_path).findings,
        finding(kinds=("crash", "hang")),
        gone=(Gone("a", "PAD", ("rank.5",), True),),
        items=(Item("n", "a", "fixed"),),
        swept=(Swept("PAD", "all", 3, True),),
        coverage={"PAD": {"rank.1": 2}},
        seconds=1.5,
        seed=None,
    )
    write_report(report, tmp_path)
    assert read_report(tmp_path) == read_report(tmp_path / "report.json") == report
    assert json.loads((tmp_path / "report.json").read_text())["version"] == 1


def test_a_minimal_report_with_unknown_keys_opens_and_is_presented(tmp_path):
    report = read(tmp_path, MINIMAL | {"later": 1, "findings": [FINDING | {"later": 2}]})
    assert (report.seed, report.cases, report.findings[0].trigger) == (7, 12000, ("ellipsis.covers-nothing",))
    write_views(report, tmp_path)
    assert all("STRIDED_SLICE" in (tmp_path / name).read_text() for name in ("report.html", "junit.xml", "summary.md"))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 2}, "needs a newer opsieve"),
        ({"version": None}, "version must be"),
        ({"cases": True}, "cases must be a whole number"),
        ({"seed": "7"}, "seed must be a whole number"),
        ({"seconds": float("nan")}, "seconds must be a number"),
        ({"findings": {}}, "findings must be a list"),
        ({"findings": [3]}, r"findings\[0\] must be an object"),
        ({"findings": [{}]}, r"findings\[0\].backend is missing"),
        ({"findings": [FINDING | {"kind": "odd"}]}, "kind must be one of crash"),
        ({"findings": [FINDING | {"trigger": "a"}]}, "trigger must be a list"),
        ({"coverage": {"PAD": {"a": "b"}}}, r"coverage\['PAD'\]\['a'\] must be"),
    ],
)
def test_a_wrong_value_is_named_with_its_file(tmp_path, change, cause):
    with pytest.raises(UsageError, match=f"report.json: .*{cause}"):
        read(tmp_path, MINIMAL | change)


@pytest.mark.parametrize("case", ["/cases", "../x", "findings/../../x", "..\\x", "C:x", "link/x", "a\0"])
def test_a_case_outside_the_folder_is_refused(tmp_path, case):
    out = tmp_path / "out"
    out.mkdir()
    (out / "link").symlink_to(tmp_path)
    with pytest.raises(UsageError, match="must be inside"):
        read(out, MINIMAL | {"findings": [FINDING | {"case": case}]})


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(UsageError, match=r"report\.json: No such file"):
        read_report(tmp_path)


def test_the_views_are_rebuilt_the_same(tmp_path):
    write_all(report_of(stored(tmp_path, padded(), [[floats(1)]])), tmp_path)
    views = {path: path.read_bytes() for path in tmp_path.glob("*.*") if path.name != "report.json"}
    for path in views:
        path.unlink()
    write_views(read_report(tmp_path), tmp_path)
    assert len(views) == 3
    assert {path: path.read_bytes() for path in views} == views


def test_json_and_the_terminal_need_no_templates():
    code = "import sys, opsieve.reports.json_report, opsieve.reports.terminal; sys.exit('jinja2' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("record", [Report, Finding, Tally, Gone, Item, Swept])
def test_the_manual_has_every_field(record):
    manual = (
        (DOCS / "reference/report-json.md").read_text().partition(f"## {record.__name__}\n")[2].partition("\n## ")[0]
    )
    assert [field.name for field in fields(record) if f"`{field.name}`" not in manual] == []
