"""Whatever a backend does, each request gets its own answer and the caller is unharmed."""

import os
import pickle
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from opsieve.conformance.backends.endings import MEMORY_LIMIT
from opsieve.conformance.errors import BackendError
from opsieve.conformance.isolation import Answer, BackendInfo, Request, Sandbox, wire
from opsieve.conformance.isolation import sandbox as sandbox_module
from opsieve.model.dtypes import DTYPES
from support import unruly
from support.models import assert_ran, counting

SPEC = "py:support.unruly:run"
X = counting(2)


@pytest.fixture(scope="module")
def sandbox():
    with Sandbox(SPEC, timeout=30) as sandbox:
        yield sandbox


def act(name, *feeds):
    return Request(name.encode(), feeds or [[X]])


def worker_id(sandbox):
    return sandbox.ask([act("pid")])[0].outputs[0][0].item()


def test_info(sandbox):
    assert sandbox.info == BackendInfo(SPEC, "tflite", "1.2", True, True, True, None, "py", keeps_state=False)


def test_arrays_survive_the_trip(sandbox):
    feed = [counting(*shape, dtype=dtype) for dtype in DTYPES for shape in [(), (0,), (2, 0, 3), (2, 3)]]
    feed.append(counting(3, 4).T[::2])
    (answer,) = sandbox.ask([act("echo", feed, feed[::-1], [])])
    assert_ran(answer, feed, feed[::-1], [])
    assert all(array.flags.writeable and array.flags.aligned for array in answer.outputs[0])


@pytest.mark.parametrize(
    ("name", "status", "message"),
    [
        ("segfault", "crash", "killed by SIGSEGV\nlast words"),
        ("abort", "crash", "killed by SIGABRT"),
        ("quit", "crash", "exited with status 0"),
        ("kill parent", "crash", "killed by SIGKILL"),
        ("crash", "crash", "stray write"),
        ("refuse", "refused", "ValueError: no\nthe reason"),
        ("refuse with CR LF", "refused", "ValueError: no\nthe\nreason"),
        ("exit", "refused", "SystemExit: 3"),
        ("interrupt", "refused", "KeyboardInterrupt"),
        ("unsupported", "unsupported", "not here"),
    ],
)
def test_a_failure_is_pinned_on_its_request(sandbox, capfd, name, status, message):
    before, failed, after = sandbox.ask([act("print"), act(name), act("echo")])
    assert before == Answer("ran", [[]], "")
    number = next((each for each in signal.Signals if f"by {each.name}" in message), 0)
    assert failed == Answer(status, [], message, signal=number)
    assert_ran(after, [X])
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("name", [*unruly.RUBBISH, "scribble"])
def test_rubbish_is_malformed(sandbox, name):
    answers = sandbox.ask([act("echo"), act(name), act("echo")])
    assert [answer.status for answer in answers] == ["ran", "malformed", "ran"]


def test_scalars_tuples_and_byte_order_are_not_rubbish(sandbox):
    assert_ran(sandbox.ask([act("exotic")])[0], [np.float32(2), np.int32([[0, 3], [1, 4], [2, 5]])])


def test_a_reply_cannot_name_a_function():
    body = pickle.dumps(unruly.Trap())
    forged = wire.HEADER.pack(wire.frame(None)[:4], len(body)) + body
    with pytest.raises(wire.GarbledError):
        list(wire.take_frames(bytearray(forged)))


@pytest.mark.parametrize("name", ["hang", "chatter"])
def test_a_hang_is_ended(sandbox, name):
    hung, after = sandbox.ask([act(name), act("echo")], timeout=1)
    assert hung.status == "hang"
    assert hung.message.startswith("no answer within 1 s")
    assert ("blah" in hung.message) == (name == "chatter")
    assert len(hung.message) < 3000
    assert_ran(after, [X])


def test_the_time_limit_is_for_each_request(sandbox):
    assert {answer.status for answer in sandbox.ask([act("nap")] * 7, timeout=1.2)} == {"ran"}


def test_memory_is_limited():
    with Sandbox(SPEC, memory=2**26, timeout=50) as sandbox:
        greedy, after = sandbox.ask([act("allocate"), act("echo")])
    assert greedy == Answer("crash", [], "used more than 64 MiB of memory", place=MEMORY_LIMIT)
    assert_ran(after, [X])


def test_feeds_before_a_crash_are_kept(sandbox):
    (answer,) = sandbox.ask([act("fragile", [X], [X + 1], [-X], [X])])
    assert answer.status == "crash"
    assert [feed[0].tolist() for feed in answer.outputs] == [[1, 2], [2, 3]]


def test_gradients(sandbox):
    assert_ran(sandbox.ask([Request(b"", [[X]], [X + 1])])[0], [2 * (X + 1)])


def test_standard_input_is_empty(sandbox):
    assert_ran(sandbox.ask([act("stdin")])[0], [0])


def test_a_worker_lasts_until_a_restart(sandbox):
    first = worker_id(sandbox)
    assert worker_id(sandbox) == first
    sandbox.restart()
    assert worker_id(sandbox) != first


def test_large_batches_with_deaths(sandbox):
    requests = [act("abort" if i % 400 == 7 else "echo", [np.full(300, i)]) for i in range(2000)]
    answers = sandbox.ask(requests)
    assert [i for i, answer in enumerate(answers) if answer.status != "ran"] == list(range(7, 2000, 400))
    assert all(answer.outputs[0][0][0] == i for i, answer in enumerate(answers) if answer.outputs)
    assert sandbox.ask([]) == []


def test_large_tensors(sandbox):
    large = np.arange(25_000_000, dtype="int32")
    crashed, echoed = sandbox.ask([act("abort"), act("echo", [large])])
    assert crashed.status == "crash"
    assert np.array_equal(echoed.outputs[0][0], large)


def test_a_sandbox_outlives_the_thread_that_made_it():
    with ThreadPoolExecutor(1) as pool:
        sandbox = pool.submit(Sandbox, SPEC).result()
    with sandbox:
        assert_ran(sandbox.ask([act("echo")])[0], [X])
    with pytest.raises(BackendError, match="closed"):
        sandbox.ask([act("echo")])


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import no_such_module", "No module named 'no_such_module'"),
        ("def run(:", "SyntaxError"),
        ("raise SystemExit('no licence')", "no licence"),
        ("raise KeyboardInterrupt", "KeyboardInterrupt"),
        ("import os; print('no device'); os.abort()", "SIGABRT while importing\nno device"),
    ],
)
def test_a_failed_import_names_the_cause(tmp_path, source, cause):
    (tmp_path / "broken.py").write_text(source)
    with Sandbox(f"py:{tmp_path}/broken.py:run") as sandbox:
        with pytest.raises(BackendError, match=cause):
            sandbox.ask([act("echo")])
        with pytest.raises(BackendError, match=cause):
            _ = sandbox.info


def test_an_import_that_hangs(tmp_path, monkeypatch):
    monkeypatch.setattr(sandbox_module, "IMPORT_SECONDS", 0.3)
    (tmp_path / "stuck.py").write_text("while True: pass")
    with Sandbox(f"py:{tmp_path}/stuck.py:run") as sandbox, pytest.raises(BackendError, match="not done after"):
        _ = sandbox.info


THREADED = """
from concurrent.futures import ThreadPoolExecutor
pool = ThreadPoolExecutor(1)
pool.submit(int).result()
def run(*arguments): return pool.submit(unruly.run, *arguments).result()
"""


@pytest.mark.parametrize(
    ("source", "imports"),
    [("run = unruly.run", 1), ("import os; del os.fork; run = unruly.run", 2), (THREADED, 2)],
    ids=["forks", "no fork", "threads"],
)
def test_a_restart_imports_again_only_where_it_cannot_fork(tmp_path, source, imports):
    tally = tmp_path / "tally"
    (tmp_path / "mine.py").write_text(f"from support import unruly\nopen({str(tally)!r}, 'a').write('x')\n{source}")
    with Sandbox(f"py:{tmp_path}/mine.py:run") as sandbox:
        answers = sandbox.ask([act("echo"), act("segfault"), act("echo")])
    assert [answer.status for answer in answers] == ["ran", "crash", "ran"]
    assert answers[1].message == "killed by SIGSEGV\nlast words"
    assert tally.read_text() == "x" * imports


def test_a_sandbox_works_after_an_interrupt(sandbox, monkeypatch):
    worker = worker_id(sandbox)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(sandbox_module.Transport, "wait", lambda *_, **__: unruly.throw(KeyboardInterrupt))
        sandbox.ask([act("hang")])
    with pytest.raises(ProcessLookupError):
        os.kill(worker, 0)
    assert_ran(sandbox.ask([act("echo")])[0], [X])
