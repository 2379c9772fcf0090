"""Templates, each kept in a `templates` folder beside the code that fills it."""

from jinja2 import Environment, PackageLoader, StrictUndefined


def environment(package: str | None, *, html: bool = False) -> Environment:
    assert package is not None
    return Environment(
        loader=PackageLoader(package),
        autoescape=html,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
