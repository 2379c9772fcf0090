"""From a first run to a gate: `accept`, and what later runs make of the profile."""

import errno
import json
import os
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest

from opsieve.conformance.storage.profile import read_profile
from support.commands import OPSIEVE, check, gate, opsieve, planted, search
from support.inline import run_inline

PROFILE, BASELINE = Path("opsieve-profile.toml"), Path("opsieve-baseline.toml")


def entries(path=PROFILE):
    return read_profile(path).entries


def files():
    return {path: path.read_bytes() for path in (PROFILE, BASELINE, *Path("opsieve-corpus").iterdir())}


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    out = tmp_path_factory.mktemp("first")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PLANTED", "limit axis")
        run_inline(patch)
        ran = check("changing", "--out", out, cases=200)
    assert (ran.code, [finding["kind"] for finding in ran.findings]) == (1, ["wrong-value", "refused"])
    return out


@pytest.fixture(autouse=True)
def after_the_first_run(in_an_empty_folder, first_run, monkeypatch):
    shutil.copytree(first_run, "opsieve-out")
    monkeypatch.setenv("PLANTED", "limit axis")


@pytest.mark.usefixtures("inline")
def test_findings_become_limits_and_known_findings_with_their_cases():
    said = opsieve("accept").text
    assert "Added 1 limit and 1 known finding" in said and f"{BASELINE}: 201 cases added" in said
    assert f"Commit {PROFILE}, {BASELINE} and opsieve-corpus." in said
    written = tomllib.loads(PROFILE.read_text())
    assert (written["version"], written["baseline"], len(files())) == (3, str(BASELINE), 3)
    assert written["limit"] == [{"op": "UNPACK", "trigger": ["dtype.int64"]}]
    (known,) = written["known"]
    assert (known["trigger"], known["kinds"], known["seen"]) == (["axis.negative"], ["wrong-value"], ["3.1"])
    for path in (known["case"], "opsieve-corpus"):
        ran = opsieve("replay", path, "-b", planted("changing"), "--out", "again")
        assert (ran.code, ran.outcomes) == (0, ["still failing"])


@pytest.mark.usefixtures("inline")
def test_the_gate_is_green_on_other_seeds_and_red_on_a_new_bug(monkeypatch):
    opsieve("accept")
    for seed in (2, 3):
        ran = check("changing", seed=seed, cases=200)
        assert (ran.code, ran.report["gone"], [finding["known"] for finding in ran.findings]) == (0, [], [True])
        assert ran.total("unsupported") > 0
    monkeypatch.setenv("PLANTED", "limit axis int16")
    ran = check("changing", seed=4)
    assert (ran.code, [f["trigger"] for f in ran.new]) == (1, [["dtype.int16"]])

    edited = "# ours\n" + PROFILE.read_text().replace('note = "', '# see the tracker\nnote = "Ticket 7. ')
    PROFILE.write_text(edited)
    assert "now accepted as worse" in opsieve("accept").text
    assert PROFILE.read_text().startswith(edited)
    assert len(entries()) == 3


@pytest.mark.runtimes
@pytest.mark.parametrize(("runtime", "scheme"), [("tflm", "py:"), ("onert", "py+circle:")])
def test_a_gate_on_a_real_runtime_fails_only_on_a_planted_bug(runtime, scheme, monkeypatch):
    monkeypatch.setenv("WRAPPED", runtime)
    backend = planted("wrapper").replace("py:", scheme)
    assert opsieve(*search(backend, cases=200)).code == 1
    opsieve("accept")
    assert opsieve(*search(backend, seed=2)).code == 0
    monkeypatch.setenv("PLANTED", "int32")
    ran = opsieve(*search(backend, seed=2))
    assert (ran.code, [f["trigger"] for f in ran.new]) == (1, [["dtype.int32"]])


def test_a_limit_that_several_checks_enforce_is_written_once():
    path = Path("opsieve-out/report.json")
    report = json.loads(path.read_text())
    limit = report["findings"][-1]
    report["findings"].append(limit | {"place": "Unpack.cpp:9", "case": limit["case"] + "-2"})
    path.write_text(json.dumps(report))
    assert "Added 1 limit and 1 known finding" in opsieve("accept").text
    assert tomllib.loads(PROFILE.read_text())["limit"] == [{"op": "UNPACK", "trigger": ["dtype.int64"]}]


@pytest.mark.usefixtures("inline")
def test_no_known_keeps_the_limits():
    opsieve("accept")
    ran = check("changing", "--no-known")
    assert (ran.code, ran.triggers) == (1, [["axis.negative"]])


@pytest.mark.usefixtures("inline")
def test_what_is_fixed_is_reported_and_dropped_and_other_notes_and_comments_stay(monkeypatch):
    opsieve("accept")
    text = PROFILE.read_text().replace("[[limit]]", '# Ticket 6.\n[[limit]]\nnote = "No room"  # for now')
    PROFILE.write_text(text.replace('note = "', 'note = "Ours. ') + "# The end.\n")
    monkeypatch.setenv("PLANTED", "limit")
    assert gate(planted("changing")).gone == [["axis.negative"]]
    said = opsieve("accept").text
    assert "Dropped the fixed finding of UNPACK with axis.negative. Ours." in said and "cases improved" in said
    assert [entry.note for entry in entries()] == ["Ours. No room"]
    assert all(comment in PROFILE.read_text() for comment in ("# Ticket 6.", "# for now", "# The end."))

    monkeypatch.setenv("PLANTED", "")
    ran = gate(planted("changing"))
    assert (ran.code, ran.gone) == (1, [["dtype.int64"]]) and "now runs int64 UNPACK" in ran.text
    assert "Dropped the fixed limit" in opsieve("accept").text
    assert (entries(), gate(planted("changing")).code) == ([], 0)


@pytest.mark.parametrize("name", ["cases.json", BASELINE.name, PROFILE.name])
def test_an_accept_that_fills_the_disk_can_be_made_again(name, monkeypatch):
    opsieve("accept")
    whole = files()
    for path in whole:
        path.unlink()
    replace = Path.replace

    def fill_up(scratch, path):
        if path.name.endswith(name):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return replace(scratch, path)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", fill_up)
        failed = opsieve("accept")
    assert failed.code == 2 and f"{name}: No space left" in failed.text
    assert (opsieve("accept").code, files()) == (0, whole)


def test_another_file_in_the_place_of_the_baseline_is_not_overwritten():
    BASELINE.write_text("mine")
    assert (opsieve("accept").code, BASELINE.read_text(), PROFILE.exists()) == (2, "mine", False)


@pytest.mark.parametrize("trigger", ["dtype.int64", "dtype.uint64|dtype.int64"])
def test_accepting_again_adds_nothing_even_to_an_entry_made_wider(trigger):
    opsieve("accept")
    PROFILE.write_text(PROFILE.read_text().replace("dtype.int64", trigger))
    before = files()
    assert "Nothing to add" in opsieve("accept").text
    assert files() == before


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
    before = entries()
    assert opsieve("accept").code == 0
    after, data = entries(), PROFILE.read_bytes()
    assert [vars(entry) for entry in after if entry.op == "PAD"] == list(map(vars, before))
    assert sum(entry.op == "UNPACK" and entry.backends == (planted("changing"),) for entry in after) == 2
    assert all(line in data.splitlines() for line in start.removeprefix(b"\xef\xbb\xbf").splitlines())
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
    assert len(entries(Path("shared.toml"))) == 2


@pytest.mark.usefixtures("inline")
def test_replaying_one_finding_leaves_the_run_to_be_accepted():
    case = min(Path("opsieve-out/findings").iterdir())
    ran = opsieve("replay", case, "-b", planted("changing"))
    assert (ran.code, ran.report["command"]) == (1, "check")
    assert Path("opsieve-out/replay/report.json").exists()


@pytest.mark.usefixtures("inline")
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
def test_a_finding_of_any_suite_can_be_accepted(name, given, monkeypatch):
    if name != "wears_out":  # which needs fresh workers
        run_inline(monkeypatch)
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
    assert sorted(entry.backends[0][-1] for entry in entries()) == list("aabbccdd")
    assert sorted(each["backend"][-1] for each in tomllib.loads(BASELINE.read_text())["outcomes"]) == list("abcd")


def test_accept_keeps_the_permissions_of_the_profile():
    PROFILE.touch()
    PROFILE.chmod(0o664)
    opsieve("accept")
    assert (len(entries()), PROFILE.stat().st_mode & 0o777) == (2, 0o664)


@pytest.mark.parametrize("version", ["3.\\udc80", "3.\\u0000\\u001b", "3.\\\"\\n'''"])
def test_any_version_gives_valid_toml(version):
    report = Path("opsieve-out/report.json")
    report.write_text(report.read_text().replace('"3.1"', f'"{version}"'))
    assert opsieve("accept").code == 0
    assert [entry.seen[0][:2] for entry in entries() if not entry.limit] == ["3."]


VERSION_1 = """\
version = 1  # ours

# Ticket 7.
[[known]]
op = "UNPACK"
trigger = ["axis.negative"]  # since 2.0
kinds = ["wrong-value"]
"""


@pytest.mark.usefixtures("inline")
def test_a_profile_of_version_1_gets_a_baseline_and_is_otherwise_left_as_it_is(monkeypatch):
    PROFILE.write_text(VERSION_1)
    monkeypatch.setenv("PLANTED", "axis")
    assert (check("changing", cases=30).code, PROFILE.read_text()) == (2, VERSION_1)
    assert "30 cases added" in opsieve("accept").text
    lines = [line for line in PROFILE.read_text().splitlines() if line != f'baseline = "{BASELINE}"']
    assert lines == VERSION_1.replace("version = 1", "version = 3").splitlines()
    assert gate(planted("changing")).code == 0
