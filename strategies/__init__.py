"""Hypothesis strategies for shapes, parameters and whole cases."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .public import arrays, axes, cases, chain_cases, invalid_cases, masks, paddings, shapes

__all__ = ["arrays", "axes", "cases", "chain_cases", "invalid_cases", "masks", "paddings", "shapes"]


def __getattr__(name: str) -> Any:
    # The search uses this package's other modules, and should not pay for importing Hypothesis.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from . import public

    return getattr(public, name)
