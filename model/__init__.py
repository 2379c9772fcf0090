"""Tensors, operators and graphs as plain values, and their TFLite and Circle files."""

from .case import Case
from .errors import (
    InputError,
    InvalidModelError,
    LimitError,
    MalformedModelError,
    ModelError,
    UnsupportedModelError,
)
from .graph import Array, Format, Graph, Model, Operator, Quantization, Tensor
from .reader import read, read_model
from .writer import write, write_model

__all__ = [
    "Array",
    "Case",
    "Format",
    "Graph",
    "InputError",
    "InvalidModelError",
    "LimitError",
    "MalformedModelError",
    "Model",
    "ModelError",
    "Operator",
    "Quantization",
    "Tensor",
    "UnsupportedModelError",
    "read",
    "read_model",
    "write",
    "write_model",
]
