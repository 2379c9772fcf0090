"""What the user declares a runtime's refusals and aborts to mean, by patterns on their messages."""

import re
import signal
from typing import NamedTuple

from ..backends.sanitizers import reports_corruption
from ..isolation import Answer, AnswerStatus


class Declared(NamedTuple):
    """Regular expressions. Each field is the status of what it matches, and the first that matches decides."""

    unsupported: tuple[str, ...] = ()
    refused: tuple[str, ...] = ()

    def applied_to(self, answer: Answer) -> Answer:
        """Patterns apply only to refusals and to SIGABRT, and never to an abort by a memory check."""
        is_deliberate = answer.status == "refused" or answer.signal == signal.SIGABRT
        meanings: dict[AnswerStatus, tuple[str, ...]] = {"unsupported": self.unsupported, "refused": self.refused}
        for status, patterns in meanings.items() if is_deliberate else ():
            if any(re.search(pattern, answer.message) for pattern in patterns):
                return answer if reports_corruption(answer.message) else answer._replace(status=status, signal=0)
        return answer


NOTHING_DECLARED = Declared()
