"""Backends that are given a short name, as in `-b NAME=SPEC`."""

import subprocess
import sys
from pathlib import Path

import pytest

from opsieve.conformance.storage.cases import save_case
from support.commands import opsieve, planted, search
from support.models import Fed, counting, single


@pytest.mark.usefixtures("inline")
def test_a_short_name_is_used_everywhere_and_outlasts_its_spec():
    ran = opsieve(*search(f"Micro = {planted('one_bug')}", cases=30))
    (finding,) = ran.findings
    assert (finding["backend"], ran.report["specs"]) == ("micro", {"micro": planted("one_bug")})
    assert finding["case"].startswith("findings/micro-unpack") and f"-b micro={planted('one_bug')}" in ran.text
    assert '"support.planted' in Path("opsieve-out", finding["case"], "reproduce.py").read_text()
    assert opsieve("accept").code == 0
    assert 'backends = ["micro"]' in Path("opsieve-profile.toml").read_text()

    Path("moved.py").write_text("from support.planted import one_bug as run")
    Path("opsieve.toml").write_text('backends = ["runtime", "micro=py:moved.py:run"]')
    again = opsieve("replay", "opsieve-corpus", "-b", "MICRO")
    assert (again.code, again.outcomes, list(again.report["backends"])) == (0, ["still failing"], ["micro"])


@pytest.mark.parametrize(
    ("specs", "cause"),
    [
        (["litert=py:a:b"], "called litert already"),
        (["mine=litert"], "has a name already"),
        (["../x=py:a:b"], "cannot name a backend"),
        (["=py:a:b"], "cannot name a backend"),
        (["a=py:a:b", "A=py:c:d"], "two backends are called a"),
        (["a=b=py:a:b"], "unknown backend"),
        (["pipe:"], "names no program"),
    ],
)
def test_a_bad_name_is_refused(specs, cause):
    ran = opsieve("check", *(word for spec in specs for word in ("-b", spec)))
    assert ran.code == 2 and cause in ran.text


def test_the_number_of_inputs_is_passed_on_also_by_the_reproducer():
    spec = "cmd:sh -c 'test $1 = 2 && kill -SEGV $$; exit 77' sh {num_inputs} {model} {input_prefix} {output_prefix}"
    save_case(Path("two"), single("PACK", [Fed(counting(1)), Fed(counting(1))], [(2, 1)], values_count=2))
    ran = opsieve("replay", "two", "-b", spec)
    script = Path("opsieve-out", ran.findings[0]["case"], "reproduce.py")
    assert "crashed" in subprocess.run([sys.executable, script], capture_output=True, text=True).stderr
