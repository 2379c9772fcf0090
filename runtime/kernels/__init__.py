"""The registry. Every kernel class in this folder is found by the operators that it names.

A kernel declares its inputs in `ports`, and reads its options in `load`. Its base class decides what is left to write:

    Relabelling   the output is the input under another shape    configure
    Selection     the outputs are windows on the input           configure
    Assembly      the inputs are windows on the output           configure
    Kernel        data moves in any other way                    configure, execute, backward
    Elementwise   a function of each element                     function or plain; a quantized table follows
    Pairwise      two operands are broadcast                     function; prepare and quantized to rescale
    Weighted      data is multiplied by weights                  configure, products
    Arithmetic    the output is computed in any other way        configure, plain; prepare and quantized to rescale
    Recurrent     state is carried through time                  due_types, due_shapes, advance
    Dynamic       only running it tells its shapes               prepare, run

To try a variant of a kernel, subclass it, and give `Interpreter` `kernels={**KERNELS, "TRANSPOSE": Variant}`.
"""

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
