"""Settings and profiles, as people type them."""

from pathlib import Path

import pytest

from opsieve.conformance.errors import UsageError
from opsieve.conformance.settings import Settings, load_settings
from opsieve.conformance.storage.profile import read_profile
from support.commands import opsieve, planted

SETTINGS = 'backends = "litert"\nops = ["UNPACK", "PAD"]\ncases = 20\ntimeout = 2.5\nout = "there"\n'
PROFILE = """\
version = 1

[[limit]]
op = ["PAD", "UNPACK"]
trigger = ["dtype.int64|dtype.bool"]

[[known]]
op = "STRIDED_SLICE"
trigger = ["stride.negative", "end.clamped"]
kinds = ["wrong-shape"]
"""
SAVINGS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "upper": lambda text: text.upper().replace("THERE", "there").encode(),
    "lower": lambda text: text.lower().encode(),
}


@pytest.mark.parametrize("save", SAVINGS.values(), ids=SAVINGS)
@pytest.mark.parametrize(("name", "head"), [("opsieve.toml", ""), ("pyproject.toml", "[project]\n[tool.opsieve]\n")])
def test_settings_however_they_are_saved(name, head, save):
    Path(name).write_bytes(save(head + SETTINGS))
    assert load_settings() == Settings(("litert",), ("PAD", "UNPACK"), cases=20, timeout=2.5, out=Path("there"))


@pytest.mark.parametrize("save", SAVINGS.values(), ids=SAVINGS)
def test_a_profile_however_it_is_saved(save):
    Path("p.toml").write_bytes(save(PROFILE))
    assert [(e.op, e.trigger.terms, e.limit, e.kinds) for e in read_profile(Path("p.toml")).entries] == [
        ("PAD", ("dtype.bool|dtype.int64",), True, ()),
        ("UNPACK", ("dtype.bool|dtype.int64",), True, ()),
        ("STRIDED_SLICE", ("end.clamped", "stride.negative"), False, ("wrong-shape",)),
    ]


@pytest.mark.usefixtures("inline")
def test_the_command_line_comes_before_opsieve_toml_and_that_before_pyproject():
    Path("pyproject.toml").write_text("[tool.opsieve]\nseed = 1\ncases = 99")
    Path("opsieve.toml").write_text(f'backends = "{planted("sound")}"\nops = "pad"\nsuites = "valid"\ncases=5\nseed=2')
    report = opsieve("check", "--op", "unpack").report
    assert (report["seed"], report["drawn"]["fixed"], [tally["op"] for tally in report["tallies"]]) == (
        2,
        5,
        ["UNPACK"],
    )


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("cases", "case", "line 5, in .tool.opsieve.: unknown key 'case'; did you mean 'cases'"),
        ("UNPACK", "UNPAK", "line 4.*did you mean 'UNPACK'"),
        ("litert", "litrt", "line 3.*did you mean 'litert'"),
        ("20", '"20"', "line 5.*cases must be a whole number"),
        ("20", "0", "line 5.*cases must be at least 1"),
        ("2.5", "nan", "line 6.*timeout must be at least"),
        ("2.5", "2,5", "not valid TOML.*line 6"),
    ],
)
def test_a_mistake_in_the_settings(right, wrong, message):
    Path("pyproject.toml").write_text("[project]\n[tool.opsieve]\n" + SETTINGS.replace(right, wrong))
    with pytest.raises(UsageError, match=f"^pyproject.toml.*{message}"):
        load_settings()


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("end.clamped", "end.clamp", "line 9, in ..known.. number 1: .*did you mean 'end.clamped'"),
        ("dtype.bool", "dtype.boolean", "line 5.*did you mean 'dtype.bool'"),
        ("STRIDED_SLICE", "STRIDE_SLICE", "line 8.*did you mean 'STRIDED_SLICE'"),
        ("kinds", "kind", "line 10.*did you mean 'kinds'"),
        ("wrong-shape", "wrong-shapes", "line 10.*did you mean 'wrong-shape'"),
        ("[[limit]]", "[[limits]]", "line 3.*did you mean 'limit'"),
        ("[[known]]", "[known]", "line 7.*must start with"),
        ("dtype.bool", "axis.negative", "line 5.*a limit may only name"),
        ('op = "STRIDED_SLICE"', "", "line 7.*op is missing"),
        ("version = 1", "version = 4\nnovelty = 1", "needs a newer opsieve"),
    ],
)
def test_a_mistake_in_a_profile(right, wrong, message):
    Path("p.toml").write_text(PROFILE.replace(right, wrong))
    with pytest.raises(UsageError, match=f"^p.toml.*{message}"):
        read_profile(Path("p.toml"))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--op unpak", "did you mean 'UNPACK'"),
        ("--suite chains", "did you mean 'chain'"),
        ("--jobs 0", "jobs must be at least 1"),
        ("--shard 3/2", "I from 1 to N"),
        ("--shard 1/2", "--shard needs --seed"),
    ],
)
def test_a_mistake_on_the_command_line(words, message):
    ran = opsieve("check", "-b", "runtime", *words.split())
    assert ran.code == 2
    assert message in ran.text


def test_a_nul_in_a_profile_s_path_is_named():
    Path("p.toml").write_text('version = 2\n[[known]]\nop = "PAD"\ntrigger = []\ncase = "a\\u0000b"')
    ran = opsieve("check", "-b", "runtime", "--profile", "p.toml")
    assert ran.code == 2 and "p.toml, line 5" in ran.text and "NUL" in ran.text


def test_judge_asks_for_a_folder():
    Path("model.tflite").touch()
    ran = opsieve("judge", "model.tflite")
    assert ran.code == 2 and "model.tflite: give the folder" in ran.text
