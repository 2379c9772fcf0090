"""What docs/stability.md promises to keep. The lists beside this file may gain names and optional parameters."""

import dataclasses
import inspect
from importlib import import_module
from pathlib import Path

import click

from opsieve.cli.main import opsieve
from opsieve.conformance.results import KINDS, SUITES
from opsieve.oracle.vocabulary import FEATURES, RULES
from support.paths import DOCS

PACKAGES = ("cli", "conformance", "model", "oracle", "reports", "runtime", "strategies", "testing")
FOR_PLUG_INS = ("Backend", "CompiledOnly", "Crash", "Invoke", "MalformedOutputError")
ONLY_RETURNED = ("oracle.Verdict", "oracle.Bounds")
MEMBERS = {
    "model.Case": "graph feeds output_gradients inputs model",
    "model.Quantization": "per_tensor",
    "model.Tensor": "constant array",
    "oracle.Verdict": "status rule detail expected features convertible beyond_tflite bounds",
    "oracle.Bounds": "low high admits",
    "runtime.Interpreter": "invoke gradients",
    "conformance.backends.Backend": "load format version profile reinvokes checks_models forks",
}


def promised(name):
    return set(Path(__file__).with_name(name).read_text().splitlines())


def described(name, thing):
    """A name, with its parameters if users call it: their order, and which are optional or keyword-only."""
    record = isinstance(thing, type) and (dataclasses.is_dataclass(thing) or issubclass(thing, tuple))
    if not (inspect.isroutine(thing) or record or name == "runtime.Interpreter") or name in ONLY_RETURNED:
        return name
    words = [
        "*" * (p.kind == p.KEYWORD_ONLY) + p.name + "=" * (p.default is not p.empty)
        for p in inspect.signature(thing).parameters.values()
        if p.name != "self"
    ]
    return f"{name}({', '.join(words)})"


def python_surface():
    exported = {package: getattr(import_module(f"opsieve.{package}"), "__all__", ()) for package in PACKAGES}
    for package, names in (exported | {"conformance.backends": FOR_PLUG_INS}).items():
        for name in names:
            path, thing = f"{package}.{name}", getattr(import_module(f"opsieve.{package}"), name)
            yield described(path, thing)
            for member in MEMBERS.get(path, "").split():
                if hasattr(thing, member) or member in inspect.get_annotations(thing):
                    yield described(f"{path}.{member}", getattr(thing, member, None))


def command_line():
    for name, command in opsieve.commands.items():
        yield " ".join([name, *(p.name.upper() for p in command.params if isinstance(p, click.Argument))])
        yield from (f"{name} {flag}" for p in command.params if isinstance(p, click.Option) for flag in p.opts)


def vocabulary():
    for what, names in {"feature": FEATURES, "rule": RULES, "kind": KINDS, "suite": SUITES}.items():
        yield from (f"{what} {name}" for name in names)


def test_the_python_api_is_the_promised_one():
    assert set(python_surface()) == promised("python.txt")


def test_the_commands_and_flags_are_the_promised_ones():
    assert set(command_line()) == promised("commands.txt")


def test_no_name_that_a_profile_may_hold_is_gone():
    assert promised("names.txt") - set(vocabulary()) == set()


def test_every_flag_is_documented():
    docs = "".join(page.read_text() for page in DOCS.glob("*.md"))
    assert {word for line in command_line() for word in line.split() if word[0] == "-" and word not in docs} == set()
