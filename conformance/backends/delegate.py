"""`delegate:` backends: an external delegate's shared library, in LiteRT's interpreter."""

import os
import shlex
import weakref
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import BackendError
from .litert import Delegated, declined
from .program import split_words

_EXAMPLE = "an example is delegate:./libmine.so precision=high"
_UNDONE = "after delegate application failure"  # LiteRT's words when a delegate fails on a graph


class Plugin(NamedTuple):
    """The arguments of LiteRT's `load_delegate`."""

    library: str
    options: dict[str, str]

    def __str__(self) -> str:
        return shlex.join([self.library, *map("=".join, self.options.items())])


def split_delegate(target: str) -> Plugin:
    library, *words = split_words("delegate", target) or [""]
    if not library:
        raise BackendError(f"delegate: names no library; {_EXAMPLE}")
    options: dict[str, str] = {}
    for word in words:
        key, equals, value = word.partition("=")
        if not (key and equals):
            raise BackendError(f"the delegate's option {word!r} is not KEY=VALUE; {_EXAMPLE}")
        if key in options:
            raise BackendError(f"the delegate's option {key!r} is given twice")
        options[key] = value
    # The loader does not look for a bare name in the current folder, but only among the system's libraries.
    path = Path(library).expanduser()
    return Plugin(str(path.absolute()) if path.is_file() else library, options)


class External(Delegated):
    """Only workers load the library, since a connection to a GPU or an NPU does not survive a fork."""

    _delegate_name = "the delegate"

    def __init__(self, target: str) -> None:
        super().__init__("ai_edge_litert.interpreter", "BUILTIN_WITHOUT_DEFAULT_DELEGATES")
        self._plugin = split_delegate(target)
        self.version = metadata.version("ai-edge-litert")

    def _interpreter(self, model: bytes) -> Any:
        if not self._allows_fallback and self._crashes_litert(model):
            raise NotImplementedError("LiteRT crashes on this model without the delegate")
        delegate = self._create()
        interpreter = super()._interpreter(model)
        native = interpreter._interpreter
        weakref.finalize(native, lambda _: None, delegate)  # a delegate must outlive the kernels that it made
        try:
            native.ModifyGraphWithDelegate(delegate._get_native_delegate_pointer())
        except RuntimeError as error:
            # Otherwise LiteRT kept the graph from the delegate, as for a dynamic tensor. That is a fallback.
            if _UNDONE in str(error):
                raise
        return interpreter

    def _crashes_litert(self, model: bytes) -> bool:
        """LiteRT prepares its own kernels before it asks the delegate. A crash there must not be blamed on that."""
        if not (child := os.fork()):
            try:
                super()._interpreter(model).allocate_tensors()
            finally:
                os._exit(0)
        return os.waitpid(child, 0)[1] != 0

    def _create(self) -> Any:
        library, options = self._plugin
        try:
            return self._module.Delegate(library, options)
        except OSError as error:
            cause = str(error).removeprefix(f"{library}: ")
        except AttributeError:
            cause = "it does not export tflite_plugin_create_delegate"
        except ValueError as error:
            cause = str(error).strip() or "tflite_plugin_create_delegate returned NULL, and gave no reason"
        raise BackendError(f"cannot load the delegate {self._plugin}: {cause}")

    def _is_delegate_error(self, error: Exception, native: Any) -> bool:
        return _UNDONE in str(error) or (native is not None and native.NumNodes() > 0 and not declined(native))
