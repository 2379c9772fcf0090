"""The baseline: the grade that each case had when it was accepted, and the rule for what is worse."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from hashlib import blake2b
from typing import NamedTuple

from ...model.dtypes import DTYPES
from ...oracle.registry import SPECS
from ...strategies.lists import Selection
from ...strategies.restriction import Restriction
from ..execute.outcome import Grade
from ..execute.rows import CaseList
from ..results import Outcomes, grouped

LINE = 100  # cases on one line of a baseline

_SEVERITY = {
    Grade.PASSED: 0, Grade.COMPILED: 1, Grade.OTHER_BITS: 1, Grade.UNSPECIFIED: 2, Grade.UNSUPPORTED: 2,
    Grade.REFUSED: 2, Grade.WRONG: 3, Grade.CRASHED: 3,
}  # fmt: skip


def is_worse(was: Grade, now: Grade) -> bool:
    """A wrong answer that becomes a crash counts, and so does the reverse: either is another bug."""
    return _SEVERITY[now] > _SEVERITY[was] or {was, now} == {Grade.WRONG, Grade.CRASHED}


class Line(NamedTuple):
    hash: str  # of the cases that have a grade
    grades: str

    @classmethod
    def parse(cls, text: str) -> "Line":
        return cls(*text.partition(" ")[::2])

    @property
    def places(self) -> list[int]:
        return [place for place, grade in enumerate(self.grades) if grade != Grade.NOT_RUN]


def hash_of(digests: Iterable[str]) -> str:
    return blake2b("".join(digests).encode(), digest_size=4).hexdigest()


def line_name(cases: CaseList, start: int) -> str:
    return f"{cases.op}/{cases.suite}/{start}"


class Baseline:
    """Of one backend."""

    def __init__(self, sections: Iterable[Outcomes] = ()) -> None:
        self.sections = list(sections)
        self.lists: dict[tuple[str, str], CaseList] = {}  # by operator and suite
        self.lines: dict[CaseList, dict[int, Line]] = {}  # by the number of the first case
        self.stored: dict[str, Grade] = {}  # by digest
        self.paths: dict[str, str] = {}  # of the stored cases that `check` runs
        for section in self.sections:
            for name, text in section.lines.items():
                op, suite, start = name.split("/")
                cases = self.lists.setdefault((op, suite), CaseList(op, suite, selection_of(section)))
                self.lines.setdefault(cases, {})[int(start)] = Line.parse(text)
            for digest, text in section.stored.items():
                self.stored[digest] = Grade(text[0])
                self.paths |= {digest: text[2:]} if text[2:] else {}

    @property
    def size(self) -> int:
        graded = sum(grade != Grade.NOT_RUN for grade in self.stored.values())
        return graded + sum(len(self.numbers(cases)) for cases in self.lines)

    def has_grade(self, grade: Grade) -> bool:
        return any(grade in line.grades for lines in self.lines.values() for line in lines.values())

    def numbers(self, cases: CaseList) -> list[int]:
        return sorted(start + place for start, line in self.lines.get(cases, {}).items() for place in line.places)


def selection_of(section: Outcomes) -> Selection:
    restriction = Restriction(section.dtypes or DTYPES, section.without)
    return Selection(section.ops or tuple(SPECS), restriction, section.folding)


def section_of(backend: str, selection: Selection) -> Outcomes:
    """Without any case yet."""
    ops, restriction = selection.ops if selection.ops != tuple(SPECS) else (), selection.restriction
    dtypes = restriction.dtypes if restriction.dtypes != DTYPES else ()
    return Outcomes(backend, ops, dtypes, restriction.without, selection.folding)


def merged(sections: Iterable[Outcomes]) -> list[Outcomes]:
    """A later line or stored case replaces an earlier one. A list that comes with another selection starts afresh."""
    result = []
    for backend, own in grouped(sections, lambda section: section.backend).items():
        lists: dict[str, tuple[Selection, dict[str, str]]] = {}
        for section in own:
            for name, names in grouped(section.lines, lambda name: name.rpartition("/")[0]).items():
                selection, lines = lists.get(name, (None, {}))
                lines = lines if selection == selection_of(section) else {}
                lists[name] = selection_of(section), lines | {each: section.lines[each] for each in names}
        parts = [
            replace(section_of(backend, selection), lines=_in_order(lines for _, lines in alike))
            for selection, alike in grouped(lists.values(), lambda pair: pair[0]).items()
        ]
        first, *rest = parts or [Outcomes(backend)]
        result += [replace(first, stored=_stored(own)), *rest]
    return result


def _in_order(lists: Iterable[dict[str, str]]) -> dict[str, str]:
    def order(item: tuple[str, str]) -> tuple[str, int]:
        name, _, start = item[0].rpartition("/")
        return name, int(start)

    return dict(sorted((item for lines in lists for item in lines.items()), key=order))


def _stored(sections: Sequence[Outcomes]) -> dict[str, str]:
    """A case that was replayed from elsewhere keeps its path in the corpus."""
    stored: dict[str, str] = {}
    for digest, text in (item for section in sections for item in section.stored.items()):
        stored[digest] = text if text[1:] or text == Grade.NOT_RUN else text + stored.get(digest, "")[1:]
    return dict(sorted(stored.items(), key=lambda item: (item[1][1:], item[0])))


def changes(before: Baseline, after: Baseline) -> Iterator[tuple[str, Grade, Grade]]:
    """The name and both grades of each case that has a grade in both."""
    for cases, lines in after.lines.items():
        for start, line in lines.items():
            if (old := before.lines.get(cases, {}).get(start)) and old.hash == line.hash:
                for place in set(line.places).intersection(old.places):
                    yield line_name(cases, start + place), Grade(old.grades[place]), Grade(line.grades[place])
    for digest, grade in after.stored.items():
        if Grade.NOT_RUN not in (grade, was := before.stored.get(digest, Grade.NOT_RUN)):
            yield after.paths.get(digest) or digest, was, grade
