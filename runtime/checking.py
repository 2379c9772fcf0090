"""The checking mode: catches a kernel that leaves an element unwritten, or writes next to its output."""

from collections.abc import Sequence

from ..model.graph import Array
from .execution import Executor
from .loader import Step

POISONS = (0xA5, 0x5A)


class MemoryFault(Exception):
    """A kernel misused its memory. The bug is the runtime's, not the model's."""


class CheckingExecutor(Executor):
    guard = 64

    def call(self, step: Step, inputs: Sequence[Array], outputs: Sequence[Array], frames: Sequence[Array]) -> None:
        """An element that looks unwritten may be real data. A second run, with another fill byte, decides."""
        first = self.run_poisoned(POISONS[0], step, inputs, outputs, frames)
        if not any(mask.any() for mask in first):
            return
        second = self.run_poisoned(POISONS[1], step, inputs, outputs, frames)
        for position, (once, again) in enumerate(zip(first, second, strict=True)):
            unwritten = once & again
            if unwritten.any():
                raise MemoryFault(
                    f"{step.label} left {unwritten.sum()} of the {unwritten.size} elements of output {position} "
                    f"unwritten, the first at flat index {unwritten.argmax()}"
                )

    def run_poisoned(
        self, poison: int, step: Step, inputs: Sequence[Array], outputs: Sequence[Array], frames: Sequence[Array]
    ) -> list[Array]:
        """Run the kernel over poisoned frames, and mark the output elements that still look poisoned."""
        for frame in frames:
            frame.fill(poison)
        super().call(step, inputs, outputs, frames)
        intact = bytes([poison]) * self.guard
        for position, frame in enumerate(frames):
            for side, edge in (("before the start", frame[: self.guard]), ("past the end", frame[-self.guard :])):
                if edge.tobytes() != intact:
                    raise MemoryFault(f"{step.label} wrote {side} of output {position}")
        return [output.view(f"u{output.itemsize}") == int.from_bytes(intact[: output.itemsize]) for output in outputs]
