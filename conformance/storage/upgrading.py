"""Bringing a profile of version 1 to version 2, with its comments and layout."""

from collections.abc import Mapping
from typing import Any

import tomlkit

from ..results import KINDS, Report
from .profile import VERSION, Entry


def upgraded(text: str, entries: list[Entry], report: Report) -> str:
    """From now on `kinds` narrows every entry, so each also gets the kinds that the run put down to it."""
    document = tomlkit.parse(text)
    if document.get(_key(document, "version")) == VERSION:
        return text
    tables = [table for key, tables in document.items() if key.strip().lower() == "known" for table in tables]
    for entry in (entry for entry in entries if not entry.limit and (entry.kinds or entry.binding_kinds)):
        table = tables[entry.table]
        written = table.get(key := _key(table, "kinds"), [])
        written = [written] if isinstance(written, str) else list(written)
        due = {*_kinds_seen(entry, report), *entry.binding_kinds} - {*entry.kinds, *written}
        if due:
            table[key] = [*written, *(kind for kind in KINDS if kind in due)]
    if (key := _key(document, "version")) in document:
        document[key] = VERSION
        return tomlkit.dumps(document)
    return f"version = {VERSION}" + ("\r\n" if "\r\n" in text else "\n") + tomlkit.dumps(document)


def _key(table: Mapping[str, Any], name: str) -> str:
    """The key as the file spells it."""
    return next((key for key in table if key.strip().lower() == name), name)


def _kinds_seen(entry: Entry, report: Report) -> list[str]:
    return [
        kind
        for each in report.findings
        if each.known and entry.applies_to(each.backend)
        if (each.needs or each.op, each.suite, each.trigger) == (entry.op, entry.suite, entry.trigger.terms)
        for kind in (each.kind, *each.kinds)
    ]
