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
from ..conformance.jobs import plan
from ..conformance.settings import Settings, load_settings
from ..conformance.storage.corpus import SHIPPED_CORPUS, find_cases, within_scope
from ..conformance.storage.profile import entries_for, read_profile
from .running import Selection, replay_case, search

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
) -> Test:
    """A test for each operator, and one for chains of them. Each fails only on findings that are not in the profile.

    Assign the result to a name that starts with `test_`. What is not given comes from `opsieve.toml` or
    `[tool.opsieve]`. The seed is 0 unless one of them sets it.
    """
    __tracebackhide__ = True
    settings = _settings(backend, profile, out).updated(ops=_names(ops), suites=_names(suites), seed=seed, cases=cases)
    settings = settings.updated(dtypes=_names(dtypes), without=_names(without))
    single = tuple(suite for suite in settings.suites if suite != "chain")
    selections = {op: Selection((op,), single) for op in settings.ops if single}
    if "chain" in settings.suites and (chained := plan.operators(settings, "chain")):
        selections["chains"] = Selection(chained, ("chain",))
    each = settings.time and settings.time / max(len(selections), 1)
    return _test(search, replace(settings, time=each), selections)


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
    found = find_cases([own] if corpus or _is_filled(own) else [])
    if settings.profile.exists():
        entries = read_profile(settings.profile)
        found += [e.case for name in settings.backend_names for e in entries_for(name, entries, known=True) if e.case]
    found += within_scope(find_cases([SHIPPED_CORPUS] if shipped and _is_filled(SHIPPED_CORPUS) else []), settings.ops)
    folders: dict[Path, Path] = {}
    for folder in found:
        folders.setdefault(folder.resolve(), folder)
    named, seen = {}, Counter[str]()
    for place, folder in folders.items():
        seen[place.name] += 1
        named[place.name + (f"~{seen[place.name]}" if seen[place.name] > 1 else "")] = folder
    return _test(replay_case, settings, named)


def _is_filled(folder: Path) -> bool:
    return any(folder.rglob("model.*"))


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
