"""From a first run to a gate: `accept`, and what later runs make of the profile."""

import shutil
import subprocess
import tomllib
from dataclasses import replace
from pathlib import Path

import pytest

from opsieve.conformance.storage.profile import read_profile
from support.commands import OPSIEVE, check, opsieve, planted, search

PROFILE = Path("opsieve-profile.toml")


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    out = tmp_path_factory.mktemp("first")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PLANTED", "limit axis")
        ran = check("changing", "--out", out)
    assert (ran.code, [finding["kind"] for finding in ran.findings]) == (1, ["wrong-value", "refused"])
    return out


@pytest.fixture(autouse=True)
def after_the_first_run(in_an_empty_folder, first_run, monkeypatch):
    shutil.copytree(first_run, "opsieve-out")
    monkeypatch.setenv("PLANTED", "limit axis")


def test_findings_become_limits_and_known_findings_with_their_cases():
    assert "Added 1 limit and 1 known finding" in opsieve("accept").text
    written = tomllib.loads(PROFILE.read_text())
    (limit,) = written["limit"]
    assert Path(limit.pop("pins")).is_file()
    assert limit == {"op": ["UNPACK"], "trigger": ["dtype.int64"]}
    (known,) = written["known"]
    assert (known["trigger"], known["kinds"], known["seen"]) == (["axis.negative"], ["wrong-value"], ["3.1"])
    assert opsieve("replay", known["case"], "-b", planted("changing")).outcomes == ["still failing"]
    corpus = opsieve("replay", "opsieve-corpus", "-b", planted("changing"))
    assert (corpus.code, sorted(corpus.outcomes)) == (0, ["still failing", "unsupported"])


def test_the_gate_is_green_on_other_seeds_and_red_on_a_new_bug(monkeypatch):
    opsieve("accept")
    for seed in (2, 3):
        ran = check("changing", seed=seed)
        assert (ran.code, ran.report["gone"], [finding["known"] for finding in ran.findings]) == (0, [], [True])
        assert ran.total("unsupported") > 0
    monkeypatch.setenv("PLANTED", "limit axis int16")
    ran = check("changing", seed=4)
    assert (ran.code, [f["trigger"] for f in ran.findings if not f["known"]]) == (1, [["dtype.int16"]])

    edited = "# ours\n" + PROFILE.read_text().replace('note = "', '# see the tracker\nnote = "Ticket 7. ')
    PROFILE.write_text(edited)
    opsieve("accept")
    assert PROFILE.read_text().startswith(edited)
    assert len(read_profile(PROFILE)) == 3


@pytest.mark.runtimes
@pytest.mark.parametrize(("runtime", "scheme"), [("tflm", "py:"), ("onert", "py+circle:")])
def test_a_gate_on_a_real_runtime_fails_only_on_a_planted_bug(runtime, scheme, monkeypatch):
    monkeypatch.setenv("WRAPPED", runtime)
    backend = planted("wrapper").replace("py:", scheme)
    assert opsieve(*search(backend, cases=500)).code == 1
    opsieve("accept")
    assert opsieve(*search(backend, seed=2)).code == 0
    monkeypatch.setenv("PLANTED", "int32")
    ran = opsieve(*search(backend, seed=2))
    assert (ran.code, [f["trigger"] for f in ran.findings if not f["known"]]) == (1, [["dtype.int32"]])


def test_no_known_keeps_the_limits():
    opsieve("accept")
    ran = check("changing", "--no-known")
    assert (ran.code, ran.triggers) == (1, [["axis.negative"]])


def test_what_is_gone_is_reported(monkeypatch):
    opsieve("accept")
    monkeypatch.setenv("PLANTED", "")
    ran = check("changing", cases=200)
    gone = {(*each["trigger"], each["limit"]) for each in ran.report["gone"]}
    assert (ran.code, gone) == (0, {("dtype.int64", True), ("axis.negative", False)})
    assert "now runs int64 UNPACK" in ran.text


@pytest.mark.parametrize("trigger", ["dtype.int64", "dtype.uint64|dtype.int64"])
def test_accepting_again_adds_nothing_even_to_an_entry_made_wider(trigger):
    opsieve("accept")
    PROFILE.write_text(text := PROFILE.read_text().replace("dtype.int64", trigger))
    files = sorted(Path("opsieve-corpus").rglob("*"))
    assert "Nothing to add" in opsieve("accept").text
    assert (PROFILE.read_text(), sorted(Path("opsieve-corpus").rglob("*"))) == (text, files)


@pytest.mark.parametrize(
    "start",
    [
        b"",
        b"# no final newline",
        b'\xef\xbb\xbf# from Windows\r\n[[limit]]\r\nop = "pad"\r\ntrigger = "rank.6"\r\n',
        b'Backends = "litert"\n[[Limit]]\nOp = "PAD"\nTrigger = "rank.6"',
    ],
)
def test_accepting_into_a_profile_that_was_typed(start):
    PROFILE.write_bytes(start)
    before = read_profile(PROFILE)
    assert opsieve("accept").code == 0
    after, data = read_profile(PROFILE), PROFILE.read_bytes()
    assert [entry for entry in after if entry.op == "PAD"] == [replace(entry, version=2) for entry in before]
    assert sum(entry.op == "UNPACK" and entry.backends == (planted("changing"),) for entry in after) == 2
    assert start.removeprefix(b"\xef\xbb\xbf") in data
    assert data.count(b"\r\n") == (data.count(b"\n") if b"\r" in start else 0)


def test_a_profile_of_inline_tables_is_not_ruined():
    PROFILE.write_text("known = []\n")
    ran = opsieve("accept")
    assert (ran.code, PROFILE.read_text()) == (2, "known = []\n")
    assert "[[known]]" in ran.text


def test_a_linked_profile_stays_a_link():
    Path("shared.toml").touch()
    PROFILE.symlink_to("shared.toml")
    opsieve("accept")
    assert PROFILE.is_symlink()
    assert len(read_profile(Path("shared.toml"))) == 2


def test_replaying_one_finding_leaves_the_run_to_be_accepted():
    case = min(Path("opsieve-out/findings").iterdir())
    ran = opsieve("replay", case, "-b", planted("changing"))
    assert (ran.code, ran.report["command"]) == (1, "check")
    assert Path("opsieve-out/replay/report.json").exists()


def test_the_commands_that_a_run_suggests_name_its_profile():
    ran = check("changing", "--profile", "mine.toml", "--timeout", 30, cases=20)
    assert "opsieve accept opsieve-out --profile mine.toml" in ran.text
    assert f"-b {planted('changing')} --profile mine.toml --timeout 30" in ran.text


def test_a_run_that_could_not_be_made_cannot_be_accepted():
    opsieve("replay", "nowhere")
    ran = opsieve("accept")
    assert (ran.code, PROFILE.exists()) == (2, False)
    assert "nowhere" in ran.text


@pytest.mark.parametrize(
    ("name", "given"),
    [
        ("unchecked", {"suite": "invalid", "cases": 40}),
        ("backward_bug", {"suite": "gradient", "cases": 30}),
        ("cancels_pad_and_slice", {"suite": "chain", "op": "PAD SLICE", "cases": 60}),
        ("wears_out", {"cases": 60}),
    ],
)
def test_a_finding_of_any_suite_can_be_accepted(name, given):
    assert check(name, **given).code == 1
    opsieve("accept")
    ran = check(name, seed=2, **given)
    assert (ran.code, ran.report["gone"]) == (0, [])
    assert ran.total("known") > 0


def test_accepts_at_the_same_time_lose_no_entry():
    report = Path("opsieve-out/report.json").read_text()
    for name in "abcd":
        shutil.copytree("opsieve-out", name)
        Path(name, "report.json").write_text(report.replace(planted("changing"), f"backend-{name}"))
    processes = [subprocess.Popen([*OPSIEVE, "accept", name]) for name in "abcd"]
    assert [process.wait() for process in processes] == [0] * 4
    assert sorted(entry.backends[0][-1] for entry in read_profile(PROFILE)) == list("aabbccdd")


def test_accept_keeps_the_permissions_of_the_profile():
    PROFILE.touch()
    PROFILE.chmod(0o664)
    opsieve("accept")
    assert (len(read_profile(PROFILE)), PROFILE.stat().st_mode & 0o777) == (2, 0o664)


@pytest.mark.parametrize("version", ["3.\\udc80", "3.\\u0000\\u001b", "3.\\\"\\n'''"])
def test_any_version_gives_valid_toml(version):
    report = Path("opsieve-out/report.json")
    report.write_text(report.read_text().replace('"3.1"', f'"{version}"'))
    assert opsieve("accept").code == 0
    assert [entry.seen[0][:2] for entry in read_profile(PROFILE) if not entry.limit] == ["3."]


VERSION_1 = """\
version = 1  # ours

# Ticket 7.
[[known]]
op = "UNPACK"
trigger = ["axis.negative"]  # since 2.0
kinds = ["crash"]
"""


def test_kinds_narrow_an_entry_of_version_1_only_once_accept_has_upgraded_it(monkeypatch):
    PROFILE.write_text(VERSION_1)
    monkeypatch.setenv("PLANTED", "axis")
    assert (check("changing").code, PROFILE.read_text()) == (0, VERSION_1)
    assert "Upgraded" in opsieve("accept").text
    upgraded = VERSION_1.replace("version = 1", "version = 2")
    assert PROFILE.read_text() == upgraded.replace('"crash"', '"crash", "wrong-value"')
    assert check("changing").code == 0
    PROFILE.write_text(upgraded)
    assert check("changing").code == 1
