"""Regressions that a gate which matches failures to triggers lets through, and files that a gate may lose."""

import shutil
import traceback
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from opsieve.conformance.settings import Settings

from .probes import fixed_suite
from .project import BACKEND, Project, Run
from .release import Release
from .trial import WorseCounter

OPS, CASES = ("PACK", "UNPACK"), 80

_VERSION_1 = f"""\
version = 1
backends = ["{BACKEND}"]

[[known]]
op = ["PACK", "UNPACK"]
trigger = ["axis.negative"]
kinds = ["wrong-value", "wrong-shape"]
"""


class Scenario(NamedTuple):
    accepted: tuple[Release, ...]  # in turn
    later: Release
    tamper: Callable[[Settings], object] | None = None  # with the project's files, before the later run
    exit_code: int = 1


class ScenarioResult(NamedTuple):
    name: str
    worse_cases: int  # by the benchmark's own count
    run: Run

    @property
    def noticed(self) -> bool:
        scenario = SCENARIOS[self.name]
        return (
            self.run.exit_code == scenario.exit_code if scenario.tamper else bool(self.worse_cases) and self.run.is_red
        )


def _with(*defects: str) -> Release:
    return Release((), defects=defects)


def _baseline(settings: Settings) -> Path:
    (path,) = settings.profile.parent.glob("*-baseline.toml")
    return path


def _cut_short(path: Path) -> None:
    """At the end of a line, so that what is left may still parse."""
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:-3]))


def _name_pins(settings: Settings) -> Path:
    """As an entry of a version-2 profile does."""
    settings.profile.write_text(settings.profile.read_text() + 'pins = "old.pins.json.gz"\n')
    return settings.profile.with_name("old.pins.json.gz")


def _go_back_to_version_1(settings: Settings) -> None:
    _baseline(settings).unlink()
    shutil.rmtree(settings.corpus)
    settings.profile.write_text(_VERSION_1)


_CORRECT, _WRONG, _CRASHING = _with(), _with("is wrong on negative axes"), _with("crashes on negative axes")
_SEGFAULTS = "segfaults on some negative axes"
_LOSSES: dict[str, Callable[[Settings], object]] = {
    "The baseline is missing": lambda settings: _baseline(settings).unlink(),
    "The baseline is damaged": lambda settings: _cut_short(_baseline(settings)),
    "The corpus is missing": lambda settings: shutil.rmtree(settings.corpus),
    "The corpus is damaged": lambda settings: _cut_short(min(settings.corpus.iterdir())),
    "The pins are missing": _name_pins,
    "The pins are damaged": lambda settings: _name_pins(settings).write_text("damaged"),
}
SCENARIOS = {
    "A known crash spreads to more cases": Scenario((_with("crashes on some negative axes"),), _CRASHING),
    "A wrong value appears beside a stray access": Scenario((_with(_SEGFAULTS),), _with(_SEGFAULTS, *_WRONG.defects)),
    "A type becomes unsupported": Scenario((_WRONG,), _with("lacks int8", *_WRONG.defects)),
    "An operator becomes unsupported": Scenario((_WRONG,), _with("lacks UNPACK", *_WRONG.defects)),
    "A function can no longer resize": Scenario((_CORRECT,), _with("cannot resize")),
    "Wrong answers follow a refusal": Scenario(
        (_with("refuses int64"),), _with("refuses int64", "is wrong after a refusal")
    ),
    "A fixed bug comes back": Scenario((_WRONG, _CORRECT), _WRONG),
    "A wrong value becomes a crash, under a version-1 profile": Scenario((_WRONG,), _CRASHING, _go_back_to_version_1),
    **{name: Scenario((_WRONG,), _WRONG, tamper, exit_code=2) for name, tamper in _LOSSES.items()},
}


def run_scenario(name: str, say: Callable[[str], None]) -> ScenarioResult:
    try:
        with TemporaryDirectory(prefix="opsieve-gate-") as folder:
            result = _run_scenario(name, Project(Path(folder), OPS, suites=["valid"], cases=CASES))
    except Exception:  # the other scenarios go on
        result = ScenarioResult(name, 0, Run(None, problem=traceback.format_exc()))
    say(f"{name}: {result.worse_cases:,} worse; the gate{'' if result.noticed else ' MISSED it'}: {result.run}")
    return result


def _run_scenario(name: str, project: Project) -> ScenarioResult:
    accepted, later, tamper, _ = SCENARIOS[name]
    *_, last = map(project.accept, accepted)
    worse = WorseCounter(fixed_suite(project.settings), accepted[-1], last.new).count_worse(later)
    if tamper:  # without a baseline, a bare check would search every operator
        tamper(project.settings)
    return ScenarioResult(name, worse, project.check(later, bare=not tamper))
