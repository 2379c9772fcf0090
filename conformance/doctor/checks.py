"""Running the plain models, and naming the usual mistakes by what they leave in the answers."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from time import perf_counter
from typing import Literal, NamedTuple

import numpy as np

from ...model import Array, Format
from ...strategies.draft import Draft
from ...strategies.lists import Selection, fixed_case
from ...strategies.restriction import Restriction
from ..backends.registry import is_built_in
from ..execute.assessment import assess
from ..execute.backend_set import BackendSet, subjects
from ..execute.interrupts import interruptible
from ..execute.subject import Subject
from ..isolation import Answer, Request
from . import probes


class Remark(NamedTuple):
    level: Literal["ok", "advice", "mistake", "not tried"]
    text: str  # what the driver does, such as "writes only one output"
    remedy: str = ""


class _Try(NamedTuple):
    draft: Draft
    answer: Answer

    @property
    def op(self) -> str:
        return self.draft.calls[0].op

    @property
    def is_right(self) -> bool:
        return assess(self.draft.verdict, self.answer).is_right

    @property
    def expected(self) -> Array:
        assert self.draft.verdict.expected
        return self.draft.verdict.expected[0][0].ravel()

    @property
    def received(self) -> Array:
        """The first output; empty if there is none."""
        return next((outputs[0].ravel() for outputs in self.answer.outputs if outputs), np.empty(0))

    def is_right_only_from(self, source: Array) -> bool:
        """Whether just the elements that come from `source` are right."""
        due, got = self.expected, self.received
        return due.shape == got.shape and np.array_equal(np.isin(due, source), (due == got) & (due != 0))

    @property
    def said(self) -> str:
        result = assess(self.draft.verdict, self.answer)
        return ": ".join(filter(None, [f"On {self.op}, {result.summary}", result.outcome.message]))


def find_unresponsive(task: tuple[BackendSet, str, Restriction]) -> list[str]:
    """The backends that hang on each of a few everyday cases. A search would wait out the time limit for hours."""
    backends, op, restriction = task
    drafts = [*filter(None, (fixed_case(op, "valid", number, Selection((op,), restriction)) for number in (0, 2, 4)))]
    with suppress(KeyboardInterrupt), interruptible():
        return [
            subject.name
            for subject in subjects(backends)
            if drafts and all(subject.run([draft], full_timeout=True)[0].outcome.kind == "hang" for draft in drafts)
        ]
    return []


def find_mistakes(task: tuple[BackendSet, int]) -> list[str]:
    """The mistakes that `doctor` would report."""
    subject = subjects(task[0])[task[1]]
    subject.sandbox.restart()
    with suppress(KeyboardInterrupt), interruptible():
        return [remark.text for remark in examine(subject) if remark.level == "mistake"]
    return []


def examine(subject: Subject) -> Iterator[Remark]:
    tries = _tried(subject, probes.ONE_INPUT)
    mistake = _of_bytes(tries)  # int8 may work in spite of it
    plain = tries[-1] if tries[-1].is_right and not (mistake and tries[-1].expected.itemsize == 1) else None
    if plain and (plain.answer.status == "compiled" or plain.answer.rewritten):
        yield Remark("ok", f"{'rewrites' if plain.answer.rewritten else 'compiles'} a plain model ({plain.op})")
        yield _of_speed(subject, plain)
        return
    yield Remark("ok", f"runs a plain model ({plain.op})") if plain else mistake or _why_none_runs(subject, tries)
    if subject.sandbox.info.rewrites or all(each.answer.status not in ("ran", "malformed") for each in tries):
        return
    yield _of_outputs(_tried(subject, [*probes.TWO_OUTPUTS, *([probes.side_by_side(plain.draft)] if plain else [])]))
    if plain:
        yield _of_inputs(_tried(subject, probes.TWO_INPUTS))
    if subject.sandbox.info.checks_models and not is_built_in(subject.name):  # a built-in one has no driver to fix
        yield _of_statuses(subject)
    if plain:
        yield _of_second_invocation(subject, plain)
        yield _of_speed(subject, plain)
    if plain and subject.sandbox.info.protocol == "pipe":
        yield _of_exit(subject)


def _tried(subject: Subject, drafts: Sequence[Draft], format: Format | None = None) -> list[_Try]:
    """Up to the first that is right, or that hangs."""
    tries: list[_Try] = []
    for draft in drafts:
        request = Request(draft.case.model(format or subject.sandbox.info.format), draft.case.feeds)
        tries.append(_Try(draft, subject.answers([request], subject.timeout)[0]))
        if tries[-1].is_right or tries[-1].answer.status == "hang":
            break
    return tries


def _of_bytes(tries: list[_Try]) -> Remark | None:
    for each in (each for each in tries if each.expected.itemsize > 1):
        due, got, x = each.expected, each.received, each.draft.case.inputs[0].ravel()
        if got.nbytes == due.size:
            remedy = f"It gave {got.nbytes} bytes for {due.size} float32 elements. Multiply by the size of an element"
            return Remark("mistake", "takes element counts for byte counts", remedy + ", for the inputs too.")
        if each.is_right_only_from(x[: x.size // x.itemsize]):
            remedy = f"It read {x.size} bytes of {x.size} float32 elements. Multiply by the size of an element."
            return Remark("mistake", "takes an input's element count for its byte count", remedy)
        if got.tobytes() == due.byteswap().tobytes():
            return Remark("mistake", "gives big-endian outputs", "Elements are little-endian.")
    return None


def _why_none_runs(subject: Subject, tries: list[_Try]) -> Remark:
    format = subject.sandbox.info.format
    other: Format = "circle" if format == "tflite" else "tflite"
    protocol = subject.sandbox.info.protocol
    if protocol and tries[-1].answer.status != "hang" and _tried(subject, probes.ONE_INPUT, other)[-1].is_right:
        scheme = f"{protocol}+circle" if other == "circle" else protocol
        return Remark("mistake", f"reads {other} files, and is given {format} ones", f"Name it with {scheme}:")
    if all(each.answer.message.startswith("output0 was not written") for each in tries):
        remedy = "Output N goes to the file {output_prefix}N, with no suffix. If the runtime failed, exit with 1."
        return Remark("mistake", "exits with 0, and writes no output", remedy)
    if all(each.answer.status == "unsupported" for each in tries):
        return Remark("not tried", f"supports no plain model of {', '.join(dict.fromkeys(each.op for each in tries))}")
    failed = next(each for each in tries if each.answer.status != "unsupported")
    return Remark("mistake", "gets no plain model right", failed.said)


def _of_outputs(tries: list[_Try]) -> Remark:
    for each in tries:
        sizes = [array.size for outputs in each.answer.outputs for array in outputs]
        if each.answer.message.startswith("output1 was not written") or (sizes and not any(sizes[1:])):
            return Remark("mistake", "gives only the first output", "Ask the runtime how many the model has.")
    return Remark("ok", "gives every output") if tries[-1].is_right else _without_success(tries, "two outputs")


def _of_inputs(tries: list[_Try]) -> Remark:
    firsts = ((each, each.draft.case.inputs[0].ravel()) for each in tries)
    if any(each.is_right_only_from(x) or np.array_equal(each.received, x) for each, x in firsts):
        return Remark("mistake", "feeds only the first input", "Ask the runtime how many the model has.")
    return Remark("ok", "feeds every input") if tries[-1].is_right else _without_success(tries, "two inputs")


def _without_success(tries: list[_Try], what: str) -> Remark:
    """One kernel may be at fault as well as the driver."""
    if failed := [each for each in tries if each.answer.status != "unsupported"]:
        return Remark("advice", f"gets no model with {what} right; look at the driver first", failed[0].said)
    return Remark("not tried", f"supports no model with {what}")


def _of_statuses(subject: Subject) -> Remark:
    (answer,) = subject.ask([probes.with_unknown_operator(probes.ONE_INPUT[0])], full_timeout=True)
    check = "Check the status of every call into the runtime, and pass a failure on."
    if answer.status == "unsupported":
        return Remark("ok", "says that an unknown operator is unsupported")
    if answer.status == "refused":
        remedy = (
            "So what the runtime lacks is reported as findings. Say so instead, with exit status 77, "
            "opsieve_unsupported() or NotImplementedError; or match its words with `unsupported` in opsieve.toml."
        )
        return Remark("advice", "refuses an unknown operator, and does not call it unsupported", remedy)
    if answer.status in ("ran", "malformed"):
        return Remark("mistake", "ignores statuses: it claims to have run an operator that does not exist", check)
    remedy = (
        f"{check} If the runtime aborts on purpose, match its words in opsieve.toml: with `unsupported` for what it "
        "lacks, and with `refused` for the models that it rejects."
    )
    deed = "hangs" if answer.status == "hang" else "crashes"
    return Remark("mistake", f"{deed} on an unknown operator, as if it ignored statuses", f"{remedy}\n{answer.message}")


def _of_second_invocation(subject: Subject, plain: _Try) -> Remark:
    if not subject.sandbox.info.reinvokes:
        return Remark("not tried", "is invoked once for each model", "With pipe:, it could be invoked again.")
    (again,) = _tried(subject, [probes.twice(plain.draft)])
    if again.is_right:
        return Remark("ok", "can be invoked again")
    outputs = again.answer.outputs
    if len(outputs) == 2 and np.array_equal(outputs[0][0], outputs[1][0]):
        return Remark("mistake", "gives the first invocation's outputs again", "Copy the inputs in every time.")
    return Remark("mistake", "cannot be invoked again", again.said)


def _of_exit(subject: Subject) -> Remark:
    if faults := subject.sandbox.bad_exits():
        return Remark("advice", "does not exit cleanly when its input ends", min(faults))
    return Remark("ok", "exits when its input ends")


def _of_speed(subject: Subject, plain: _Try) -> Remark:
    started = perf_counter()
    subject.ask([plain.draft.case] * 3, full_timeout=True)
    return Remark("ok", f"takes {(perf_counter() - started) / 3 * 1000:,.1f} ms for a case")
