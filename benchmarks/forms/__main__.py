"""From the checkout: python -m benchmarks.forms [--seed N] [NAME]..."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from opsieve.conformance.runs.check import check
from opsieve.conformance.storage.cases import load_case

from ..mutants.trial import input_elements, search_settings
from .faults import FAULTS

MAX_ELEMENTS = 16  # of a case that counts as shrunk


def row(name: str, seed: int) -> tuple[str, bool]:
    """A line of the table, and whether a finding names the form, and all are shrunk."""
    fault = FAULTS[name]
    with TemporaryDirectory(prefix="opsieve-form-") as folder:
        settings = search_settings(f"py:{__package__}.backend:{name}", (fault.op,), seed, Path(folder))
        findings = check(settings, lambda _event: None).findings
        sizes = [input_elements(load_case(settings.out / finding.case).case) for finding in findings]
    is_met = any(fault.form in finding.trigger for finding in findings) and max(sizes) <= MAX_ELEMENTS
    triggers = "; ".join(f"{each.op}: {' + '.join(each.trigger)}".replace("|", " or ") for each in findings)
    return f"| `{fault.form}` | {triggers} | {max(sizes, default=0)} | {'met' if is_met else 'missed'} |", is_met


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(FAULTS)), metavar="[NAME]...")
@click.option("--seed", default=1, show_default=True)
def main(names: tuple[str, ...], seed: int) -> None:
    """Search for the planted faults with these names, or for all."""
    click.echo("| Form | Findings | Elements | |\n|---|---|---|---|")
    met = 0
    for name in names or FAULTS:
        line, is_met = row(name, seed)
        click.echo(line)
        met += is_met
    click.echo(f"\n{met} of {len(names or FAULTS)} caught, named and shrunk.")
    sys.exit(met < len(names or FAULTS))


if __name__ == "__main__":
    main()
