"""Is the model right on this runtime? Exit 0 only if it ran and was; otherwise the fewest operators that show why."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest

from opsieve.conformance.audit.reduction import fewest
from opsieve.model import Graph, Model, Operator, Quantization, Tensor, read, write_model
from support.commands import opsieve
from support.networks import BACKEND, Network, counter, residual, save

pytestmark = pytest.mark.usefixtures("inline")


@pytest.fixture
def audit(monkeypatch):
    def run(model, fault="", *more):
        monkeypatch.setenv("FAULT", fault)
        return opsieve("audit", model, "-b", BACKEND, *more)

    return run


def column(ran, key):
    return [item[key] for item in ran.report["items"] if item["layer"] is not None]


@pytest.mark.parametrize("form", ["float32", "float16", "int8"])
def test_a_right_runtime_exits_0_and_is_told_how_each_layer_was_checked(audit, form):
    ran = audit(residual(form, blocks=1).save())
    whole = ran.report["items"][0]
    assert (ran.code, whole["name"], whole["checked_by"]) == (0, "whole model", "litert")
    assert 0 < whole["bound_used"] <= 1
    assert column(ran, "checked_by") == ["oracle", "oracle", "oracle", "litert", "oracle"]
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
    assert (ran.code, column(ran, "ran_on")) == (0, ["litert-xnnpack"] * 3 + ["fallback", "litert-xnnpack", "fallback"])
    assert "left 2 of 6 layers to fallback kernels: ATAN2, CUMSUM" in ran.text


@pytest.mark.parametrize(
    ("form", "fault", "ops"),
    [
        ("float32", "ATAN2", "ATAN2"),
        ("int8", "hybrid", "FULLY_CONNECTED"),
        ("float32", "stale", "ATAN2"),
        ("float16", "fusion", "FULLY_CONNECTED+TANH"),
        ("float32", "early-free", "ADD+FULLY_CONNECTED+TANH+ADD"),
        ("float32", "crashes-on-pair", "ATAN2+ADD"),
        ("float32", "refuses-pair", "ATAN2+ADD"),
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


def test_a_loop_is_judged_by_the_oracle(audit, monkeypatch):
    monkeypatch.setattr("opsieve.model.limits.MAX_CALLED_OPERATORS", 500)  # shrinking tries loops that never end
    assert audit(counter()).code == 0
    ran = audit(counter(), "WHILE")
    assert (ran.code, ran.findings[0]["where"], column(ran, "checked_by")) == (1, "operator 0 (WHILE)", ["oracle"])


def test_a_loop_around_an_operator_that_the_oracle_lacks_is_compared_with_the_reference(audit):
    model = counter(Operator("ATAN2", (1, 1), (4,)))
    assert opsieve("audit", model, "-b", "litert-ref").code == 0
    ran = audit(model, "WHILE")
    assert (ran.code, ran.findings[0]["where"], ran.findings[0]["reference"]) == (1, "operator 0 (WHILE)", "litert")


def test_a_model_that_the_runtime_refuses_exits_1_and_names_the_layer():
    ran = opsieve("audit", residual(blocks=1).save(), "-b", "runtime")
    assert (ran.code, column(ran, "outcome")) == (1, ["passed"] * 3 + ["unsupported", "passed"])
    assert "The model is refused on runtime" in ran.text


def test_a_layer_that_is_refused_only_alone_rests_on_the_whole_model(audit):
    ran = audit(residual(blocks=1).save(), "refuses-alone")
    assert (ran.code, ran.findings, column(ran, "checked_by")[1]) == (0, [], "whole model")


def audit_with_a_custom_layer(*more):
    network = Network(4)
    network.layer("CUSTOM:Mine", network.layer("NEG", 0))
    Path("mine.py").write_text("def run(model, inputs):\n    return [-inputs[0]]")
    return opsieve("audit", network.save(), "-b", "py:mine.py:run", *more)


def test_a_model_that_nothing_here_can_check_exits_2():
    ran = audit_with_a_custom_layer()
    assert (ran.code, ran.outcomes) == (2, ["not compared", "passed", "could not run"])
    assert "2 layers: 1 by the oracle, 1 not checked" in ran.text and "is right" not in ran.text


def test_the_page_plots_each_layer_s_error(audit):
    audit(residual(blocks=2).save(), "ATAN2")
    page = Path("opsieve-out/report.html").read_text()
    assert re.findall(r'<circle class="(\w+)"', page) == (["passed"] * 3 + ["new", "passed"]) * 2


@pytest.mark.parametrize("needed", [{0}, {99}, {3, 50}, {10, 11, 12, 90}])
def test_reducing_keeps_just_what_is_needed(needed):
    tries = []
    assert fewest(list(range(100)), lambda some: tries.append(some) or needed <= {*some}) == sorted(needed)
    assert len(tries) < 20 * len(needed)


LITERT = """
import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from opsieve.model import read

def right(model, inputs):
    kernels = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    lite = Interpreter(model_content=model, experimental_op_resolver_type=kernels)
    lite.allocate_tensors()
    for details, x in zip(lite.get_input_details(), inputs):
        lite.set_tensor(details["index"], x)
    lite.invoke()
    return [lite.get_tensor(details["index"]) for details in lite.get_output_details()]

def ops(model):
    return "+".join(operator.name for operator in read(model).operators)

def wrong_pair(model, inputs):
    return [y * np.float32(0.5) if "NEG+ABS" in ops(model) and y.dtype == "f4" else y for y in right(model, inputs)]

def zeros_for_a_pair(model, inputs):
    return [y * ("LOG+QUANTIZE" not in ops(model)) for y in right(model, inputs)]

def in_float16(model, inputs):
    return [y.astype("f2").astype("f4") for y in right(model, inputs)]

def takes_small_ids(model, inputs):
    if inputs[0].max() > 50:
        raise NotImplementedError(f"id {inputs[0].max()}")
    return right(model, inputs)
"""


def lite(name):
    """LiteRT may crash, so this needs `sandboxed`."""
    Path("lite.py").write_text(LITERT)
    return f"py:lite.py:{name}"


def to_bytes():
    """The rules leave open what a negative float becomes, so no bound holds for its output."""
    network = Network(64)
    scaled = network.layer(
        "MUL", network.layer("ABS", network.layer("NEG", 0)), network.add(Tensor.constant(np.float32(99)))
    )
    result = network.layer("CAST", network.layer("SUB", scaled, network.add(Tensor.constant(np.float32(9)))))
    network.tensors[result] = Tensor("uint8", (64,))
    return network.save()


@pytest.mark.usefixtures("sandboxed")
def test_a_model_without_a_bound_is_compared_in_stretches():
    ran = opsieve("audit", to_bytes(), "-b", "litert")
    assert ran.code == 0 and "shorter stretches were compared" in ran.text
    ran = opsieve("audit", to_bytes(), "-b", lite("wrong_pair"))
    assert (ran.code, [finding["op"] for finding in ran.findings]) == (1, ["NEG+ABS"])


def test_a_single_layer_without_a_bound_rests_on_the_oracle():
    tensors = Tensor("float32", (64,)), Tensor("int8", (64,), Quantization.per_tensor(0.05, 0))
    alone = Graph(tensors, (Operator("QUANTIZE", (0,), (1,)),), (0,), (1,))
    np.save("x.npy", np.float32([np.nan, *range(63)]) / 20)
    ran = opsieve("audit", save(alone), "-b", "litert", "--input", "x.npy")
    assert (ran.code, column(ran, "checked_by")) == (0, ["oracle"])


@pytest.mark.usefixtures("sandboxed")
def test_elements_that_may_be_anything_do_not_excuse_the_others():
    network = Network(64)
    result = network.layer("QUANTIZE", network.layer("LOG", 0))
    network.tensors[result] = Tensor("int8", (64,), Quantization.per_tensor(0.05, 0))
    codes = [opsieve("audit", network.save(), "-b", lite(name)).code for name in ("right", "zeros_for_a_pair")]
    assert codes == [0, 1]


@pytest.mark.parametrize("backend", ["litert-ref", pytest.param("tflm", marks=pytest.mark.runtimes)])
def test_a_streaming_model_keeps_its_state_in_a_variable(backend):
    data, handle = Tensor("float32", (4,)), Tensor("resource", ())
    named = {"container": None, "shared_name": "secret"}
    main = (
        Operator("CALL_ONCE", (), (), {"init_subgraph_index": 1}),
        Operator("VAR_HANDLE", (), (1,), named),
        Operator("READ_VARIABLE", (1,), (2,)),
        Operator("ADD", (0, 2), (3,)),
        Operator("ASSIGN_VARIABLE", (1, 3), ()),
    )
    start = Operator("VAR_HANDLE", (), (0,), named), Operator("ASSIGN_VARIABLE", (0, 1), ())
    graphs = (
        Graph((data, handle, data, data), main, (0,), (3,)),
        Graph((handle, Tensor.constant(np.ones(4, "f4"))), start, (), ()),
    )
    Path("mine.tflite").write_bytes(write_model(Model(graphs)))
    ran = opsieve("audit", "mine.tflite", "-b", backend)
    assert (ran.code, column(ran, "checked_by")) == (0, ["oracle"] * 5)


def test_an_exact_output_does_not_vouch_for_one_without_a_bound():
    model = read(Path(to_bytes()).read_bytes())
    ran = opsieve("audit", save(model._replace(outputs=(1, *model.outputs))), "-b", "litert")
    assert (ran.code, ran.report["items"][0]["checked_by"]) == (0, "")


def test_a_layer_that_op_leaves_out_needs_the_whole_model_s_comparison():
    assert audit_with_a_custom_layer("--op", "NEG").code == 2


def test_the_layers_of_another_signature_are_checked(audit):
    first, second = Network(4), Network(4)
    first.layer("NEG", 0)
    second.layer("ATAN2", 0, second.add(Tensor.constant(np.float32([1, 2, 3, 4]))))
    Path("two.tflite").write_bytes(write_model(Model((first.graph, second.graph))))
    assert audit("two.tflite").code == 0
    assert audit("two.tflite", "ATAN2").findings[0]["where"] == "subgraph 1, operator 0 (ATAN2)"


@pytest.mark.parametrize("dtype", ["string", "complex64"])
def test_an_output_that_cannot_be_compared_exits_2(dtype):
    network = Network(4)
    network.tensors[network.layer("CAST", 0)] = Tensor(dtype, (4,))
    ran = opsieve("audit", network.save(), "-b", "litert")
    assert ran.code == 2 and f"is {dtype}, which is out of scope" in ran.text


@pytest.mark.usefixtures("sandboxed")
def test_refusing_a_later_input_of_the_same_size_fails_and_tells_no_id():
    network = Network(3, dtype="int32")
    network.layer("GATHER", network.add(Tensor.constant(np.ones((90_000, 2), "f4"))), 0, shape=(3, 2))
    assert opsieve("audit", network.save(), "-b", lite("takes_small_ids")).code == 1
    np.save("ids.npy", np.int32([1, 2, 51]))
    ran = opsieve("audit", network.save(), "-b", lite("takes_small_ids"), "--input", "ids.npy")
    assert ran.code == 1 and "id 51" not in Path("opsieve-out/report.json").read_text()


@pytest.mark.usefixtures("sandboxed")
def test_a_value_policy_holds_for_the_whole_model():
    network = Network(4, 4)
    network.layer("TRANSPOSE", 0, network.add(Tensor.constant(np.int32([1, 0]))))
    audit = "audit", network.save(), "-b", lite("in_float16")
    assert (opsieve(*audit).code, opsieve(*audit, "--value-policy", "float16").code) == (1, 0)


@pytest.mark.usefixtures("sandboxed")
def test_a_function_is_not_expected_to_keep_a_model_s_state():
    network = Network(1, 4)
    weights = [network.add(Tensor.constant(np.full(shape, 0.2, "f4"))) for shape in ((4, 4), (4, 4), (4,))]
    network.layer("RNN", 0, *weights, network.add(Tensor("float32", (1, 4), is_variable=True)))
    ran = opsieve("audit", network.save(), "-b", lite("right"))
    assert ran.code == 0 and "cannot keep the model's state" in ran.text
    assert "invoked 3 time(s)" in opsieve("audit", network.save(), "-b", "litert").text


def test_a_command_gets_each_input_in_a_run_of_its_own():
    network = Network(4)
    network.layer("RESHAPE", 0, network.add(Tensor.constant(np.int32([4]))))
    ran = opsieve("audit", network.save(), "-b", "cmd:sh -c 'cp ${1}0 ${2}0' {model} {input_prefix} {output_prefix}")
    assert ran.code == 0 and "invoked 3 time(s)" in ran.text


def test_custom_options_in_a_finding_bring_a_warning():
    network = Network(4)
    network.layer("CUSTOM:Mine", 0)
    network.operators[0] = network.operators[0]._replace(custom_options=b"a name")
    ran = opsieve("audit", network.save(), "-b", "litert")
    assert (ran.code, len(ran.report["warnings"])) == (1, 1)
