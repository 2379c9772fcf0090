"""A case depends only on its list and its number, and a fixed list is both everyday and thorough."""

import os
import subprocess
import sys

import pytest

from opsieve.conformance.results import SUITES
from opsieve.oracle.forms import FORMS
from opsieve.oracle.registry import MOVEMENT, SPECS
from opsieve.oracle.vocabulary import reachable
from opsieve.strategies import lists
from opsieve.strategies.lists import PAGE, Selection, explored_case, fixed_case
from opsieve.strategies.registry import RECIPES
from opsieve.strategies.restriction import Restriction
from support.drafts import digests, explored, fixed

DIGESTS = f"""
from opsieve.strategies.lists import Selection, fixed_case
lists = [("PAD", suite) for suite in {SUITES}] + [("CONV_2D", "valid"), ("CONV_2D", "chain")]
print([fixed_case(op, suite, n, Selection()).case.digest() for op, suite in lists for n in range(8)])
"""


def clear_caches():
    lists._invalid_page.cache_clear()
    lists._explored_page.cache_clear()


def is_everyday(draft):
    """Written without the list's own rule. The converter itself leaves out some tables of options."""
    graph, data = draft.case.graph, draft.calls[0].operands
    tensors = [graph.tensors[index] for index in (*graph.inputs, *graph.outputs)]
    return (
        bool(graph.inputs)
        and all(tensor.size > 0 and tensor.signature is None for tensor in tensors)
        and all(len(graph.tensors[index].shape) <= 4 for index in graph.inputs)
        and all(each.quantization for each in data if each.dtype in ("int8", "int16"))
        and {each.dtype for each in data} <= {"float32", "int8", "int16", "int32", "int64", "bool"}
        and not draft.features & (FORMS - {"options.none"} | {"params.runtime", "index.int64", "weights.runtime"})
        and not draft.verdict.beyond_tflite
    )


@pytest.mark.parametrize("op", SPECS)
def test_half_of_a_list_is_what_a_converter_writes_every_day(op):
    drafts = fixed(op, "valid", 20)
    assert sum(map(is_everyday, drafts)) >= 10


@pytest.mark.parametrize("op", SPECS)
def test_the_default_list_reaches_every_feature(op):
    missing, length = set(reachable(op)), RECIPES[op].default_cases
    for number in (*range(1, length, 2), *range(0, length, 2)):  # the rare cases get there sooner
        missing -= fixed_case(op, "valid", number, Selection()).features
        if not missing:
            break
    assert missing == set()


@pytest.mark.parametrize("suite", SUITES)
def test_a_number_gives_the_same_case_in_any_order(suite):
    numbers = [0, 1, 7, 30, 201]
    forwards = digests(fixed_case("PAD", suite, n, Selection()) for n in numbers)
    clear_caches()
    assert digests(fixed_case("PAD", suite, n, Selection()) for n in numbers[::-1])[::-1] == forwards
    assert len(set(forwards)) == len(numbers)


def test_a_number_gives_the_same_case_in_any_process(capsys):
    environment = os.environ | {"PYTHONHASHSEED": "5", "CI": "true"}
    done = subprocess.run([sys.executable, "-c", DIGESTS], env=environment, capture_output=True, text=True)
    exec(DIGESTS, {})
    assert (done.stdout, done.stderr) == (capsys.readouterr().out, "")


@pytest.mark.parametrize("suite", ["valid", "invalid"])
def test_only_chains_depend_on_the_other_operators(suite):
    assert digests(fixed("PAD", suite, 10, ops=("PAD",))) == digests(fixed("PAD", suite, 10, ops=MOVEMENT))


@pytest.mark.parametrize("suite", ["valid", "chain", "gradient"])
def test_the_seed_and_the_number_fix_an_explored_case(suite):
    first = digests(explored("PAD", suite, 10, 1))
    clear_caches()
    assert explored_case("PAD", suite, 9, Selection(), 1, rare=False).case.digest() == first[9]
    assert digests(explored("PAD", suite, 10, 1)) == first != digests(explored("PAD", suite, 10, 2))
    assert explored_case("PAD", suite, PAGE + 9, Selection(), 1, rare=False).case.digest() not in first


@pytest.mark.parametrize("suite", ["valid", "invalid", "chain"])
def test_a_restricted_list_is_as_long_and_keeps_to_its_restriction(suite):
    restriction = Restriction(("uint8",), ("params.runtime",))
    drafts = fixed("PAD", suite, 20, restriction=restriction)
    assert len(drafts) == 20 and all(restriction.allows(draft.twin or draft) for draft in drafts)


def test_a_list_is_empty_if_the_restriction_leaves_no_case():
    selection = Selection(restriction=Restriction(("bool",)))
    assert fixed_case("CONV_2D", "valid", 0, selection) is None
    assert explored_case("CONV_2D", "valid", 0, selection, 1, rare=False) is None


@pytest.mark.parametrize("op", ["ARG_MAX", "ARG_MIN"])
def test_several_fixed_cases_have_an_index_beyond_a_byte(op):
    verdicts = (fixed_case(op, "valid", number, Selection()).verdict for number in range(RECIPES[op].default_cases))
    assert sum(verdict.expected[0][0].max(initial=0) > 255 for verdict in verdicts) >= 3
