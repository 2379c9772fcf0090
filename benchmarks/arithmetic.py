"""The CPU time of a valid case of each arithmetic operator, against one of STRIDED_SLICE. Linux only.

The backend is LiteRT. A run of a few cases is taken off, so that starting counts on neither side.
Arguments choose operators.
"""

import sys
from statistics import mean

from opsieve.oracle.registry import GROUPS, SPECS

from .speed import HEADER, adopt_orphans, row, run

FIRST_CASES, CASES = 10, 1200  # fixed ones; Hypothesis adds 0.7 times as many
OPS = [op for op in GROUPS["arithmetic"] if "tflite" in SPECS[op].formats]  # LiteRT reads no Circle file


def cost(op: str) -> float:
    check = ("check", "-b", "litert", "--op", op, "--suite", "valid", "--seed", "1", "--jobs", "1", "--cases")
    (start, first), (whole, cases) = run(*check, str(FIRST_CASES)), run(*check, str(CASES))
    return (whole.cpu - start.cpu) / (cases - first)


def main() -> None:
    adopt_orphans()
    print(HEADER)
    baseline, costs = cost("STRIDED_SLICE"), {}
    for op in sys.argv[1:] or OPS:
        costs[op] = cost(op)
        row(op, f"{costs[op] * 1e3:.2f} and {baseline * 1e3:.2f} ms", costs[op] / baseline, 2)
    each = mean(costs.values())
    row("Mean", f"{each * 1e3:.2f} and {baseline * 1e3:.2f} ms", each / baseline, 2)


if __name__ == "__main__":
    main()
