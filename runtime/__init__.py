"""A small interpreter for TFLite and Circle models, built as a device runtime is."""

from .checking import MemoryFault
from .interpreter import Interpreter, gradients, run
from .planner import Placement, Plan

__all__ = ["Interpreter", "MemoryFault", "Placement", "Plan", "gradients", "run"]
