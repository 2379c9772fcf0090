"""A page's content, and its two forms: Markdown, and the terminal."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

from .. import markup
from ..screen import Screen

_UNCUT = 10**6  # a manual leaves nothing out
_WIDEST_TERM = 44


class Code(NamedTuple):
    text: str


class Link(NamedTuple):
    text: str
    link: str


Span: TypeAlias = str | Code | Link
Prose: TypeAlias = Span | list[Span]


class Heading(NamedTuple):
    level: int
    prose: Prose


class Paragraph(NamedTuple):
    prose: Prose


class CodeBlock(NamedTuple):
    text: str


class Table(NamedTuple):
    heads: Sequence[str]
    rows: Sequence[Sequence[Prose]]


Block: TypeAlias = Heading | Paragraph | CodeBlock | Table
Page: TypeAlias = list[Block]


def joined(spans: Iterable[Span], separator: str) -> list[Span]:
    return [part for span in spans for part in (separator, span)][1:]


def section(level: int, title: Prose, blocks: Iterable[Block]) -> Page:
    """Nothing, if it has no content."""
    content = [block for block in blocks if not isinstance(block, Table) or block.rows]
    return [Heading(level, title), *content] if content else []


def _spans(prose: Prose) -> list[Span]:
    return prose if isinstance(prose, list) else [prose]


def markdown(page: Page) -> str:
    return markup.document(*map(_block, page))


def _block(block: Block) -> str:
    if isinstance(block, Table):
        return markup.table(block.heads, ([_inline(cell) for cell in row] for row in block.rows), _UNCUT)
    if isinstance(block, CodeBlock):
        return markup.fenced(block.text, "python")
    return ("#" * block.level + " " if isinstance(block, Heading) else "") + _inline(block.prose)


def _inline(prose: Prose) -> str:
    return "".join(map(_span, _spans(prose)))


def _span(span: Span) -> str:
    if isinstance(span, str):  # escaping trims the spaces that part it from its neighbours
        text = markup.escaped(span, _UNCUT)
        text = text if text[:1].isdigit() else re.sub(r"(?<=\d)\\([.)])", r"\1", text)  # only a start can be a list
        return (" " if span.startswith(" ") else "") + text + (" " if text and span.endswith(" ") else "")
    if isinstance(span, Code):
        return markup.code(span.text, _UNCUT)
    return f"[{markup.escaped(span.text, _UNCUT)}]({span.link})"


def plain(prose: Prose) -> str:
    return "".join(span if isinstance(span, str) else span.text for span in _spans(prose))


def show(page: Page) -> None:
    screen = Screen()
    for before, block in zip([None, *page], page, strict=False):
        if isinstance(block, Heading) and block.level == 2:
            screen.heading(plain(block.prose))
            continue
        if before and not (isinstance(before, Heading) and before.level != 2):
            screen.line()
        if isinstance(block, Table):
            _show_table(screen, block)
        elif isinstance(block, CodeBlock):
            for line in block.text.split("\n"):
                screen.line((f"    {line}", "cyan"))
        else:
            screen.row("", plain(block.prose), "bold" if isinstance(block, Heading) else "")


def _show_table(screen: Screen, table: Table) -> None:
    """The last column wraps."""
    rows = [[plain(cell) for cell in row] for row in (table.heads, *table.rows)]
    widths = [min(max(map(len, column)), _WIDEST_TERM) for column in zip(*rows, strict=True)]
    for number, (*terms, text) in enumerate(rows):
        lead = "  " + "".join(f"{term:{width}}  " for term, width in zip(terms, widths, strict=False))
        screen.row(lead, text, "" if number else "dim", "" if number else "dim")
