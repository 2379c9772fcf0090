"""Each real runtime on a few models. TensorFlow is imported twice: for `tflite` and for `tensorflow`."""

import ctypes
import platform
from contextlib import ExitStack
from functools import cache

import numpy as np
import pytest

from opsieve import runtime
from opsieve.conformance.backends import Crash, heap
from opsieve.conformance.backends.registry import open_backend
from opsieve.conformance.execute.comparison import difference
from opsieve.conformance.isolation import Request, Sandbox
from opsieve.model import Case, Graph, Operator, Quantization, Tensor
from opsieve.model.dtypes import DTYPES
from opsieve.oracle import Bounds, judge
from support.models import Fed, ask, assert_ran, counting, padding, single

X = counting(4)
M = counting(2, 3)
TFLM, *ONERT = (pytest.param(name, marks=pytest.mark.runtimes) for name in ("tflm", "onert", "onert-python"))
WHOLE = ["runtime", "litert", "litert-ref", "tflite", "tensorflow", TFLM, *ONERT]


@pytest.fixture(scope="module")
def backend():
    with ExitStack() as stack:
        yield cache(lambda name: stack.enter_context(Sandbox(name, timeout=60)))


@pytest.mark.parametrize("name", [*WHOLE, "litert-xnnpack", "litert-compiled"])
def test_a_loaded_model_is_invoked_again(backend, name):
    assert backend(name).info.version
    assert_ran(ask(backend(name), padding(X), [[X], [-X]]), [np.pad(X, (1, 2))], [np.pad(-X, (1, 2))])


@pytest.mark.parametrize("name", WHOLE)
@pytest.mark.parametrize(
    ("case", "expected"),
    [
        (padding(X[:0]), [np.zeros(3, "float32")]),
        (padding(X[:0], 0, 0), [X[:0]]),
        (single("STRIDED_SLICE", [Fed(X), [1], [1], [1]], [(0,)]), [X[:0]]),
        (single("UNPACK", [Fed(counting(300))], [()] * 300, num=300, axis=0), list(counting(300))),
        (single("PAD", [X, [[1, 0]]], [(5,)], dtype="float32"), [np.pad(X, (1, 0))]),
        (single("PAD", [Fed(np.int8([5])), [[1, 0]]], [(2,)], Quantization.per_tensor(1, -3)), [np.int8([-3, 5])]),
    ],
    ids=["empty input", "all empty", "empty output", "scalars", "no input", "quantized"],
)
def test_awkward_tensors(backend, name, case, expected):
    assert_ran(ask(backend(name), case), expected)


@pytest.mark.parametrize("name", ["runtime", "litert", "tflite", "tensorflow"])
def test_every_dtype(backend, name):
    for dtype in DTYPES:
        x = np.array([0, 1, 0]).astype(dtype)
        assert_ran(ask(backend(name), single("STRIDED_SLICE", [Fed(x), [1], [3], [1]], [(2,)])), [x[1:]])


@pytest.mark.parametrize(
    "name", ["runtime", "litert", "litert-xnnpack", "litert-compiled", "tflite", "tensorflow", *ONERT]
)
def test_resizing(backend, name):
    feeds = [[counting(size)] for size in (4, 2, 9, 4)]
    answer = ask(backend(name), padding(X, signature=(-1,)), feeds)
    assert_ran(answer, *([np.pad(x, (1, 2))] for (x,) in feeds))


@pytest.mark.parametrize("name", ["litert", "litert-ref", "tflite", "tensorflow", TFLM])
def test_bfloat16_crosses_the_wrapper(backend, name):
    x = M.astype("bfloat16")
    assert_ran(ask(backend(name), single("RESHAPE", [Fed(x), [6]], [(6,)])), [x.ravel()])
    assert_ran(ask(backend(name), single("SQUEEZE", [Fed(x[0, :1])], [()])), [x[0, 0]])


def test_a_function_may_return_a_tensor_that_converts_to_a_scalar(tmp_path):
    (tmp_path / "kernel.py").write_text(
        "class Tensor:\n"
        "    def __init__(self, x): self.x = x\n"
        "    def __array__(self): return self.x[0]\n"  # as TensorFlow's do for bfloat16
        "def run(model, inputs): return [Tensor(*inputs)]\n"
    )
    x = counting(1, dtype="bfloat16")
    with Sandbox(f"py:{tmp_path}/kernel.py:run", timeout=60) as sandbox:
        assert_ran(ask(sandbox, single("SQUEEZE", [Fed(x)], [()])), [x[0]])


@pytest.mark.parametrize("name", ["runtime", "tensorflow"])
def test_bfloat16_gradients(backend, name):
    x = counting(dtype="bfloat16")
    case = single("EXPAND_DIMS", [Fed(x), 0], [(1,)])
    (answer,) = backend(name).ask([Request(case.model(), case.feeds, [np.array([3], "bfloat16")])])
    assert_ran(answer, [np.array(3, "bfloat16")])


@pytest.mark.runtimes
def test_tflm_cannot_resize(backend):
    answer = ask(backend("tflm"), padding(X, signature=(-1,)), [[X], [X[:2]]])
    assert (answer.status, len(answer.outputs)) == ("unsupported", 1)


@pytest.mark.runtimes
def test_what_an_api_cannot_express_is_unsupported(backend):
    assert ask(backend("tflm"), padding(X.astype("uint16"))).status == "unsupported"
    assert ask(backend("onert"), padding(X, signature=(-1,)), [[X], [X[:0]]]).status == "unsupported"


@pytest.mark.parametrize(("name", "cause"), [("litert", "CONCATENATION"), ("runtime", "axis")])
def test_a_refusal_has_its_cause(backend, name, cause):
    answer = ask(backend(name), single("CONCATENATION", [Fed(X), Fed(X)], [(8,)], axis=1))
    assert answer.status == "refused"
    assert cause in answer.message


@pytest.mark.runtimes
@pytest.mark.parametrize(("name", "cause"), [("tflm", "failed to prepare"), ("onert", "FLOAT64")])
def test_a_printed_cause_is_captured(backend, name, cause):
    x = X.astype("float64")
    answer = ask(backend(name), single("CONCATENATION", [Fed(x), Fed(x)], [(8,)], axis=0))
    assert answer.status == "refused"
    assert cause in answer.message


@pytest.mark.runtimes
def test_onert_takes_uint8_but_not_rank_7(backend):
    x = X.astype("uint8")
    case = single("CONCATENATION", [Fed(x), Fed(x)], [(8,)], Quantization.per_tensor(1, 3), axis=0)
    assert_ran(ask(backend("onert"), case), [np.tile(x, 2)])
    deep = single("RESHAPE", [Fed(counting(*[1] * 7)), [1]], [(1,)])
    assert ask(backend("onert"), deep).status == "unsupported"


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc poisons")
@pytest.mark.parametrize("name", ["litert", TFLM])
def test_unwritten_output_is_poison(backend, name):
    past_the_end = single("STRIDED_SLICE", [Fed(X), [9], [10], [1]], [()], shrink_axis_mask=1)
    assert ask(backend(name), past_the_end).outputs[0][0].tobytes() == bytes([heap.POISON] * 4)


@pytest.mark.runtimes
@pytest.mark.parametrize("index", [4, 1000])
def test_onert_reads_poison_past_an_input(backend, index):
    past_the_end = single("GATHER", [Fed(X), [index]], [(1,)], axis=0, batch_dims=0)
    assert ask(backend("onert"), past_the_end).outputs[0][0].tobytes() == bytes([heap.POISON] * 4)


@pytest.mark.runtimes
def test_onert_gets_room_for_an_output_that_outgrows_its_declared_size(backend):
    x = counting(heap.MARGIN)
    assert_ran(ask(backend("onert"), padding(X, signature=(-1,)), [[X], [x]]), [np.pad(X, (1, 2))], [np.pad(x, (1, 2))])


@pytest.mark.parametrize(("likely", "size"), [(8, 8), (8, 0), (-4, 8), (2**40, 8), (8, 2 * heap.MARGIN)])
def test_a_write_outside_an_output_is_a_crash(likely, size):
    for stray in (-1, size, size + heap.MARGIN - 1):
        buffer = heap.OutputBuffer(3, likely)
        buffer.room[:size] = 7
        assert buffer.read(size) == bytes([7] * size)
        buffer.room.base[heap.MARGIN + stray] = 7
        with pytest.raises(Crash, match="wrote outside output 3"):
            buffer.read(size)


def test_an_unwritten_bool_does_not_pass_for_true():
    due = np.ones(2, bool)
    unwritten = np.frombuffer(heap.OutputBuffer(0, 2).read(2), bool)
    assert difference([due], [unwritten]).summary.endswith("[0] is the byte 0xA5, not True")
    assert difference([due], [unwritten], bounds=[Bounds(due, due)])
    under_asan = np.uint8([1, 0xBE]).view(bool)
    assert difference([due], [under_asan]).summary.endswith("[1] is the byte 0xBE, not True")
    assert difference([due], [np.uint8([1, 0xFF]).view(bool)]) is None


@pytest.mark.parametrize("array", [M.T, X[:0], np.array(True)], ids=["strided", "empty", "scalar"])
def test_margins_surround_a_contiguous_copy(array):
    copy, margin = heap.with_margins(array), bytes([heap.POISON] * heap.MARGIN)
    np.testing.assert_array_equal(copy, array, strict=True)
    around = ctypes.string_at(copy.ctypes.data - heap.MARGIN, array.nbytes + 2 * heap.MARGIN)
    assert around == margin + array.tobytes() + margin


def test_a_memory_fault_is_a_crash(monkeypatch):
    def invoke(*_):
        raise runtime.MemoryFault("stray write")

    monkeypatch.setattr(runtime.Interpreter, "invoke", invoke)
    with pytest.raises(Crash, match="stray write"):
        open_backend("runtime").load(padding(X).model("circle"))([X])


def chain(*names):
    """A chain of operators, each of which adds one element before a vector."""
    tensors = [Tensor.constant(np.int32([[1, 0]])), *(Tensor("float32", (4 + i,)) for i in range(len(names) + 1))]
    operators = tuple(Operator(name, (1 + i, 0), (2 + i,)) for i, name in enumerate(names))
    return Case(Graph(tuple(tensors), operators, (1,), (len(tensors) - 1,)), ((X,),))


def test_xnnpack_must_take_every_operator(backend):
    xnnpack = backend("litert-xnnpack")
    assert_ran(ask(xnnpack, chain("PAD", "PAD", "PAD")), [np.pad(X, (3, 0))])
    for names in [("MIRROR_PAD",), ("PAD", "MIRROR_PAD"), ("MIRROR_PAD", "PAD"), ("PAD", "MIRROR_PAD", "PAD")]:
        answer = ask(xnnpack, chain(*names))
        assert answer.status == "unsupported"
        assert "does not take this MIRROR_PAD" in answer.message


def test_only_xnnpacks_own_errors_are_its_refusals(backend):
    xnnpack = backend("litert-xnnpack")
    assert ask(xnnpack, single("UNPACK", [Fed(X)], [()] * 4, num=4, axis=5)).status == "unsupported"
    deep = counting(*[1] * 7)
    assert ask(xnnpack, single("CONCATENATION", [Fed(deep), Fed(deep)], [(2, *[1] * 6)], axis=0)).status == "refused"


IMAGE = counting(1, 2, 2, 1)
TRANSLATIONS = [
    ("BATCH_TO_SPACE_ND", [Fed(X.reshape(2, 2, 1)), [2], [[1, 0]]], {}, [[[[3], [2], [4]]]]),
    ("BROADCAST_TO", [Fed(X[:2]), [2, 2]], {}, [[[1, 2], [1, 2]]]),
    ("CONCATENATION", [Fed(X)], {"axis": -1}, [X]),
    ("CONCATENATION", [Fed(X[:1]), Fed(X[2:])], {"axis": 0}, [[1, 3, 4]]),
    ("DEPTH_TO_SPACE", [Fed(X.reshape(1, 1, 1, 4))], {"block_size": 2}, [IMAGE]),
    ("DYNAMIC_UPDATE_SLICE", [Fed(X), Fed(-X[:2]), [3]], {}, [[1, 2, -1, -2]]),
    ("EXPAND_DIMS", [Fed(X), [-1]], {}, [X[:, None]]),
    ("GATHER", [Fed(M), np.int16([[2], [0]])], {"axis": 1, "batch_dims": -1}, [[[3], [4]]]),
    ("GATHER_ND", [Fed(M), [[1, 0], [1, 0]]], {}, [[4, 4]]),
    ("GATHER_ND", [Fed(M), [1]], {}, [M[1]]),
    ("GATHER_ND", [Fed(X), np.zeros((2, 0), "int32")], {}, [[X, X]]),
    ("MIRROR_PAD", [Fed(X), [[2, 0]]], {"mode": 0}, [[3, 2, 1, 2, 3, 4]]),
    ("MIRROR_PAD", [Fed(X), [[2, 0]]], {"mode": 1}, [[2, 1, 1, 2, 3, 4]]),
    ("PACK", [Fed(X[:2]), Fed(X[2:])], {"axis": 1, "values_count": 2}, [[[1, 3], [2, 4]]]),
    ("PAD", [Fed(X), np.int8([[1, 0]])], {}, [[0, 1, 2, 3, 4]]),
    ("PADV2", [Fed(X), [[1, 1]], Fed(np.float32([9]))], {}, [[9, 1, 2, 3, 4, 9]]),
    ("RESHAPE", [Fed(X), [[4, 1]]], {"new_shape": (2, -1)}, [[[1, 2], [3, 4]]]),
    ("REVERSE_V2", [Fed(M), [-1]], {}, [M[:, ::-1]]),
    ("SLICE", [Fed(X), [1], [-1]], {}, [X[1:]]),
    ("SPACE_TO_BATCH_ND", [Fed(X[:3].reshape(1, 3, 1)), [2], [[1, 0]]], {}, [[[[0], [2]], [[1], [3]]]]),
    ("SPACE_TO_DEPTH", [Fed(IMAGE)], {"block_size": 2}, [[[[X]]]]),
    ("SPLIT", [[0], Fed(X)], {"num_splits": 2}, [[1, 2], [3, 4]]),
    ("SPLIT_V", [Fed(X), [-1, 3], [0]], {"num_splits": 2}, [[1], [2, 3, 4]]),
    ("SQUEEZE", [Fed(IMAGE)], {"squeeze_dims": (0,)}, [IMAGE[0]]),
    ("STRIDED_SLICE", [Fed(X), [0, 1], [0, 3], [1, 1]], {"ellipsis_mask": 1}, [[2, 3]]),
    ("TILE", [Fed(X[:2]), [2]], {}, [[1, 2, 1, 2]]),
    ("TRANSPOSE", [Fed(M), [-1, 0]], {}, [M.T]),
    ("UNPACK", [Fed(M)], {"num": 2, "axis": 0}, list(M)),
]


@pytest.mark.parametrize(("name", "operands", "options", "expected"), TRANSLATIONS, ids=[t[0] for t in TRANSLATIONS])
def test_tensorflow_forwards_and_backwards(backend, name, operands, options, expected):
    expected = [np.array(values, "float32") for values in expected]
    case = single(name, operands, [array.shape for array in expected], **options)
    assert_ran(ask(backend("tensorflow"), case), expected)
    # Input values are distinct, so an element's gradient is the sum of the seeds wherever its value landed.
    seeds = [counting(*array.shape) for array in expected]
    landed = np.vectorize(lambda v: sum(s[y == v].sum() for s, y in zip(seeds, expected, strict=True)), ["float32"])
    (answer,) = backend("tensorflow").ask([Request(case.model(), case.feeds, seeds)])
    assert_ran(answer, [landed(x) for x in case.inputs])


def test_tensorflow_fills_batches_with_the_zero_point(backend):
    case = single(
        "SPACE_TO_BATCH_ND", [Fed(np.int8([[[5]]])), [2], [[1, 0]]], [(2, 1, 1)], Quantization.per_tensor(1, 7)
    )
    assert_ran(ask(backend("tensorflow"), case), [np.int8([[[7]], [[5]]])])


@pytest.mark.parametrize("name", ["tensorflow", "runtime"])
def test_gradients_of_unused_and_repeated_tensors(backend, name):
    vector = Tensor("float32", (4,))
    case = Case(Graph((vector, Tensor("int32", ()), vector), (), (0, 1, 2), (0, 0)), ((X, np.array(1, "int32"), X),))
    (answer,) = backend(name).ask([Request(case.model(backend(name).info.format), case.feeds, [X, X + 1])])
    assert_ran(answer, [2 * X + 1, 0 * X])


@pytest.mark.parametrize(
    "case",
    [
        single("STRIDED_SLICE", [Fed(X), [1], [2], [1]], [(2,)], offset=True),
        single("SPACE_TO_DEPTH", [Fed(IMAGE)], [IMAGE.shape], block_size=1),
        single("MIRROR_PAD", [Fed(counting(*[2] * 6)), [[1, 0]] * 6], [(3,) * 6], mode=0),
        single("SPLIT_V", [Fed(X), [-1], 0], [(4,)], num_splits=1),
        single("ATAN2", [Fed(X), Fed(X)], [(4,)]),
    ],
    ids=["offset", "block size 1", "rank", "lone -1", "out of scope"],
)
def test_what_tensorflow_lacks(backend, case):
    assert not backend("tensorflow").info.checks_models
    assert ask(backend("tensorflow"), case).status == "unsupported"


def test_tensorflow_uses_its_own_kernels_on_every_processor(monkeypatch):
    """oneDNN's softmax ends at rank 5."""
    monkeypatch.setenv("TF_ENABLE_ONEDNN_OPTS", "1")
    shape = (1,) * 6
    with Sandbox("tensorflow", timeout=60) as sandbox:
        answer = ask(sandbox, single("SOFTMAX", [Fed(counting(*shape))], [shape], beta=1.0))
    assert_ran(answer, [np.ones(shape, "float32")])


def test_a_rank_that_tensorflow_has_no_kernel_for_is_unsupported(backend):
    x = counting(*[1] * 8)
    assert ask(backend("tensorflow"), single("ARG_MAX", [Fed(x), 0], [(1,) * 7], output_type=2)).status == "unsupported"


@pytest.mark.parametrize(("largest", "is_free"), [(32000, False), (33000, True)])
def test_a_softmax_may_multiply_by_beta_first_as_tensorflow_does(backend, largest, is_free):
    case = single("SOFTMAX", [Fed(np.array([1, largest], np.float16))], [(2,)], beta=2.0)
    ((bounds,),), ((received,),) = judge(case).bounds, ask(backend("tensorflow"), case).outputs
    assert bounds.admits(received).all()
    assert bounds.admits_anything == np.isnan(received).all() == is_free
