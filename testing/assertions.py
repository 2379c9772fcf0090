"""One case on one function, in this process."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from hypothesis import currently_in_test_context, reject

from ..conformance.backends import Crash
from ..conformance.backends.base import describe
from ..conformance.backends.function import keeps_state, loaded
from ..conformance.execute.assessment import Result, assess
from ..conformance.isolation import Answer
from ..model import Array, Case, Format
from ..model.graph import FORMATS
from ..oracle import Verdict, judge
from ..oracle.evaluation import traces
from ..oracle.notation import declarations, expression
from ..reports.evidence import array_text, bounds_rows
from ..reports.text import visible

_SHOWN = 4  # outputs of one invocation


def assert_conforms(
    run: Callable[[bytes, list[Array]], Sequence[Array]] | type, case: Case, *, format: Format = "tflite"
) -> None:
    """Fail unless `run(model, inputs)` answers a valid case as the oracle requires, or refuses an invalid one.

    `run` may be a class, which is used as `run(model).invoke(inputs)`. A function cannot keep a model's state, so it is
    given only the first invocation of a case that has any.

    `NotImplementedError` is never a pass: under `@given` the case is discarded, and elsewhere the error goes through.
    A case that `format` cannot hold is discarded too, and elsewhere raises ValueError.
    """
    __tracebackhide__ = True
    case = replace(case, output_gradients=None)
    if format not in case.formats and format in FORMATS:
        if currently_in_test_context():
            reject()
        raise ValueError(f"a {format} file cannot hold this case; it needs format={case.formats[0]!r}")
    verdict, model = judge(case), case.model(format)
    answer = Answer("ran", [])
    cause: Exception | None = None
    try:
        invoke = loaded(run, model)
        for feed in case.feeds[:1] if case.has_state and not keeps_state(run) else case.feeds:
            outputs = invoke([np.array(array, order="C") for array in feed])
            if not isinstance(outputs, list | tuple) or not all(
                isinstance(x, np.ndarray | np.generic) for x in outputs
            ):
                answer = answer._replace(status="malformed")
                break
            answer.outputs.append([np.array(array) for array in outputs])
    except NotImplementedError as error:
        answer, cause = answer._replace(status="unsupported"), error
    except Exception as error:
        answer = Answer("crash" if isinstance(error, Crash) else "refused", answer.outputs, describe(error))
        cause = error
    result = assess(verdict, answer)
    if result.grade.is_failure:
        raise AssertionError(visible("\n".join(_failure_lines(case, verdict, result)))) from cause
    if isinstance(cause, NotImplementedError):
        if currently_in_test_context():
            reject()
        raise cause


def _failure_lines(case: Case, verdict: Verdict, result: Result) -> list[str]:
    lines = [f"{result.outcome.kind}: {result.summary}" + (f" ({verdict.rule})" if verdict.rule else "")]
    for run, traced in enumerate(traces(case)):
        expected = verdict.expected[run] if verdict.expected and verdict.status == "valid" else []
        received = result.received[run] if run < len(result.received) else []
        lines.append(f"  {'then' if run else 'case':10}{expression(traced)}")
        lines += [f"  {'':10}{line}" for line in declarations(traced)]
        lines += [f"  expected  {array_text(array)}" for array in expected[:_SHOWN]]
        for bounds in verdict.bounds_in(run)[:_SHOWN] if expected else ():
            lines += [f"  {label:10}{text}" for label, text in bounds_rows(bounds)]
        lines += [f"  received  {array_text(array)}" for array in received[:_SHOWN]]
    return lines + ([f"  message   {result.outcome.message}"] if result.outcome.message else [])
