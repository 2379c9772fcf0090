"""`run`, `inspect` and `convert`."""

import io
import tracemalloc
import zipfile
from functools import partial
from pathlib import Path

import flatbuffers
import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as official

from opsieve.model import Graph, Model, Operator, Quantization, Tensor, read, read_model, write, write_model
from opsieve.model.graph import Signature
from opsieve.oracle.registry import MOVEMENT, SPECS
from opsieve.oracle.survey import survey
from support.drafts import fixed
from support.models import Fed, counting, padding, single

PAD = padding(counting(2)).graph
ATAN2 = Graph((Tensor("float32", (2,)),) * 2, (Operator("ATAN2", (0, 0), (1,), version=1),), (0,), (1,))


def saved(graph, name="m.tflite", **more):
    Path(name).write_bytes(write_model(Model((graph,), Path(name).suffix[1:], **more)))
    return name


def edited(graph, edit):
    """With what only the official bindings can write."""
    model, builder = official.ModelT.InitFromPackedBuf(write(graph), 0), flatbuffers.Builder()
    edit(model)
    builder.Finish(model.Pack(builder), b"TFL3")
    Path("m.tflite").write_bytes(builder.Output())
    return "m.tflite"


def test_run_takes_npy_and_raw_inputs_and_makes_up_the_rest(cli):
    model = saved(single("CONCATENATION", [Fed(counting(2))] * 3, [(6,)], axis=0).graph)
    np.save("a.npy", np.array([7, 8], ">f4"))
    np.array([9, 10], "<f4").tofile("b.raw")
    printed = cli("run", model, "a.npy", "b.raw", "--out", "out")
    assert "input 2 was made up: float32[2] = [1.0, 2.0]" in printed
    assert "input 1 was" not in printed
    assert "output 0: float32[6] = [7.0, 8.0, 9.0, 10.0, 1.0, 2.0]" in printed
    assert np.load("out/output_0.npy").tolist() == [7, 8, 9, 10, 1, 2]


def test_the_length_of_a_raw_input_settles_its_dynamic_size(cli):
    counting(3).tofile("x")
    assert "= [0.0, 1.0, 2.0, 3.0, 0.0, 0.0]" in cli("run", saved(padding(counting(2), signature=(-1,)).graph), "x")


def test_run_converts_for_a_backend_unless_that_loses_something(cli):
    printed = cli("run", saved(PAD, "m.circle"), "-b", "litert")
    assert "converted to tflite" in printed
    assert "[0.0, 1.0, 2.0, 0.0, 0.0]" in printed
    assert "out of scope: ATAN2" in cli("run", saved(ATAN2, "m.circle"), "-b", "litert", status=2)
    assert "output 0: float32[2] = [0.785" in cli("run", saved(ATAN2), "-b", "litert")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["wide.npy"], "wide.npy: holds float64[2], but input 0 is float32[2]"),
        (["short.raw"], "short.raw: its 3 bytes are not the raw data of float32[2]"),
        (["none.npy"], "none.npy: No such file"),
        (["wide.npy", "short.raw"], "short.raw: the model has only 1 input(s)"),
        (["-b", "litter"], "did you mean 'litert'?"),
    ],
)
def test_run_names_a_bad_argument(cli, arguments, message):
    np.save("wide.npy", np.zeros(2))
    Path("short.raw").write_bytes(b"abc")
    assert message in cli("run", saved(PAD), *arguments, status=2)


def test_run_survives_a_crash(cli):
    Path("dies.py").write_text("import os\ndef run(model, inputs):\n    os.abort()\n")
    assert "py:dies.py:run crashed" in cli("run", saved(PAD), "-b", "py:dies.py:run", "--out", "out", status=2)
    assert not Path("out").exists()


def test_run_makes_up_no_huge_input(cli):
    assert "too many to make up" in cli("run", saved(Graph((Tensor("int8", (2**28,)),), (), (0,), (0,))), status=2)


@pytest.mark.parametrize("command", [["run"], ["inspect"], ["convert", "out.circle"]])
def test_a_damaged_model_is_named(cli, command):
    Path("m.tflite").write_bytes(write(PAD)[:40])
    assert "m.tflite: " in cli(command[0], "m.tflite", *command[1:], status=2)


def test_inspect_shows_notation_verdict_tensors_and_arena(cli):
    printed = cli("inspect", saved(single("STRIDED_SLICE", [Fed(counting(4)), [1], [3], [1]], [(2,)]).graph))
    assert "t4 = t0[1:3] # STRIDED_SLICE: valid" in printed
    assert "t0 float32[4] # input t1 int32[1] = [1]" in printed
    assert "t4 64 8 from operator 0 to the end The arena takes 128 bytes" in printed


@pytest.mark.parametrize(
    ("case", "verdict", "arena"),
    [
        (padding(counting(2), before=-1), "PAD: invalid (pad.not-negative:", "No plan: operator 0 (PAD)"),
        (
            single("PAD", [Fed(counting(2)), Fed(np.int32([[1, 1]]))], [(4,)]),
            "pad(t0, paddings=t1) # PAD: undecided (known only at run time: paddings)",
            "the shapes depend on what is fed",
        ),
        (single("PAD", [Fed(counting(2)), Fed(counting(1, 2))], [(4,)]), "invalid (params.type:", "No plan"),
        (
            single("SLICE", [Fed(counting(1), (-1,)), [0], [3]], [(3,)]),
            "SLICE: undecided (sizes are known only at run time",
            "the shapes depend on what is fed",
        ),
        (single("PAD", [Fed(counting(1)), [[0, 0]], counting()], [(1,)]), "unspecified (pad.other-inputs:", "takes"),
        (
            single("PADV2", [Fed(counting(1)), [[0, 1]], Fed(counting())], [(2,)]),
            "constant_values=t2) # PADV2: valid",
            "takes",
        ),
        (padding(counting(2), after=2**30), "undecided (tensor 2 has shape [1073741827]; the limits", "No plan"),
    ],
)
def test_inspect_says_only_what_can_be_known(cli, case, verdict, arena):
    printed = cli("inspect", saved(case.graph))
    assert verdict in printed
    assert arena in printed


@pytest.mark.parametrize("suite", ["valid", "invalid", "chain"])
def test_a_survey_never_contradicts_the_oracle(suite):
    ops = MOVEMENT if suite == "chain" else SPECS
    drafts = [draft for op in ops for draft in fixed(op, suite, 20, ops=MOVEMENT)]
    agreed = 0
    for draft in drafts:
        statuses = {static_verdict.status for static_verdict in survey(read(draft.case.model()))}
        assert statuses <= {draft.verdict.status, "undecided"}
        agreed += statuses == {draft.verdict.status}
    assert agreed > len(drafts) / 2


def test_inspect_allocates_no_tensor(cli):
    huge = Tensor("float32", (2**14, 2**14))
    tensors = (huge, Tensor.constant(np.int32([1, 0])), huge)
    model = saved(Graph(tensors, (Operator("TRANSPOSE", (0, 1), (2,)),), (0,), (2,)))
    cli("inspect", saved(PAD, "imports.tflite"))
    tracemalloc.start()
    printed = cli("inspect", model)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "TRANSPOSE: valid" in printed
    assert "2,147,483,648 bytes" in printed
    assert peak < 2**24


def test_inspect_opens_subgraphs_custom_operators_and_hostile_names(cli):
    def edit(model):
        code = model.operatorCodes[0]
        code.builtinCode = code.deprecatedBuiltinCode = official.BuiltinOperator.CUSTOM
        code.customCode = "Odd\x1b]0;x\x07"
        model.subgraphs[0].tensors[0].name = "[red]a\n\x1b[2J"
        model.subgraphs *= 2

    printed = cli("inspect", edited(ATAN2, edit))
    assert "Operators of subgraph 1 (1)" in printed
    assert r"Out of scope: CUSTOM:Odd\x1b]0;x\x07 (2)" in printed
    assert r"'[red]a\n\x1b[2J'" in printed
    assert printed.isprintable()


@pytest.mark.parametrize(
    ("signature", "fault"),
    [(Signature("s", 3, (), ()), "names subgraph 3"), (Signature("s", 0, (("x", 99),), ()), "names tensor 99")],
)
def test_a_signature_out_of_range_is_shown_but_not_converted(cli, signature, fault):
    model = saved(PAD, signatures=(signature,))
    assert fault in cli("inspect", model)
    assert fault in cli("convert", model, "out.circle", status=2)


def test_convert_keeps_names_metadata_and_signatures(cli):
    graph = single("PAD", [Fed(counting(2, dtype="int8")), [[1, 1]]], [(4,)], Quantization.per_tensor(0.5, 3)).graph
    graph = graph._replace(name="g", tensors=tuple(t._replace(name=f"é{i}") for i, t in enumerate(graph.tensors)))
    signature = Signature("serve", 0, (("x", 0),), (("y", 2),))
    model = Path(saved(graph, description="d", metadata=(("k", b"v"),), signatures=(signature,)))
    cli("convert", model.name, "new/m.CIRCLE")
    assert read_model(Path("new/m.CIRCLE").read_bytes()) == read_model(model.read_bytes())._replace(format="circle")
    cli("convert", "new/m.CIRCLE", "back", "--format", "tflite")
    assert Path("back").read_bytes() == model.read_bytes()


def test_a_converted_broadcast_has_a_version_that_tflite_loads(cli):
    graph = single("BROADCAST_TO", [Fed(counting(1)), [2]], [(2,)]).graph
    model = saved(graph._replace(operators=(graph.operators[0]._replace(version=1),)), "m.circle")
    assert "output 0: float32[2] = [1.0, 1.0]" in cli("run", model, "-b", "litert")


def on_tensor(**fields):
    return lambda model: vars(model.subgraphs[0].tensors[0]).update(fields)


def on_operator(**fields):
    return lambda model: vars(model.subgraphs[0].operators[0]).update(fields)


def filled(table, **fields):
    made = table()
    vars(made).update(fields)
    return made


def zipped():
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as files:
        files.writestr("labels.txt", "cat")
    Path("m.tflite").write_bytes(write(PAD) + archive.getvalue())
    return "m.tflite"


@pytest.mark.parametrize(
    ("make", "loss"),
    [
        (lambda: saved(ATAN2), "operators out of scope: ATAN2"),
        (lambda: edited(PAD, on_tensor(type=official.TensorType.INT2)), "int2 tensors"),
        (lambda: edited(PAD, on_tensor(name=b"\xff")), "names that are not UTF-8"),
        (lambda: edited(PAD, lambda model: setattr(model, "metadataBuffer", [1])), "metadata_buffer"),
        (zipped, "zipped onto its end"),
        *(
            (partial(edited, PAD, edit), loss)
            for edit, loss in [
                (on_operator(mutatingVariableInputs=[True, False]), "Operator.mutating_variable_inputs"),
                (on_operator(customOptionsFormat=1), "Operator.custom_options_format"),
                (lambda model: setattr(model.operatorCodes[0], "customCode", "x"), "OperatorCode.custom_code"),
                (lambda model: setattr(model, "externalBuffers", [official.ExternalBufferT()]), "external_buffers"),
                (on_tensor(variantTensors=[official.VariantSubTypeT()]), "Tensor.variant_tensors"),
                (on_tensor(quantization=filled(official.QuantizationParametersT, zeroPoint=[3])), "zero points"),
                (
                    on_operator(
                        builtinOptionsType=official.BuiltinOptions.PackOptions,
                        builtinOptions=filled(official.PackOptionsT, axis=1),
                    ),
                    "options that PAD does not have",
                ),
            ]
        ),
    ],
)
def test_convert_refuses_what_it_would_lose(cli, make, loss):
    Path("out.circle").write_text("earlier")
    assert loss in cli("convert", make(), "out.circle", status=2)
    assert Path("out.circle").read_text() == "earlier"


@pytest.mark.parametrize(
    ("edit", "left_out"),
    [
        (on_operator(debugMetadataIndex=-1, mutatingVariableInputs=[]), ""),
        (on_operator(debugMetadataIndex=0), "Operator.debug_metadata_index."),
        (lambda model: setattr(model.subgraphs[0], "debugMetadataIndex", 0), "SubGraph.debug_metadata_index."),
        (
            lambda model: model.buffers.append(filled(official.BufferT, data=[1])),
            "buffers that no tensor or metadata names.",
        ),
        (
            on_tensor(quantization=filled(official.QuantizationParametersT, quantizedDimension=1)),
            "a quantized_dimension without a scale for each slice.",
        ),
    ],
)
def test_convert_names_what_it_leaves_out(cli, edit, left_out):
    assert cli("convert", edited(PAD, edit), "out.circle").partition("depends on it: ")[2] == left_out
    assert read(Path("out.circle").read_bytes()) == read(write(PAD))


def test_a_field_of_a_later_schema_is_not_dropped(cli, monkeypatch):
    def start(builder):
        builder.StartObject(21)
        builder.PrependInt32Slot(20, 7, 0)

    monkeypatch.setattr(official, "TensorStart", start)
    assert "Tensor.field_20" in cli("convert", edited(PAD, on_tensor()), "out.circle", status=2)


@pytest.mark.parametrize("out", ["m.tflite", "link", "new/../m.tflite"])
def test_convert_never_overwrites_its_input(cli, out):
    Path("link").symlink_to(saved(PAD))
    assert "is the model to convert" in cli("convert", "m.tflite", out, "--format", "circle", status=2)
    assert Path("m.tflite").read_bytes() == write_model(Model((PAD,)))


def test_convert_needs_a_format_and_a_file(cli):
    Path("folder.circle").mkdir()
    assert "--format must say" in cli("convert", saved(PAD), "out.bin", status=2)
    assert "not a file" in cli("convert", "m.tflite", "folder.circle", status=2)
