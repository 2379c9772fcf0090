"""What the caller and a worker say to each other."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

from ...model import Array, Case, Format

AnswerStatus: TypeAlias = Literal[
    "ran", "compiled", "unsupported", "refused", "malformed", "overwrote", "crash", "hang"
]


class Request(NamedTuple):
    model: bytes  # in the backend's format
    feeds: Sequence[Sequence[Array]]  # invocations, in order, on one loaded model
    output_gradients: Sequence[Array] | None = None  # set: call gradients(model, feeds[0], these) instead
    allows_fallback: bool = False  # a delegate may leave operators to other kernels, as it does in an app
    threads: int = 1


class Answer(NamedTuple):
    status: AnswerStatus  # "malformed": it returned no list of numeric arrays. "overwrote": it wrote into an input
    outputs: list[list[Array]]  # one list for each feed that completed, also when a later one failed
    message: str = ""  # unless it ran: the cause, then the end of what the backend printed during this request
    rewritten: bytes | None = None  # the model that a rewriting tool gave, once `outputs` are those of that model
    signal: int = 0  # of a crash, as in `Ending`
    place: str = ""
    fallback: tuple[int, ...] = ()  # the positions of the operators that a delegate left to other kernels


class BackendInfo(NamedTuple):
    name: str
    format: Format
    version: str
    reinvokes: bool
    gradients: bool
    checks_models: bool
    profile: str | None
    protocol: str = ""  # such as "py" or "cmd+rewrite", for a user's function or program
    grace: float = 0.0  # seconds by which a sound case may outlast the usual ones
    any_format: bool = False  # it also reads the other format, for a case that only that can hold
    keeps_state: bool = True  # False: it loads the model anew for each invocation

    def reads(self, formats: Sequence[Format]) -> bool:
        return self.any_format or self.format in formats

    def loses_state_of(self, case: Case) -> bool:
        """Whether only the case's first invocation can be checked."""
        return not self.keeps_state and len(case.feeds) > 1 and case.has_state

    @property
    def rewrites(self) -> bool:
        return self.protocol.endswith("+rewrite")
