"""What `opsieve backends` prints."""

from collections.abc import Sequence

from ...conformance.backends.registry import Listing
from .pages import Page, Paragraph, Table, section

_OWN = (
    ("py:MODULE:FUNCTION", "a Python function, run(model, inputs), that returns the outputs"),
    ("py:MODULE:CLASS", "a Python class that keeps a model loaded: CLASS(model).invoke(inputs)"),
    ("py:FILE.py:FUNCTION", "either, from a file"),
    ("cmd:COMMAND", "a program; COMMAND holds {model}, {input_prefix} and {output_prefix}"),
    ("pipe:COMMAND", "a program that stays running, built on what `opsieve header` prints"),
    ("delegate:LIBRARY KEY=VALUE ...", "a LiteRT external delegate's shared library, with its options"),
    ("py+rewrite:FILE.py:FUNCTION", "a converter or optimiser, from the bytes of a model to those of another"),
    ("cmd+rewrite:COMMAND", "the same, as a program; COMMAND holds {model} and {output}"),
    ("py+compile:, cmd+compile:", "a compiler that cannot run what it makes; it is given only the model"),
    ("py+circle:, cmd+circle:, pipe+circle:, ...", "any but a delegate, given Circle files in place of TFLite ones"),
)


def backends_page(listings: Sequence[Listing]) -> Page:
    installed = [(each.name, each.version, each.summary) for each in listings if each.version is not None]
    missing = [(each.name, each.install, each.summary) for each in listings if each.version is None]
    return [
        Paragraph("Choose a backend with -b, as in: opsieve check -b litert"),
        *section(2, "Installed", [Table(("Name", "Version", "Runs"), installed)]),
        *section(2, "Not installed", [Table(("Name", "In opsieve's checkout, run", "Runs"), missing)]),
        *section(2, "Your own", [Table(("Form", "Runs"), _OWN)]),
    ]
