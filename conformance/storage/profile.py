"""Profiles: what a backend does not support, the bugs that it is known to have, and where its baseline is."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ...oracle.registry import SPECS
from ...oracle.spec import Meaning
from ...oracle.vocabulary import FEATURES, RULES
from ..gate.entries import ANY, Entry, printable
from ..gate.trigger import Trigger
from ..results import KINDS, SUITES
from .files import check_version
from .toml_table import TomlTable

VERSION = 3
CATALOGUE = Path(__file__).parent.parent / "profiles"

_CHECKS = {name for name, rule in RULES.items() if not isinstance(rule, Meaning)}
_LIMIT_KEYS = ("op", "trigger", "backends")
_KNOWN_KEYS = (*_LIMIT_KEYS, "suite", "kinds", "any_symptom", "intermittent")


class Profile(NamedTuple):
    entries: list[Entry]
    baseline: Path | None = None
    seen: tuple[str, ...] = ()  # the versions that it was recorded on


def read_profile(path: Path) -> Profile:
    top = TomlTable.read(path)
    version = top.get("version", int, "a whole number")
    check_version(path, 1 if version is None else version, VERSION)  # before keys that a later one may add
    top.allow("version", "backends", "baseline", "seen", "limit", "known")
    check_version(path, top.get("version", int, "a whole number") or 1, VERSION)  # in any letter case
    default = Entry("", "valid", Trigger(()), backends=tuple(map(printable, top.words("backends") or ())))
    tables = [(key == "limit", table) for key in ("limit", "known") for table in top.children(key)]
    entries = [
        entry
        for number, (limit, table) in enumerate(tables)
        for entry in _of_table(table, replace(default, limit=limit, table=number))
    ]
    seen = top.words("seen") or tuple(dict.fromkeys(each for entry in entries for each in entry.seen))
    return Profile(entries, _path(top, "baseline"), seen)


def read_profile_if_any(path: Path) -> Profile:
    return read_profile(path) if path.exists() else Profile([])


def _of_table(table: TomlTable, default: Entry) -> Iterator[Entry]:
    """Each item of `also` is another place where the cause shows. What it leaves out is as in the table."""
    keys = _LIMIT_KEYS if default.limit else _KNOWN_KEYS
    table.allow(*keys, "also", "note", "seen", "pins", *(() if default.limit else ("case", "messages")))
    note, seen = table.get("note", str, "a string") or "", table.words("seen") or ()
    table.words("messages")  # a refusal in other words is no worse, so they are only checked
    first = list(
        _entries(table, replace(default, note=note, seen=seen, case=_path(table, "case"), pins=_path(table, "pins")))
    )
    yield from first
    for item in table.children("also"):
        item.allow(*keys)
        yield from _entries(item, first[0])


def _entries(table: TomlTable, default: Entry) -> Iterator[Entry]:
    ops, terms = table.words("op"), table.words("trigger")
    if not ops or terms is None:
        table.fail(f"{'trigger' if ops else 'op'} is missing")
    suite = table.name(table.get("suite", str, "a string") or default.suite, SUITES, "suite")
    vocabulary, what = (_CHECKS, "rule") if suite == "invalid" else (FEATURES, "feature")
    trigger = Trigger.parse("|".join(table.name(word, vocabulary, what) for word in term.split("|")) for term in terms)
    if suite == "invalid" and len(terms) != 1:
        table.fail("the trigger of an invalid-suite entry is the one rule that is not enforced", "trigger")
    if default.limit and not trigger.is_limit:
        table.fail(
            "a limit may only name types, ranks, counts, empty tensors, what is known only at run time, "
            "buffer.outside and file.subgraphs; "
            'record any other refusal under [[known]], with kinds = ["refused"]',
            "trigger",
        )
    flags = {key: table.get(key, bool, "true or false") for key in ("any_symptom", "intermittent") if key in table}
    kinds = table.names("kinds", KINDS, "kind") or default.kinds
    backends = tuple(map(printable, table.words("backends") or ())) or default.backends
    for op in ops:
        name = "+".join(table.name(part, [*SPECS, ANY] if "+" in op else SPECS, "operator") for part in op.split("+"))
        own_suite = suite if suite in ("invalid", "gradient") else "chain" if "+" in name else "valid"
        yield replace(default, op=name, suite=own_suite, trigger=trigger, kinds=kinds, backends=backends, **flags)


def _path(table: TomlTable, key: str) -> Path | None:
    written = table.get(key, str, "a path")
    if written and "\0" in written:
        table.fail(f"{key}: a path cannot hold a NUL character", key)
    return table.path.parent / written.replace("\\", "/") if written else None


@cache
def catalogue() -> tuple[Profile, ...]:
    """The profiles of the built-in runtimes."""
    return tuple(map(read_profile, sorted(CATALOGUE.glob("*.toml"))))
