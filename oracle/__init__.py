"""The specification: what each operator means, when it is valid, and what a case exercises."""

from .bounds import Bounds
from .evaluation import UnspecifiedError, gradients, run
from .verdict import Verdict, judge

__all__ = ["Bounds", "UnspecifiedError", "Verdict", "gradients", "judge", "run"]
