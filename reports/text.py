"""Small pieces of prose, and making text from models and backends harmless."""

import re
from collections.abc import Iterable

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_LONGEST_ROW = 240


def visible(text: str) -> str:
    """Colour codes are dropped, and all that does not print, but for newlines, is spelled out: `\\x1b`."""
    text = _COLOUR.sub("", text).replace("\r\n", "\n").replace("\t", "    ")
    return text if text.isprintable() else "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def one_line(text: str, limit: int | None = None) -> str:
    line = " ".join(visible(text).split())
    return line if limit is None else _cut(line, limit)


def _cut(line: str, limit: int) -> str:
    return line if len(line) <= limit else line[: limit - 3] + "..."


def excerpt(text: str, lines: int) -> str:
    """The start and the end of a long message: a runtime may give the cause at either."""
    rows = [row.rstrip() for row in visible(text).split("\n") if row.strip()]
    if len(rows) > lines:
        tail = (lines - 1) // 2
        rows[lines - 1 - tail : len(rows) - tail] = [f"... {len(rows) - lines + 1:,} more lines ..."]
    return "\n".join(_cut(row, _LONGEST_ROW) for row in rows)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(words: Iterable[str], conjunction: str = "and", limit: int | None = None) -> str:
    """Such as "a, b and c"."""
    names = list(words)
    if limit is not None and len(names) > limit + 1:
        names[limit:] = [f"{len(names) - limit:,} more"]
    return f" {conjunction} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def duration(seconds: float) -> str:
    if seconds < 59.95:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"
