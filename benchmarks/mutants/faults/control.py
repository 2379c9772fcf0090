"""IF, WHILE and composites: copying to and from subgraphs, counting iterations, and a delegate's own kernels."""

from collections.abc import Sequence
from typing import Any, ClassVar
from weakref import WeakKeyDictionary

import numpy as np
from flatbuffers import flexbuffers

from opsieve.model import Array, Graph, Tensor
from opsieve.runtime.dynamic import Session
from opsieve.runtime.kernels.control import Composite, If, While

from ..mutant import mutant
from ..recurrent_witness import signal
from ..subgraph_witness import (
    ATTENTION,
    RMS_NORM,
    Step,
    add,
    assign,
    attention,
    branching,
    call,
    composite,
    constant,
    handle,
    if_else,
    looping,
    program,
    read,
    rms_norm,
)
from ..witness import Value, data, fed, floats, ramp
from .shared import without_tail
from .variables import VARIABLES

COMPOSITE = "STABLEHLO_COMPOSITE"


def _same(*inputs: Value) -> list[Value]:
    return list(inputs)


def _doubled(x: Value) -> list[Value]:
    return [add(x, x)]


def _joined(x: Value) -> list[Value]:
    """A vector twice over."""
    return call("CONCATENATION", [x, x], [Tensor("float32", (2 * x.tensor.size,), signature=(-1,))], axis=0)


def _store_if(condition: Value, x: Value) -> list[Step]:
    results = if_else(condition, [x], lambda y: [assign(handle(), add(y, y)), y], _same)
    return [assign(handle(), x), *results, read(handle(), x)]


def _unwritten(like: Array) -> Array:
    return np.zeros_like(like)


class _Branching(If):
    """Has a place for faults in what is copied out of the branch."""

    def copied(self, branch: Graph, outputs: list[Array]) -> list[Array]:
        raise NotImplementedError

    def run(self, condition: Array, *inputs: Array) -> list[Array]:
        return self.copied(self.then if self.is_true(condition) else self.otherwise, super().run(condition, *inputs))


@mutant("IF", branching([True, False], [data(1)], _doubled, _same))
class IfKeepsFirstBranch(If):
    """Chooses its branch once, though the condition may be fed."""

    first: bool | None = None

    def is_true(self, condition: Array) -> bool:
        if self.first is None:
            self.first = super().is_true(condition)
        return self.first


@mutant(f"IF {VARIABLES}", program([fed(np.False_), data(1)], _store_if))
class IfRunsBothBranches(If):
    """Runs both branches and selects a result, so that the other one's assignments happen too."""

    def run(self, condition: Array, *inputs: Array) -> list[Array]:
        then, otherwise = (self.session.call(branch, inputs) for branch in (self.then, self.otherwise))
        return then if self.is_true(condition) else otherwise


@mutant("IF", branching([False], [data(1)], _doubled, _joined))
class IfSizesOutputsByThenBranch(_Branching):
    """Gives its outputs the fixed shapes of the then branch, whichever runs."""

    def copied(self, branch: Graph, outputs: list[Array]) -> list[Array]:
        declared = (self.then.tensors[index] for index in self.then.outputs)
        return [
            y if t.signature or t.any_rank else np.resize(y, t.shape) for y, t in zip(outputs, declared, strict=True)
        ]


@mutant("IF", branching([False], [data(1)], _doubled, _same))
class IfSkipsPassedInput(_Branching):
    """Points a branch's outputs at its own buffers, so that nothing writes one that is also an input."""

    def copied(self, branch: Graph, outputs: list[Array]) -> list[Array]:
        return [_unwritten(y) if i in branch.inputs else y for i, y in zip(branch.outputs, outputs, strict=True)]


@mutant("IF", branching([True], [data(1)], lambda x: _doubled(x) * 2, lambda x: [x, x]))
class IfFillsRepeatedOutputOnce(_Branching):
    """Binds a tensor that a branch lists twice to the last of its outputs alone."""

    def copied(self, branch: Graph, outputs: list[Array]) -> list[Array]:
        return [_unwritten(y) if branch.outputs[i] in branch.outputs[i + 1 :] else y for i, y in enumerate(outputs)]


@mutant("IF", branching([False], [fed(1), fed(2)], lambda x, _: _doubled(x), lambda _, y: _doubled(y)))
class IfCopiesWhatThenBranchReads(If):
    """Saves copying the inputs that the then branch does not use, even when the else branch runs."""

    def run(self, condition: Array, *inputs: Array) -> list[Array]:
        used = {*self.then.outputs, *(index for operator in self.then.operators for index in operator.inputs)}
        pairs = zip(self.then.inputs, inputs, strict=True)
        return super().run(condition, *(x if index in used else _unwritten(x) for index, x in pairs))


@mutant("WHILE", looping(0, [data(1)], _doubled))
class WhileRunsBodyFirst(While):
    """Is a do-while loop."""

    def run(self, *inputs: Array) -> list[Array]:
        return super().run(*self.iterate(inputs))


@mutant("WHILE", looping(0, [data(1)], _doubled))
class WhileWritesOutputsOnlyInBody(While):
    """Copies to its outputs after each iteration, and so not at all if there is none."""

    def run(self, *inputs: Array) -> list[Array]:
        if not self.goes_on(inputs):
            return list(map(_unwritten, inputs))
        return super().run(*self.iterate(inputs))


@mutant("WHILE", looping(1, [fed(1), fed(2)], lambda x, y: [y, x]))
class WhileCopiesBackInPlace(While):
    """Copies the body's outputs over its inputs one by one, though a later output may be an earlier input."""

    def iterate(self, carried: Sequence[Array]) -> list[Array]:
        results = super().iterate(carried)
        for place, index in enumerate(self.body.outputs):
            if index in self.body.inputs[:place]:
                results[place] = results[self.body.inputs.index(index)]
        return results


@mutant("WHILE", looping(1, [fed(1), fed(2)], lambda x, _: [add(x, x), x]))
class WhileTakesPassedInputAsUnchanged(While):
    """Skips the copy of an output that is any of the body's inputs, not only the one in its own place."""

    def iterate(self, carried: Sequence[Array]) -> list[Array]:
        triples = zip(self.body.outputs, carried, super().iterate(carried), strict=True)
        return [old if index in self.body.inputs else new for index, old, new in triples]


@mutant("WHILE", looping(1, [fed(1)], lambda _: [constant(7)]))
class WhileSkipsConstantOutput(While):
    """Lets the body write straight into the loop's tensors, so that a constant output never gets there."""

    def iterate(self, carried: Sequence[Array]) -> list[Array]:
        triples = zip(self.body.outputs, carried, super().iterate(carried), strict=True)
        return [new if self.body.tensors[index].data is None else old for index, old, new in triples]


@mutant("WHILE", looping(2, [data(1)], _doubled))
class WhileReturnsWrongBuffer(While):
    """Alternates between two buffers, and after any iteration returns the one that the first wrote."""

    def run(self, *inputs: Array) -> list[Array]:
        carried, odd, count = list(inputs), list(inputs), 0
        while self.goes_on(carried):
            carried, count = self.iterate(carried), count + 1
            odd = carried if count % 2 else odd
        return odd


@mutant("WHILE", looping(2, [fed(ramp(1), ramp(2))], _joined))
class WhileResizesOnlyOnce(While):
    """Resizes its tensors after the first iteration, and takes the shapes as settled from then on."""

    def run(self, *inputs: Array) -> list[Array]:
        if not self.goes_on(inputs):
            return list(inputs)
        carried = self.iterate(inputs)
        while self.goes_on(carried):
            carried = [np.resize(new, old.shape) for old, new in zip(carried, self.iterate(carried), strict=True)]
        return carried


@mutant("WHILE", looping(1, [fed(ramp(1), ramp(2))], _joined))
class WhileKeepsInputShapes(While):
    """Gives each output the shape of its input, though the body may have changed it."""

    def run(self, *inputs: Array) -> list[Array]:
        return [np.resize(y, x.shape) for x, y in zip(inputs, super().run(*inputs), strict=True)]


@mutant("WHILE", looping(1, [data(1)], _doubled))
class WhileTestsStaleValues(While):
    """Copies the body's inputs to the condition rather than its outputs, and so runs once too often."""

    def run(self, *inputs: Array) -> list[Array]:
        tested = carried = list(inputs)
        while self.goes_on(tested):
            tested, carried = carried, self.iterate(carried)
        return carried


@mutant("WHILE", looping(1, [fed(1, 2)], _doubled))
class WhileCopiesConstantInputsOnce(While):
    """Copies a constant initial value only once, so that the next run goes on from where the last one ended."""

    last: list[Array] | None = None

    def run(self, *inputs: Array) -> list[Array]:
        triples = zip(self.inputs, inputs, self.last or inputs, strict=True)
        self.last = super().run(*(old if tensor and tensor.data is not None else x for tensor, x, old in triples))
        return self.last


@mutant(COMPOSITE, program([data(1)], lambda x: [*composite("f", [x], _doubled), *composite("f", [x], _same)]))
class CompositeIsCachedByName(Composite):
    """Reuses the decomposition of an earlier composite that has the same name and types."""

    known: ClassVar[WeakKeyDictionary[Session, dict[object, Graph]]] = WeakKeyDictionary()

    def prepare(self) -> None:
        super().prepare()
        types = tuple(t and (t.dtype, t.shape) for t in (*self.inputs, None, *self.outputs))
        known = self.known.setdefault(self.session, {})
        self.decomposition = known.setdefault((self.options["name"], types), self.decomposition)


@mutant(COMPOSITE, program([data(1)], lambda x: composite("f", [x], lambda y: _doubled(y) + _joined(y))))
class CompositeCopiesOneOutputPerInput(Composite):
    """Counts its inputs in the loop that copies its outputs."""

    def run(self, *inputs: Array) -> list[Array]:
        return [y if place < len(inputs) else _unwritten(y) for place, y in enumerate(super().run(*inputs))]


class _Delegated(Composite):
    """Has a kernel of its own for one name, which takes float32 alone."""

    def is_named(self, name: str) -> bool:
        is_float = all(t and t.dtype == "float32" for t in self.inputs) and self.dtypes == ["float32"]
        return is_float and self.options["name"] == name

    @property
    def attributes(self) -> dict[str, Any]:
        encoded = self.options["composite_attributes"]
        return dict(flexbuffers.Loads(encoded)) if encoded else {}


class _Attention(_Delegated):
    """A sound kernel for [batch, tokens, heads, depth]. Its steps work on [batch, heads, tokens, depth]."""

    def shared(self, x: Array, heads: int) -> Array:
        return np.repeat(x, heads // x.shape[1], 1)

    def scale(self, depth: int) -> float:
        return float(self.attributes.get("scale", depth**-0.5))

    def products(self, query: Array, key: Array) -> Array:
        return np.asarray(query @ key.swapaxes(2, 3))

    def capped(self, logits: Array) -> Array:
        cap = self.attributes.get("logit_cap")
        return np.asarray(np.tanh(logits / cap) * cap) if cap else logits

    def masked(self, logits: Array, mask: Array) -> Array:
        return np.asarray(self.capped(logits) + mask)

    def powers(self, logits: Array) -> Array:
        return np.asarray(np.exp(logits - logits.max(-1, keepdims=True)))

    def run(self, *inputs: Array) -> list[Array]:
        if not (self.is_named(ATTENTION) and len(inputs) in (3, 4) and all(x.ndim == 4 and x.size for x in inputs)):
            return super().run(*inputs)
        query, key, value = (x.swapaxes(1, 2).astype(np.float64) for x in inputs[:3])
        _, heads, _, depth = query.shape
        logits = self.products(query, self.shared(key, heads)) * self.scale(depth)
        powers = self.powers(self.masked(logits, inputs[3]) if inputs[3:] else self.capped(logits))
        mixed = powers / powers.sum(-1, keepdims=True) @ self.shared(value, heads)
        return [mixed.swapaxes(1, 2).astype(np.float32)]


def _operands(*, tokens: int = 1, heads: int = 1, shared: int = 1, depth: int = 1, peak: float = 1) -> list[Value]:
    """A query, and two keys and values."""
    return [signal(1, tokens, heads, depth, peak=peak), signal(1, 2, shared, depth), data(1, 2, shared, depth)]


@mutant(COMPOSITE, attention(*_operands(), scale=3.0))
class AttentionIgnoresScale(_Attention):
    """Always scales by the inverse root of the depth."""

    def scale(self, depth: int) -> float:
        return float(depth**-0.5)


@mutant(COMPOSITE, attention(*_operands(heads=4, shared=2)))
class AttentionGroupsHeadsByRemainder(_Attention):
    """Finds a query head's key by a remainder instead of a quotient."""

    def shared(self, x: Array, heads: int) -> Array:
        return x[:, np.arange(heads) % x.shape[1]]


@mutant(COMPOSITE, attention(*_operands(tokens=2), fed(floats([[[[0, -100], [0, 0]]]]))))
class AttentionUsesFirstRowOfMask(_Attention):
    """Was written for decoding one token, and masks every query like the first."""

    def masked(self, logits: Array, mask: Array) -> Array:
        return super().masked(logits, mask[:, :, :1])


@mutant(COMPOSITE, attention(*_operands(), fed(floats([[[[0, -100]]]])), logit_cap=1.0))
class AttentionCapsAfterMask(_Attention):
    """Caps the logits after adding the mask, which lets masked tokens back in."""

    def masked(self, logits: Array, mask: Array) -> Array:
        return self.capped(logits + mask)


@mutant(COMPOSITE, attention(*_operands(peak=100)))
class AttentionOverflowsInSoftmax(_Attention):
    """Takes exponentials in float32 without subtracting the largest logit."""

    def powers(self, logits: Array) -> Array:
        powers = np.exp(logits)
        narrow = powers.astype(np.float32)
        return np.where(np.isinf(narrow) | (narrow == 0), narrow, powers)


@mutant(COMPOSITE, attention(*_operands(depth=5)))
class AttentionDropsTailOfDepth(_Attention):
    """Multiplies a query and a key four lanes at a time if there are that many, and forgets the rest."""

    def products(self, query: Array, key: Array) -> Array:
        return super().products(without_tail(query, 4), key)


@mutant(COMPOSITE, rms_norm(fed(floats([[0.01, 0.02]])), data(2), epsilon=1e-3))
class RmsNormCompositeIgnoresEpsilon(_Delegated):
    """Its own kernel for odml.rms_norm has an epsilon of 1e-6, whatever the attributes say."""

    def run(self, *inputs: Array) -> list[Array]:
        if not (self.is_named(RMS_NORM) and len(inputs) == 2 and inputs[0].ndim):
            return super().run(*inputs)
        x, gamma = (each.astype(np.float64) for each in inputs)
        return [(x / np.sqrt(np.square(x).mean(-1, keepdims=True) + 1e-6) * gamma).astype(np.float32)]
