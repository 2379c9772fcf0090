import io
import re
import shlex
import sys

import pytest

from opsieve.conformance.events import Found, Phase, Progress
from opsieve.conformance.results import Gone, Item, Swept, Tally
from opsieve.oracle import judge
from opsieve.reports import precision, progress
from opsieve.reports.progress import LiveProgress
from opsieve.reports.terminal import print_report
from support.findings import (
    backward,
    finding,
    floats,
    hostile_report,
    idle_ellipsis,
    negative_padding,
    padded,
    report_of,
    stored,
    twice,
)
from support.models import counting, padding


@pytest.fixture
def show(tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.delenv("FORCE_COLOR", raising=False)

    def printed(report, out=tmp_path, **options):
        print_report(report, out, **options)
        return capsys.readouterr().out

    return printed


def squeezed(text):
    return " ".join(text.split())


def test_a_block_has_all_that_is_known(tmp_path, show):
    found = stored(
        tmp_path, idle_ellipsis(), [[counting(2)]], kind="wrong-shape", rule="any.shape", boundary="passes as x[1:]",
        provenance=("output[0] holds input[0]",), opinions={"a": "passed", "b": "passed"}, where="operator 7",
        intermittent=True, message="oops",
    )  # fmt: skip
    text = squeezed(show(report_of(found)))
    for part in (
        "STRIDED_SLICE on litert: x[..., 1:] returns the wrong shape",
        "x[..., 1:] x: float32[2] = [1.0, 2.0]", "ellipsis_mask=1",
        "expected float32[1] = [2.0] received float32[2] = [1.0, 2.0]", "any.shape: The rules hold", "passes as x[1:]",
        "output[0] holds input[0]", "a, b: passed", "operator 7", "intermittent", "oops", "seed 7", "2.4.1",
    ):  # fmt: skip
        assert part in text
    assert text.endswith(f"opsieve accept {tmp_path}")


def test_the_replay_command_is_one_quoted_line_and_prose_fits(tmp_path, show):
    out, backend = tmp_path / "it's a folder", "cmd:./driver --a-long-option {model} {input_prefix} {output_prefix}"
    found = stored(out, padding(counting(40)), backend=backend, kind="crash", message="word " * 40)
    lines = show(report_of(found, replay_options=("--timeout", "3")), out).splitlines()
    (replay,) = (line for line in lines if "opsieve replay" in line)
    assert shlex.split(replay)[1:] == ["opsieve", "replay", f"{out}/findings/one", "-b", backend, "--timeout", "3"]
    assert max(len(line) for line in lines[:-1] if line != replay) <= 80


def test_the_invocation_that_went_wrong_is_shown(tmp_path, show):
    text = squeezed(show(report_of(stored(tmp_path, twice(padded()), [[floats(0, 1, 2, 0, 0)]] * 2))))
    assert "then pad(x, paddings=[[1, 2]]) x: float32[2] = [11.0, 12.0]" in text
    assert "[0.0, 11.0, 12.0, 0.0, 0.0] (invocation 2)" in text


def test_an_answer_before_a_crash_is_told_as_such(tmp_path, show):
    text = squeezed(show(report_of(stored(tmp_path, padded(), [[floats(0, 1, 2, 0, 0)]], kind="crash"))))
    assert "received float32[5] = [0.0, 1.0, 2.0, 0.0, 0.0], and then a crash" in text


def test_the_shape_that_was_fed_is_shown(tmp_path, show):
    case = padding(counting(50), signature=(-1,))
    assert "x: float32[?], fed as [50] =" in squeezed(show(report_of(stored(tmp_path, case, kind="crash"))))


def test_gradients_are_shown(tmp_path, show):
    text = squeezed(show(report_of(stored(tmp_path, backward(padded()), [[floats(1, 2)]]))))
    assert "dy: float32[5] = [1.0, 2.0, 3.0, 4.0, 5.0] expected float32[2] = [2.0, 3.0]" in text


def test_a_large_tensor_is_shown_where_it_differs(tmp_path, show):
    case = padding(counting(5000))
    received = judge(case).expected[0][0].copy()
    received[4000] = -7
    text = show(report_of(stored(tmp_path, case, [[received]])))
    assert "4000.0" in text and "-7.0" in text and len(text) < 2500


@pytest.mark.parametrize("file", ["model.tflite", "received_0.npy", "case.json", "input_0.npy"])
def test_a_damaged_folder_leaves_what_the_report_says(tmp_path, show, file):
    found = stored(tmp_path, padded(), [[floats(1)]])
    (tmp_path / found.case / file).write_bytes(b"rubbish")
    assert "pad(x, paddings=[[1, 2]])" in show(report_of(found))


def test_an_unreadable_rewritten_model_leaves_what_the_report_says(tmp_path, show):
    found = stored(tmp_path, padded(), [[floats(1)]])
    (tmp_path / found.case / "rewritten.tflite").mkdir()
    assert "pad(x, paddings=[[1, 2]])" in show(report_of(found))


def test_many_findings_make_few_lines(show):
    ops = [f"OP{i}" for i in range(20)]
    invalid = [finding(op=op, suite="invalid", kind="accepted-invalid", trigger=(r,)) for op in ops for r in "abcde"]
    limits = [finding(op=op, kind="refused", limit=True, trigger=("dtype.int64|dtype.uint64",)) for op in ops]
    crash = finding(suite="invalid", kind="crash", trigger=("z",))
    text = show(report_of(*limits, *invalid, crash, finding(), finding(op="UNPACK", known=True)))
    marks = (
        "wrong values",
        "PAD crashes instead of being refused",
        "is accepted, though it is invalid",
        "--suite valid",
        "refuses every int64 or uint64 OP0, OP1",
    )
    places = [text.index(mark) for mark in marks]
    assert places == sorted(places)
    assert text.count("refuses") == 1 and "1 on litert" in text and "UNPACK" not in text
    assert len(text.splitlines()) < 55


def test_overlapping_types_are_regrouped(show):
    lacks = {"A": "int64", "B": "bool", "C": "int64 bool"}
    triggers = {op: ("|".join(f"dtype.{name}" for name in names.split()),) for op, names in lacks.items()}
    text = show(report_of(*(finding(op=op, kind="refused", limit=True, trigger=t) for op, t in triggers.items())))
    assert re.findall("refuses (.*)", text) == ["every bool B and C", "every int64 A and C"]


def test_limits_that_differ_in_one_term_are_one_line(show):
    limits = (
        "A index.int16",
        "A rank.above-4",
        "B count.above-10",
        "C index.int16 rank.3",
        "C index.int64 rank.3",
        "D",
    )
    findings = (finding(op=op, kind="refused", limit=True, trigger=tuple(t)) for op, *t in map(str.split, limits))
    assert re.findall("refuses (.*)", show(report_of(*findings))) == [
        "every A with index.int16 or rank.above-4",
        "every B with count.above-10",
        "every C with (index.int16 or index.int64) and rank.3",
        "every D",
    ]


def test_only_a_limit_is_said_to_hold_for_every_case(show):
    text = show(report_of(finding(kind="refused", trigger=("offset",), message="no offsets")))
    assert "PAD on litert is refused" in text and "offset  (" in text and "no offsets" in text and "every" not in text


def test_verbose_and_audits_show_every_finding(tmp_path, show):
    findings = stored(tmp_path, negative_padding(), kind="crash"), finding(kind="refused"), finding(known=True)
    assert show(report_of(*findings)).count("opsieve replay") == 2
    assert show(report_of(*findings * 4)).count("opsieve replay") == 1
    assert show(report_of(*findings), verbose=True).count("opsieve replay") == 3
    audit = show(report_of(*findings, command="audit"))
    assert audit.count("opsieve replay") == 3 and "opsieve accept" not in audit


def test_the_rest_of_a_report(show):
    outcomes = {"a": "passed", "b": "passed", "mended": "fixed", "stuck": "still failing", "lost": "could not run"}
    report = report_of(
        finding(case="new", trigger=("rank.2",)),
        command="replay",
        items=tuple(
            Item(name, "litert", outcome, finding="new" if name == "stuck" else "")
            for name, outcome in outcomes.items()
        ),
        gone=(Gone("litert", "PAD", ("dtype.int64",), True),),
        swept=(Swept("PAD", "small paddings", 12345, False),),
        coverage={"PAD": {"rank.1": 3, "rank.6": 0}},
        notes=("a note",),
        problems=("a problem",),
        outcomes=(),
    )
    text = squeezed(show(report))
    for part in (
        "litert now runs int64 PAD", "fixed mended on litert", "still failing stuck", "could not run lost", "2 passed",
        "12,345 small paddings (not completed)", "a note", "a problem", "Could not finish",
    ):  # fmt: skip
        assert part in text
    assert "rank.6" not in text and "a on litert" not in text
    verbose = squeezed(show(report, verbose=True))
    assert "PAD rank.6" in verbose and "rank.1" not in verbose


def test_a_whole_run_with_a_problem_is_not_called_unfinished(show):
    text = squeezed(show(report_of(problems=("no baseline",))))
    assert "not everything could be compared" in text and "Could not finish" not in text


@pytest.mark.parametrize("verbose", [False, True])
def test_hostile_text_is_inert(tmp_path, show, verbose):
    text = show(hostile_report(tmp_path), verbose=verbose)
    assert text.replace("\n", "").isprintable()
    assert "[red]x[/red]" in text and r"\x1b[2J" in text


def test_an_ascii_terminal_can_show_any_report(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(raw := io.BytesIO(), "ascii", write_through=True))
    print_report(report_of(finding(message="größe")), tmp_path)
    assert rb"gr\xf6\xdfe" in raw.getvalue()


def emit(listener, clock):
    listener(Phase("searching", 1000))
    for done in range(1000):
        clock[0] += 0.025
        listener(Progress(done, "valid [/PAD]"))
        listener(Found("litert", f"OP{done}", "crash"))


def test_plain_progress_is_sparse(capsys, monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(progress, "monotonic", lambda: clock[0])
    with LiveProgress() as listener:
        emit(listener, clock)
    out, err = capsys.readouterr()
    assert not out and "\x1b" not in err and "\r" not in err
    assert err.count(" of 1,000 cases") == 2 and len(err.splitlines()) < 15


def test_a_terminal_gets_a_bar(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "120")
    monkeypatch.setattr(sys, "stderr", Terminal())
    with LiveProgress() as listener:
        emit(listener, [0.0])
    text = sys.stderr.getvalue()
    assert "999 of 1,000 cases" in text and "valid [/PAD]" in text
    assert text.rindex("\x1b[?25h") > text.rindex("\x1b[?25l")  # the cursor is back


def test_an_operator_has_one_row_of_errors_for_all_its_suites():
    used = {"valid": {"float32": 0.5, "quantized": 0.25}, "chain": {"float32": 0.75}}
    tallies = tuple(Tally("litert", "MUL", suite, 5, bound_used=shares) for suite, shares in used.items())
    assert precision.tables(report_of(tallies=tallies)) == {"litert": [("MUL", "75%", "25%")]}
