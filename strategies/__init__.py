"""Hypothesis strategies for shapes, parameters and whole cases.

A recipe is a plain function that takes its choices from a `Source`. The search and the public strategies share them.

    What is drawn     shape, axis, padding, mask, values
    One call          operators/ has a `recipe` for each operator, which draws with a `factory`; arithmetic/ has the
                      parts that the operators which compute share
    Whole cases       valid, chains, mixed_chains and invalid, each as a `draft`; `assembly` makes that a graph, and
                      forms/ wires or writes it in other ways
    Who chooses       source: the interface, and seeded generators for the fixed cases; drawn: Hypothesis
    The strategies    suites: the one over drafts; public: the names below
    A run's cases     lists: the fixed ones and Hypothesis's, by number; engine runs `@given`; restriction filters them
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .public import arrays, axes, cases, chain_cases, invalid_cases, masks, paddings, shapes

__all__ = ["arrays", "axes", "cases", "chain_cases", "invalid_cases", "masks", "paddings", "shapes"]


def __getattr__(name: str) -> Any:
    # Commands that draw nothing use this package's other modules, and should not pay for importing Hypothesis.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from . import public

    return getattr(public, name)
