"""How many of a run's cases Hypothesis generated."""

import json
from pathlib import Path

from opsieve.conformance.jobs.journal import Journal
from opsieve.reports.json_report import read_report
from support.commands import check, opsieve, planted


def test_the_seeded_half_is_hypothesis_s_and_the_rest_is_fixed():
    valid, invalid = (
        check("sound", op="STRIDED_SLICE", suite=suite, cases=41).report for suite in ("valid", "invalid")
    )
    assert valid["drawn"] == {"hypothesis": 21, "fixed": 20}
    assert invalid["drawn"] == {"hypothesis": 0, "fixed": invalid["cases"]}
    assert not Path(".hypothesis").exists()


def test_jobs_shards_and_resuming_count_alike(monkeypatch):
    given = {"op": "PAD UNPACK", "suite": "valid invalid chain", "cases": 20}
    with monkeypatch.context() as patch:
        patch.setattr(Journal, "remove", lambda _: None)
        whole = check("sound", **given).report
    assert sum(whole["drawn"].values()) == whole["cases"]
    journal = Path("opsieve-out/journal.jsonl")
    journal.write_text("".join(journal.read_text().splitlines(keepends=True)[:4]))
    others = [check("sound", "--resume", **given), check("sound", jobs=2, **given)]
    for number in (1, 2):
        check("sound", "--shard", f"{number}/2", "--out", f"s{number}", **given)
    for ran in (*others, opsieve("merge", "s1", "s2")):
        assert (ran.report["drawn"], ran.report["coverage"]) == (whole["drawn"], whole["coverage"])


def test_a_sweep_s_cases_are_fixed():
    report = opsieve("sweep", "-b", planted("sound"), "--op", "SPACE_TO_DEPTH", "--jobs", 1).report
    assert report["drawn"] == {"hypothesis": 0, "fixed": report["cases"]}


def test_a_report_without_the_counts_still_opens():
    report = check("sound", cases=4).report
    del report["drawn"]
    Path("opsieve-out/report.json").write_text(json.dumps(report))
    assert read_report(Path("opsieve-out")).drawn == {}
