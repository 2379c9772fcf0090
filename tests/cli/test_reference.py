"""`backends` and `explain`."""

from importlib import metadata

import pytest

from opsieve.conformance.backends import registry
from opsieve.oracle.registry import SPECS
from opsieve.oracle.vocabulary import FEATURES, RULES
from opsieve.reports.manual.explanation import explanation
from opsieve.reports.manual.operators import call_verdict_on
from opsieve.reports.manual.pages import plain


def test_backends_lists_versions_and_the_forms_for_ones_own(cli):
    printed = cli("backends")
    assert f"litert {metadata.version('ai-edge-litert')} LiteRT, builtin kernels" in printed
    assert all(form in printed for form in ("py:MODULE:FUNCTION", "cmd:COMMAND", "cmd+circle:"))


def test_backends_says_how_to_get_the_rest(cli, monkeypatch):
    listings = [each._replace(version=None) for each in registry.list_backends() if each.name == "onert"]
    monkeypatch.setattr(registry, "list_backends", lambda: listings)
    assert 'onert pip install ".[onert]"' in cli("backends").partition("Not installed")[2]


def test_explain_alone_lists_the_operators_and_commands_that_work(cli):
    printed = cli("explain")
    assert all(op in printed for op in SPECS)
    suggested = [rest.split()[0] for rest in printed.split("opsieve explain ")[1:]]
    assert len(suggested) == 4
    assert all(cli("explain", name) for name in suggested)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("Strided-Slice", "# x[1:99:2] # y: float32[2] = [2.0, 4.0]"),
        ("TILE.NOT_NEGATIVE", "a rule of TILE No multiple is negative. A model that breaks this rule is invalid"),
        ("unpack.nothing", "The result is unspecified"),
        ("Tile.Zero", "A multiple is 0. A case that has it also has output.empty."),
        ("tile.zero", "y = tile(x, multiples=[0])"),
        ("dtype.int8", "a feature of every operator The data is int8. A profile may name it in a limit."),
        ("dtype", "dtype.bool feature The data is bool."),
    ],
)
def test_explain(cli, name, text):
    assert text in cli("explain", name)


def test_every_name_gets_its_own_page(monkeypatch):
    # Every page looks through the verdicts on all worked examples, so they are reached once.
    verdicts = {(op, id(each)): call_verdict_on(spec, each) for op, spec in SPECS.items() for each in spec.examples}
    monkeypatch.setattr(
        "opsieve.reports.manual.explanation.call_verdict_on", lambda spec, example: verdicts[spec.op, id(example)]
    )
    for name in (*SPECS, *RULES, *FEATURES):
        assert plain(explanation(name.swapcase())[0].prose).split(",")[0] == name


@pytest.mark.parametrize(
    ("typo", "hint"),
    [("stridedslice", "'STRIDED_SLICE'?"), ("end.clampd", "'end.clamped'?"), ("\x1b[2J", "lists the"), ("", "lists")],
)
def test_a_typo_gets_the_nearest_name(cli, typo, hint):
    printed = cli("explain", typo, status=2)
    assert hint in printed
    assert printed.isprintable()
