"""Home folders in paths, and the two places for settings in `opsieve.toml`."""

from pathlib import Path

import pytest

from opsieve.conformance.errors import UsageError
from opsieve.conformance.settings import Settings, load_settings
from support.commands import opsieve
from support.models import counting, padding

PATHS = ["profile", "corpus", "out"]


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    return tmp_path / "home"


def loaded(text):
    Path("opsieve.toml").write_text(text)
    return load_settings()


@pytest.mark.parametrize("key", PATHS)
def test_a_tilde_in_a_setting(home, key):
    assert getattr(loaded(f'{key} = "~/x"'), key) == home / "x"
    assert getattr(loaded(f'{key} = "a/~/x"'), key) == Path("a/~/x")
    assert getattr(Settings().updated(**{key: Path("~/x")}), key) == home / "x"


@pytest.mark.parametrize("command", ["judge missing", "run model.tflite", "export --op UNPACK"])
def test_a_tilde_on_the_command_line(home, command):
    Path("model.tflite").write_bytes(padding(counting(2)).model())
    opsieve(*command.split(), "--out=~/x")
    assert list((home / "x").iterdir())
    assert not Path("~").exists()


def test_a_name_may_start_with_a_tilde():
    opsieve("judge", "missing", "--out=./~draft")
    assert Path("~draft/report.json").exists()


def test_an_unknown_user_on_the_command_line():
    ran = opsieve("check", "--out=~no-such-user/x")
    assert ran.code == 2
    assert ran.text.startswith("opsieve: ~no-such-user/x: cannot find the home folder ~no-such-user;")


def test_both_places_are_read_and_other_tools_are_left_alone():
    others = '[project]\nname = "x"\n[tool.ruff]\nseed = 9\n[[bin]]\nout = "y"\n'
    settings = loaded(f'Seed = 3\nops = "pad"\n{others}[tool.opsieve]\ncases = 7\n')
    assert settings == Settings(ops=("PAD",), seed=3, cases=7)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed = 1\n[tool.opsieve]\ncases = 2\nSEED = 1", "line 4, in .tool.opsieve.: seed is also set at the top"),
        ("\nsede = 1\n[tool.opsieve]", "line 2: unknown key 'sede'; did you mean 'seed'"),
        ("\nopz = []\n[tool.opsieve]", "line 2: unknown key 'opz'"),
        ("\ncases = 0\n[tool.opsieve]", "line 2: cases must be at least 1"),
        ("\nout.dir = 'x'\n[tool.opsieve]", "line 2: out must be a path"),
        ("[tool.opsieve]\n[opsieve]\nseed = 1", "line 2: unknown key 'opsieve'"),
        ("seed = 1\n[tool.opseive]\ncases = 2", "line 2: unknown key 'tool'"),
        ("\nout = '~no-such-user/x'", "line 2: ~no-such-user/x: cannot find the home folder"),
        ('\nout = "a\\u0000"', "line 2: .*cannot hold a NUL"),
    ],
)
def test_a_mistake_is_named_with_its_line(text, message):
    with pytest.raises(UsageError, match=f"^opsieve.toml, {message}"):
        loaded(text)
