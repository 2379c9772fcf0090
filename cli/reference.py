"""The commands that look things up."""

import click


@click.command()
def backends() -> None:
    """List the runtimes that can be tested, and how to get the rest."""
    from ..conformance.backends.registry import list_backends
    from ..reports.manual.backends import backends_page
    from ..reports.manual.pages import show

    show(backends_page(list_backends()))


@click.command()
@click.argument("name", required=False)
def explain(name: str | None) -> None:
    """Print the specification of an operator, a rule or a feature.

    Without NAME, list the operators.
    """
    from ..reports.manual.explanation import explanation
    from ..reports.manual.pages import show

    show(explanation(name))


@click.command()
def header() -> None:
    """Print opsieve_driver.h, the C header of a pipe: driver."""
    from ..conformance.backends.pipe import HEADER

    click.echo(HEADER.read_text(), nl=False)


COMMANDS = (backends, explain, header)
