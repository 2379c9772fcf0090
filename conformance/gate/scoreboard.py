"""One backend's rows as they come in: each is compared, counted, and kept if it has to be explained."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ...oracle.vocabulary import is_dtype, is_rank
from ..execute.batch import Rows
from ..execute.coverage import as_bits, as_names
from ..execute.outcome import Grade
from ..execute.rows import BATCH, Address, CaseList, Given, Row, Traits
from ..results import Outcomes, Tally, grouped, largest
from .answers import Answers
from .baseline import LINE, Baseline, Line, hash_of, is_worse, line_name, merged, section_of
from .entries import Entries, Entry, printable
from .luck import Luck

_DIGEST = 8  # bytes
_EMPTY = as_bits(["output.empty"])  # a kernel that does nothing gets such a case right


class Failure(NamedTuple):
    """A row that got worse, or that failed and has no grade in the baseline."""

    row: Row
    was: Grade | None


class Scoreboard:
    def __init__(self, name: str, entries: Entries, baseline: Baseline) -> None:
        self.name, self.entries, self.baseline = name, entries, baseline
        self.failures: list[Failure] = []
        self.answers: dict[tuple[str, str], Answers] = defaultdict(Answers)  # by group and suite

        self.counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)  # by operator and suite
        self.caveats = Counter[str]()
        self.worse = 0
        self.improved: set[object] = set()  # the cases that pass now, and did not in the baseline
        self.has_passed = False  # a valid case
        self.first_rejection = ""  # what the backend said about the first case that it rejected
        self._ran: dict[tuple[str, str], int] = defaultdict(int)  # the features of the cases that it answered
        self._right: dict[tuple[str, str], int] = defaultdict(int)  # and of those that it got right
        self._bound_used: dict[tuple[str, str], dict[str, float]] = defaultdict(dict)

        self.hits = Counter[Entry]()
        self.smallest_hits: dict[Entry, Row] = {}
        self.upheld: set[Entry] = set()  # those that may explain a case that still fails
        self.now_passing: set[Entry] = set()  # those that may have explained a case that passes now
        self.passing_cases: set[Entry] = set()  # those whose stored case passes
        self.disputed: set[tuple[Entry, Traits, Grade]] = set()  # failures under those, which may be other bugs'
        self.unaccepted = 0  # failures that only the user's own entries excuse, though they could have a grade

        self.stale: set[str] = set()  # the lines of the baseline whose cases are no longer the same
        self.given: dict[str, tuple[Grade, str]] = {}  # by name, the grade of each stored case, and how it counts
        self._lines: dict[tuple[CaseList, int], tuple[bytearray, bytearray]] = {}  # digests and grades
        self._stored: dict[str, Grade] = {}
        # The fixed cases with a new grade, hangs aside.
        self._regraded: dict[CaseList, dict[int, tuple[Grade, Traits]]] = defaultdict(dict)

    def add(self, rows: Rows, *, complete: bool = True) -> None:
        """Add the rows of one batch. If it was cut short, a baseline line that lacks some rows is not compared."""
        self.caveats.update(rows.caveats)
        if rows.bound_used:
            key = _tally_key(rows.rows[0])
            self._bound_used[key] = largest(self._bound_used[key], rows.bound_used)
        for row, was in self._with_grades(rows.rows, complete):
            if row.grade == Grade.NOT_RUN:
                continue
            self._keep_evidence(row)
            if self.is_worse(row, was) or (was is None and row.grade.is_failure and not self._limit_of(row)):
                self.failures.append(Failure(row, was))
            else:
                self.settle(row, was)

    def _with_grades(self, rows: Sequence[Row], complete: bool) -> Iterator[tuple[Row, Grade | None]]:
        """Each with its grade in the baseline."""
        for key, alike in grouped(rows, _line_of).items():
            if key is None:
                yield from ((row, self._stored_grade(row)) for row in alike)
                continue
            line, places = self.baseline.lines.get(key[0], {}).get(key[1]), {_number(row) % LINE: row for row in alike}
            if line and places.keys().isdisjoint(line.places):  # they extend it
                line = None
            if complete or not line or places.keys() >= {*line.places}:
                grades = self._grades(*key, line, places)
                self._remember(key, grades, places)
                yield from ((row, grades.get(place)) for place, row in places.items())

    def _stored_grade(self, row: Row) -> Grade | None:
        return self.baseline.stored.get(row.digest) if isinstance(row.source, Given) else None

    def _grades(self, cases: CaseList, start: int, line: Line | None, rows: dict[int, Row]) -> dict[int, Grade]:
        if line and hash_of(rows[place].digest for place in line.places if place in rows) != line.hash:
            self.stale.add(line_name(cases, start))
            return {}
        return {place: Grade(line.grades[place]) for place in line.places} if line else {}

    def _remember(self, key: tuple[CaseList, int], grades: dict[int, Grade], rows: dict[int, Row]) -> None:
        """A case that this run leaves out keeps the grade that it has."""
        digests, now = self._lines.setdefault(
            key, (bytearray(_DIGEST * LINE), bytearray(Grade.NOT_RUN * LINE, "ascii"))
        )
        for place, row in rows.items():
            digests[_DIGEST * place : _DIGEST * (place + 1)] = bytes.fromhex(row.digest)
            now[place] = ord(grades.get(place, Grade.NOT_RUN))

    def is_worse(self, row: Row, was: Grade | None) -> bool:
        return was is not None and got_worse(row, was, self.entries)

    def _limit_of(self, row: Row) -> Entry | None:
        explaining = self.entries.explaining(row.traits, row.grade) if row.grade == Grade.REFUSED else []
        return explaining[0] if explaining and explaining[0].limit else None

    def _keep_evidence(self, row: Row) -> None:
        if row.grade.is_rejection:
            self.first_rejection = self.first_rejection or row.outcome.message
        is_right = row.grade in (Grade.PASSED, Grade.COMPILED)
        if row.traits.suite != "invalid" and (is_right or row.grade in (Grade.WRONG, Grade.OTHER_BITS)):
            self._ran[_tally_key(row)] |= row.traits.features
            if is_right and not row.traits.features & _EMPTY:
                self._right[_tally_key(row)] |= row.traits.features
            self.answers[row.traits.group, row.traits.suite].add(row.traits.features, is_right)
        # An invalid case passes only if its valid twin runs.
        self.has_passed |= is_right

    def settle(self, row: Row, was: Grade | None, *, entry: Entry | None = None, is_new: bool = False) -> None:
        """Count a final row. A failure without a grade comes with the `entry` that explains it, or `is_new`."""
        is_worse = self.is_worse(row, was)
        if row.grade.is_failure and not (is_worse or is_new):
            entry = self._attribute(row, was, entry)
        elif was and was.is_failure and row.grade in (Grade.PASSED, Grade.COMPILED):
            self.now_passing.update(self.entries.explaining(row.traits, was))
        if is_worse or is_new:
            self._uphold(self.entries.carried_by(row.traits), row)
            standing = "new"
        elif row.grade.is_failure or entry:  # with an entry, a case that passes alone failed in the run
            standing = "unsupported" if entry and entry.limit else "known"
        else:
            standing = row.grade.word
        self.counts[_tally_key(row)][standing] += row.cases
        self.worse += is_worse
        if row.grade == Grade.PASSED and was not in (None, Grade.PASSED):
            self.improved.add(row.source if row.is_fixed else row.digest)
        self._record(row, standing)
        if isinstance(row.source, Address) and row.is_fixed and row.grade != was and not row.outcome.is_slow:
            self._regraded[row.source.cases][row.source.number] = row.grade, row.traits

    def lucky(self, entries: Sequence[Entry]) -> Iterator[tuple[CaseList, dict[int, int]]]:
        """The cases whose new grade may be luck, given these findings: by number, in how many layouts to run each."""
        luck = Luck(entries)
        for cases, regraded in self._regraded.items():
            due = {number: layouts for number in sorted(regraded) if (layouts := luck.layouts(*regraded[number]))}
            for numbers in grouped(due, lambda number: number // BATCH).values():  # so that jobs share a long list
                yield cases, {number: due[number] for number in numbers}

    def record_if_worse(self, address: Address, grade: Grade) -> None:
        """Keep the worse grade of a fixed case that was settled, and then run again."""
        _, grades = self._lines[_line_at(address)]
        place = address.number % LINE
        if grade in (Grade.REFUSED, Grade.WRONG, Grade.CRASHED) and is_worse(Grade(chr(grades[place])), grade):
            grades[place] = ord(grade)
            self.improved.discard(address)

    def _attribute(self, row: Row, was: Grade | None, entry: Entry | None) -> Entry | None:
        explaining = self.entries.explaining(row.traits, row.grade)
        explaining = [each for each in explaining if each not in self.passing_cases] or explaining
        self._uphold(explaining, row)
        if entry := entry or next(iter(explaining), None):
            self._uphold([entry], row)
            self.hits[entry] += row.cases
            self.smallest_hits[entry] = min(self.smallest_hits.get(entry, row), row, key=lambda each: each.size)
            could_have_grade = row.is_fixed or (isinstance(row.source, Given) and not self.baseline.sections)
            self.unaccepted += was is None and could_have_grade and all(each.is_own for each in explaining or [entry])
        return entry

    def _uphold(self, entries: Iterable[Entry], row: Row) -> None:
        for entry in entries:
            if entry in self.passing_cases:
                self.disputed.add((entry, row.traits, row.grade))
            else:
                self.upheld.add(entry)

    def _record(self, row: Row, standing: str) -> None:
        """An experiment may have corrected the row's outcome."""
        if isinstance(row.source, Given) and row.source.name:
            self._stored[row.digest] = row.grade
            self.given[row.source.name] = row.grade, standing
        elif key := _line_of(row):
            self._lines[key][1][_number(row) % LINE] = ord(row.grade)

    def tallies(self) -> Iterator[Tally]:
        for key, n in self.counts.items():
            ran, right = (_types_and_ranks(each[key]) if key[1] == "valid" else () for each in (self._ran, self._right))
            numbers = n["passed"], n["unsupported"], n["known"], n["new"]
            yield Tally(self.name, *key, *numbers, ran, self._bound_used[key], n["compiled"], n["unspecified"], right)

    def outcomes(self, paths: dict[str, str], missing: Iterable[str]) -> list[Outcomes]:
        """This run as a baseline. `paths` has those of the corpus, and `missing` what has left it, by digest."""
        stored = {digest: f"{grade} {paths.get(digest, '')}".strip() for digest, grade in self._stored.items()}
        sections = [Outcomes(printable(self.name), stored=dict.fromkeys(missing, Grade.NOT_RUN.value) | stored)]
        for selection, keys in grouped(self._lines, lambda key: key[0].selection).items():
            sections.append(section_of(printable(self.name), selection))
            lines = ((line_name(*key), _as_line(*self._lines[key])) for key in keys)
            sections[-1].lines.update((name, " ".join(line)) for name, line in lines if line.grades)
        return merged(sections)


def got_worse(row: Row, was: Grade, entries: Entries) -> bool:
    """Whether a row fails the gate. A case may move between wrong and crashed if its finding was recorded with both."""
    if not is_worse(was, row.grade):
        return False
    both = {Grade.WRONG, Grade.CRASHED}
    recorded = (entry.grades for entry in entries.carried_by(row.traits) if entry.kinds and not entry.is_new)
    return {was, row.grade} != both or not any(both <= grades for grades in recorded)


def _types_and_ranks(features: int) -> tuple[str, ...]:
    return tuple(sorted(name for name in as_names(features) if is_dtype(name) or is_rank(name)))


def _as_line(digests: bytearray, grades: bytearray) -> Line:
    line = Line("", grades.decode().rstrip(Grade.NOT_RUN))
    return line._replace(hash=hash_of(digests[_DIGEST * i : _DIGEST * (i + 1)].hex() for i in line.places))


def _number(row: Row) -> int:
    assert isinstance(row.source, Address)
    return row.source.number


def _line_of(row: Row) -> tuple[CaseList, int] | None:
    return _line_at(row.source) if isinstance(row.source, Address) and row.is_fixed else None


def _line_at(address: Address) -> tuple[CaseList, int]:
    return address.cases, address.number // LINE * LINE


def _tally_key(row: Row) -> tuple[str, str]:
    """A drawn chain counts for the operator that it was built around."""
    return row.source.cases[:2] if isinstance(row.source, Address) else row.traits[:2]
