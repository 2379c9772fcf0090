"""The `opsieve` command. Its modules import the rest only once a command runs, so that `--help` is quick."""

from .main import main

__all__ = ["main"]
