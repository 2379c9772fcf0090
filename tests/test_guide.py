"""The guide's files are written and its commands run, in the order in which it gives them."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from support.drivers import needs
from support.paths import CHECKOUT, DOCS


@needs("cc", "arm-linux-gnueabihf-gcc", "qemu-arm")
def test_the_guide_can_be_followed(tmp_path):
    shutil.copytree(CHECKOUT / "examples/driver", tmp_path / "my-runtime")
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    environment["ASAN_OPTIONS"] = "symbolize=0"  # naming the frames of each crash takes most of the time
    printed = []
    for language, text in re.findall(r"^```(\w+)\n(.*?)^```", (DOCS / "guide.md").read_text(), re.M | re.S):
        if language != "sh":
            (tmp_path / text.split()[1]).write_text(text)
            continue
        ran = subprocess.run(["sh", "-ec", text], cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert ran.returncode == ("# exits 1" in text), text + ran.stdout + ran.stderr
        printed.append(ran.stdout)
    rest = "".join(printed)
    marks = (
        "No mistake|AddressSanitizer|still failing|Baseline|Added|Nothing new|Fixed|Dropped|No findings|"
        "Worse than the baseline|slice.to-end|my-board"
    )
    for words in marks.split("|"):
        assert words in rest
        rest = rest.partition(words)[2]
    assert all((tmp_path / "results/gate" / name).exists() for name in ("junit.xml", "summary.md"))
