"""The cases that a backend answered, as the evidence against triggers."""

from dataclasses import dataclass, field

KEPT = 3000  # more would tell little more about a trigger


@dataclass
class Answers:
    """Of one group and suite. A long run keeps only the first."""

    kept: list[tuple[int, bool]] = field(default_factory=list)  # each case's features, and whether it was right
    dropped: int = 0

    def add(self, features: int, is_right: bool) -> None:
        if len(self.kept) < KEPT:
            self.kept.append((features, is_right))
        else:
            self.dropped += 1

    @property
    def weight(self) -> float:
        """How many cases of the run each one that is kept stands for."""
        return 1 + self.dropped / KEPT
