"""The operator version that TensorFlow's converter would write, given types, ranks and options."""

from .graph import Graph, Operator

_PAD = (("bool", 5), ("rank>4", 4), ("int16", 3), ("int8", 2))
_BATCH = (("int16", 4), ("rank!=4", 3), ("int8", 2))

# The first trait that the operator has decides. Without one, or without a row, the version is 1.
_VERSIONS: dict[str, tuple[tuple[str, int], ...]] = {
    "STRIDED_SLICE": (
        ("offset", 8), ("uint32", 7), ("ellipsis_mask", 6), ("new_axis_mask", 6), ("rank>4", 4), ("bool", 3),
        ("int8", 2),
    ),
    "PAD": _PAD,
    "PADV2": _PAD,
    "MIRROR_PAD": (("int16", 3), ("int8", 2)),
    "UNPACK": (("int8", 2), ("uint8", 2), ("bool", 3), ("int16", 4), ("float16", 5), ("bfloat16", 5)),
    "PACK": (("int8", 2), ("int16", 3), ("uint32", 4)),
    "SLICE": (("float16", 8), ("uint32", 6), ("rank>4", 5), ("int16", 4), ("int8", 2)),
    "SPLIT": (("int16", 4), ("int32", 3), ("int8", 2)),
    "SPLIT_V": (("int8", 2),),
    "CONCATENATION": (("float16", 6), ("uint32", 4), ("int16", 3), ("int8", 2)),
    "GATHER": (("int16 indices", 6), ("batch_dims", 5), ("int16", 4), ("bool", 3), ("int8", 2)),
    "GATHER_ND": (("bool", 5), ("int16 indices", 4), ("int16", 3)),
    "TRANSPOSE": (
        ("float16", 9), ("rank>6", 8), ("bfloat16", 8), ("rank>5", 6), ("int16", 5), ("rank>4", 4), ("bool", 3),
        ("int8", 2),
    ),
    "REVERSE_V2": (("int8", 3), ("bool", 2)),
    "TILE": (("int8", 3),),
    "BROADCAST_TO": (("int8", 3), ("int16", 3), ("always", 2)),
    "SPACE_TO_BATCH_ND": _BATCH,
    "BATCH_TO_SPACE_ND": _BATCH,
    "SPACE_TO_DEPTH": (("int8", 2),),
    "DEPTH_TO_SPACE": (("int8", 2),),
    "DYNAMIC_UPDATE_SLICE": (("bfloat16", 6), ("int16", 4), ("float16", 3), ("int64 indices", 2)),
}  # fmt: skip


def operator_version(operator: Operator, graph: Graph) -> int:
    if operator.version is not None:
        return operator.version
    inputs = operator.inputs
    if not inputs:
        return 1
    last = graph.tensors[inputs[-1]]
    data = last if operator.name == "SPLIT" else graph.tensors[inputs[0]]
    traits = (data.dtype, last.dtype + " indices", *_RANK_TRAITS[min(len(data.shape), 7)])
    for trait, version in _VERSIONS.get(operator.name, ()):
        if trait in traits or operator.options.get(trait):
            return version
    return 1


_RANK_TRAITS = [
    ("always", *(f"rank>{lower}" for lower in range(4, rank)), *(["rank!=4"] if rank != 4 else [])) for rank in range(8)
]
