"""`--bit-exact-with`: of the answers that lie within the bounds, only a reference backend's will do."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from ...strategies.restriction import Restriction
from ..comparison import difference
from ..isolation import Sandbox
from ..judging import Result, Trial, on_invocation
from ..subject import Subject
from .restricting import Restricted


class BitExact(Restricted):
    def __init__(
        self,
        sandbox: Sandbox,
        unsupported: Sequence[str],
        value_policy: Collection[str],
        restriction: Restriction,
        reference: Subject,
    ) -> None:
        super().__init__(sandbox, unsupported, value_policy, restriction)
        self.reference = reference
        self.sandboxes += reference.sandboxes

    def run(self, trials: Sequence[Trial], *, fresh: bool = False, patient: bool = False) -> list[Result]:
        results = super().run(trials, fresh=fresh, patient=patient)
        due = [
            i for i, trial in enumerate(trials) if results[i].is_right and results[i].received and trial.verdict.bounds
        ]
        for i, reference in zip(due, self.reference.run([trials[i] for i in due], patient=patient), strict=True):
            results[i] = self._beside(results[i], reference)
        return results

    def _beside(self, result: Result, reference: Result) -> Result:
        if not reference.is_right:  # a wrong answer cannot serve as the reference
            return replace(result, caveat="uncompared")
        for run, pair in enumerate(zip(reference.received, result.received, strict=False)):
            if wrong := difference(*pair):
                summary = f"within the bounds, but unlike {self.reference.name}: {on_invocation(run, wrong.summary)}"
                return replace(result, outcome="wrong-bits", summary=summary)
        return result
