"""The registry. Every kernel class in this folder is found by the operators that it names."""

import pkgutil
from collections.abc import Iterator, Mapping
from importlib import import_module
from types import MappingProxyType

from ..kernel import Kernel


def _discover() -> Iterator[tuple[str, type[Kernel]]]:
    for found in pkgutil.iter_modules(__path__):
        for member in vars(import_module(f"{__name__}.{found.name}")).values():
            if isinstance(member, type) and issubclass(member, Kernel):
                yield from ((operator, member) for operator in vars(member).get("operators", ()))


KERNELS: Mapping[str, type[Kernel]] = MappingProxyType(dict(_discover()))
