"""The part of a backend's spec before the colon, such as `cmd+rewrite+circle`."""

from typing import Literal, NamedTuple

from ...model.graph import FORMATS, Format


class Scheme(NamedTuple):
    protocol: Literal["py", "cmd", "pipe", "delegate"]
    task: Literal["", "rewrite", "compile"] = ""  # empty: it runs the model
    format: Format = "tflite"

    @property
    def text(self) -> str:
        return "+".join(filter(None, [self.protocol, self.task, "circle" if self.format == "circle" else ""]))


_KINDS = (
    *(Scheme("py"), Scheme("py", "rewrite"), Scheme("py", "compile")),
    *(Scheme("cmd"), Scheme("cmd", "rewrite"), Scheme("cmd", "compile")),
    Scheme("pipe"),
)
SCHEMES = (*(kind._replace(format=format) for kind in _KINDS for format in FORMATS), Scheme("delegate"))


def split_scheme(spec: str) -> tuple[Scheme | None, str]:
    """Of a spec without a short name: its scheme, whose words may be in any order, and what follows the colon."""
    head, colon, rest = spec.partition(":")
    words = sorted(head.strip().lower().split("+")) if colon else []
    return next((scheme for scheme in SCHEMES if sorted(scheme.text.split("+")) == words), None), rest.strip()
