"""Profiles: what a backend does not support, and the bugs that it is known to have."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ...oracle.registry import SPECS
from ...oracle.spec import Meaning
from ...oracle.vocabulary import FEATURES, RULES
from ..results import KINDS, SUITES
from ..triage.ledger import CHAIN, Cause, Nature
from ..triage.trigger import Trigger
from .files import check_version
from .typed import Section

VERSION = 1
SHIPPED = Path(__file__).parent.parent / "profiles"

_CHECKS = [name for name, rule in RULES.items() if not isinstance(rule, Meaning)]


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

    def applies_to(self, backend: str) -> bool:
        return not self.backends or any(name == backend or name.lower() == backend for name in self.backends)

    def cause(self, position: int) -> Cause:
        refuses_all = self.kinds == ("refused",) and not self.trigger.terms
        nature: Nature = "limit" if self.limit else "refusal" if refuses_all else "fault"
        deadly = bool(self.kinds) and set(self.kinds) <= {"crash", "hang"}
        return Cause(CHAIN if "+" in self.op else self.op, self.suite, self.trigger, nature, deadly, position)


def read_profile(path: Path) -> list[Entry]:
    top = Section.read(path)
    version = top.get("version", int, "a whole number")
    check_version(path, VERSION if version is None else version, VERSION)  # before keys that a later one may add
    top.allow("version", "backends", "limit", "known")
    check_version(path, top.get("version", int, "a whole number") or VERSION, VERSION)  # in any letter case
    backends = top.words("backends") or ()
    return [
        entry for key in ("limit", "known") for table in top.children(key) for entry in _entries(table, key, backends)
    ]


def _entries(table: Section, key: str, backends: tuple[str, ...]) -> Iterator[Entry]:
    limit = key == "limit"
    table.allow("op", "trigger", "note", "seen", "backends", *(() if limit else ("suite", "kinds", "case")))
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
            "a limit may only name types, ranks, counts, empty tensors and what is fed at run time; "
            'record any other refusal under [[known]], with kinds = ["refused"]',
            "trigger",
        )
    case = table.get("case", str, "a path")
    for op in ops:
        name = "+".join(table.name(part, SPECS, "operator") for part in op.split("+"))
        yield Entry(
            name,
            "chain" if "+" in name and suite == "valid" else suite,
            trigger,
            limit,
            table.names("kinds", KINDS, "kind"),
            table.get("note", str, "a string") or "",
            table.words("seen") or (),
            table.path.parent / case.replace("\\", "/") if case else None,
            table.words("backends") or backends,
        )


@cache
def shipped_entries() -> tuple[Entry, ...]:
    return tuple(entry for path in sorted(SHIPPED.glob("*.toml")) for entry in read_profile(path))


def entries_for(backend: str, entries: Sequence[Entry], *, known: bool) -> list[Entry]:
    return [entry for entry in entries if entry.applies_to(backend) and (known or entry.limit)]
