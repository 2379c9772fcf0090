"""TensorFlow's own files agree with the oracle and the writer, and the benchmark says so when they do not."""

import subprocess
import sys

import pytest

from opsieve.oracle.registry import SPECS
from support.paths import CHECKOUT

# One fault for each check, each on an operator of its own.
FAULTS = """
from dataclasses import replace
from opsieve.model import versions
from opsieve.oracle.definitions import DEFINITIONS
from opsieve.oracle.registry import SPECS
from benchmarks.converter import __main__ as runner, translations
from opsieve.oracle import definitions
from opsieve.strategies.arithmetic import operands

versions._VERSIONS["PACK"] = (("always", 99),)
del definitions._OPERAND_RANKS["DEPTHWISE_CONV_2D"]
scaled = operands.with_bias_scales
operands.with_bias_scales = lambda call: (
    scaled(call).with_options(quantized_bias_type=0) if call.op == "FULLY_CONNECTED" else scaled(call)
)
translations.TRACEABLE["SIN"] = translations.TRACEABLE["COS"]
DEFINITIONS["TILE"] = DEFINITIONS["TILE"]._replace(index_types=frozenset({"int8"}))
DEFINITIONS["UNPACK"] = DEFINITIONS["UNPACK"]._replace(max_rank=0)

pad = translations.TRACEABLE["PAD"]
translations.TRACEABLE["PAD"] = lambda node, x, paddings: pad(node, x, paddings + 1)

split = SPECS["SPLIT"]
def rejects_converted(call, notes):
    if call.declared and call.declared[0].name.startswith("Identity"):  # as only the converter's outputs are
        notes.invalid("outputs.count", "planted")
    return split.outputs(call, notes)
SPECS["SPLIT"] = replace(split, outputs=rejects_converted)

runner.main()
"""

# A file that really means something else than the case, as a converter's bug would make it.
MISCOMPILED = """
from benchmarks.converter import __main__ as runner, conversion, translations

traced, pad = conversion.traced, translations.TRACEABLE["PAD"]
def miscompile(sample):
    translations.TRACEABLE["PAD"] = lambda node, x, paddings: pad(node, pad(node, x, paddings), paddings)
    try:
        return traced(sample)
    finally:
        translations.TRACEABLE["PAD"] = pad
conversion.traced = miscompile

runner.main()
"""

WRONG_LITERT = """
from benchmarks.converter import __main__ as runner, comparison

right = comparison.run_on_litert
def wrong(model, feeds):
    return [[y + 99 for y in run] for run in right(model, feeds)]
comparison.run_on_litert = wrong
{more}

runner.main()
"""


def run(*arguments):
    """In another process, so that this one, which other tests fork, is spared TensorFlow's threads."""
    return subprocess.run([sys.executable, *arguments], cwd=CHECKOUT, capture_output=True, text=True, timeout=300)


def test_converted_files_of_every_operator_agree():
    done = run("-m", "benchmarks.converter", "--count", "1", "--seed", "1")
    assert done.returncode == 0, done.stdout + done.stderr
    header, _, *rows = (line.strip("| ").split(" | ") for line in done.stdout.splitlines() if line.startswith("|"))
    table = {name: dict(zip(header[1:], map(int, figures), strict=True)) for name, *figures in rows}
    total, in_tflite = (
        table.pop("All"),
        {op for op, spec in SPECS.items() if "tflite" in spec.formats and not spec.needs_trace},
    )
    assert {op for op, row in table.items() if row["Kept"]} == in_tflite - {"L2_POOL_2D", "EMBEDDING_LOOKUP"}
    assert table["CONV_2D"]["Kept"] == 11  # one in each way
    for column in ("Static", "Dynamic batch", "Unknown sizes", "Unknown rank", "Fed parameters", "Quantized"):
        assert total[column], column


def test_each_kind_of_disagreement_is_reported():
    reports = {
        "PACK": "99 from our writer",
        "TILE": "called beyond TFLite",
        "UNPACK": "called undefined",
        "PAD": "has shape",
        "SPLIT": "called invalid",
        "DEPTHWISE_CONV_2D": "adds a bias",
        "FULLY_CONNECTED": "quantizedBiasType: 4 in the file, 0 from our pipeline",
        "SIN": "differs in",
    }
    done = run("-c", FAULTS, "--count", "2", *(f"--op={op}" for op in reports))
    assert done.returncode == 1
    for op, text in reports.items():
        lines = [line for line in done.stdout.splitlines() if line.startswith(f"- DISAGREEMENT: {op},")]
        assert any(text in line for line in lines), done.stdout + done.stderr


@pytest.mark.parametrize(
    ("more", "code", "report"),
    [("", 0, "LiteRT's failure"), ("comparison.run_file_eagerly = wrong", 1, "DISAGREEMENT")],
)
def test_a_difference_is_litert_s_only_if_the_eager_ops_side_with_the_oracle(more, code, report):
    done = run("-c", WRONG_LITERT.format(more=more), "--count", "1", "--op=TANH")
    assert (done.returncode, f"- {report}: TANH, int8" in done.stdout) == (code, True), done.stdout + done.stderr


def test_a_difference_that_both_second_opinions_confirm_is_the_converters():
    done = run("-c", MISCOMPILED, "--count", "2", "--op=PAD")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "- Converter's bug: PAD, plain, draw" in done.stdout
