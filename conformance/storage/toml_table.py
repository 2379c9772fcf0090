"""TOML that people type: any letter case is the same, and a mistake is named with its place and the nearest name."""

import re
import tomllib
from collections.abc import Collection, Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NoReturn

from ..errors import UsageError
from .files import read_text

MAX_TOML_BYTES = 2**22


def resolve(word: str, names: Collection[str], what: str) -> str:
    """The one of `names` that `word` spells. Raises ValueError with the nearest one."""
    if word in names:
        return word
    by_spelling = {normalized(name): name for name in names}
    if normalized(word) in by_spelling:
        return by_spelling[normalized(word)]
    nearest = get_close_matches(normalized(word), by_spelling, n=1, cutoff=0.5)
    hint = f"did you mean {by_spelling[nearest[0]]!r}?" if nearest else f"choose from {', '.join(sorted(names)[:30])}"
    raise ValueError(f"unknown {what} {word!r}; {hint}")


def normalized(word: str) -> str:
    """The same for spellings that differ only in letter case, outer spaces, or `-` for `_`."""
    return word.strip().lower().replace("-", "_")


class TomlTable:
    """One table of a TOML file, read key by key."""

    def __init__(self, path: Path, text: str, values: dict[str, Any], title: str = "", start: int = 0) -> None:
        self.path, self._text, self._values, self._title, self._start = path, text, values, title, start

    @classmethod
    def read(cls, path: Path, limit: int = MAX_TOML_BYTES) -> "TomlTable":
        text = read_text(path, limit)
        try:
            return cls(path, text, tomllib.loads(text))
        except tomllib.TOMLDecodeError as error:
            raise UsageError(f"{path}: not valid TOML: {error}") from None
        except (RecursionError, ValueError):
            raise UsageError(f"{path}: not valid TOML: a value is nested too deeply, or is too long") from None

    def fail(self, problem: str, near: str = "") -> NoReturn:
        word = re.compile(rf"^[^#\n]*(?<![\w.-]){re.escape(near)}(?![\w-])", re.IGNORECASE | re.MULTILINE)
        found = word.search(self._text, self._start) if near else None
        line = self._text.count("\n", 0, found.start() if found else self._start) + 1
        raise UsageError(f"{self.path}, line {line}{self._title and ', in ' + self._title}: {problem}")

    def __contains__(self, key: str) -> bool:
        return key in self._values

    def drop_tables(self, *, keep: Collection[str]) -> None:
        """Ignore the tables in this one, but for those named in `keep`."""
        self._values = {
            key: value
            for key, value in self._values.items()
            if normalized(key) in keep or not (isinstance(value, dict) or (value and _are_tables(value)))
        }

    def allow(self, *keys: str) -> None:
        """Refuse any other key, and spell these as given."""
        spelled: dict[str, Any] = {}
        for key, value in self._values.items():
            name = self.name(key, keys, "key")
            if name in spelled and not (_are_tables(value) and _are_tables(spelled[name])):
                self.fail(f"{name} is given twice", key)
            spelled[name] = spelled[name] + value if name in spelled else value
        self._values = spelled

    def name(self, word: str, names: Collection[str], what: str) -> str:
        try:
            return resolve(word, names, what)
        except ValueError as error:
            self.fail(str(error), word)

    def get(self, key: str, kind: type | tuple[type, ...], wanted: str) -> Any:
        """The value, or None."""
        value = self._values.get(key)
        if value is not None and type(value) not in (kind if isinstance(kind, tuple) else (kind,)):
            self.fail(f"{key} must be {wanted}", key)
        return value

    def words(self, key: str) -> tuple[str, ...] | None:
        """A list of strings, which may be written without brackets when it has one item."""
        value = self.get(key, (str, list), "a string or a list of strings")
        if isinstance(value, list) and not all(isinstance(item, str) for item in value):
            self.fail(f"{key} must be a string or a list of strings", key)
        return (value,) if isinstance(value, str) else None if value is None else tuple(value)

    def names(self, key: str, names: Collection[str], what: str) -> tuple[str, ...]:
        return tuple(self.name(word, names, what) for word in self.words(key) or ())

    def child(self, *keys: str) -> "TomlTable | None":
        values: Any = self._values
        for key in keys:
            values = (
                next((v for k, v in values.items() if k.lower() == key), None) if isinstance(values, dict) else None
            )
        header = re.search(rf"^\s*\[{re.escape('.'.join(keys))}\]", self._text, re.IGNORECASE | re.MULTILINE)
        if not isinstance(values, dict):
            return None
        return TomlTable(self.path, self._text, values, f"[{'.'.join(keys)}]", header.end() if header else 0)

    def children(self, key: str) -> Iterator["TomlTable"]:
        tables = self._values.get(key, [])
        if not _are_tables(tables):
            self.fail(f"each {key} entry must start with [[{key}]]", key)
        headers = re.finditer(rf"^[ \t]*\[\[\s*{key}\s*\]\]", self._text, re.IGNORECASE | re.MULTILINE)
        for number, values in enumerate(tables, 1):
            start = header.start() if (header := next(headers, None)) else self._start
            yield TomlTable(self.path, self._text, values, f"[[{key}]] number {number}", start)


def _are_tables(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)
