"""The specification: what each operator means, when it is valid, and what a case exercises."""

from .evaluation import UnspecifiedError, gradients, run
from .verdict import Verdict, judge

__all__ = ["UnspecifiedError", "Verdict", "gradients", "judge", "run"]
