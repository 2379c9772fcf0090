"""Names, `py:` targets and plug-ins."""

import re
import subprocess
import sys
import tomllib
from importlib import metadata

import numpy as np
import pytest

from opsieve.conformance.backends.registry import canonical, list_backends, open_backend
from opsieve.conformance.errors import BackendError
from opsieve.conformance.isolation import BackendInfo, Request, Sandbox
from support.drivers import FILES
from support.models import ask, assert_ran, counting, padding
from support.paths import CHECKOUT, DOCS

PLUG_IN = """
from pathlib import Path
from opsieve.conformance.backends import Backend

class Board(Backend):
    format = "circle"
    reinvokes = False
    profile = Path(__file__).with_name("board.toml")

    def load(self, model):
        return lambda inputs: [-inputs[0]]

class Odd(Board):
    format = "onnx"
"""


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        (" LiteRT-XNNPACK ", "litert-xnnpack"),
        ("PY+Circle:My/File.py:Run", "py+circle:My/File.py:Run"),
        (f"Cmd:./Missing {FILES}", f"cmd:./Missing {FILES}"),
    ],
)
def test_canonical_spelling(spec, expected):
    assert canonical(spec) == expected


@pytest.mark.parametrize(
    ("spec", "advice"),
    [
        ("litret", "did you mean 'litert'"),
        ("", "choose from runtime"),
        ("cmd+circel:x", r"did you mean 'cmd\+circle:'"),
        ("py:module", "py:MODULE:FUNCTION"),
        ("py:file.py:", "py:FILE.py:FUNCTION"),
        ("cmd:", "lacks {model}"),
        ("cmd:driver {model} {input_prefix} {ouput_prefix}", "lacks {output_prefix}"),
        ("cmd:driver 'open", "no closing quotation"),
    ],
)
def test_bad_specs_get_advice(spec, advice):
    with pytest.raises(BackendError, match=advice):
        canonical(spec)


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        (f"cmd:no-such-driver {FILES}", "no-such-driver was not found"),
        (f"cmd:'{__file__}' {FILES}", "is not executable"),
        ("py:no_such_file.py:run", "there is no file no_such_file.py"),
        ("py:json:laods", "did you mean 'loads'"),
    ],
)
def test_what_cannot_be_opened(spec, cause, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    with pytest.raises(BackendError, match=cause):
        open_backend(spec)


def test_a_missing_runtime_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "tflite_micro", None)
    with pytest.raises(BackendError, match=r'pip install "\.\[tflm\]"'):
        open_backend("tflm")


def test_a_runtime_below_the_declared_floor_is_a_setup_error(monkeypatch):
    (needed,) = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["optional-dependencies"]["tflm"]
    monkeypatch.setattr(metadata, "version", lambda _: "0.dev20260203175027")
    advice = f"0.dev20260203175027 is too old: opsieve needs {needed.partition('>=')[2]} or later\nTo install it"
    with pytest.raises(BackendError, match=advice):
        open_backend("tflm")


def test_listing_and_sandboxing_import_no_runtime():
    script = (
        "import sys; from opsieve.conformance import isolation\n"
        "from opsieve.conformance.backends.registry import list_backends; list_backends()\n"
        "with isolation.Sandbox('litert') as sandbox: sandbox.info\n"
        "print({'tensorflow', 'ai_edge_litert.interpreter', 'tflite_micro', 'onert'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"


@pytest.mark.parametrize("spec", ["py+circle:kernels/mine.py:run", "py+circle:here:run"])
def test_python_backends_find_their_neighbours(tmp_path, spec):
    (tmp_path / "kernels").mkdir()
    source = "def run(model, inputs):\n    return [inputs[0] * FACTOR]\nrun.gradients = print"
    (tmp_path / "kernels" / "sibling.py").write_text("FACTOR = 3")
    (tmp_path / "kernels" / "mine.py").write_text(f"from sibling import FACTOR\n{source}")
    (tmp_path / "here.py").write_text(f"from kernels.sibling import FACTOR\n{source}")
    with Sandbox(spec) as sandbox:
        assert (sandbox.info.format, sandbox.info.gradients) == ("circle", True)
        assert_ran(sandbox.ask([Request(b"", [[counting(2)]])])[0], [3 * counting(2)])


@pytest.fixture
def distribution(tmp_path, monkeypatch):
    (tmp_path / "board_plug_in.py").write_text(PLUG_IN)
    dist_info = tmp_path / "board_plug_in-0.3.dist-info"
    dist_info.mkdir()
    (dist_info / "METADATA").write_text("Metadata-Version: 2.1\nName: board-plug-in\nVersion: 0.3\nSummary: A board\n")
    points = {"Board": "board_plug_in:Board", "odd": "board_plug_in:Odd", "other": "builtins:dict", "litert": "a:b"}
    lines = [f"{name} = {value}" for name, value in points.items()]
    (dist_info / "entry_points.txt").write_text("\n".join(["[opsieve.backends]", *lines]))
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path
    sys.modules.pop("board_plug_in", None)


def test_a_plug_in_is_listed_without_being_imported(distribution):
    listings = {listing.name: listing for listing in list_backends()}
    assert listings["board"] == ("board", "A board", "0.3", "pip install board-plug-in")
    assert listings["litert"].summary.startswith("LiteRT")
    assert "board_plug_in" not in sys.modules


def test_a_plug_in_runs(distribution):
    x = counting(2)
    with Sandbox("BOARD") as sandbox:
        assert sandbox.info == BackendInfo(
            "board", "circle", "0.3", False, False, True, f"{distribution}/board.toml", keeps_state=False
        )
        forward, backward = sandbox.ask([Request(b"", [[x], [x]]), Request(b"", [[x]], [x])])
    assert_ran(forward, [-x])
    assert backward.status == "unsupported"


@pytest.mark.parametrize(("name", "cause"), [("odd", "format is 'onnx'"), ("other", "gave a dict")])
def test_a_faulty_plug_in(distribution, name, cause):
    with pytest.raises(BackendError, match=cause):
        open_backend(name)


def test_the_manuals_examples_run(distribution):
    manual = (DOCS / "backends.md").read_text()
    function, loaded, plug_in = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    (distribution / "mine.py").write_text(function)
    (distribution / "stateful.py").write_text(loaded)
    (distribution / "board_plug_in.py").write_text(plug_in)
    for spec in (f"py:{distribution}/mine.py:run", f"py:{distribution}/stateful.py:Loaded", "board"):
        with Sandbox(spec) as sandbox:
            assert_ran(ask(sandbox, padding(counting(1))), [np.float32([0, 1, 0, 0])])
