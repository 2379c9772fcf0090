"""The options that several commands have. Their names are those of `Settings`."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from ..conformance.results import Report
    from ..conformance.settings import Settings

F = TypeVar("F", bound=Callable[..., Any])


class _TypedPath(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        from ..conformance.storage.paths import typed_path

        return super().convert(typed_path(str(value)), param, ctx)


PATH = _TypedPath(path_type=Path)


def _shard(_context: click.Context, _option: click.Parameter, text: str | None) -> tuple[int, int] | None:
    match = re.fullmatch(r"(\d{1,6})/(\d{1,6})", text or "")
    if text and not (match and 1 <= int(match[1]) <= int(match[2])):
        raise click.BadParameter("write it as I/N, with I from 1 to N")
    return (int(match[1]), int(match[2])) if match else None


def _off(*names: str, help: str) -> Callable[[F], F]:
    return click.option(*names, is_flag=True, callback=lambda _c, _o, given: False if given else None, help=help)


_OPTIONS = {
    "backends": click.option(
        "-b", "--backend", "backends", multiple=True, metavar="BACKEND",
        help="A name from `opsieve backends`, py:MODULE:FUNCTION, cmd:COMMAND, pipe:COMMAND or delegate:LIBRARY. "
        "NAME=... gives one a short name. Default: runtime and tflite.",
    ),
    "ops": click.option(
        "--op", "ops", multiple=True, metavar="NAME",
        help="An operator, or a group such as movement or arithmetic; may be repeated. Default: all.",
    ),
    "suites": click.option(
        "--suite", "suites", multiple=True, metavar="NAME", help="Only this suite: valid, invalid, chain or gradient."
    ),
    "dtypes": click.option(
        "--dtype", "dtypes", multiple=True, metavar="NAME", help="Only data of this type; may be repeated."
    ),
    "without": click.option(
        "--without", multiple=True, metavar="FEATURE", help="No case with this feature; may be repeated. See `explain`."
    ),
    "static_shapes": click.option(
        "--static-shapes", is_flag=True, default=None,
        help="No case with a shape or a parameter that is known only at run time.",
    ),
    "seed": click.option("--seed", type=int, metavar="N", help="Fixes Hypothesis's cases, and adds them to a gate."),
    "cases": click.option("--cases", type=int, metavar="N", help="Fixed cases for each operator and suite."),
    "time": click.option("--time", type=float, metavar="SECONDS", help="Explore for so long, also in a gate."),
    "shrink": _off("--no-shrink", "shrink", help="Report findings sooner, as they were found."),
    "jobs": click.option("-j", "--jobs", type=int, metavar="N", help="Processes to work in. Default: one per core."),
    "shard": click.option("--shard", metavar="I/N", callback=_shard, help="Do one share of the work; see `merge`."),
    "dask": click.option("--dask", metavar="ADDRESS", help="Work on the cluster of this Dask scheduler."),
    "resume": click.option("--resume", is_flag=True, help="Go on with the run that was cut short in --out."),
    "bit_exact_with": click.option(
        "--bit-exact-with", metavar="BACKEND", help="Arithmetic must also be bit-exact with this backend."
    ),
    "value_policy": click.option(
        "--value-policy", multiple=True, metavar="NAME",
        help="What backends do on purpose: narrow-64, unsigned-zero, finite, float16 or one-step; may be repeated.",
    ),
    "known": _off("--no-known", "known", help="Ignore the baseline and known findings. Limits still hold."),
    "profile": click.option("--profile", type=PATH, metavar="FILE", help="Default: opsieve-profile.toml."),
    "shipped_profiles": _off("--no-shipped-profiles", "shipped_profiles", help="Ignore the catalogue."),
    "corpus": click.option("--corpus", type=PATH, metavar="DIR", help="Your corpus. Default: opsieve-corpus."),
    "timeout": click.option("--timeout", type=float, metavar="SECONDS", help="For one case. Default: 10."),
    "memory": click.option("--memory", type=int, metavar="MIB", help="For a backend's worker. Default: 2048."),
    "out": click.option("--out", type=PATH, metavar="DIR", help="For reports and findings. Default: opsieve-out."),
    "verbose": click.option("-v", "--verbose", is_flag=True, help="Show every finding in full, known ones too."),
}  # fmt: skip

JUDGING = ("value_policy", "known", "profile", "shipped_profiles", "timeout", "memory", "out", "verbose")
RESTRICTING = ("dtypes", "without", "static_shapes")
SCALING = ("shrink", "jobs", "shard", "dask", "resume")


def options(*names: str) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for name in reversed(names):
            function = _OPTIONS[name](function)
        return function

    return decorate


def settings_from(given: dict[str, Any]) -> "Settings":
    from ..conformance.settings import load_settings

    return load_settings().updated(**given)


def publish(report: "Report", out: Path, verbose: bool) -> int:
    from ..reports import write_all
    from ..reports.terminal import print_report

    write_all(report, out)
    print_report(report, out, verbose=verbose)
    return report.exit_code
