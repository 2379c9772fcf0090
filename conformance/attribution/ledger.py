"""The bugs in hand for one backend: those of its profile, and those that the run has found."""

from collections.abc import Iterable, Iterator, Sequence

from ...strategies.draft import Draft
from ..judging import Result
from .bug import Bug, Site, group_of
from .joining import joinable


class Ledger:
    def __init__(self, bugs: Iterable[Bug] = ()) -> None:
        self._groups: dict[str, list[Bug]] = {}
        for bug in bugs:
            self._group(bug.op).append(bug)

    def __iter__(self) -> Iterator[Bug]:
        return iter([bug for bugs in self._groups.values() for bug in bugs])

    def __contains__(self, bug: Bug) -> bool:
        return bug in self._group(bug.op)

    def _group(self, op: str) -> list[Bug]:
        return self._groups.setdefault(group_of(op), [])

    def carried_at(self, site: Site) -> list[Bug]:
        return [bug for bug in self._group(site.op) if bug.is_carried_by(site)]

    def carried_by(self, draft: Draft) -> list[Bug]:
        """The bugs whose triggers a draft carries, in itself or in one of its calls."""
        sites = [Site.of_draft(draft), *(Site.of_calls(draft) if len(draft.calls) > 1 else ())]
        return [bug for site in sites for bug in self.carried_at(site)]

    def suspects(self, site: Site, result: Result) -> list[Bug]:
        """The bugs that may explain a failure: limits first, then refusals, then the longest triggers."""
        found = (bug for bug in self._group(site.op) if bug.explains(site, result))
        return sorted(found, key=lambda bug: (not bug.limit, not bug.only_turns_down, -len(bug.trigger.terms)))

    def add(self, bug: Bug) -> Bug:
        """Enter a bug, as part of others where they are one. What the run finds never becomes part of an entry."""
        held = self._group(bug.op)
        if bug.known:
            home = next(each for each in held if each.entry == bug.entry)
            home.take(bug)
            return home
        for whole, group in joinable(bug, [each for each in held if not each.known]):
            return self.join(whole, [*group, bug])
        held.append(bug)
        return bug

    def join(self, whole: Bug, parts: Sequence[Bug]) -> Bug:
        """Put one bug in the place of several. It keeps the identity of the first, on which callers may hold."""
        home, held = parts[0], self._group(whole.op)
        held[:] = [each for each in held if each not in parts]
        for part in parts[1:]:
            home.take(part)
        if (home.op, home.trigger) != (whole.op, whole.trigger):
            home.op, home.trigger = whole.op, whole.trigger
            home.mapped, home.loose, home.pins = whole.mapped, whole.loose, whole.pins
        return self.add(home)

    def exchange(self, old: Sequence[Bug], new: Sequence[Bug]) -> None:
        """Replace some bugs by what a job has made of them."""
        for held in self._groups.values():
            held[:] = [bug for bug in held if bug not in old]
        for bug in new:
            self._group(bug.op).append(bug)
