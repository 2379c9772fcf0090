"""A test case: a graph and what to feed it."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import blake2b

from .cached_property import cached_property
from .encoding import Encoding
from .encoding_reader import read_encoding
from .errors import ModelError
from .graph import FORMATS, Array, Format, Graph
from .schema import formats_with
from .subgraphs import every_graph
from .writer import encode


class _Files(dict[Format, bytes]):
    """A cache of one graph's files. It holds the graph, to notice when `dataclasses.replace` gives a case another."""

    def __init__(self, graph: Graph, given: Mapping[Format, bytes]) -> None:
        super().__init__(given)
        self.graph, self.given = graph, next(iter(given.values()), None)

    @cached_property
    def encoding(self) -> frozenset[Encoding]:
        if self.given:
            with suppress(ModelError):
                return read_encoding(self.given)
        return frozenset()


@dataclass(frozen=True, eq=False)
class Case:
    """A graph with the inputs of one or more invocations, made in order on one loaded model."""

    graph: Graph
    feeds: tuple[tuple[Array, ...], ...]
    # Set for a test of back-propagation: one array for each graph output.
    output_gradients: tuple[Array, ...] | None = None
    # The files written so far. A stored case starts with its own, so that exactly those bytes are run.
    files: dict[Format, bytes] = field(default_factory=dict, repr=False)
    threads: int = 1  # how many the runtime is asked to use

    def __post_init__(self) -> None:
        if not isinstance(self.files, _Files):
            object.__setattr__(self, "files", _Files(self.graph, self.files))
        elif self.files.graph is not self.graph and self.files.graph != self.graph:
            object.__setattr__(self, "files", _Files(self.graph, {}))

    @property
    def encoding(self) -> frozenset[Encoding]:
        """The encodings of the file that the case came with, if any. The other format is written in the same way."""
        assert isinstance(self.files, _Files)
        return self.files.encoding

    @property
    def inputs(self) -> list[Array]:
        """The inputs of the first invocation."""
        return list(self.feeds[0])

    @cached_property
    def has_state(self) -> bool:
        """Whether an invocation can depend on the earlier ones."""
        return any(t.is_variable or t.dtype == "resource" for graph in every_graph(self.graph) for t in graph.tensors)

    @cached_property
    def formats(self) -> tuple[Format, ...]:
        """The formats that can hold the case. Circle has operators of its own, and only TFLite has int2."""
        graphs = every_graph(self.graph)
        names = {operator.name for graph in graphs for operator in graph.operators}
        names.update(tensor.dtype for graph in graphs for tensor in graph.tensors)
        return tuple(each for each in FORMATS if all(each in formats_with(name) for name in names)) or FORMATS

    def format_for(self, wanted: Format) -> Format:
        """`wanted` if it can hold the case, and otherwise the other format."""
        return wanted if wanted in self.formats else self.formats[0]

    def model(self, format: Format | None = None) -> bytes:
        """The model's file. The default format is TFLite, if that can hold the case."""
        format = format or self.formats[0]
        if format not in self.files:
            self.files[format] = encode(self.graph, format, self.encoding)
        return self.files[format]

    def digest(self, format: Format = "tflite") -> bytes:
        """Eight bytes that tell cases apart."""
        state = blake2b(self.model(self.format_for(format)), digest_size=8)
        for arrays in (*self.feeds, self.output_gradients or ()):
            for array in arrays:
                state.update(array.tobytes())
        if len(self.feeds) > 1 and not any(x.size for x in self.feeds[-1]):  # such invocations leave no trace above
            state.update(bytes(len(self.feeds) - 1))
        if self.threads > 1:
            state.update(b"threads %d" % self.threads)
        return state.digest()
