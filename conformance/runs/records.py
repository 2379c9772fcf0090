"""What is on record for a backend before a run: the user's profile and baseline, and the catalogue."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..errors import UsageError
from ..gate.baseline import Baseline
from ..gate.entries import Entries, Entry, printable
from ..results import Outcomes
from ..settings import DEFAULT_PROFILE, Settings
from ..storage.baselines import baseline_beside, read_baseline
from ..storage.profile import Profile, catalogue, read_profile, read_profile_if_any


@dataclass
class Records:
    settings: Settings
    own: list[Entry] = field(default_factory=list)
    sections: list[Outcomes] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # those that `accept` clears

    @classmethod
    def read(cls, settings: Settings, names: Sequence[str]) -> "Records":
        records, path = cls(settings), settings.profile
        profile = read_profile_if_any(path)
        records.own = [replace(entry, is_own=True) for entry in profile.entries]
        if settings.known and profile.baseline:
            records._read_baseline(profile.baseline, names)
        elif settings.known and (orphan := baseline_beside(path)).exists():
            records.problems.append(
                f"{path} is missing or does not name the baseline {orphan}, so nothing was compared. "
                "Restore the profile, or accept this run to start afresh."
            )
        elif not path.exists() and path != DEFAULT_PROFILE:
            records.notes.append(f"The profile {path} does not exist yet; `opsieve accept` creates it.")
        elif records.own and not any(entry.applies_to(name) for entry in records.own for name in names):
            records.notes.append(f"No entry of {path} is for {' or '.join(names)}; see `backends` in it.")
        return records

    def _read_baseline(self, path: Path, names: Sequence[str]) -> None:
        if not path.exists():
            self.problems.append(f"The baseline {path} is missing. Restore it, or accept this run to make a new one.")
            return
        try:
            self.sections = read_baseline(path)
        except UsageError as error:
            raise UsageError(f"{error}. Restore the file; or delete it, run again, and accept that run") from None
        if lacking := [name for name in names if not self.baseline(name).sections]:
            others = ", ".join(dict.fromkeys(section.backend for section in self.sections))
            self.notes.append(
                f"{path} has no outcomes of {' or '.join(lacking)}, so nothing was compared. It has {others}."
            )

    def baseline(self, name: str) -> Baseline:
        return Baseline(section for section in self.sections if section.backend == printable(name))

    def entries(self, name: str, version: str = "", plug_in: str | None = None) -> tuple[Entries, Entries]:
        """Those that excuse failures, and those that only label them, since they describe another version."""
        excusing, labels = [*self.own], list[Entry]()
        shipped = [*catalogue(), *([read_profile(Path(plug_in))] if plug_in else ())]
        for profile in shipped if self.settings.shipped_profiles else ():
            if any(entry.applies_to(name) for entry in profile.entries):
                (excusing if self._covers(profile, name, version) else labels).extend(profile.entries)
        labels += (entry for entry in excusing if not entry.limit)
        return (
            Entries(each for each in excusing if self._applies(each, name) and (self.settings.known or each.limit)),
            Entries(each for each in labels if self._applies(each, name)),
        )

    def _applies(self, entry: Entry, name: str) -> bool:
        # A "wrong-bits" entry can only be hit, or be found fixed, in a run with a reference.
        return entry.applies_to(name) and bool(self.settings.bit_exact_with or entry.kinds != ("wrong-bits",))

    def _covers(self, profile: Profile, name: str, version: str) -> bool:
        seen = (each.rpartition(" ") for each in profile.seen)
        covered = sorted({number for runtime, _, number in seen if runtime in ("", name, name.partition("-")[0])})
        if not covered or version in covered:
            return True
        if not self.baseline(name).sections:
            self.notes.append(
                f"The catalogue has the bugs of {name} {' and '.join(covered)}, not {version or 'of this version'}. "
                "So it only labels findings here: accept this run to get a baseline of your own."
            )
        return False
