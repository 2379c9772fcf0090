"""Working out the trigger of a failing draft from which no feature can be taken away."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import islice

from ...editing.edits import neighbours, telling_features, with_dtype, with_options_table
from ...editing.lifting import invocations
from ...editing.moves import quantized, retyped, with_axis, with_index_type
from ...model.dtypes import QUANTIZABLE
from ...oracle.forms import FORMS
from ...oracle.registry import SPECS, data_of
from ...oracle.vocabulary import closure, essentials, implied, is_circumstance, is_label, is_telling
from ...strategies.draft import Draft
from ...strategies.valid import dullest
from ..attribution.bug import Site
from ..attribution.trigger import EMPTIES, LIMIT_FEATURES, Trigger
from ..comparison import difference
from ..results import FATAL
from .experiments import Experiments, Failing, Probe

_MAX_WITNESSES = 6


def infer_trigger(plainest: Failing, experiments: Experiments, *, first_look: bool = False) -> Trigger:
    draft, probe, refusal = plainest.draft, experiments.prober(plainest), plainest.result.turned_down
    needed = {feature for feature in draft.features if not is_label(feature)} - _inherent(draft)
    needed = _without_spellings(draft, _without_accidents(draft, needed, probe), probe)
    misread = {feature for feature in needed if feature.startswith("index.")}
    if misread and draft.verdict.beyond_tflite and experiments.has_declined(Site.of_draft(draft)):
        return Trigger.of(misread)  # the backend lacks this type, and the rest only gets the case past its checks
    if draft.second:
        if not refusal and any(experiments.run(alone, fresh=True).kind for alone in invocations(draft)):
            return Trigger.of(needed)  # what is refused alone gets through here
        return _of_invocations(plainest, needed, probe)
    if first_look and plainest.result.kind in FATAL and (telling := set(filter(is_telling, needed))):
        return Trigger.of(telling)  # each further probe would cost a worker
    dtypes, ranks = _dtypes(draft, frozenset(needed), probe), _ranks(draft, frozenset(needed), probe)
    labels = _unquantized(draft, dtypes, probe), _without_table(draft, probe)
    passes = experiments.contrary(Site.of_draft(draft), refusal=refusal)
    # A refusal is a check that someone wrote. If nothing with these types and ranks has run, the rest just came along.
    limits = {feature for feature in needed if feature.startswith(LIMIT_FEATURES)}
    is_limit = refusal and not any(map(Trigger.of(limits, dtypes, ranks).matches, passes))
    is_limit = is_limit and (bool(limits or dtypes) or _fails_without_each(draft, needed, probe))
    needed = limits if is_limit else needed
    shown = {feature for feature in essentials(needed) if _is_shown_needed(feature, needed, dtypes, passes)}
    telling = {feature for feature in essentials(needed) if not is_circumstance(feature)}
    if not (needed or dtypes or ranks or "dtype.float32" in draft.features):
        # An empty trigger would take in every later bug, and it may only be the dtype that other ranks turn down.
        ranks = _ranks(with_dtype(draft, "float32"), frozenset(), probe)
    if not telling and not dtypes:
        return Trigger.of(shown or needed, ranks, *labels)
    if refusal and not dtypes and not ranks and [name[:6] for name in shown | telling] == ["index."]:
        return Trigger.of((), _index_types(draft, probe))
    if is_limit and telling - shown >= EMPTIES:
        return Trigger.of(shown | telling - EMPTIES, dtypes, ranks, *labels, EMPTIES)
    return Trigger.of(shown | telling, dtypes, ranks, *labels)


def _inherent(draft: Draft) -> frozenset[str]:
    """The features of the operator's plainest call that no edit takes away."""
    inherent = draft.features & _dull_features(draft.calls[0].op) if len(draft.calls) == 1 else frozenset()
    for other in neighbours(draft):
        if not (inherent := inherent & other.features):
            break
    return inherent


def _fails_without_each(draft: Draft, needed: set[str], probe: Probe) -> bool:
    """Whether the case still fails with each of these taken away, as all do of an operator that the backend lacks."""
    lacking = (
        (other for other in neighbours(draft, name) if name not in other.features) for name in essentials(needed)
    )
    return all(any(map(probe, islice(others, _MAX_WITNESSES))) for others in lacking)


def _of_invocations(plainest: Failing, needed: set[str], probe: Probe) -> Trigger:
    """What was kept from the first invocation is the bug; the rest only makes it show."""
    draft = plainest.draft
    kept = {f for f in needed if f.startswith(("invoke.", "shape.", "params.runtime", "index.")) or f in FORMS}
    other = replace(draft, repeat="resized" if draft.repeat == "new-params" else "new-params")
    if other.is_sound and probe(other):
        kept &= other.features
    if "shape.dynamic" in kept and not plainest.result.received:  # it never got to the second invocation
        return Trigger.of(feature for feature in kept if not feature.startswith("invoke."))
    return Trigger.of(kept)


def _is_shown_needed(feature: str, needed: set[str], dtypes: set[str] | None, passes: set[frozenset[str]]) -> bool:
    """Whether a case has passed that lacks the feature and has all the rest."""
    lost = implied(feature) | ({"output.scalar"} if feature == "rank.0" else set())  # a scalar mostly gives a scalar
    rest = Trigger.of({other for other in needed if feature not in closure([other])} - lost, dtypes)
    return any(feature not in features and rest.matches(features) for features in passes)


@cache
def _dull_features(op: str) -> frozenset[str]:
    return dullest(op).features


def _without_accidents(draft: Draft, needed: set[str], probe: Probe) -> set[str]:
    """Drop the circumstances that can be exchanged for others, as padding before can for padding after."""
    for feature in filter(is_circumstance, essentials(needed)):
        others = (
            o
            for o in neighbours(draft, feature)
            if feature not in o.features and telling_features(o) == telling_features(draft)
        )
        if feature in needed and (witness := next(filter(probe, islice(others, _MAX_WITNESSES)), None)):
            needed &= witness.features
    return needed


def _without_spellings(draft: Draft, needed: set[str], probe: Probe) -> set[str]:
    """Drop a feature if the same outputs, asked for in another way, fail too, as they may with a mask for a bound."""
    for feature in essentials(needed) if len(draft.calls) == 1 else ():
        if feature in needed and not is_circumstance(feature) and len(telling_features(draft)) > 1:
            others = (
                other for other in islice(neighbours(draft, feature), _MAX_WITNESSES) if _is_respelling(other, draft)
            )
            witness = next(filter(probe, (other for other in others if feature not in other.features)), None)
            if witness and not all(map(is_circumstance, needed & witness.features)):
                needed &= witness.features
    return needed


def _is_respelling(other: Draft, draft: Draft) -> bool:
    assert other.verdict.expected and draft.verdict.expected
    return difference(draft.verdict.expected[0], other.verdict.expected[0]) is None


def _dtypes(draft: Draft, needed: frozenset[str], probe: Probe) -> set[str] | None:
    """The dtypes that fail, if there are some that pass."""
    if len(draft.calls) > 1 and "dtype.float32" in draft.features:
        return None  # in a chain, other element sizes only move the tensors about
    variants = {f"dtype.{dtype}": with_dtype(draft, dtype) for dtype in SPECS[draft.calls[0].op].dtypes}
    # An operator that computes takes most narrow types only with a scale.
    allowed = telling_features(draft) | ({"quantized"} if SPECS[draft.calls[0].op].types else set())
    answers = {
        label: label in draft.features or probe(other)
        for label, other in variants.items()
        if other.is_sound and needed <= other.features and telling_features(other) <= allowed
    }
    # Among only two values, a misplaced element often goes unseen.
    passes = any(answer is False for label, answer in answers.items() if label != "dtype.bool")
    return {label for label, answer in answers.items() if answer} if passes else None


def _unquantized(draft: Draft, dtypes: set[str] | None, probe: Probe) -> set[str] | None:
    """The term `unquantized`, if a scale and a zero point make the case pass in each failing type that has them."""
    if "unquantized" not in draft.features or len(draft.calls) > 1:
        return None
    if SPECS[draft.calls[0].op].types and draft.features.isdisjoint(f"dtype.{dtype}" for dtype in QUANTIZABLE):
        return None  # its dtypes have said so
    types = (dtype for dtype in sorted(QUANTIZABLE) if dtypes is None or f"dtype.{dtype}" in dtypes)
    variants = (draft.with_call(0, quantized(retyped(draft.calls[0], dtype))) for dtype in types)
    answers = {probe(other) for other in variants if other.is_sound}
    return {"unquantized"} if False in answers and True not in answers else None


def _without_table(draft: Draft, probe: Probe) -> set[str] | None:
    """The term `options.none`, if the case passes with the table that the converter leaves out."""
    if "options.none" not in draft.features or "options.omitted" in draft.features:
        return None
    return {"options.none"} if False in map(probe, with_options_table(draft)) else None


def _index_types(draft: Draft, probe: Probe) -> set[str]:
    """One check turns down every index type that it does not list."""
    found = {feature for feature in draft.features if feature.startswith("index.")}
    for dtype in SPECS[draft.calls[0].op].index_types if len(draft.calls) == 1 else ():
        other = draft.with_call(0, with_index_type(draft.calls[0], dtype))
        if other.is_sound and (names := {f for f in other.features if f.startswith("index.")}) - found and probe(other):
            found |= names
    return found


def _ranks(draft: Draft, needed: frozenset[str], probe: Probe) -> set[str] | None:
    """The ranks that fail, if a higher one passes: a kernel may have a path of its own for one rank."""
    if len(draft.calls) > 1 or "rank.0" in needed:
        return None
    spec = SPECS[draft.calls[0].op]
    rank = data_of(draft.calls[0]).rank
    failing, passes = {f"rank.{rank}"}, False
    for higher in range(rank + 1, spec.ranks.stop):
        variants = [other for other in _with_one_more_axis(draft, higher - 1) if closure(needed) <= other.features]
        answers = []
        for other in variants:
            answers.append(probe(other))
            if answers[-1]:
                failing.add(f"rank.{higher}")
                break
        if not variants:
            break
        passes |= False in answers and True not in answers
        draft = variants[len(answers) - 1]
    return failing if passes else None


def _with_one_more_axis(draft: Draft, rank: int) -> Iterator[Draft]:
    for size in (1, 2):
        for position in range(rank + 1):
            for call in with_axis(draft.calls[0], position, size):
                other = draft.with_call(0, call)
                if other.is_sound:
                    yield other
