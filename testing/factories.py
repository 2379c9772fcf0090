"""Making the test functions. Only settings and folder names are read here; no backend is started."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import chdir
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import pytest

from ..conformance.backends.registry import name_of
from ..conformance.execute.assessment import op_of
from ..conformance.runs.plan import has_suite
from ..conformance.settings import Settings, load_settings
from ..conformance.storage.case_files import SUFFIX, load_cases
from ..conformance.storage.corpus import SHIPPED_CORPUS, cases_in_corpus, find_cases
from ..conformance.storage.profile import read_profile_if_any
from .runner import Subset, replay_case, search

Place: TypeAlias = str | PathLike[str]
Names: TypeAlias = str | Sequence[str]
Test: TypeAlias = Callable[..., None]


def operator_tests(
    backend: Names | None = None,
    *,
    profile: Place | None = None,
    ops: Names | None = None,
    suites: Names | None = None,
    seed: int | None = None,
    cases: int | None = None,
    out: Place | None = None,
    dtypes: Names | None = None,
    without: Names | None = None,
    static_shapes: bool | None = None,
) -> Test:
    """A test for each operator, and one for chains of them. Each is that part of `opsieve check`.

    Assign the result to a name that starts with `test_`. What is not given comes from `opsieve.toml` or
    `[tool.opsieve]`. A run without a baseline has the seed 0 unless one of them sets it.
    """
    __tracebackhide__ = True
    settings = _settings(backend, profile, out).updated(ops=_names(ops), suites=_names(suites), seed=seed, cases=cases)
    settings = settings.updated(dtypes=_names(dtypes), without=_names(without), static_shapes=static_shapes)
    ops, single = settings.selected_ops, tuple(suite for suite in settings.selected_suites if suite != "chain")
    subsets = {op: Subset((op,), single) for op in ops if single}
    if "chain" in settings.selected_suites and any(has_suite(op, "chain") for op in ops):
        subsets["chains"] = Subset(ops, ("chain",))
    # Name the operators and suites, so that a test runs its cases even if the baseline lacks them.
    time = settings.time and settings.time / max(len(subsets), 1)
    return _test(search, replace(settings, ops=ops, suites=settings.selected_suites, time=time), subsets)


def corpus_tests(
    backend: Names | None = None,
    *,
    corpus: Place | None = None,
    profile: Place | None = None,
    shipped: bool = True,
    out: Place | None = None,
) -> Test:
    """A test for each case of your corpus, of your profile, and of the shipped corpus unless `shipped` is false.

    Assign the result to a name that starts with `test_`. A known finding's case is a strict xfail.
    """
    __tracebackhide__ = True
    settings = _settings(backend, profile, out)
    own = Path(corpus) if corpus else settings.corpus
    # A corpus that was named here must be there; the default one appears with the first `opsieve accept`.
    found = find_cases([own]) if corpus else cases_in_corpus(own)
    for entry in read_profile_if_any(settings.profile).entries:
        if any(map(entry.applies_to, settings.backend_names)):
            found += filter(None, [entry.case, entry.pins])
    for path in cases_in_corpus(SHIPPED_CORPUS) if shipped else ():
        if not settings.ops or {*settings.ops}.issuperset(op_of(load_cases(path)[0].case.graph).split("+")):
            found.append(path)
    folders: dict[Path, Path] = {}
    for folder in found:
        folders.setdefault(folder.resolve(), folder)
    named, seen = {}, Counter[str]()
    for place, folder in folders.items():
        seen[name := place.name.removesuffix(SUFFIX)] += 1
        named[name + (f"~{seen[name]}" if seen[name] > 1 else "")] = folder
    return _test(replay_case, settings, named)


def _names(names: Names | None) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names or ())


def _settings(backend: Names | None, profile: Place | None, out: Place | None) -> Settings:
    __tracebackhide__ = True
    if callable(backend):
        raise TypeError('a backend runs in a process of its own, so name it: "py:MODULE:FUNCTION"')
    return load_settings().updated(
        backends=_names(backend), profile=Path(profile) if profile else None, out=Path(out) if out else None
    )


def _test(
    body: Callable[[pytest.FixtureRequest, Settings, Any], None], settings: Settings, items: dict[str, Any]
) -> Test:
    home, several = Path.cwd(), len(settings.backends) > 1
    parameters = [
        pytest.param((backend, item), id=f"{name_of(backend)}-{name}" if several else name)
        for backend in settings.backends
        for name, item in items.items()
    ]

    def test(request: pytest.FixtureRequest, subject: tuple[str, Any]) -> None:
        __tracebackhide__ = True
        with chdir(home):  # a fixture may have left it, and paths are relative to it
            body(request, replace(settings, backends=subject[:1]), subject[1])

    marked: Test = pytest.mark.parametrize("subject", parameters)(test)
    return marked
