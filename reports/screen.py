"""Laying out text for a terminal or a pipe."""

import re
import textwrap

from rich.console import Console
from rich.text import Text

from .text import visible

_NARROWEST, _WIDEST = 60, 120
_UNBROKEN_SPACE = "\0"  # stands for a space at which a line is not to break
_SHORT_LIST = re.compile(r"\[[^\[\]]{1,24}\]|\([^()]{1,24}\)")


def wrapped(text: str, width: int) -> list[str]:
    """Lines break between words, but not inside a short index or shape."""
    lines = []
    for line in visible(text).split("\n"):
        glued = _SHORT_LIST.sub(lambda match: match[0].replace(" ", _UNBROKEN_SPACE), line)
        hang = "  " if "\n" in text else ""
        parts = textwrap.wrap(glued, width, subsequent_indent=hang, break_long_words=False, break_on_hyphens=False)
        lines += [part.replace(_UNBROKEN_SPACE, " ") for part in parts]
    return lines or [""]


class Screen:
    """Standard output. Everything that it prints goes through `visible`, and none of it is read as markup."""

    def __init__(self) -> None:
        self._console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
        self.width = min(max(self._console.width, _NARROWEST), _WIDEST)

    def line(self, *parts: str | tuple[str, str]) -> None:
        """Pieces of text, each with its style if it has one. The line is never broken."""
        text, encoding = Text(), self._console.encoding
        for part in parts:
            words, style = (part, "") if isinstance(part, str) else part
            text.append(
                visible(words).replace("\n", r"\n").encode(encoding, "backslashreplace").decode(encoding), style
            )
        text.rstrip()
        self._console.print(text)

    def row(self, lead: str, text: str, style: str = "", lead_style: str = "dim") -> None:
        """Text that wraps to the right of its lead."""
        for i, line in enumerate(wrapped(text, max(self.width - len(lead), _NARROWEST // 2))):
            self.line((" " * len(lead) if i else lead, lead_style), (line, style))

    def heading(self, text: str, style: str = "bold") -> None:
        dash = "─" if self._console.encoding.startswith("utf") else "-"
        self.line()
        self.line((f"{dash * 2} ", "dim"), (text, style), (f" {dash * (self.width - len(text) - 4)}", "dim"))
