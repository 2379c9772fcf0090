"""The examples of the guide and of the page on drivers are built and run."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from opsieve.conformance.backends.pipe import HEADER
from opsieve.conformance.isolation import Sandbox
from support.drivers import WARNINGS, needs
from support.models import ask, counting, padding
from support.paths import CHECKOUT, DOCS

pytestmark = pytest.mark.native

MY_RUNTIME = """
struct MyTensor { const void *data; size_t bytes; int rank; int shape[4]; };
struct MyInterpreter {
    MyInterpreter(const void *, size_t) { throw std::runtime_error("no kernel today"); }
    void write_input(size_t, const void *, size_t) {}
    void run() {}
    const MyTensor &output(size_t) { return tensor; }
    MyTensor tensor;
};
"""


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
        "Worse than the baseline|slice.to-end"
    )
    for words in marks.split("|"):
        assert words in rest
        rest = rest.partition(words)[2]
    assert all((tmp_path / "results/gate" / name).exists() for name in ("junit.xml", "summary.md"))


@needs("c++")
def test_the_driver_in_cpp_turns_an_exception_into_a_refusal(tmp_path):
    (source,) = re.findall(r"```cpp\n(.*?)```", (DOCS / "drivers.md").read_text(), re.S)
    (tmp_path / "driver.cpp").write_text(source)
    (tmp_path / "my_runtime.h").write_text(MY_RUNTIME)
    subprocess.run(["c++", *WARNINGS, f"-I{HEADER.parent}", "driver.cpp", "-o", "driver"], cwd=tmp_path, check=True)
    with Sandbox(f"pipe:{tmp_path}/driver") as sandbox:
        answer = ask(sandbox, padding(counting(1)))
    assert answer.status == "refused" and "no kernel today" in answer.message
