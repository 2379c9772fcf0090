"""A test case: a graph and what to feed it."""

from dataclasses import dataclass, field
from hashlib import blake2b

from .graph import Array, Format, Graph
from .writer import write


@dataclass(frozen=True, eq=False)
class Case:
    """A graph with the inputs of one or more invocations, made in order on one loaded model."""

    graph: Graph
    feeds: tuple[tuple[Array, ...], ...]
    # Set for a test of back-propagation: one array for each graph output.
    output_gradients: tuple[Array, ...] | None = None
    # The files written so far. A stored case starts with its own, so that those very bytes are run.
    files: dict[Format, bytes] = field(default_factory=dict, repr=False)

    @property
    def inputs(self) -> list[Array]:
        """The inputs of the first invocation."""
        return list(self.feeds[0])

    def model(self, format: Format = "tflite") -> bytes:
        if format not in self.files:
            self.files[format] = write(self.graph, format)
        return self.files[format]

    def digest(self, format: Format = "tflite") -> bytes:
        """Eight bytes that tell cases apart."""
        state = blake2b(self.model(format), digest_size=8)
        for arrays in (*self.feeds, self.output_gradients or ()):
            for array in arrays:
                state.update(array.tobytes())
        return state.digest()
