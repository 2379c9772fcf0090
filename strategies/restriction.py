"""What `--dtype` and `--without` leave of the cases.

The recipes draw only the allowed dtypes. Cases with an excluded feature are drawn, and then skipped.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import TypeVar

from ..model import Case, Graph
from ..model.dtypes import DTYPES, INTEGERS, PACKED, QUANTIZABLE
from ..oracle import judge
from ..oracle.evaluation import traces
from ..oracle.forms import reads_as
from ..oracle.graph_features import call_features
from ..oracle.registry import SPECS
from ..oracle.traits import value_traits
from ..oracle.vocabulary import FEATURES, closure
from .draft import Draft
from .values import awkward_values

T = TypeVar("T")

# The features with which a shape may be unknown until the model runs. `--static-shapes` leaves them out.
DYNAMIC_SHAPES = (
    "params.runtime", "shape.dynamic", "shape.unknown-rank", "range.runtime", "variable.resized", "if.shapes-differ",
    "while.resized",
)  # fmt: skip

_MAX_REJECTED = 1000  # cases in a row, before assuming that the restriction allows none


@dataclass(frozen=True)
class Restriction:
    dtypes: tuple[str, ...] = DTYPES
    without: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.excluded)

    @cached_property
    def types(self) -> tuple[str, ...]:
        """The dtypes that are left."""
        return tuple(name for name in self.dtypes if f"dtype.{name}" not in self.without)

    @cached_property
    def excluded(self) -> frozenset[str]:
        """The features that no case may have: those that are named, and those that imply one."""
        named = {*self.without, *(f"dtype.{name}" for name in DTYPES if name not in self.dtypes)}
        named |= {f"dtype.{name}" for name in PACKED if "dtype.int8" in named}  # they are drawn as kinds of int8
        return frozenset(feature for feature in FEATURES if not named.isdisjoint(closure([feature])))

    @property
    def text(self) -> str:
        """Such as "of int8 or uint8, with static shapes, without offset"."""
        parts = [f"of {' or '.join(self.dtypes)}"] if self.dtypes != DTYPES else []
        without = list(self.without)
        if set(DYNAMIC_SHAPES) <= set(without):
            parts.append("with static shapes")
            without = [feature for feature in without if feature not in DYNAMIC_SHAPES]
        if without:
            parts.append(f"without {' or '.join(without)}")
        return ", ".join(parts)

    def within(self, other: "Restriction") -> "Restriction":
        """The restriction that allows only what both allow."""
        dtypes = tuple(dtype for dtype in self.dtypes if dtype in other.dtypes)
        return Restriction(dtypes, tuple(dict.fromkeys((*self.without, *other.without))))

    def targets(self, features: Iterable[str]) -> tuple[str, ...]:
        """The features that are not excluded, and that the allowed dtypes can have."""
        beyond = self.excluded | _type_features(DTYPES) - _type_features(self.types)
        return tuple(feature for feature in features if beyond.isdisjoint(closure([feature])))

    def allows(self, draft: Draft) -> bool:
        if not self:
            return True
        inside = self.excluded.isdisjoint(draft.all_features)
        return inside and self._has_only_types(draft.case.graph) and (not draft.twin or self.allows(draft.twin))

    def allows_case(self, case: Case) -> bool:
        """`allows`, for a case that has no draft."""
        if not self:
            return True
        features = set(judge(case).features)
        for traced in traces(case):
            for operator, call_verdict in zip(case.graph.operators, traced.call_verdicts, strict=False):
                features.update(call_features(operator, [call_verdict]))
        return self.excluded.isdisjoint(features) and self._has_only_types(case.graph)

    def _has_only_types(self, graph: Graph) -> bool:
        """Features name only the first input's dtype, and an invalid case may have another anywhere."""
        # The types of these follow from the operator and its data.
        implied = set(reads_as(graph.operators, "parameter", "weights", "bias", "condition", "state"))
        implied.update(
            i for each in graph.operators if each.name == "WHILE" for i in (*each.inputs[-1:], *each.outputs[-1:])
        )
        idle = {index for each in graph.operators for index in each.intermediates}
        implied.update(index for each in graph.operators if _gives_no_data(each.name) for index in each.outputs)
        return all(
            ("int8" if tensor.dtype in PACKED else tensor.dtype) in self.types
            or (index in implied and tensor.dtype in (*INTEGERS, *PACKED, "bool"))
            for index, tensor in enumerate(graph.tensors)
            if tensor.dtype != "resource" and index not in idle
        )


UNRESTRICTED = Restriction()


def filtered(endless: Iterator[T], keep: Callable[[T], object]) -> Iterator[T]:
    """What `keep` accepts, until it has rejected many in a row."""
    while found := [*islice(filter(keep, islice(endless, _MAX_REJECTED)), 1)]:
        yield from found


def _gives_no_data(op: str) -> bool:
    """Whether its outputs are indices, sizes or the results of comparisons."""
    types = SPECS[op].types
    return op in ("ARG_MAX", "ARG_MIN", "SHAPE", "TOPK_V2") or bool(
        types and types.converts and SPECS[op].family == "broadcasting"
    )


def _type_features(dtypes: Iterable[str]) -> set[str]:
    """The dtype-dependent features that data of these dtypes can have."""
    found = {"quantized"} if any(dtype in QUANTIZABLE for dtype in dtypes) else set()
    return found.union(*(value_traits(role, awkward_values(dtype)) for dtype in dtypes for role in ("data", "fill")))
