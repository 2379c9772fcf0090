from pathlib import Path

import click

from ...conformance.errors import UsageError
from .files import rewrite


@click.command()
@click.argument("docs", type=click.Path(file_okay=False, path_type=Path))
def main(docs: Path) -> None:
    """Bring the generated pages in the folder DOCS up to date, and name those that changed."""
    try:
        for path in rewrite(docs):
            click.echo(path)
    except UsageError as error:
        raise click.ClickException(str(error)) from None


if __name__ == "__main__":
    main()
