"""`py:` backends: a user's Python function, or a class whose instances are loaded models."""

import sys
from collections.abc import Callable
from difflib import get_close_matches
from functools import partial
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from ...model import Format
from ...model.schema import schema
from ..errors import BackendError
from .base import Backend, Invoke

# A function built on these needs the schema's bindings. Any other is spared them, as they load LiteRT's library.
_MODEL_READERS = {"opsieve.oracle", "opsieve.runtime"}


def split_target(target: str) -> tuple[str, str]:
    """The module or file, and the function."""
    source, _, name = target.rpartition(":")
    if not source or not name.isidentifier():
        raise BackendError(f"py:{target} names no function: write py:MODULE:FUNCTION or py:FILE.py:FUNCTION")
    return source, name


def import_function(target: str, format: Format) -> tuple[Callable[..., Any], ModuleType, str]:
    """The function, its module, and the version that the module states."""
    source, name = split_target(target)
    module = _import_file(Path(source).expanduser()) if source.endswith(".py") else _import_module(source)
    if not callable(getattr(module, name, None)):
        nearest = get_close_matches(name, [key for key, value in vars(module).items() if callable(value)], n=1)
        advice = f"; did you mean {nearest[0]!r}?" if nearest else ""
        raise BackendError(f"{source} has no function {name!r}{advice}")
    if sys.modules.keys() & _MODEL_READERS:
        schema(format)  # imports the bindings now, rather than in every worker
    return getattr(module, name), module, str(getattr(module, "__version__", ""))


class Function(Backend):
    _protocol = "py"

    def __init__(self, target: str, format: Format) -> None:
        self.format = format
        self._run, module, self.version = import_function(target, format)
        self._keeps_state = keeps_state(self._run)
        gradients = getattr(self._run, "gradients", getattr(module, "gradients", None))
        if self._keeps_state and hasattr(self._run, "gradients"):
            self.gradients = lambda model, *arrays: self._run(model).gradients(*arrays)
        elif callable(gradients):
            self.gradients = gradients

    def load(self, model: bytes) -> Invoke:
        return loaded(self._run, model)


def keeps_state(target: Callable[..., Any]) -> bool:
    return isinstance(target, type) and hasattr(target, "invoke")


def loaded(target: Callable[..., Any], model: bytes) -> Invoke:
    invoke: Invoke = target(model).invoke if keeps_state(target) else partial(target, model)
    return invoke


def _search_first(folder: Path) -> None:
    if sys.path[:1] != [str(folder)]:
        sys.path.insert(0, str(folder))


def _import_module(name: str) -> ModuleType:
    _search_first(Path.cwd())
    return import_module(name)


def _import_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise BackendError(f"there is no file {path}")
    path = path.resolve()
    _search_first(path.parent)
    # Under its own name, so that siblings that import it get the same module, unless that name is taken.
    name = f"_opsieve_{path.stem}" if path.stem in sys.modules else path.stem
    spec = spec_from_file_location(name, path)
    assert spec is not None and spec.loader is not None
    module = sys.modules[name] = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
