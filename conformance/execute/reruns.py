"""Fixed cases that are run again, each alone in a fresh worker, as a job's task."""

import time
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from . import interrupts
from .backend_set import BackendSet, subjects
from .outcome import Grade
from .rows import Address, CaseList


class Reruns(NamedTuple):
    backends: BackendSet
    position: int  # of the backend that runs them
    cases: CaseList
    layouts: Mapping[int, int]  # by a case's number, in how many layouts of the heap to run it
    deadline: float


def rerun(task: Reruns) -> list[tuple[Address, Grade]]:
    subject, grades = subjects(task.backends)[task.position], []
    with suppress(KeyboardInterrupt), interrupts.interruptible():
        for number, layouts in task.layouts.items():
            if time.time() > task.deadline or interrupts.requested():
                break
            address = Address(task.cases, number)
            trial = address.load()
            for layout in range(layouts):
                subject.sandbox.restart(layout)
                grades += [(address, result.grade) for result in subject.run([trial])]
    return grades
