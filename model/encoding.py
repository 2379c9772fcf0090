"""The ways of writing one graph to a file, other than TensorFlow's converter's. None changes what the graph means."""

from enum import StrEnum


class Encoding(StrEnum):
    """Each value is the name of a feature; `oracle/forms.py` says what it means."""

    BUFFER_ZERO = "buffer.zero"
    SHARED_BUFFER = "buffer.shared"
    UNUSED_BUFFER = "buffer.unused"
    UNALIGNED = "buffer.unaligned"
    OUTSIDE = "buffer.outside"
    NO_DATA_VECTOR = "buffer.no-vector"
    OLD_CODE_ONLY = "code.old-field"
    NEW_CODE_ONLY = "code.new-field"
    UNUSED_CODE = "code.unused"
    NO_SIGNATURE = "file.no-signature"
    NO_DESCRIPTION = "file.no-description"
    METADATA = "file.metadata"
    SUBGRAPHS = "file.subgraphs"
    STORED_DEFAULTS = "file.stored-defaults"
    NO_NAMES = "names.empty.absent"
    NO_QUANTIZATION_TABLE = "quantization.no-table"
    EMPTY_QUANTIZATION_VECTORS = "quantization.empty-vectors"
    RANGES = "quantization.ranges"
    IDLE_AXIS = "quantization.idle-axis"
    NO_SHAPE_VECTOR = "shape.no-vector"
    NO_RANK_FLAG = "shape.no-rank-flag"
