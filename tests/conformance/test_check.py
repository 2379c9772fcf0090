"""The search, from the command line to the report, on backends with planted and with real bugs."""

from pathlib import Path

import pytest

from opsieve.conformance.storage.cases import load_case
from support.commands import check, opsieve, planted, search
from support.releases import BACKEND

pytestmark = pytest.mark.usefixtures("inline")


def stored(finding):
    return load_case(Path("opsieve-out", finding["case"])).case


@pytest.mark.usefixtures("sandboxed")
def test_a_sound_backend_passes_and_what_it_prints_is_not_shown():
    ran = check("prints", cases=40)
    assert (ran.code, ran.findings) == (0, [])
    assert 40 < ran.report["cases"] == ran.total("passed")
    assert "chatter" not in ran.text


def test_two_bugs_in_one_operator_with_one_symptom_are_two_findings():
    ran = check("two_bugs", seed=7)
    assert (ran.code, ran.report["version"], ran.report["seed"]) == (1, 1, 7)
    assert ran.triggers == [["axis.negative"], ["dtype.int16"]]
    for finding in ran.findings:
        due = {"backend": planted("two_bugs"), "op": "UNPACK", "suite": "valid", "kind": "wrong-value", "known": False}
        assert due.items() <= finding.items()
        assert stored(finding).inputs[0].size == 1
        files = {path.name for path in Path("opsieve-out", finding["case"]).iterdir()}
        assert files >= {"model.tflite", "model.circle", "input_0.npy", "expected_0.npy", "case.json"}


@pytest.mark.parametrize(
    ("name", "kind", "said"),
    [("segfaults", "crash", "last words"), ("hangs", "hang", "no answer"), ("rubbish", "wrong-dtype", "str")],
)
@pytest.mark.usefixtures("sandboxed")
def test_an_unruly_backend_gives_one_finding(name, kind, said):
    ran = check(name, "--timeout", 1 if kind == "hang" else 10, cases=20)
    (finding,) = ran.findings
    assert (ran.code, finding["kind"], finding["trigger"]) == (1, kind, ["axis.negative"])
    assert said in finding["message"]
    assert ran.total("passed") > 10


def test_a_failure_that_comes_and_goes_is_reported_as_such():
    (finding,) = check("flaky", "--without", "invoke.twice", cases=60).findings  # of two invocations, one is wrong
    assert (finding["trigger"], finding["intermittent"]) == (["axis.negative"], True)


@pytest.mark.usefixtures("sandboxed")
def test_state_left_by_other_models_is_one_finding():
    (finding,) = check("wears_out", cases=60).findings
    assert (finding["trigger"], finding["intermittent"]) == (["invoke.unrepeatable"], True)


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.usefixtures("sandboxed")
def test_a_backend_that_cannot_be_imported_exits_2_and_leaves_no_earlier_report_standing(jobs):
    Path("broken.py").write_text("import no_such_library")
    Path("opsieve-out").mkdir()
    Path("opsieve-out/report.json").write_text('{"version": 1, "seed": 1, "cases": 500, "findings": []}')
    ran = opsieve(*search("py:broken.py:run", op="PAD UNPACK", jobs=jobs))
    assert (ran.code, ran.report["cases"]) == (2, 0)
    assert "no_such_library" in ran.text
    assert "no_such_library" in ran.report["problems"][0]
    assert "no_such_library" in Path("opsieve-out/junit.xml").read_text()


def test_a_backend_that_supports_nothing_exits_2():
    ran = check("supports_nothing", cases=30)
    assert (ran.code, ran.findings, ran.total("passed")) == (2, [], 0)
    assert "no kernels were linked in" in ran.text


def test_a_bug_in_opsieve_does_not_look_like_a_finding(monkeypatch):
    monkeypatch.setattr("opsieve.conformance.runs.check.check", lambda *_: 1 / 0)
    ran = check("sound")
    assert ran.code == 2
    assert "ZeroDivisionError" in ran.text


def test_a_seed_fixes_the_cases_and_findings_whatever_the_number_of_jobs():
    one, two = (check("two_bugs", op="PAD UNPACK", cases=40, jobs=jobs).report | {"seconds": 0} for jobs in (1, 2))
    assert len(one["findings"]) == 3
    assert one == two
    assert check("sound", op="PAD UNPACK", cases=40, seed=2).report["coverage"] != one["coverage"]


def sizes_of_real_findings(backend, op, feature, cases, *more):
    """The size of the data of each finding whose trigger has the feature."""
    ran = opsieve(*search(backend, "--no-known", *more, op=op, cases=cases))
    assert (ran.code, ran.new) == (1, ran.findings)
    graphs = [stored(finding).graph for finding in ran.findings if feature in finding["trigger"]]
    return [graph.tensors[graph.operators[0].inputs[0]].size for graph in graphs]


@pytest.mark.parametrize(
    "given",
    [
        ("litert", "PADV2", "fill.negative-zero", 300),
        # That ellipsis is another bug, whose crashes and hangs depend on the heap.
        ("litert-xnnpack", "STRIDED_SLICE", "end.zero", 1000, "--without", "ellipsis.covers-nothing"),
    ],
    ids=["litert", "litert-xnnpack"],
)
@pytest.mark.usefixtures("sandboxed")
def test_real_bugs_are_found_unaided(given):
    (size,) = sizes_of_real_findings(*given)
    assert size <= 2


@pytest.mark.usefixtures("sandboxed")
def test_a_real_stray_access_is_found_unaided():
    """The heap decides what its symptoms are, and so how many findings it gives."""
    assert min(sizes_of_real_findings("litert", "STRIDED_SLICE", "ellipsis.covers-nothing", 300)) <= 2


@pytest.mark.usefixtures("sandboxed")
def test_a_bug_on_top_of_litert_s_own_is_new(monkeypatch):
    monkeypatch.setenv("WRAPPED", "litert")
    first = check("wrapper", op="PADV2", cases=300)
    assert ["fill.negative-zero"] in [[t for t in trigger if t.startswith("fill")] for trigger in first.triggers]
    assert opsieve("accept").code == 0
    monkeypatch.setenv("PLANTED", "int16")
    ran = check("wrapper", op="PADV2", seed=2)
    assert ran.code == 1
    assert [finding["trigger"] for finding in ran.new] == [["dtype.int16"]]
    assert any(finding["known"] for finding in ran.findings)


def test_one_check_of_the_index_type_is_one_finding():
    assert check("only_int32_paddings", op="GATHER").triggers == [["index.int16|index.int64"]]


def test_refusing_open_sizes_at_once_is_no_matter_of_the_second_invocation():
    ran = check("only_static_shapes", "--without", "shape.fixed-signature", op="RESHAPE")
    assert ran.triggers == [["shape.dynamic"]]


def test_a_wrongly_cancelled_pad_and_slice_shrink_to_two_operators():
    (finding,) = check("cancels_pad_and_slice", op="PAD SLICE", suite="chain", cases=60).findings
    assert (finding["suite"], finding["op"]) == ("chain", "PAD+SLICE")
    assert [operator.name for operator in stored(finding).graph.operators] == ["PAD", "SLICE"]


@pytest.mark.parametrize("suite", ["chain", "valid chain"])
def test_a_chain_failure_that_one_operator_explains_is_that_operator_s_finding(suite):
    ran = check("one_bug", op="PAD UNPACK", suite=suite, cases=40)
    assert [(finding["op"], finding["trigger"]) for finding in ran.findings] == [("UNPACK", ["axis.negative"])]
    assert any(tally["new"] for tally in ran.report["tallies"] if tally["suite"] == "chain")


@pytest.mark.usefixtures("sandboxed")
def test_a_plan_kept_after_a_resize_is_found():
    (finding,) = check("keeps_its_plan").findings
    assert (finding["kind"], finding["trigger"]) == ("wrong-shape", ["invoke.twice.resized"])
    first, second = stored(finding).feeds
    assert first[0].shape != second[0].shape


def test_a_bug_in_gradients_is_found_and_replays():
    (finding,) = check("backward_bug", suite="valid gradient", cases=40).findings
    assert (finding["suite"], finding["trigger"]) == ("gradient", ["axis.negative"])
    again = opsieve("replay", Path("opsieve-out", finding["case"]), "-b", planted("backward_bug"), "--out", "again")
    assert again.outcomes == ["still failing"]


def test_asking_only_for_gradients_of_a_backend_that_has_none_exits_2():
    ran = check("sound", suite="gradient")
    assert ran.code == 2
    assert "ran no case" in ran.text


def test_the_invalid_suite_tells_a_crash_from_quiet_acceptance():
    ran = check("unchecked", suite="invalid", cases=60)
    assert {finding["suite"] for finding in ran.findings} == {"invalid"}
    kinds = {("axis" in finding["rule"], "num" in finding["rule"], finding["kind"]) for finding in ran.findings}
    assert kinds == {(True, False, "crash"), (False, True, "accepted-invalid")}


def test_an_error_on_inputs_of_another_size_is_unsupported():
    ran = check("cannot_resize", op="RESHAPE")
    assert ran.code == 0 and ran.total("unsupported") > 0


@pytest.mark.parametrize(
    ("faults", "op", "triggers"),
    [
        (
            "negative-deep:wrong negative-many:wrong",
            "UNPACK",
            [["axis.negative", "count.above-5"], ["axis.negative", "rank.above-3"]],
        ),
        ("same-tensor:wrong", "CONCATENATION", [["data.repeated"]]),
    ],
)
def test_each_bug_gets_its_own_trigger(faults, op, triggers, monkeypatch):
    monkeypatch.setenv("FAULTS", faults)
    assert opsieve(*search(BACKEND, op=op, cases=300, seed=2)).triggers == triggers


def test_a_backend_that_is_wrong_by_chance_gets_no_invented_trigger(monkeypatch):
    monkeypatch.setenv("FAULTS", "by-chance:wrong")
    ran = opsieve(*search(BACKEND, op="PAD UNPACK"))
    assert {(*each["trigger"], each["intermittent"]) for each in ran.findings} == {("invoke.unrepeatable", True)}


def test_a_crash_is_blamed_only_on_the_rule_that_causes_it():
    ran = opsieve(*search("py:support.releases:divides_by_num_splits", op="SPLIT", suite="invalid"))
    assert [(finding["kind"], finding["rule"]) for finding in ran.findings] == [("crash", "split.some-parts")]
