"""From the name of a backend to the backend."""

import re
from collections.abc import Callable
from difflib import get_close_matches
from importlib import import_module, metadata
from typing import NamedTuple

from packaging.version import Version

from ...model import Format
from ...model.graph import FORMATS
from ..errors import BackendError
from .base import Backend, describe
from .command import RUN_FILES, Command, check_command
from .delegate import External, split_delegate
from .function import Function, split_target
from .pipe import Pipe, split_pipe
from .schemes import SCHEMES, split_scheme
from .tools import COMPILE_FILES, REWRITE_FILES, Compiler, Rewriter

ENTRY_POINT_GROUP = "opsieve.backends"


class Listing(NamedTuple):
    """One line of `opsieve backends`."""

    name: str
    summary: str
    version: str | None  # None: not installed
    install: str  # the command that gets it


class _Package(NamedTuple):
    distributions: tuple[str, ...]  # any one of them will do
    install: str
    oldest: str = ""  # the first version that its adapter works with

    def version(self) -> str | None:
        for name in self.distributions:
            try:
                return metadata.version(name)
            except metadata.PackageNotFoundError:
                continue
        return None


class _BuiltIn(NamedTuple):
    summary: str
    package: _Package
    module: str
    factory: str
    arguments: tuple[str, ...] = ()


_OPSIEVE = _Package(("opsieve",), "pip install .")
_TENSORFLOW = _Package(("tensorflow-cpu", "tensorflow"), "pip install .")
_LITERT = _Package(("ai-edge-litert",), "pip install .")
_TFLM = _Package(("tflite-micro",), 'pip install ".[tflm]"', "0.dev20260925222358")
_ONERT = _Package(("onert",), 'pip install ".[onert]"')

RESOLVERS = {"": "BUILTIN_WITHOUT_DEFAULT_DELEGATES", "-ref": "BUILTIN_REF", "-xnnpack": "BUILTIN"}  # by suffix
_KERNELS = (
    ("", "builtin kernels", "Lite"),
    ("-ref", "reference kernels", "Lite"),
    ("-xnnpack", "XNNPACK delegate", "Xnnpack"),
)
_BUILT_IN = {
    "runtime": _BuiltIn("opsieve's own interpreter, with memory checks", _OPSIEVE, "runtime", "Runtime"),
    **{
        name + suffix: _BuiltIn(f"{title}, {kernels}", package, "litert", factory, (module, RESOLVERS[suffix]))
        for name, title, package, module in (
            ("tflite", "TensorFlow Lite", _TENSORFLOW, "tensorflow.lite.python.interpreter"),
            ("litert", "LiteRT", _LITERT, "ai_edge_litert.interpreter"),
        )
        for suffix, kernels, factory in _KERNELS
    },
    "litert-compiled": _BuiltIn("LiteRT's CompiledModel API, CPU accelerator", _LITERT, "compiled_model", "Compiled"),
    "tensorflow": _BuiltIn("TensorFlow's eager ops, a check on the oracle", _TENSORFLOW, "eager", "Eager"),
    "tflm": _BuiltIn("TensorFlow Lite Micro", _TFLM, "tflm", "Micro"),
    "onert": _BuiltIn("Samsung's ONE runtime, CPU backend", _ONERT, "nnfw", "Onert"),
    "onert-python": _BuiltIn("the same, allocating outputs as its Python binding does", _ONERT, "nnfw", "OnertPython"),
}
_RUNNERS: dict[str, Callable[[str, Format], Backend]] = {"py": Function, "cmd": Command, "pipe": Pipe}
_SPLITTERS: dict[str, Callable[[str], object]] = {"py": split_target, "pipe": split_pipe, "delegate": split_delegate}
_TOOLS = {"rewrite": Rewriter, "compile": Compiler}
_PLACEHOLDERS = {"": RUN_FILES, "rewrite": REWRITE_FILES, "compile": COMPILE_FILES}
_NAMED = re.compile(r"([^:=]*)=(.*)", re.DOTALL)
_SHORT_NAME = re.compile(r"[a-z0-9][a-z0-9_.-]{0,39}")


def split_name(spec: str) -> tuple[str, str]:
    """What reports and profiles call a backend, and the spec without its short name. They are one if it has none."""
    named = _NAMED.fullmatch(spec)
    return (named[1].strip().lower(), named[2].strip()) if named else (spec, spec)


def name_of(spec: str) -> str:
    return split_name(spec)[0]


def is_built_in(name: str) -> bool:
    return name in _BUILT_IN


def canonical(spec: str) -> str:
    """The standard spelling of a backend's spec, checked as far as is possible without importing it."""
    if not _NAMED.fullmatch(spec):
        return _unnamed(spec)
    name, rest = split_name(spec)
    if not _SHORT_NAME.fullmatch(name):
        raise BackendError(f"{name!r} cannot name a backend: use up to 40 letters, digits, '.', '_' and '-'")
    if name in _BUILT_IN or name in _plug_ins():
        raise BackendError(f"there is a backend called {name} already; choose another short name")
    if ":" not in (rest := _unnamed(rest)):
        raise BackendError(f"{rest} has a name already; a short one is for py:, cmd:, pipe: and delegate: backends")
    return f"{name}={rest}"


def _unnamed(spec: str) -> str:
    scheme, target = split_scheme(spec)
    if scheme:
        if scheme.protocol == "cmd":
            check_command(scheme._replace(format="tflite").text, target, _PLACEHOLDERS[scheme.task])
        else:
            _SPLITTERS[scheme.protocol](target)
        return f"{scheme.text}:{target}"
    name, colon, _ = spec.strip().lower().partition(":")
    if colon:
        raise _unknown(spec, f"{name}:", [f"{scheme.text}:" for scheme in SCHEMES])
    if name in _BUILT_IN or name in _plug_ins():
        return name
    raise _unknown(spec, name, [*_BUILT_IN, *_plug_ins()])


def open_backend(spec: str) -> Backend:
    """Import a backend into this process. `opsieve.conformance.isolation.Sandbox` does so in another."""
    shown, spec = split_name(canonical(spec))
    scheme, target = split_scheme(spec)
    try:
        if scheme and scheme.task:
            return _TOOLS[scheme.task](scheme, target)
        if scheme and scheme.protocol == "delegate":
            return External(target)
        if scheme:
            return _RUNNERS[scheme.protocol](target, scheme.format)
        return _open_built_in(_BUILT_IN[spec]) if spec in _BUILT_IN else _open_plug_in(_plug_ins()[spec])
    except (Exception, SystemExit) as error:
        cause = str(error) if isinstance(error, BackendError) else describe(error)
        if spec in _BUILT_IN and isinstance(error, ImportError):
            cause += f"\nTo install it, run this in a checkout of opsieve: {_BUILT_IN[spec].package.install}"
        raise BackendError(f"cannot open the backend {shown}: {cause}") from error


def list_backends() -> list[Listing]:
    """The built-in backends, then the plug-ins. None of them is imported."""
    versions = {package: _version(package) for package in {entry.package for entry in _BUILT_IN.values()}}
    listings = [
        Listing(name, entry.summary, versions[entry.package], entry.package.install)
        for name, entry in _BUILT_IN.items()
    ]
    for name, point in sorted(_plug_ins().items()):
        assert point.dist is not None
        summary = point.dist.metadata.json.get("summary") or f"plug-in from {point.dist.name}"
        listings.append(Listing(name, str(summary), point.dist.version, f"pip install {point.dist.name}"))
    return listings


def _version(package: _Package) -> str | None:
    # A checkout that is merely on the path has no metadata, but is plainly there.
    return package.version() or ("unknown" if package is _OPSIEVE else None)


def _plug_ins() -> dict[str, metadata.EntryPoint]:
    points = metadata.entry_points(group=ENTRY_POINT_GROUP)
    return {point.name.lower(): point for point in points if point.name.lower() not in _BUILT_IN}


def _open_built_in(entry: _BuiltIn) -> Backend:
    package, version = entry.package, _version(entry.package) or ""
    if package.oldest and version and Version(version) < Version(package.oldest):
        raise ImportError(f"{package.distributions[0]} {version} is too old: opsieve needs {package.oldest} or later")
    backend: Backend = getattr(import_module(f".{entry.module}", __package__), entry.factory)(*entry.arguments)
    backend.version = version
    return backend


def _open_plug_in(point: metadata.EntryPoint) -> Backend:
    backend = point.load()
    if callable(backend) and not isinstance(backend, Backend):
        backend = backend()
    if not isinstance(backend, Backend):
        raise BackendError(f"{point.value} gave a {type(backend).__name__}, not an instance of a Backend subclass")
    if backend.format not in FORMATS:
        raise BackendError(f"its format is {backend.format!r}, but must be 'tflite' or 'circle'")
    if not backend.version and point.dist:
        backend.version = point.dist.version
    return backend


def _unknown(spec: str, name: str, names: list[str]) -> BackendError:
    nearest = get_close_matches(name, names, n=1)
    forms = ["py:MODULE:FUNCTION", "cmd:COMMAND", "pipe:COMMAND", "delegate:LIBRARY"]
    choices = ", ".join([*_BUILT_IN, *_plug_ins(), *forms])
    advice = f"did you mean {nearest[0]!r}?" if nearest else f"choose from {choices}"
    return BackendError(f"unknown backend {spec!r}: {advice}")
