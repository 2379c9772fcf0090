"""A run writes neither over another run nor over a user's files."""

import subprocess
from pathlib import Path

import pytest

from opsieve import reports
from opsieve.cli import main
from opsieve.conformance.errors import UsageError
from opsieve.conformance.storage.locks import claimed_output
from support.commands import OPSIEVE, check, environment, opsieve, planted, search, wait_until

REPORT = '{"version": 1, "seed": 1, "cases": 500, "findings": []}'
JOURNAL = '{"journal": "opsieve", "seed": 1}\n{"unit": ["val'
REPORT_FILES = ["report.json", "report.html", "junit.xml", "summary.md"]
SHARD_FILES = ["shard.json"]
WRITERS = [
    "check -b runtime --op PAD --cases 1 --out out",
    "sweep -b runtime --op UNPACK --out out",
    "replay missing --out out",
    "audit missing.tflite --out out",
    "shrink missing.tflite --out out",
    "judge missing --out out",
    "merge shard --out out",
    "report out/old.json",
]


def fill(folder, files):
    Path(folder).mkdir(exist_ok=True)
    for name, text in files.items():
        Path(folder, name).write_text(text)


def contents(folder):
    return {path.name: path.read_text() for path in Path(folder).iterdir()}


@pytest.mark.parametrize("command", WRITERS)
def test_a_folder_in_use_is_left_alone(command):
    fill("shard", {"report.json": REPORT})
    fill("out", files := {"report.json": REPORT, "old.json": REPORT})
    with claimed_output(Path("out")):
        ran = opsieve(*command.split())
    assert ran.code == 2
    assert "out: another opsieve run is writing there" in ran.text
    assert contents("out") == files


@pytest.mark.parametrize("command", WRITERS)
def test_no_command_overwrites_a_users_file(command):
    fill("shard", {"report.json": REPORT})
    fill("out", files := {"summary.md": "mine", "old.json": REPORT})
    ran = opsieve(*command.split())
    assert ran.code == 2
    assert "out/summary.md: would be overwritten" in ran.text
    assert contents("out") == files


@pytest.mark.parametrize("command", [each for each in WRITERS if not each.startswith(("sweep", "merge"))])
@pytest.mark.usefixtures("inline")
def test_the_folder_is_held_until_the_reports_are_written(command, monkeypatch):
    refusals = []

    def claim(_report, out):
        with pytest.raises(UsageError, match="another opsieve run") as refusal, claimed_output(out):
            pass
        refusals.append(refusal)

    fill("out", {"old.json": REPORT})
    monkeypatch.setattr(reports, "write_views", claim)
    opsieve(*command.split())
    assert len(refusals) == 1


@pytest.mark.parametrize(
    ("name", "text", "journal"),
    [(name, "mine", "") for name in REPORT_FILES + SHARD_FILES]
    + [(name, "mine", JOURNAL) for name in REPORT_FILES]
    + [("shard.json", "{}", journal) for journal in ('{"journal": "mine"}\n', "[]\n", "dear diary")]
    + [("report.json", text, "") for text in ("", "[]", '{"version": 1}', '{"version": 1, "findings": []}')],
)
def test_a_foreign_file_is_named(name, text, journal, capsys):
    fill("out", files := {name: text} | ({"journal.jsonl": journal} if journal else {}))
    assert main(["judge", "missing", "--out", "out"]) == 2
    assert f"out/{name}: would be overwritten" in capsys.readouterr().err
    assert contents("out") == files


@pytest.mark.parametrize(
    "files",
    [
        {},
        dict.fromkeys(REPORT_FILES + SHARD_FILES, "old") | {"report.json": REPORT},
        dict.fromkeys(SHARD_FILES, "old") | {"journal.jsonl": JOURNAL},
    ],
    ids=["new", "finished", "killed shard"],
)
@pytest.mark.usefixtures("inline")
def test_a_runs_folder_is_reused_and_other_files_stay(files):
    fill(".", files | {"notes.md": "mine"})
    ran = check("sound", "--out", ".", cases=5)
    assert (ran.code, ran.report["drawn"]["fixed"], Path("notes.md").read_text()) == (0, 5, "mine")


def test_a_killed_run_frees_its_folder_at_once():
    command = [*OPSIEVE, *map(str, search(planted("sound"), cases=10**5))]
    with subprocess.Popen(command, env=environment()) as first:
        try:
            wait_until(Path("opsieve-out/journal.jsonl").exists)
            second = check("sound", cases=5)
        finally:
            first.kill()
    assert (second.code, second.report) == (2, None)
    assert check("sound", cases=5).code == 0


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        *((command, "out: it is not a folder") for command in WRITERS[:-1]),
        ("check --out out/below", "out/below: Not a directory"),
    ],
)
def test_a_file_is_not_a_folder(command, cause):
    fill("shard", {"report.json": REPORT})
    Path("out").write_text("mine")
    ran = opsieve(*command.split())
    assert ran.code == 2
    assert ran.text.endswith(f"cannot write to {cause}")


@pytest.mark.parametrize("command", ["report missing", "merge missing"])
def test_a_mistyped_run_makes_no_folder(command):
    assert opsieve(*command.split())[:2] == (2, "opsieve: missing: No such file or directory")
    assert not list(Path().iterdir())


def test_a_loop_of_links_is_bad_input():
    Path("loop").symlink_to("loop")
    ran = opsieve("replay", "loop", "-b", "runtime")
    assert (ran.code, "Traceback" in ran.text) == (2, False)
