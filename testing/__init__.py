"""opsieve in your own pytest and Hypothesis tests."""

from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from .assertions import assert_conforms

if TYPE_CHECKING:
    from .factories import corpus_tests, operator_tests

__all__ = ["assert_conforms", "corpus_tests", "operator_tests"]


def __getattr__(name: str) -> Any:
    # `assert_conforms` serves any test runner, so pytest is imported only for the names that need it.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if not find_spec("pytest"):
        raise ModuleNotFoundError(f"{name} needs pytest: pip install pytest", name="pytest")
    from . import factories

    return getattr(factories, name)
