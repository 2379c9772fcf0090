"""The results, as Markdown."""

from collections.abc import Iterable, Iterator, Sequence
from statistics import mean, median

from opsieve.conformance.results import Finding

from .registry import MUTANTS
from .trial import Trial, input_elements

MEDIAN_SECONDS, FINDINGS_PER_FAULT, MAX_FINDINGS = 2.0, 1.2, 3

METHOD = """\
Each search has the default budget, every suite and one job, and is restricted with `--op` to the mutant's operators.
Cases and seconds run from the start of the search to the end of the batch of cases that held the first failure,
so they are upper bounds. They and the whole run's seconds are medians over the seeds; findings are the mean. Shrunk
is the most input elements of any finding's case, and beside it are those of the mutant's own witness."""


def render(trials: Sequence[Trial]) -> str:
    groups: dict[str, list[Trial]] = {}
    for trial in trials:
        groups.setdefault(trial.name, []).append(trial)
    heads = ["Mutant", "Fault", "Operators", "Caught", "Cases", "Seconds", "Whole run", "Findings", "Shrunk", "Witness"]
    parts = [
        METHOD,
        table(heads, map(_row, groups.values())),
        table(["Measure", "Result", "Target", "Met"], _summary(groups)),
    ]
    return "\n\n".join([*parts, *_remarks(groups)])


def table(heads: list[str], rows: Iterable[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (heads, ["---"] * len(heads), *rows))


def met(holds: bool) -> str:
    return "yes" if holds else "NO"


def describe(finding: Finding) -> str:
    return f"{finding.op}, {finding.suite}, {finding.kind}: `{' '.join(finding.trigger) or 'always'}`"


def _row(trials: list[Trial]) -> list[str]:
    mutant, caught = MUTANTS[trials[0].name], [trial for trial in trials if trial.caught]
    figures = ["-"] * 5
    if caught:
        figures = [
            f"{median(trial.cases for trial in caught):,.0f}",
            f"{median(trial.seconds for trial in caught):.2f}",
            f"{median(trial.total_seconds for trial in caught):.1f}",
            f"{mean(len(trial.findings) for trial in caught):.1f}",
            f"{max(max(trial.elements) for trial in caught):,}",
        ]
    share, witness = f"{len(caught)}/{len(trials)}", f"{input_elements(mutant.witness):,}"
    return [mutant.name, mutant.description, " ".join(mutant.ops), share, *figures, witness]


def _summary(groups: dict[str, list[Trial]]) -> Iterator[list[str]]:
    always = sum(all(trial.caught for trial in trials) for trials in groups.values())
    share = f"{always} of {len(groups)} ({always / len(groups):.1%})"
    yield ["Mutants caught on every seed", share, "all", met(always == len(groups))]
    if caught := [trial for trials in groups.values() for trial in trials if trial.caught]:
        seconds, findings = median(trial.seconds for trial in caught), mean(len(trial.findings) for trial in caught)
        yield [
            "Median seconds to the first catch",
            f"{seconds:.2f}",
            f"under {MEDIAN_SECONDS:g}",
            met(seconds < MEDIAN_SECONDS),
        ]
        yield [
            "Findings per fault",
            f"{findings:.2f}",
            f"at most {FINDINGS_PER_FAULT:g}",
            met(findings <= FINDINGS_PER_FAULT),
        ]
        most = max(len(trial.findings) for trial in caught)
        yield ["Most findings for one fault", str(most), f"at most {MAX_FINDINGS}", met(most <= MAX_FINDINGS)]
        yield ["Median cases to the first catch", f"{median(trial.cases for trial in caught):,.0f}", "", ""]
        yield [
            "Median input elements, shrunk",
            f"{median(size for trial in caught for size in trial.elements):g}",
            "",
            "",
        ]


def _remarks(groups: dict[str, list[Trial]]) -> Iterator[str]:
    for name, trials in groups.items():
        if escapes := [str(trial.seed) for trial in trials if not trial.findings and not trial.problem]:
            yield f"{name} escaped on seed {', '.join(escapes)}."
        if broken := next((trial for trial in trials if trial.problem), None):
            yield f"{name} could not be run on seed {broken.seed}:\n\n```\n{broken.problem.strip()}\n```"
        worst = max(trials, key=lambda trial: len(trial.findings))
        if len(worst.findings) > 1:
            lines = [f"- {describe(finding)}" for finding in worst.findings]
            yield "\n".join([f"{name} gave {len(lines)} findings on seed {worst.seed}:", "", *lines])
