"""What a run is asked to do, from `opsieve.toml` or `[tool.opsieve]`, and then the command line."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..model.dtypes import DTYPES
from ..oracle.registry import GROUPS, SPECS
from ..oracle.value_policy import VALUE_POLICIES
from ..oracle.vocabulary import FEATURES
from ..strategies.restriction import DYNAMIC_SHAPES, Restriction
from .backends.registry import canonical, name_of
from .errors import UsageError
from .execute.declared import Declared
from .results import SUITES
from .storage.paths import typed_path
from .storage.toml_table import TomlTable, resolve

DEFAULT_PROFILE = Path("opsieve-profile.toml")

# The smallest value of each number, and whether it may have a fraction.
_NUMBERS = {
    "seed": (0, False), "cases": (1, False), "jobs": (1, False), "memory": (64, False),
    "time": (0.001, True), "timeout": (0.001, True),
}  # fmt: skip
_PATTERNS = Declared._fields
_PATHS = ("profile", "corpus", "out")
# The names that each list may hold, and what they are called.
_LISTS: dict[str, tuple[Collection[str], str]] = {
    "ops": ((*SPECS, *GROUPS), "operator"), "suites": (SUITES, "suite"), "dtypes": (DTYPES, "dtype"),
    "without": (FEATURES, "feature"), "value_policy": (VALUE_POLICIES, "value policy"),
}  # fmt: skip
_KEYS = ("backends", "bit_exact_with", "static_shapes", *_PATTERNS, *_LISTS, *_PATHS, *_NUMBERS)


@dataclass(frozen=True)
class Settings:
    backends: tuple[str, ...] = ("runtime", "tflite")
    ops: tuple[str, ...] = ()  # none: those of the baseline, or else all
    suites: tuple[str, ...] = ()  # likewise
    dtypes: tuple[str, ...] = DTYPES
    without: tuple[str, ...] = ()  # features
    static_shapes: bool = False  # it adds to `without`
    seed: int | None = None  # None: a new one for each run
    cases: int | None = None  # for each operator and suite; None: the default budget
    least_cases: int = 2000  # valid ones by default, however few the operators: such a run has time to go deeper
    time: float | None = None
    jobs: int | None = None  # None: one for each core
    timeout: float = 10.0
    memory: int = 2048  # MiB
    profile: Path = DEFAULT_PROFILE
    corpus: Path = Path("opsieve-corpus")
    out: Path = Path("opsieve-out")
    known: bool = True
    shipped_profiles: bool = True
    shard: tuple[int, int] = (1, 1)
    dask: str | None = None
    resume: bool = False
    shrink: bool = True  # False: findings are only confirmed
    bit_exact_with: str | None = None  # a backend
    unsupported: tuple[str, ...] = ()  # regular expressions, for the messages of refusals and aborts
    refused: tuple[str, ...] = ()  # likewise, for aborts
    value_policy: tuple[str, ...] = ()  # what backends may do to values on purpose

    @property
    def backend_names(self) -> tuple[str, ...]:
        return tuple(map(name_of, self.backends))

    @property
    def declared(self) -> Declared:
        return Declared(self.unsupported, self.refused)

    @property
    def selected_ops(self) -> tuple[str, ...]:
        return self.ops or tuple(SPECS)

    @property
    def selected_suites(self) -> tuple[str, ...]:
        return self.suites or SUITES

    def selects(self, op: str, suite: str) -> bool:
        """Of a stored case. `op` has a chain's operators joined by "+"."""
        return suite in self.selected_suites and (not self.ops or {*self.ops}.issuperset(op.split("+")))

    def restriction(self) -> Restriction:
        """For `check` and `sweep`. Other commands run the cases that they are given."""
        without = {*self.without, *(DYNAMIC_SHAPES if self.static_shapes else ())}
        restriction = Restriction(self.dtypes, tuple(name for name in FEATURES if name in without))
        if not restriction.types:
            raise UsageError(f"no dtype is left for cases {restriction.text}")
        return restriction

    def unrestricted(self) -> "Settings":
        return replace(self, dtypes=DTYPES, without=(), static_shapes=False)

    def updated(self, **given: Any) -> "Settings":
        """With these values, as a person typed them; None and () leave a setting as it is."""
        values = {key: value for key, value in given.items() if value is not None and value != ()}
        try:
            for key, (names, what) in _LISTS.items():
                if key in values:
                    chosen = {resolve(word, names, what) for words in values[key] for word in words.split(",")}
                    chosen = {op for name in chosen for op in GROUPS.get(name, [name])} if key == "ops" else chosen
                    values[key] = tuple(name for name in names if name in chosen)
        except ValueError as error:
            raise UsageError(str(error)) from None
        if "backends" in values:
            values["backends"] = self._backends(values["backends"])
        if "bit_exact_with" in values:
            (values["bit_exact_with"],) = self._backends([values["bit_exact_with"]])
        for pattern in (pattern for key in _PATTERNS for pattern in values.get(key, ())):
            _check_pattern(pattern)
        for key in values.keys() & _PATHS:
            values[key] = typed_path(str(values[key]))
        for key in values.keys() & _NUMBERS.keys():
            if not _NUMBERS[key][0] <= values[key] < 2**63:  # NaN fails this too
                raise UsageError(f"{key} must be at least {_NUMBERS[key][0]} and below 2^63, not {values[key]}")
        return replace(self, **values)

    def _backends(self, given: Iterable[str]) -> tuple[str, ...]:
        """A short name alone stands for the backend that has it so far, as in a settings file."""
        earlier = dict(zip(self.backend_names, self.backends, strict=True))
        specs = tuple(dict.fromkeys(earlier.get(spec.strip().lower()) or canonical(spec) for spec in given))
        names = list(map(name_of, specs))
        if repeated := [name for name in names if names.count(name) > 1]:
            raise UsageError(f"two backends are called {repeated[0]}")
        return specs


def _check_pattern(pattern: str) -> None:
    try:
        matches_anything = re.search(pattern, "")
    except (re.error, RecursionError, OverflowError) as error:
        raise UsageError(f"{pattern!r} is no regular expression: {error}") from None
    if matches_anything:
        raise UsageError(f"{pattern!r} matches an empty message, so it would excuse failures that say nothing")


def load_settings() -> Settings:
    """The settings of the current directory's `opsieve.toml`, or else of its `pyproject.toml`, or else the defaults."""
    settings = Settings()
    for table in _tables():
        settings = _applied(table, settings)
    return settings


def _tables() -> list[TomlTable]:
    """The tables that hold settings, with their keys checked."""
    if Path("opsieve.toml").exists():
        return _own_tables(TomlTable.read(Path("opsieve.toml")))
    if Path("pyproject.toml").exists() and (table := TomlTable.read(Path("pyproject.toml")).child("tool", "opsieve")):
        table.allow(*_KEYS)
        return [table]
    return []


def _own_tables(top: TomlTable) -> list[TomlTable]:
    """`opsieve.toml` may have settings at its top, under `[tool.opsieve]`, or both."""
    table = top.child("tool", "opsieve")
    if table is None:
        top.allow(*_KEYS)
        return [top]
    top.drop_tables(keep=(*_KEYS, "opsieve"))  # the rest are other tools', as in a copy of pyproject.toml
    top.allow(*_KEYS)
    table.allow(*_KEYS)
    for key in _KEYS:
        if key in top and key in table:
            table.fail(f"{key} is also set at the top of the file; remove one of the two", key)
    return [top, table]


def _applied(table: TomlTable, settings: Settings) -> Settings:
    values: dict[str, Any] = {key: table.words(key) for key in ("backends", *_PATTERNS)}
    for key, (names, what) in _LISTS.items():
        words = (word for words in table.words(key) or () for word in words.split(","))
        values[key] = tuple(table.name(word.strip(), names, what) for word in words)
    values["bit_exact_with"] = table.get("bit_exact_with", str, "a backend") or None
    values["static_shapes"] = table.get("static_shapes", bool, "true or false")
    for key in _PATHS:
        values[key] = table.get(key, str, "a path") or None
    for key, (_, fraction) in _NUMBERS.items():
        values[key] = table.get(key, (int, float) if fraction else int, "a number" if fraction else "a whole number")
    for key, value in values.items():
        try:
            settings = settings.updated(**{key: value})
        except UsageError as error:
            table.fail(str(error), key)
    return settings
