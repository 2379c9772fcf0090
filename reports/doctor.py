"""What `doctor` prints."""

from collections.abc import Sequence

from ..conformance.doctor.checks import Remark
from .screen import Screen
from .text import counted, excerpt

_STYLES = {"ok": "green", "advice": "yellow", "mistake": "bold red", "not tried": "dim"}


def print_remarks(backend: str, remarks: Sequence[Remark]) -> None:
    screen = Screen()
    screen.line((backend, "bold"))
    for remark in remarks:
        screen.row(f"  {remark.level:11}", remark.text, lead_style=_STYLES[remark.level])
        if remark.remedy:
            screen.row(" " * 13, excerpt(remark.remedy, 6), "dim")
    if mistakes := sum(remark.level == "mistake" for remark in remarks):
        screen.row("", f"{counted(mistakes, 'mistake')}. A search would blame the kernels.", "bold red")
    elif remarks[0].level == "ok":
        screen.row("", "No mistake found. Go on with `opsieve check`.", "bold green")
