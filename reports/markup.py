"""Writing Markdown in which text stays text."""

import re
from collections.abc import Iterable, Sequence

from .text import one_line, visible

_MOST_BULLETS = 50
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
# An underscore within a word means nothing, and operators' names are full of them.
_ACTIVE = re.compile(r"[&<>\\`*\[\]|~#$@]|(?<![^\W_])_|_(?![^\W_])|^[-+=]|(?<=\d)[.)](?= |$)|:(?=//)")


def escaped(text: str, limit: int = 400) -> str:
    return _ACTIVE.sub(lambda match: _ENTITIES.get(match[0], f"\\{match[0]}"), one_line(text, limit))


def code(text: str, limit: int = 400) -> str:
    line = one_line(text, limit)
    pad = " " if "`" in line else ""
    return f"{_ticks(line, 1)}{pad}{line}{pad}{_ticks(line, 1)}" if line else ""


def fenced(text: str, language: str = "text") -> str:
    body = visible(text)
    return f"{_ticks(body, 3)}{language}\n{body}\n{_ticks(body, 3)}"


def _ticks(text: str, fewest: int) -> str:
    return "`" * max([fewest, *(len(run) + 1 for run in re.findall("`+", text))])


def table(heads: Sequence[str], rows: Iterable[Sequence[str | int]], most: int = 100) -> str:
    """Cells are Markdown already. Numbers go to the right."""
    body = list(rows)
    if not body:
        return ""
    rule = ["---:" if isinstance(cell, int) else "---" for cell in body[0]]
    lines = [" | ".join(map(_cell, row)) for row in (heads, rule, *body[:most])]
    return "\n".join(f"| {line} |" for line in lines) + _rest(len(body) - most)


def _cell(cell: str | int) -> str:
    # A table is cut into cells before anything else is read, so even in code a bar needs its backslash.
    if isinstance(cell, int):
        return f"{cell:,}"
    return re.sub(r"(\\*)\|", lambda match: match[0] if len(match[1]) % 2 else f"{match[1]}\\|", cell)


def bullets(entries: Iterable[str]) -> str:
    lines = [f"- {entry}" for entry in entries]
    return "\n".join(lines[:_MOST_BULLETS]) + _rest(len(lines) - _MOST_BULLETS)


def _rest(count: int) -> str:
    return f"\n\nAnd {count:,} more." if count > 0 else ""


def section(heading: str, *passages: str) -> str:
    """Nothing, if it has no content."""
    return "\n\n".join(filter(None, [f"### {heading}", *passages])) if any(passages) else ""


def folded(label: str, body: str) -> str:
    return f"<details><summary>{label}</summary>\n\n{body}\n\n</details>" if body else ""


def document(*passages: str) -> str:
    return "\n\n".join(filter(None, passages)) + "\n"
