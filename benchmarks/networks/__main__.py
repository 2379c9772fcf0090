"""From the checkout: python -m benchmarks.networks [--only NAME]... [--prove-only] [--save DIR]"""

import json
import os
import subprocess
import sys
import time
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import click

from .backend import VARIABLE
from .faults import FAULTS
from .proof import Baseline

MAX_OPERATORS = 6  # of a finding that counts as reduced
TIMEOUT = 900  # seconds for one audit


class Trial(NamedTuple):
    fault: str  # empty for a healthy run
    network: str

    @property
    def group(self) -> str:
        if not self.fault:
            return "healthy runs"
        return "listed faults" if FAULTS[self.fault].listed else "other faults"


def network_file(network: str, folder: Path) -> Path:
    path = folder / f"{network}.tflite"
    if not path.exists():
        from .models import NETWORKS  # TensorFlow takes seconds to import

        path.write_bytes(NETWORKS[network]())
    return path


@cache
def baseline(path: Path) -> Baseline:
    return Baseline(path.read_bytes())


def audit(fault: str, path: Path) -> tuple[str, bool]:
    """The table's cells for an audit, and whether it did what it should."""
    with TemporaryDirectory(prefix="opsieve-audit-") as folder:
        out, start = Path(folder) / "out", time.perf_counter()
        command = [sys.executable, "-m", "opsieve.cli", "audit", str(path), "-b", f"py:{__package__}.backend:run"]
        try:
            done = subprocess.run(
                [*command, "--out", str(out)], env=os.environ | {VARIABLE: fault}, capture_output=True, timeout=TIMEOUT
            )
        except subprocess.TimeoutExpired:
            return f"timeout | | {TIMEOUT}", False
        seconds, report = time.perf_counter() - start, out / "report.json"
        if done.returncode not in (0, 1) or not report.exists():
            click.echo(done.stderr[-2000:], err=True)
        findings = json.loads(report.read_text())["findings"] if report.exists() else []
    smallest: list[str] = min((finding["op"].split("+") for finding in findings), key=len, default=[])
    is_met = done.returncode == 1 and 0 < len(smallest) <= MAX_OPERATORS if fault else done.returncode == 0
    names = f" ({'+'.join(smallest)})" if 0 < len(smallest) <= MAX_OPERATORS else ""
    return f"{done.returncode} | {len(smallest) or ''}{names} | {seconds:.1f}", is_met


def row(trial: Trial, folder: Path, prove_only: bool) -> tuple[str, bool]:
    path = network_file(trial.network, folder)
    proof = baseline(path).prove(trial.fault)
    if prove_only:
        cells, is_met = proof.evidence, proof.holds
    elif proof.holds:
        cells, is_met = audit(trial.fault, path)
    else:
        cells, is_met = f"not proved: {proof.evidence} | |", False
    name = f"`{trial.fault}`" if trial.fault else "none"
    return f"| {name} | {trial.network} | {cells} | {'met' if is_met else 'missed'} |", is_met


@click.command()
@click.option("--only", multiple=True, type=click.Choice(list(FAULTS)), metavar="NAME", help="Try only this fault.")
@click.option("--prove-only", is_flag=True, help="Prove that the faults show, and run no audit.")
@click.option("--save", type=click.Path(file_okay=False, path_type=Path), help="Keep and reuse the networks here.")
def main(only: tuple[str, ...], prove_only: bool, save: Path | None) -> None:
    """Audit a network under each planted fault, and each of those networks under none."""
    trials = [Trial(name, FAULTS[name].network) for name in only or FAULTS]
    trials += dict.fromkeys(Trial("", trial.network) for trial in trials)
    columns = ["Fault", "Network", *(["Proof"] if prove_only else ["Exit status", "Operators", "Seconds"]), ""]
    click.echo(f"| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
    groups: dict[str, list[bool]] = {}
    with TemporaryDirectory(prefix="opsieve-networks-") as temporary:
        folder = save or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        for trial in trials:
            line, is_met = row(trial, folder, prove_only)
            click.echo(line)
            groups.setdefault(trial.group, []).append(is_met)
    totals = ", ".join(f"{sum(met)} of {len(met)} {group}" for group, met in groups.items())
    click.echo(f"\n{'Proved' if prove_only else 'Met'}: {totals}.")
    sys.exit(not all(map(all, groups.values())))


if __name__ == "__main__":
    main()
