"""The CPU time of a case with each other kind of weights or data, against an int8 one of its operator.

It is that of drawing the case, writing its file and computing its bounds, all of which are the same for every backend.
"""

import time
from collections import defaultdict
from statistics import mean

from opsieve.oracle.registry import SPECS
from opsieve.strategies.source import Seeded
from opsieve.strategies.suites import scope_of
from opsieve.strategies.valid import draw_valid

from .speed import HEADER, row

CASES = 3000
INT8 = "dtype.int8"
# A case counts for the first of these that it has.
VARIANTS = ("weights.blocks", "weights.int2", "weights.int4", "weights.hybrid", "dtype.float16", INT8)


def costs(op: str) -> dict[str, float]:
    source, scope, seconds = Seeded("variants", op), scope_of("valid", op=op), defaultdict(list)
    for _ in range(CASES):
        start = time.process_time()
        draft = draw_valid(source, op, scope)
        draft.case.model()
        draft.verdict.bounds_in(0)
        seconds[next((name for name in VARIANTS if name in draft.features), "")].append(time.process_time() - start)
    return {name: mean(seconds[name]) for name in VARIANTS if name in seconds}


def main() -> None:
    print(HEADER)
    for op in (op for op, spec in SPECS.items() if spec.schemes):
        each = costs(op)
        usual = each.pop(INT8)
        for name, cost in each.items():
            row(f"{op}, {name}", f"{cost * 1e3:.2f} and {usual * 1e3:.2f} ms", cost / usual, 2)


if __name__ == "__main__":
    main()
