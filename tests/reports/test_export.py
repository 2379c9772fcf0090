import subprocess
from pathlib import Path

import numpy as np
import pytest

from opsieve.conformance.errors import UsageError
from opsieve.conformance.storage.cases import load_case
from opsieve.model.dtypes import DTYPES, FLOATS
from opsieve.oracle import judge
from opsieve.oracle.call import Operand
from opsieve.reports.export import export_cases, format_for
from opsieve.strategies.factory import Scope
from opsieve.strategies.registry import RECIPES
from opsieve.strategies.source import Seeded
from opsieve.strategies.valid import draw_valid
from support.arithmetic import U, f32, i32, one, scaled
from support.commands import opsieve
from support.drivers import WARNINGS, needs
from support.findings import HOSTILE, backward, negative_padding, padded, twice
from support.models import Fed, counting, padding, single
from support.paths import DOCS

SCALARS = single("UNPACK", [Fed(counting(2))], [(), ()], num=2, axis=0)
CASES = [
    *((op, draw_valid(Seeded(1), op, Scope(small=True)).case) for op in RECIPES),
    *((dtype, padding(counting(2, dtype=dtype), after=0)) for dtype in DTYPES),
    *((str(last), padding(np.array([last], dtype), after=0)) for dtype in FLOATS for last in (np.nan, np.inf, 0)),
    ("empty", padding(counting(0), 0, 0)),
    ("no inputs", single("PAD", [counting(2), [[1, 1]]], [(4,)], dtype="float32")),
    ("scalars", SCALARS),
    ("beyond", single("PAD", [Fed(counting(2)), np.int8([[1, 1]])], [(4,)])),
    (HOSTILE + "*/ ??/", negative_padding()),
]
STRICT = [*WARNINGS, "-Wconversion"]


def listing(name, case, format):
    """What walk.c should print."""
    verdict = judge(case)
    expected = verdict.expected[0] if verdict.expected else []
    yield f"{name} {int(verdict.status == 'invalid')} {int(bool(verdict.beyond_tflite))}"
    yield case.model(format).hex()
    for array in (*case.inputs, *expected):
        yield f"{DTYPES.index(array.dtype.name)} {''.join(f'{size},' for size in array.shape)}{array.tobytes().hex()}"
    if expected and expected[0].size:
        last, (bounds, *_) = expected[0].flat[-1], verdict.bounds_in(0) or [None]
        if bounds and last.dtype != bool:
            negated = expected[0].copy().reshape(-1)
            negated.view(np.uint8)[-1] ^= 0x80
            yield str(int(bounds.admits(negated.reshape(expected[0].shape)).all()))
        else:
            yield str(int(last if last.dtype == bool else np.isnan(last)))


@pytest.mark.native
@needs("gcc", "g++")
@pytest.mark.parametrize(
    ("compiler", "format", "cases"),
    [
        (["gcc", "-std=c99"], "tflite", CASES),
        (["g++", "-std=c++11", "-x", "c++"], "circle", CASES),
        (["gcc", "-std=c99"], "tflite", []),
    ],
)
def test_a_program_walks_the_table(tmp_path, compiler, format, cases):
    cases = [(name, case) for name, case in cases if format in case.formats]
    names = export_cases(cases, tmp_path, format)
    source = Path(__file__).with_name("walk.c")
    subprocess.run([*compiler, *STRICT, "-I", tmp_path, source, "-o", tmp_path / "walk"], check=True)
    printed = subprocess.run([tmp_path / "walk"], check=True, capture_output=True, text=True).stdout
    due = [line for name, (_, case) in zip(names, cases, strict=True) for line in listing(name, case, format)]
    assert printed.splitlines() == due
    assert ("beyond 0 1" in due) == bool(cases)


@pytest.mark.native
@needs("gcc", "g++")
@pytest.mark.parametrize("compiler", [["gcc", "-std=c99", "-x", "c"], ["g++", "-std=c++17", "-x", "c++"]])
def test_the_header_compiles_alone_and_unused(tmp_path, compiler):
    export_cases(CASES[-4:], tmp_path)
    subprocess.run([*compiler, *STRICT, "-O2", "-c", tmp_path / "cases.h", "-o", tmp_path / "cases.o"], check=True)


@pytest.mark.parametrize(
    ("backends", "format"),
    [
        (("runtime", "tflite"), "tflite"),
        (("runtime",), "tflite"),
        (("runtime", "mine=pipe+circle:./not-built-yet"), "circle"),
        (("pipe+circle:./one", "pipe:./other"), "tflite"),
    ],
)
def test_the_format_is_the_one_that_the_backends_need(backends, format):
    assert format_for(backends) == format


@pytest.mark.runtimes
def test_a_built_in_backend_is_asked_for_its_format():
    assert format_for(("onert",)) == "circle"


@pytest.mark.parametrize(
    ("options", "format"), [([], "circle"), (["-b", "pipe:./other"], "tflite"), (["--format", "tflite"], "tflite")]
)
def test_the_command_line_overrides_the_backend_of_the_settings(options, format):
    Path("opsieve.toml").write_text('backends = ["mine=pipe+circle:./driver"]')
    Path("model.tflite").write_bytes(padded().model())
    assert opsieve("export", "model.tflite", "--out", "cases", *options).code == 0
    assert f'OPSIEVE_FORMAT "{format}"' in Path("cases/cases.h").read_text()


def test_raw_files_hold_the_first_invocation(tmp_path):
    export_cases([("a", twice(padded())), ("b", backward(SCALARS)), ("c", negative_padding())], tmp_path)
    assert np.fromfile(tmp_path / "a/input_0.bin", "<f4").tolist() == [1, 2]
    assert np.fromfile(tmp_path / "a/expected_0.bin", "<f4").tolist() == [0, 1, 2, 0, 0]
    assert (tmp_path / "a/expected_0.bin.shape").read_text() == "5\n"
    assert len(load_case(tmp_path / "a").case.feeds) == 1
    assert np.fromfile(tmp_path / "b/expected_1.bin", "<f4").tolist() == [2]
    assert (tmp_path / "b/expected_1.bin.shape").read_text() == "\n"
    assert not list((tmp_path / "c").glob("expected*"))


def test_names_become_distinct_folders_inside_the_export(tmp_path):
    out = tmp_path / "out"
    names = export_cases([(name, padded()) for name in ("../up", "a", "A", "a", "", "..", "cases.h", "x" * 300)], out)
    assert names[:7] == ["up", "a", "A-2", "a-3", "case", "case-2", "cases.h-2"]
    assert {path.name for path in out.iterdir()} == {*names, "cases.h"} and list(tmp_path.iterdir()) == [out]


def test_only_the_same_export_may_be_made_again(tmp_path):
    export_cases([("a", padded())], tmp_path)
    export_cases([("a", padded())], tmp_path, "circle")
    assert 'OPSIEVE_FORMAT "circle"' in (tmp_path / "cases.h").read_text()
    with pytest.raises(UsageError, match="a: holds something else"):
        export_cases([("b", padded()), ("a", SCALARS)], tmp_path)
    assert not (tmp_path / "b").exists()


def test_a_header_of_the_user_is_kept(tmp_path):
    (tmp_path / "cases.h").write_text("mine")
    with pytest.raises(UsageError, match=r"cases\.h: holds something else"):
        export_cases([("a", padded())], tmp_path)
    assert (tmp_path / "cases.h").read_text() == "mine"


@pytest.mark.native
@needs("gcc")
def test_the_example_in_the_manual_counts_failures(tmp_path):
    export_cases([("a", padded()), ("b", padding(counting(3))), ("c", negative_padding())], tmp_path)
    manual = (DOCS / "export.md").read_text()
    (tmp_path / "main.c").write_text(
        "static const float answer[] = {0, 1, 2, 0, 0};\n"  # which is right for the first case alone
        "#define my_run(...) 1\n#define my_output(i) answer\n#define my_output_bytes(i) sizeof answer\n"
        f"{manual.split('```c')[1].split('```')[0]}\nint main(void) {{ return run_all(); }}\n"
    )
    subprocess.run(["gcc", "-std=c99", *STRICT, "main.c", "-o", "main"], cwd=tmp_path, check=True)
    assert subprocess.run([tmp_path / "main"], check=False).returncode == 2


ONE_BEYOND = """
#include "cases.h"
int main(void) {
    const opsieve_tensor *y = opsieve_cases->expected;
    const %s low = %s, high = %s, below = %s, above = %s;
    return !(opsieve_matches(y, (const unsigned char *)&low, sizeof low) &&
             opsieve_matches(y, (const unsigned char *)&high, sizeof high) &&
             !opsieve_matches(y, (const unsigned char *)&below, sizeof below) &&
             !opsieve_matches(y, (const unsigned char *)&above, sizeof above));
}
"""


@pytest.mark.native
@needs("gcc")
@pytest.mark.parametrize(
    ("x", "c_type", "values"),
    [
        (f32([-1, -1]), "float", [float.hex(-1 + units * U) for units in (-4, 4, -6, 5)]),
        (Operand(np.array([-1, 0], "int8"), False, scaled(1, 0)), "int8_t", [-1, 0, -2, 1]),
        (Operand(np.array([127, 128], "uint8"), False, scaled(1, 0)), "uint8_t", [127, 128, 126, 129]),
        (Operand(np.array([255, 256], "int16"), False, scaled(1, 0)), "int16_t", [255, 256, 254, 257]),
    ],
)
def test_in_c_both_ends_of_an_interval_match_and_nothing_beyond(tmp_path, x, c_type, values):
    export_cases([("mean", one("MEAN", x, i32(0)))], tmp_path)
    (tmp_path / "main.c").write_text(ONE_BEYOND % (c_type, *values))
    subprocess.run(["gcc", "-std=c99", tmp_path / "main.c", "-o", tmp_path / "main"], check=True)
    assert subprocess.run([tmp_path / "main"], check=False).returncode == 0
