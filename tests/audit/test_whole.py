"""Is the model right on this runtime? Exit 0 only if it ran and was; otherwise the fewest operators that show why."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest

from opsieve.conformance.audit.reduction import fewest
from opsieve.model import Tensor
from support.commands import opsieve
from support.networks import BACKEND, Network, counter, residual


@pytest.fixture
def audit(monkeypatch):
    def run(model, fault="", *more):
        monkeypatch.setenv("FAULT", fault)
        return opsieve("audit", model, "-b", BACKEND, *more)

    return run


def column(ran, key):
    return [item[key] for item in ran.report["items"] if item["layer"] is not None]


@pytest.mark.parametrize(("form", "checker"), [("float32", "oracle"), ("float16", "oracle"), ("int8", "litert")])
def test_a_right_runtime_exits_0_and_is_told_how_each_layer_was_checked(audit, form, checker):
    ran = audit(residual(form, blocks=1).save())
    whole = ran.report["items"][0]
    assert (ran.code, whole["name"], whole["checked_by"]) == (0, "whole model", "litert")
    assert 0 < whole["bound_used"] <= 1
    assert column(ran, "checked_by") == [checker, "oracle", "oracle", "litert", "oracle"]
    assert "The model is right" in ran.text


def test_our_runtime_is_the_reference_where_it_can_be_but_never_its_own():
    network = Network(2, 16)
    network.layer("TANH", network.dense(0))
    ran = opsieve("audit", network.save(), "-b", "litert", "-b", "runtime")
    wholes = [item["checked_by"] for item in ran.report["items"] if item["name"] == "whole model"]
    assert (ran.code, wholes) == (0, ["runtime", "litert"])


def test_fallback_is_listed_and_is_no_failure():
    network = residual("float16", blocks=1)
    network.layer("CUMSUM", len(network.tensors) - 1, network.add(Tensor.constant(np.int32(1))))
    ran = opsieve("audit", network.save(), "-b", "litert-xnnpack")
    assert (ran.code, column(ran, "ran_on")) == (0, ["litert-xnnpack"] * 5 + ["fallback"])
    assert "left 1 of 6 layers to fallback kernels: CUMSUM" in ran.text


@pytest.mark.parametrize(
    ("form", "fault", "ops"),
    [
        ("float32", "GELU", "GELU"),
        ("int8", "hybrid", "FULLY_CONNECTED"),
        ("float32", "stale", "GELU"),
        ("float16", "fusion", "FULLY_CONNECTED+TANH"),
        ("float32", "early-free", "ADD+FULLY_CONNECTED+TANH+ADD"),
        ("float32", "crashes-on-pair", "GELU+ADD"),
        ("float32", "refuses-pair", "GELU+ADD"),
    ],
)
def test_a_fault_is_reduced_to_the_operators_that_it_needs(audit, form, fault, ops):
    network = residual(form)
    ran = audit(network.save(), fault)
    assert (ran.code, [finding["op"] for finding in ran.findings], ran.report["warnings"]) == (1, [ops], [])
    assert ran.findings[0]["where"].startswith("operator")
    stored = b"".join(file.read_bytes() for file in Path("opsieve-out").rglob("*") if file.is_file())
    assert b"secret" not in stored and not any(each.data[:8] in stored for each in network.tensors if each.data)
    assert opsieve(*shlex.split(re.search(r"opsieve ((?:replay|audit) .*?) (?:──|--)\s", ran.text)[1])).code == 1


def test_a_loop_is_compared_with_the_reference(audit):
    assert audit(counter()).code == 0
    ran = audit(counter(), "WHILE")
    assert (ran.code, ran.findings[0]["where"], ran.findings[0]["reference"]) == (1, "operator 0 (WHILE)", "litert")


def test_a_model_that_the_runtime_refuses_exits_1_and_names_the_layer():
    ran = opsieve("audit", residual(blocks=1).save(), "-b", "runtime")
    assert (ran.code, column(ran, "outcome")) == (1, ["passed"] * 3 + ["unsupported", "passed"])
    assert "The model is refused on runtime" in ran.text


def test_a_layer_that_is_refused_only_alone_rests_on_the_whole_model(audit):
    ran = audit(residual(blocks=1).save(), "refuses-alone")
    assert (ran.code, ran.findings, column(ran, "checked_by")[1]) == (0, [], "whole model")


def test_a_model_that_nothing_here_can_check_exits_2():
    network = Network(4)
    network.layer("CUSTOM:Mine", network.layer("NEG", 0))
    Path("mine.py").write_text("def run(model, inputs):\n    return [-inputs[0]]")
    ran = opsieve("audit", network.save(), "-b", "py:mine.py:run")
    assert (ran.code, ran.outcomes) == (2, ["not compared", "passed", "could not run"])
    assert "2 layers: 1 by the oracle, 1 not checked" in ran.text and "is right" not in ran.text


def test_the_page_plots_each_layer_s_error(audit):
    audit(residual(blocks=2).save(), "GELU")
    page = Path("opsieve-out/report.html").read_text()
    assert re.findall(r'<circle class="(\w+)"', page) == (["passed"] * 3 + ["new", "passed"]) * 2


@pytest.mark.parametrize("needed", [{0}, {99}, {3, 50}, {10, 11, 12, 90}])
def test_reducing_keeps_just_what_is_needed(needed):
    tries = []
    assert fewest(list(range(100)), lambda some: tries.append(some) or needed <= {*some}) == sorted(needed)
    assert len(tries) < 20 * len(needed)
