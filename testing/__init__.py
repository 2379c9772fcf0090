"""opsieve in your own pytest and Hypothesis tests."""

from .asserting import assert_conforms
from .collecting import corpus_tests, operator_tests

__all__ = ["assert_conforms", "corpus_tests", "operator_tests"]
