"""Adapters that put each runtime behind one interface. A runtime is imported only by `registry.open_backend`."""

from .base import Backend, CompiledOnly, Crash, Invoke, MalformedOutputError

__all__ = ["Backend", "CompiledOnly", "Crash", "Invoke", "MalformedOutputError"]
