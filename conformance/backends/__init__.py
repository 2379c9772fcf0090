"""Adapters that put each runtime behind one interface. A runtime is imported only by `open_backend`."""

from .base import Backend, Crash, Invoke, MalformedOutputError
from .raw import read_raw_outputs
from .registry import Listing, canonical, catalogue, open_backend

__all__ = [
    "Backend",
    "Crash",
    "Invoke",
    "Listing",
    "MalformedOutputError",
    "canonical",
    "catalogue",
    "open_backend",
    "read_raw_outputs",
]
