"""Paths as people type them, in settings and on the command line."""

from pathlib import Path

from ..errors import UsageError


def typed_path(text: str) -> Path:
    """The path, with a leading `~` or `~user` expanded. A shell does not do that in `--out=~/x`."""
    if "\0" in text:
        raise UsageError(f"{text!r}: a path cannot hold a NUL character")
    path = Path(text)
    if not text.startswith("~"):
        # `Path` drops the dot of `./~name`, which would then be expanded if it came through here again.
        return path.absolute() if str(path).startswith("~") else path
    try:
        return path.expanduser()
    except RuntimeError:
        raise UsageError(
            f"{text}: cannot find the home folder {path.parts[0]}; if that is a file's name, write ./{text}"
        ) from None
