"""`--dtype` and `--without`: no excluded case reaches the backend, and what is left out is said."""

from pathlib import Path

import pytest

from opsieve.conformance.execute.journal import Journal
from opsieve.conformance.settings import Settings, load_settings
from opsieve.strategies.lists import Selection, fixed_case
from support.commands import check, opsieve, planted, search
from support.watched import BACKEND, met

pytestmark = pytest.mark.usefixtures("inline")


@pytest.fixture(autouse=True)
def faults(monkeypatch):
    monkeypatch.setenv("FAULTS", "negative-even:wrong")


def watched(*more, **given):
    return opsieve(*search(BACKEND, *more, **given))


def dtypes(names):
    return {name.removeprefix("dtype.") for name in names if name.startswith("dtype.")}


def test_a_bug_is_found_and_shrunk_inside_the_restriction():
    restriction = "--dtype", "INT8,uint8", "--without", "Rank.1", "--without", "size.above-7"
    ran = watched(*restriction, op="UNPACK PACK", suite="valid invalid chain", cases=40)
    names = met()
    assert [finding["op"] for finding in ran.findings] == ["UNPACK"]
    assert "axis.negative" in ran.triggers[0]
    assert dtypes(names) == {"int8", "uint8"}
    assert names.isdisjoint({"tensor.float32", "rank.1", "size.above-7", "size.above-15"})
    assert {tally["suite"] for tally in ran.report["tallies"]} == {"valid", "invalid", "chain"}
    assert ran.total("unsupported") == 0
    assert "This run had only cases of int8 or uint8, without rank.1 or size.above-7." in ran.text


def test_the_invalid_suite_takes_another_dtype_if_it_must():
    ran = watched("--dtype", "int32", suite="invalid", cases=20)
    assert ran.report["cases"] > 10 and dtypes(met()) == {"int32"}


def test_the_coverage_report_asks_only_for_what_is_left():
    ran = check("sound", "--dtype", "int32", "--without", "size.above-127", cases=500)
    coverage = ran.report["coverage"]["UNPACK"]
    assert dtypes(coverage) == {"int32"}
    assert coverage.keys().isdisjoint({"quantized", "data.awkward.nan", "size.above-127", "size.above-255"})
    assert coverage["size.above-63"] and coverage["data.negative"]


def test_a_known_entry_whose_case_is_excluded_is_neither_run_nor_gone():
    assert watched().code == 1
    opsieve("accept")
    assert "float32" in dtypes(met())
    ran = watched("--dtype", "int16", seed=2)
    assert (ran.code, dtypes(met()), ran.report["gone"]) == (0, {"int16"}, [])
    assert ran.total("known") > 0


def test_passes_inside_a_restriction_do_not_end_an_entry(monkeypatch):
    Path("opsieve-profile.toml").write_text('[[known]]\nop = "UNPACK"\ntrigger = ["axis.negative"]')
    watched(cases=60)
    opsieve("accept")
    monkeypatch.setenv("FAULTS", "")
    assert [bool(watched(*more, cases=60).gone) for more in ([], ["--dtype", "int8"])] == [True, False]


@pytest.mark.parametrize("dtype", ["float32", "int8", "int32"])
def test_a_dtype_does_not_make_a_trigger_worse(dtype, monkeypatch):
    monkeypatch.setenv("FAULTS", "negative:wrong")
    assert watched("--dtype", dtype, cases=40).triggers == [["axis.negative"]]


def test_an_operator_or_suite_with_nothing_left_is_said_and_is_no_pass():
    given = {"op": "SPACE_TO_DEPTH UNPACK", "suite": "valid gradient", "cases": 10}
    ran = opsieve(*search("runtime", "--dtype", "int8", "--without", "rank.4", **given))
    assert [(tally["op"], tally["suite"]) for tally in ran.report["tallies"]] == [("UNPACK", "valid")]
    assert "no case is left: the valid suite of SPACE_TO_DEPTH." in ran.text
    assert "no case is left: the gradient suite." in ran.text


def test_a_run_with_nothing_left_fails_without_waiting_for_its_time():
    ran = opsieve(
        "check", "-b", "runtime", "--suite", "gradient", "--op", "PAD", "--dtype", "int8", "--time", 10**6, "--jobs", 1
    )
    assert (ran.code, ran.report["problems"]) == (2, ["runtime ran no case: there is none of int8."])


def test_a_sweep_is_restricted(monkeypatch):
    monkeypatch.setenv("FAULTS", "")
    sweep = "sweep", "-b", BACKEND, "--op", "SPACE_TO_DEPTH", "--jobs", 1
    ran = opsieve(*sweep, "--without", "block.above-2,chain.fan-out")
    names = met()
    assert (ran.code, ran.total("passed")) == (0, ran.report["cases"])
    assert "rank.4" in names and names.isdisjoint({"block.above-2", "chain.fan-out"})
    assert opsieve(*sweep, "--dtype", "int8").code == 2
    assert "tensor.float32" not in met()


def test_resuming_and_merging_compare_the_restriction(monkeypatch):
    monkeypatch.setattr(Journal, "remove", lambda _: None)
    for number, more in ((1, []), (2, ["--without", "quantized"])):
        check("sound", "--shard", f"{number}/2", "--out", f"s{number}", *more, op="PAD UNPACK", cases=5)
    assert "differs in its excluded features" in opsieve("merge", "s1", "s2").text
    check("sound", cases=5)
    assert "differs in its dtypes" in check("sound", "--resume", "--dtype", "int8", cases=5).text


@pytest.mark.parametrize(
    ("given", "said"),
    [
        (["--dtype", "flaot32"], "unknown dtype 'flaot32'; did you mean 'float32'?"),
        (["--without", "offset,stride.negativ"], "did you mean 'stride.negative'?"),
        (["--dtype", "int8", "--without", "dtype.int8"], "no dtype is left"),
    ],
)
def test_a_mistake_is_named(given, said):
    ran = check("sound", *given)
    assert ran.code == 2 and said in ran.text


def test_the_settings_hold_for_a_search_but_not_for_stored_cases():
    stored = Path("opsieve-out", watched("--out", "opsieve-out").findings[0]["case"])
    Path("opsieve.toml").write_text('Dtypes = "Int8, bool"\nwithout = ["AXIS.negative"]')
    assert (load_settings().dtypes, load_settings().without) == (("int8", "bool"), ("axis.negative",))
    assert opsieve("replay", stored, "-b", planted("sound"), "--out", "again").outcomes == ["passed"]
    met()
    assert (watched(cases=30).code, dtypes(met())) == (0, {"int8", "bool"})


@pytest.mark.parametrize("op", ["RESHAPE", "PAD", "RANGE", "IF", "WHILE", "READ_VARIABLE"])
def test_with_static_shapes_the_file_tells_every_shape(op):
    selection = Selection((op,), Settings(static_shapes=True).restriction())
    for draft in (fixed_case(op, "valid", number, selection) for number in range(40)):
        graph = draft.case.graph
        for feed, outputs in zip(draft.case.feeds, draft.verdict.expected, strict=True):
            declared = [graph.tensors[index].shape for index in (*graph.inputs, *graph.outputs)]
            assert [array.shape for array in (*feed, *outputs)] == declared
        if sizes := {"RESHAPE": slice(1, None), "PAD": slice(1, None), "RANGE": slice(None)}.get(op):
            assert {*graph.operators[0].inputs[sizes]}.isdisjoint(graph.inputs)


def test_what_static_shapes_leave_out_is_said_by_the_run_and_by_its_gate():
    ran = watched("--static-shapes", "--without", "rank.1", op="PAD", cases=40)
    dynamic = {"params.runtime", "shape.dynamic", "invoke.twice.resized", "shape.unknown-rank"}
    assert dynamic.isdisjoint(met()) and dynamic <= {*ran.report["excluded"]}
    assert "This run had only cases with static shapes, without rank.1." in ran.text
    assert opsieve("accept").code == 0
    assert "has cases with static shapes, without rank.1," in opsieve("check", "-b", BACKEND, "-j", 1).text


def test_the_flag_s_absence_leaves_the_setting_of_static_shapes():
    Path("opsieve.toml").write_text('static_shapes = true\nwithout = "rank.1"')
    assert {"shape.dynamic", "rank.1"} <= {*watched(op="PAD", cases=2).report["excluded"]}
    assert not load_settings().unrestricted().restriction()
