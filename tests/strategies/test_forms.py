"""Forms: each is drawn, found again in the file, and changes no result."""

from dataclasses import replace
from functools import cache
from unittest.mock import Mock

import numpy as np
import pytest
from hypothesis import Phase, find, settings
from hypothesis.errors import NoSuchExample

from opsieve import runtime, strategies
from opsieve.conformance.audit.parts import Walk
from opsieve.conformance.audit.pieces import with_feeds
from opsieve.conformance.execute.comparison import difference
from opsieve.editing.edits import neighbours
from opsieve.editing.shrink import by_size, descend
from opsieve.model import Case, read, read_model
from opsieve.model.encoding_reader import read_encoding
from opsieve.oracle import judge
from opsieve.oracle.call import Call, Operand
from opsieve.oracle.forms import FORMS
from opsieve.oracle.registry import MOVEMENT
from opsieve.strategies.computed_parameters import with_computed_parameter
from opsieve.strategies.draft import Draft
from opsieve.strategies.source import MinimalSource, RareBiasedSource
from opsieve.strategies.suites import draw_function
from opsieve.strategies.valid import minimal_case
from support.paths import OUTSIDE_DATA


@cache
def drafts():
    found = []
    for op in MOVEMENT:
        source, valid, chain = (
            RareBiasedSource(op),
            draw_function("valid", op, [op]),
            draw_function("chain", op, MOVEMENT),
        )
        found += [valid(source) for _ in range(70)] + [chain(source) for _ in range(10)]
    source, weighted = RareBiasedSource("weights"), draw_function("valid", "FULLY_CONNECTED", [])
    return found + [weighted(source) for _ in range(300)]


def having(form):
    return [draft for draft in drafts() if form in draft.features][:8]


def from_file(case, format="tflite"):
    return Case(read(case.model(format)), case.feeds, files={format: case.model(format)})


@pytest.mark.parametrize("form", sorted(FORMS))
def test_a_form_is_drawn_is_in_the_file_and_changes_no_result(form):
    assert having(form)
    for draft in having(form):
        assert judge(from_file(draft.case)).features == draft.features
        if (format := draft.case.format_for("circle")) == "circle":
            assert judge(from_file(draft.case, format)).features == draft.features - {"code.new-field"}
        interpreter = runtime.Interpreter(draft.case.model(format), checking=True)
        plain = replace(draft, forms=frozenset()).verdict.expected
        for run, (feed, expected, usual) in enumerate(
            zip(draft.case.feeds, draft.verdict.expected, plain, strict=True)
        ):
            assert difference(expected, interpreter.invoke(feed), bounds=draft.verdict.bounds_in(run)) is None
            if not any(name.startswith(("output.", "order.outputs")) for name in draft.forms):
                assert difference(usual, expected) is None


@pytest.mark.parametrize("form", sorted(FORMS))
def test_a_form_has_a_rewrite(form):
    draft = having(form)[0]
    assert any(form not in other.features for other in neighbours(draft, form))


def test_without_a_form_a_case_is_as_the_converter_writes_it():
    for draft in drafts()[::7]:
        case = Draft(draft.calls, draft.links).case
        assert judge(from_file(case)).features & FORMS <= {"options.none", "params.computed"}
        model, names = read_model(case.model()), {tensor.name for tensor in case.graph.tensors}
        assert len(names - {""}) == len(case.graph.tensors)
        (signature,) = model.signatures
        assert [index for _, index in signature.inputs] == list(case.graph.inputs)
        assert [index for _, index in signature.outputs] == list(case.graph.outputs)


def test_the_converter_stores_squeeze_dims_even_if_empty():
    call = minimal_case("SQUEEZE").calls[0].with_options(squeeze_dims=None)
    assert read(Draft((call,)).case.model()).operators[0].options == {"squeeze_dims": ()}


@pytest.mark.skipif(not OUTSIDE_DATA.exists(), reason="needs the outside test data")
def test_every_form_of_the_real_files_is_drawn():
    found = set()
    for folder in ("networks", "forms", "audit", "real"):
        for path in (*(OUTSIDE_DATA / folder).rglob("*.tflite"), *(OUTSIDE_DATA / folder).rglob("*.circle")):
            data = path.read_bytes()
            encoding = read_encoding(data)
            found |= encoding
            whole = with_feeds(read_model(data), [], encoding)
            walk = Walk(whole, Mock(expected=lambda _: None), free=whole.graph.inputs, encoding=encoding)
            found.update(*(judge(cut.case()).features & FORMS for part in walk.parts(MOVEMENT) for cut in part.cuts))
    assert len(found) > 20
    assert found <= set().union(*(draft.features for draft in drafts()))


def test_an_edit_of_a_computed_parameter_reaches_the_call_that_computes_it():
    x, shape = Operand(np.ones(6, np.float32)), Operand(np.int32([2, 3]), constant=True)
    chain = with_computed_parameter(
        MinimalSource(), Draft((Call("RESHAPE", (x, shape), {"new_shape": None}),)), ["PACK"]
    )
    smallest = descend(chain, lambda draft: "params.computed" in draft.features, by_size)
    assert "params.computed" in smallest.features
    assert smallest.calls[1].operands[0].value.size == 1


def test_the_public_strategies_give_forms_on_request():
    def has_form(case):
        return judge(case).features & FORMS - {"options.none"}

    quick = settings(derandomize=True, database=None, max_examples=60, phases=[Phase.generate])
    assert has_form(find(strategies.cases("PAD", forms=True), has_form, settings=quick))
    with pytest.raises(NoSuchExample):
        find(strategies.cases("PAD"), has_form, settings=quick)
