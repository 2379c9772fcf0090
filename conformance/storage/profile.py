"""Profiles: what a backend does not support, and the bugs that it is known to have."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from ...oracle.registry import SPECS
from ...oracle.spec import Meaning
from ...oracle.vocabulary import FEATURES, RULES
from ..attribution.bug import ANY, Bug
from ..attribution.symptoms import ANY_SYMPTOM, TURNED_DOWN, message_lines, symptoms_of
from ..attribution.trigger import UNREPEATABLE, Trigger
from ..results import KINDS, SUITES
from .files import check_version
from .typed import Section

VERSION = 2
SHIPPED = Path(__file__).parent.parent / "profiles"

_CHECKS = [name for name, rule in RULES.items() if not isinstance(rule, Meaning)]
_KNOWN_KEYS = ("suite", "kinds", "messages", "any_symptom", "intermittent", "case")


@dataclass(frozen=True)
class Entry:
    """A limit or a known finding, for one operator."""

    op: str
    suite: str
    trigger: Trigger
    limit: bool
    kinds: tuple[str, ...] = ()
    note: str = ""
    seen: tuple[str, ...] = ()  # the versions that it was seen in
    case: Path | None = None
    backends: tuple[str, ...] = ()  # none: every backend
    messages: tuple[str, ...] = ()
    any_symptom: bool = False
    intermittent: bool = False  # its stored case may pass while the bug is still there
    pins: Path | None = None
    version: int = VERSION  # of its file
    table: int = 0  # which of the file's [[known]] or [[limit]] tables it comes from

    def applies_to(self, backend: str) -> bool:
        return not self.backends or any(printable(backend) in (name, name.lower()) for name in self.backends)

    def bug(self, position: int) -> Bug:
        symptoms = TURNED_DOWN if self.limit else symptoms_of(self.binding_kinds) or ANY_SYMPTOM
        messages = frozenset().union(*map(message_lines, self.messages))
        return Bug(self.op, self.suite, self.trigger, symptoms, messages, self.limit, position)

    @property
    def is_decided_by_case(self) -> bool:
        """Whether a pass of its stored case shows that the bug is gone, and cannot be luck."""
        # Which models a missing check kills differs from one process to the next, and all of them are the one bug.
        kills_unchecked = self.suite == "invalid" and self.any_symptom
        return self.case is not None and not (self.intermittent or self.trigger == UNREPEATABLE or kills_unchecked)

    @property
    def binding_kinds(self) -> tuple[str, ...]:
        """The kinds whose symptoms it explains; none, if it explains any."""
        if self.version > 1:
            return () if self.any_symptom else self.kinds
        # In version 1, `kinds` narrows only an empty trigger, and that to one symptom.
        if self.trigger.terms:
            return ()
        return self.kinds if symptoms_of(self.kinds) in ({"refusal"}, {"crash"}) else ("wrong-value",)


def printable(text: str) -> str:
    """The text as a profile holds it: what cannot be printed, and so may not be valid in TOML, is spelled out."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def read_profile(path: Path) -> list[Entry]:
    top = Section.read(path)
    version = top.get("version", int, "a whole number")
    check_version(path, 1 if version is None else version, VERSION)  # before keys that a later one may add
    top.allow("version", "backends", "limit", "known")
    version = top.get("version", int, "a whole number") or 1  # in any letter case
    check_version(path, version, VERSION)
    backends = top.words("backends") or ()
    return [
        replace(entry, version=version, table=number)
        for key in ("limit", "known")
        for number, table in enumerate(top.children(key))
        for entry in _entries(table, key, backends)
    ]


def _entries(table: Section, key: str, backends: tuple[str, ...]) -> Iterator[Entry]:
    limit = key == "limit"
    table.allow("op", "trigger", "note", "seen", "backends", "pins", *(() if limit else _KNOWN_KEYS))
    ops, terms = table.words("op"), table.words("trigger")
    if not ops or terms is None:
        table.fail(f"{'trigger' if ops else 'op'} is missing")
    suite = table.name(table.get("suite", str, "a string") or "valid", SUITES, "suite")
    vocabulary, what = (_CHECKS, "rule") if suite == "invalid" else (list(FEATURES), "feature")
    choices = [sorted(table.name(word, vocabulary, what) for word in term.split("|")) for term in terms]
    trigger = Trigger(tuple(sorted("|".join(choice) for choice in choices)))
    if suite == "invalid" and (len(choices) != 1 or len(choices[0]) != 1):
        table.fail("the trigger of an invalid-suite entry is the one rule that is not enforced", "trigger")
    if limit and not trigger.is_limit:
        table.fail(
            "a limit may only name types, ranks, counts, empty tensors, what is known only at run time, "
            "buffer.outside and file.subgraphs; "
            'record any other refusal under [[known]], with kinds = ["refused"]',
            "trigger",
        )
    for op in ops:
        name = "+".join(table.name(part, [*SPECS, ANY] if "+" in op else SPECS, "operator") for part in op.split("+"))
        yield Entry(
            name,
            suite if suite in ("invalid", "gradient") else "chain" if "+" in name else "valid",
            trigger,
            limit,
            table.names("kinds", KINDS, "kind"),
            table.get("note", str, "a string") or "",
            table.words("seen") or (),
            _path(table, "case"),
            tuple(map(printable, table.words("backends") or backends)),
            table.words("messages") or (),
            bool(table.get("any_symptom", bool, "true or false")),
            bool(table.get("intermittent", bool, "true or false")),
            _path(table, "pins"),
        )


def _path(table: Section, key: str) -> Path | None:
    written = table.get(key, str, "a path")
    if written and "\0" in written:
        table.fail(f"{key}: a path cannot hold a NUL character", key)
    return table.path.parent / written.replace("\\", "/") if written else None


@cache
def shipped_entries() -> tuple[Entry, ...]:
    return tuple(entry for path in sorted(SHIPPED.glob("*.toml")) for entry in read_profile(path))


def entries_for(backend: str, entries: Sequence[Entry], *, known: bool) -> list[Entry]:
    return [entry for entry in entries if entry.applies_to(backend) and (known or entry.limit)]
