"""The wheel holds every file of the installed folders, and nothing else."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from support.paths import CHECKOUT

INSTALLED = {
    "cli",
    "conformance",
    "corpus",
    "editing",
    "model",
    "oracle",
    "reports",
    "runtime",
    "strategies",
    "testing",
}


@pytest.mark.skipif(not (CHECKOUT / ".git").exists(), reason="needs a git checkout")
def test_the_wheel_is_complete(tmp_path):
    listing = subprocess.run(["git", "ls-files", "-z"], cwd=CHECKOUT, capture_output=True, text=True, check=True).stdout
    tracked = [name for name in listing.split("\0") if (CHECKOUT / name).is_file()]
    for name in tracked:  # a copy, so that nothing left by an earlier build can fill a gap
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(CHECKOUT / name, tmp_path / name)
    built = subprocess.run([sys.executable, "-m", "build", "--wheel"], cwd=tmp_path, capture_output=True, text=True)
    assert built.returncode == 0, built.stdout + built.stderr

    (wheel,) = (tmp_path / "dist").glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        held = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert held == {f"opsieve/{name}" for name in tracked if name.partition("/")[0] in INSTALLED}
    assert not [name for name in held if Path(name).match("test_*.py") or Path(name).match("conftest.py")]
