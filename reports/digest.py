"""A report sorted, summed and put into words, in the same way for every writer."""

import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from ..conformance.execute.outcome import grade_of
from ..conformance.results import FATAL, Finding, Gone, Item, Report, Tally, grouped
from ..conformance.storage.cases import model_files
from ..model.limits import MAX_TABLES
from ..oracle.value_policy import VALUE_POLICIES
from ..oracle.vocabulary import RULES
from .text import counted, duration, listed

GONE_HEADING = "Fixed: accept this run to keep the fix"

WARNINGS_HEADING = "Before you share this"

_VERDICTS = {"failed": "goes wrong", "unsupported": "is refused", "compiled": "compiles", "passed": "is right"}


class Counts(NamedTuple):
    """Of cases."""

    passed: int = 0
    unsupported: int = 0
    known: int = 0
    new: int = 0
    compiled: int = 0
    unspecified: int = 0


def total(tallies: Iterable[Tally]) -> Counts:
    return Counts(*map(sum, zip(*map(attrgetter(*Counts._fields), tallies), strict=True)))


def count_names(report: Report) -> list[str]:
    """The fields of `Counts` that a table shows."""
    rare = [name for name in ("compiled", "unspecified") if any(getattr(t, name) for t in report.tallies)]
    return ["passed", *rare, "unsupported", "known", "new"]


def backend_names(report: Report) -> list[str]:
    named = [*report.backends, *(t.backend for t in report.tallies), *(f.backend for f in report.findings)]
    return list(dict.fromkeys(named))


def totals(report: Report) -> dict[str, Counts]:
    """An audit counts layers instead."""
    if report.command == "audit":
        return {}
    return {name: total(t for t in report.tallies if t.backend == name) for name in backend_names(report)}


def operators(finding: Finding) -> list[str]:
    """A chain's finding belongs to each of its operators."""
    return list(dict.fromkeys(finding.op.split("+")))


def new_findings(report: Report) -> list[Finding]:
    return [finding for finding in report.findings if not finding.known]


def counts_against(report: Report, finding: Finding) -> bool:
    """Whether the finding fails the run."""
    return not finding.known or report.command == "audit"


def detail(finding: Finding) -> str:
    """What the summary adds to the title: of a crash or a hang, nothing."""
    return "" if finding.kind in FATAL else finding.summary


def trigger_text(trigger: Sequence[str]) -> str:
    return " + ".join(trigger) or "any case"


def needs_text(finding: Finding) -> str:
    """The trigger, and for a chain the operators if the failure does not need all of the case's."""
    text = "no feature sets it apart" if finding.passes and not finding.trigger else trigger_text(finding.trigger)
    return f"{text}, in chains of {finding.needs}" if finding.needs else text


def rule_text(name: str) -> str:
    return " ".join(RULES[name].text.split()) if name in RULES else ""


def opinions_text(finding: Finding) -> str:
    alike = grouped(finding.opinions, finding.opinions.__getitem__)
    return "; ".join(f"{', '.join(names)}: {opinion}" for opinion, names in alike.items())


def hits_text(finding: Finding) -> str:
    others = [kind for kind in finding.kinds if kind != finding.kind]
    return counted(finding.hits, "case") + (f", also as {listed(others)}" if others else "")


def change_text(finding: Finding) -> str:
    """Such as "37 cases that passed in the baseline are now wrong"."""

    def verb(grade: str, count: int) -> str:
        return grade if grade in ("passed", "crashed") else f"{'was' if count == 1 else 'were'} {grade}"

    before = [f"{counted(count, 'case')} that {verb(was, count)}" for was, count in finding.was.items()]
    now = grade_of(finding.kind).word.replace("crashed", "crashing")
    return (
        f"{listed(before)} in the baseline {'is' if sum(finding.was.values()) == 1 else 'are'} now {now}"
        if before
        else ""
    )


def shell_path(path: Path) -> str:
    """The path as an argument that no command takes for an option."""
    return f"./{path}" if str(path).startswith("-") else str(path)


def replay_command(report: Report, finding: Finding, out: Path) -> str:
    folder = shell_path(out / finding.case)
    if report.command == "judge":  # opsieve cannot reach that target, so the case has to go the way it went before
        again = shell_path(out / "again" / Path(finding.case).name)
        formats = [file.suffix[1:] for file in model_files(out / finding.case) if file.exists()]
        return shlex.join(
            ["opsieve", "export", folder, "--out", again, *(["--format", *formats] if len(formats) == 1 else [])]
        )
    backend = backend_argument(report, finding.backend)
    if finding.reference:  # `replay` takes only what the oracle can judge
        return _audit_command(finding, out, ["-b", backend, *report.replay_options])
    # A case that has a grade is compared with it, as in the gate.
    case = shell_path(Path(finding.address)) if finding.address else folder
    return shlex.join(["opsieve", "replay", case, "-b", backend, *report.replay_options])


def _audit_command(finding: Finding, out: Path, options: list[str]) -> str:
    folder = out / finding.case
    model = next((shell_path(file) for file in model_files(folder) if finding.case and file.exists()), "MODEL")
    files = takewhile(Path.exists, (folder / f"input_{i}.npy" for i in range(MAX_TABLES))) if finding.case else ()
    inputs = (word for file in files for word in ("--input", shell_path(file)))
    return shlex.join(["opsieve", "audit", model, *inputs, *options, "--out", shell_path(out / "again")])


def backend_argument(report: Report, name: str) -> str:
    return f"{name}={report.specs[name]}" if name in report.specs else name


def dtypes_of(term: str) -> list[str]:
    names = term.split("|")
    return [name.removeprefix("dtype.") for name in names] if all(n.startswith("dtype.") for n in names) else []


def cases_text(ops: Sequence[str], trigger: Sequence[str], *, every: bool) -> str:
    """Such as "every int64 PAD and UNPACK with params.runtime"."""
    types = [listed(dtypes_of(term), "or") for term in trigger if dtypes_of(term)]
    conditions = [listed(term.split("|"), "or") for term in trigger if not dtypes_of(term)]
    if len(conditions) > 1:
        conditions = [f"({text})" if " or " in text else text for text in conditions]
    words = ["every" if every else "", *types, listed(ops), f"with {listed(conditions)}" if conditions else ""]
    return " ".join(filter(None, words))


def gone_text(gone: Gone) -> str:
    if gone.limit:
        return f"{gone.backend} now runs {cases_text([gone.op], gone.trigger, every=False)}"
    return f"{gone.backend} no longer fails on {cases_text([gone.op], gone.trigger, every=False)}"


def item_text(item: Item) -> str:
    return f"{item.name} on {item.backend}" if item.backend else item.name


def notable_items(report: Report) -> list[Item]:
    """A replay meets many limits and known findings, which are only counted."""
    new = {finding.case for finding in report.findings if not finding.known}
    notable = (
        item for item in report.items if item.outcome not in ("passed", "compiled", "unspecified", "unsupported")
    )
    return [item for item in notable if item.outcome != "still failing" or item.finding in new]


def outcomes_text(items: Iterable[Item]) -> str:
    return ", ".join(f"{count:,} {outcome}" for outcome, count in Counter(item.outcome for item in items).items())


def unseen(report: Report) -> dict[str, list[str]]:
    """The features that no case had, by operator."""
    missed = {op: [name for name, count in seen.items() if not count] for op, seen in report.coverage.items()}
    return {op: names for op, names in missed.items() if names}


def run_text(report: Report) -> str:
    """Such as "12,000 cases in 8.1 s, seed 7"."""
    size = counted(report.cases, "case") + (f" in {duration(report.seconds)}" if report.seconds else "")
    seed = "" if report.seed is None else f"seed {report.seed}"
    text = ", ".join(filter(None, [size, seed, report.shard and f"shard {report.shard}"]))
    policy = (f"{name} ({VALUE_POLICIES[name]})" if name in VALUE_POLICIES else name for name in report.value_policy)
    return f"{text}; value policy: {', '.join(policy)}" if report.value_policy else text


def versions_text(report: Report) -> str:
    return ", ".join(
        version if name == "platform" else f"{name} {version}" for name, version in report.versions.items()
    )


def _verdicts(report: Report) -> Iterator[str]:
    """Of an audit, such as "the model is right on litert"."""
    worst = {
        backend: next((each for each in _VERDICTS if each in {item.outcome for item in items}), "")
        for backend, items in grouped(report.items, lambda item: item.backend).items()
    }
    for outcome, backends in grouped(worst, worst.__getitem__).items():
        # A report that does not say what checked the model cannot say that it is right.
        is_checked = not report.exit_code and any(item.checked_by for item in report.items)
        if outcome in ("failed", "unsupported") or (outcome and is_checked):
            yield f"the model {_VERDICTS[outcome]} on {listed(backends)}"


def conclusion(report: Report) -> str:
    """The run in one phrase, in step with its exit code."""
    new = len(new_findings(report))
    known = len(report.findings) - new
    parts = [f"{counted(report.worse, 'case')} got worse"] if report.worse else []
    parts += [counted(new, "new finding")] if new else []
    parts += [f"{counted(len(report.gone), 'finding')} fixed"] if report.gone else []
    parts += [f"{counted(report.improved, 'case')} improved"] if report.improved else []
    if report.command == "audit":
        parts += [f"the model hits {counted(known, 'known finding')}"] if known else []
        parts = [*_verdicts(report), *parts]
    elif known:
        parts += [f"{known:,} known"] if new else ["nothing new", counted(known, "known finding")]
    text = ", ".join(parts) or "no findings"
    if report.problems and report.command == "audit" and report.items:
        text = "the model could not be checked in full"
    elif report.problems and report.outcomes:
        text = f"{text}, but not everything could be compared"
    elif report.problems or report.interrupted:
        text = f"{'could not finish' if report.problems else 'interrupted'}; so far {text}"
    return text[0].upper() + text[1:]
