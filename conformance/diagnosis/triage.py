"""Putting each failure down to a bug in hand, or else finding its bug."""

from dataclasses import replace
from typing import Literal, TypeAlias

from ...editing.edits import telling_features
from ...editing.lifting import invocations, singles
from ...editing.moves import renumbered
from ...strategies.draft import Draft
from ...strategies.valid import dullest
from ..attribution.bug import ANY, Bug, Example, Site
from ..attribution.ledger import Ledger
from ..attribution.symptoms import symptom_of
from ..attribution.trigger import OBSERVED, REFUSED_ALONE, UNREPEATABLE, Trigger
from ..judging import CUT_SHORT, Result, Runner
from .experiments import UNDERSTATED, Experiments, Failing
from .infer_trigger import infer_trigger
from .rewriting import clear_of, without, without_calls

Standing: TypeAlias = Literal["passed", "compiled", "unsupported", "unconfirmed", "known", "new"]
Remainder: TypeAlias = tuple[Draft, Result] | None  # a case with one cause taken out, if more is left to explain

_MAX_REWRITES = 12


def standing_without_failure(result: Result) -> Standing:
    return "compiled" if result.compiled else "passed" if result.outcome == "passed" else "unsupported"


def standing_of(blamed: list[Bug]) -> Standing:
    faults = [bug for bug in blamed if not bug.limit]
    if faults:
        return "known" if all(bug.known for bug in faults) else "new"
    return "unsupported" if blamed else "unconfirmed"


class Triage:
    def __init__(self, run: Runner, ledger: Ledger, *, explore: bool = True, first_look: bool = False) -> None:
        self.ledger, self.experiments = ledger, Experiments(run, ledger)
        self.explore = explore  # whether to run a like case in the place of one that is unsupported
        self.first_look = first_look  # then the bugs of this run are blamed without an experiment
        self.blamed: list[Bug] = []  # what the last call of `settle` put its case down to
        self._worker_is_clean = True  # no case so far can have corrupted it
        self._retired: set[tuple[str, Trigger]] = set()
        self._given: Draft | None = None  # the case of the last call of `settle`

    def settle(self, draft: Draft, result: Result) -> Standing:
        self.blamed, self._given, site = [], draft, Site.of_draft(draft)
        if site.suite != "invalid":
            self.experiments.record(draft, result)
        if result.outcome == "passed":
            if result.is_right:
                self._note_pass(draft)
            return standing_without_failure(result)
        unsupported = result.outcome == "unsupported" or self._is_excused_by_limit(draft, result)
        if site.suite == "invalid" and not unsupported:
            self._explain_invalid(draft, result)
        elif site.suite != "invalid" and (self.explore or not unsupported):
            self._explain(draft, result)
        self._worker_is_clean &= result.outcome == "unsupported"  # a refusal may come after the harm is done
        return "unsupported" if unsupported else standing_of(self.blamed)

    def _is_excused_by_limit(self, draft: Draft, result: Result) -> bool:
        limits = (bug for bug in self.ledger.carried_by(draft) if bug.limit and bug.known)
        return result.turned_down and any(not bug.has_broken_pin(draft.case, result) for bug in limits)

    def _note_pass(self, draft: Draft) -> None:
        carried = self.ledger.carried_by(draft)
        for bug in carried:
            # An empty output cannot hold a wrong value, so that says nothing about the trigger.
            empty = "output.empty" in draft.features - bug.trigger.certain
            evades = UNDERSTATED in draft.features and bug.only_turns_down
            bug.passes += not (evades or (empty and "wrong answer" in bug.symptoms))
            if bug.limit and bug.passes and not bug.known:
                self._retire(bug)
        self._worker_is_clean &= not carried
        if not carried and draft.verdict.status == "valid":
            self.experiments.clean.append(draft)

    def _retire(self, limit: Bug) -> None:
        """A limit that a case has refuted would take the blame for the real ones. Each is worked out anew, once."""
        if (limit.op, limit.trigger) not in self._retired:
            self._retired.add((limit.op, limit.trigger))
            self.ledger.exchange([limit], [])

    def _explain(self, draft: Draft, result: Result) -> None:
        """Take suspects away one by one, until the case passes or shows a new bug."""
        for _ in range(_MAX_REWRITES):
            step = self._in_chain if len(draft.calls) > 1 else self._by_rewriting
            if result.outcome == "passed" or not (remainder := step(draft, result)):
                return
            draft, result = remainder
        if result.outcome != "passed":
            self._diagnose(draft, result)

    def _by_rewriting(self, draft: Draft, result: Result) -> Remainder:
        suspects = self.ledger.suspects(Site.of_draft(draft), result)
        if not suspects:
            self._diagnose(draft, result)
            return None
        suspect = suspects[0]
        other, is_trusted = without(draft, suspect, self.ledger, few_edits=self.first_look), self._trusts(suspect)
        if other is None:
            # Any shrunk case would carry an empty trigger.
            if is_trusted or not suspect.trigger.terms:
                self._blame(suspect, draft, result, on_trust=is_trusted)
            else:
                self._by_shrinking(draft, result)
            return None
        if is_trusted:  # so there is no need to ask about each further trigger
            trusted = filter(self._trusts, self.ledger.carried_by(other))
            other = clear_of(other, (bug for bug in trusted if bug.hits > bug.passes), self.ledger)
        later = self.experiments.run(other)
        if later.by_signal and not (is_trusted or suspect.known or suspect.signals):
            later = self._after_corruption(suspect, draft, other) or later
        if is_trusted or later.outcome == "passed" or symptom_of(later.outcome) != symptom_of(result.outcome):
            self._blame(suspect, draft, result, on_trust=is_trusted)
        elif len(other.calls) == 1 and not self.ledger.suspects(Site.of_draft(other), later):
            # Something else is wrong too. If that does not show again, the first failure still has its bug.
            if not self._diagnose(other, later):
                self._blame(suspect, draft, result)
            return None
        return other, later

    def _trusts(self, bug: Bug) -> bool:
        """Whether a failure that may be this bug's is put down to it without an experiment."""
        return bug.limit or (self.first_look and not bug.known)

    def _after_corruption(self, suspect: Bug, draft: Draft, other: Draft) -> Result | None:
        """If the rewritten case was killed only by the harm that the first had done, that is the suspect's symptom."""
        afresh = self.experiments.run(other, fresh=True)
        if afresh.outcome == "passed" and (signal := self.experiments.fatal_signal(draft)):
            self._enter(draft, suspect.trigger, signal)
            return afresh
        return None

    def _by_shrinking(self, draft: Draft, result: Result) -> None:
        plainest = self.experiments.plainest(Failing(draft, result))
        if suspects := self.ledger.suspects(Site.of_draft(plainest.draft), plainest.result):
            self._blame(suspects[0], plainest.draft, plainest.result)
        else:
            self._diagnose(plainest.draft, plainest.result)

    def _in_chain(self, chain: Draft, result: Result) -> Remainder:
        """What one call explains is that operator's bug. The rest of the chain may hide another."""
        steps, refused = self._failing_calls(chain, result)
        site = Site.of_draft(chain)
        if not steps and refused and not self.ledger.suspects(site, result):
            for bug in self.ledger.suspects(_observed(site, REFUSED_ALONE), result)[:1]:
                self._blame(bug, chain, result)
                steps = refused
        if not steps:
            return None if result.outcome == "unsupported" else self._by_rewriting(chain, result)
        rest = without_calls(chain, steps)
        return (rest, self.experiments.run(rest)) if rest and len(rest.calls) > 1 else None

    def _failing_calls(self, chain: Draft, result: Result) -> tuple[set[int], set[int]]:
        """The calls that account for a chain's failure; and those that are refused alone, though the chain is not."""
        suspects = [self.ledger.suspects(site, result) for site in Site.of_calls(chain)]
        for step, bugs in enumerate(suspects):
            if bugs and self._trusts(bugs[0]):  # no need to run each call alone
                self._blame(bugs[0], chain, result, on_trust=True)
                return {step}, set()
        steps, refused, count = set[int](), set[int](), len(chain.calls)
        alone = {position: single for position, single in enumerate(singles(chain)) if single.is_sound}
        for (position, single), own in zip(alone.items(), self.experiments.run_all([*alone.values()]), strict=True):
            if (own.turned_down or own.declined) and not result.turned_down:
                refused.add(position % count)
            elif own.outcome != "passed":  # a wrong answer can do anything to the operators that read it
                steps.add(position % count)
                if own.kind or result.kind:
                    self._explain(single, own)
        # A kernel that strays outside its output may pass alone, and still ruin its neighbours.
        for step, bugs in enumerate(suspects if not steps else ()):
            for bug in [bug for bug in bugs if bug.trigger.terms][:1]:
                steps.add(step)
                self._blame(bug, chain, result)
        return steps, refused

    def _diagnose(self, draft: Draft, result: Result) -> bool:
        """Find the bug behind a failure that none in hand explains; False if it cannot be shown again."""
        try:
            return self._prerequisite_fails(draft, result) or self._find_bug(draft, result)
        except KeyboardInterrupt:
            if result.kind and result.kind != "hang":
                self._enter(draft, Trigger.of_whole_case(draft.features), result)
            raise

    def _prerequisite_fails(self, draft: Draft, whole: Result) -> bool:
        """Outputs must be right before gradients can be, and each invocation alone before both together."""
        for part in _forward_passes(draft) if draft.backward else invocations(draft):
            # A backend may keep the model, and what the last invocation left in it.
            result = self.experiments.run(part, fresh=not draft.backward)
            if result.kind and (whole.turned_down or not result.turned_down):
                self._explain(part, result)
                return True
        return False

    def _find_bug(self, draft: Draft, first: Result) -> bool:
        confirmed = self.experiments.confirm(draft, first)
        if confirmed is None:
            return first.outcome != "hang" and self._unrepeatable(draft, first)
        failing = Failing(draft, *confirmed)
        if self.ledger.suspects(Site.of_draft(draft), failing.result) != self.ledger.suspects(
            Site.of_draft(draft), first
        ):
            self._explain(draft, failing.result)
            return True
        failing = self.experiments.plainest(self._with_dullest_call(failing) if self.first_look else failing)
        draft, result = failing.draft, failing.result
        if draft.backward and self._prerequisite_fails(draft, result):
            return True
        steps, refused = self._failing_calls(draft, result) if len(draft.calls) > 1 else ((), ())
        if not steps:
            trigger = REFUSED_ALONE if refused else infer_trigger(failing, self.experiments, first_look=self.first_look)
            # A failure that comes and goes whatever the case has no trigger to speak of.
            self._enter(draft, trigger if failing.steady or self._is_needed(draft, trigger) else UNREPEATABLE, result)
        return True

    def _with_dullest_call(self, failing: Failing) -> Failing:
        """A short cut for a bug of the loader, which fails on any call in that form."""
        draft = failing.draft
        if not draft.forms or len(draft.calls) > 1 or draft.backward:
            return failing
        dull = dullest(draft.calls[0].op).with_forms(draft.forms)
        return failing._replace(draft=dull) if self.experiments.prober(failing)(dull) else failing

    def _is_needed(self, draft: Draft, trigger: Trigger) -> bool:
        """Whether the case passes every time without the trigger."""
        site = Site.of_draft(draft)
        control = without(draft, Bug(site.op, site.suite, trigger, frozenset()), self.ledger)
        return control is not None and not any(result.kind for result in self.experiments.attempts(control))

    def _unrepeatable(self, draft: Draft, result: Result) -> bool:
        """The case passes alone. That is a bug of its own, unless a failing case may have corrupted the worker."""
        in_hand = self.ledger.suspects(_observed(Site.of_draft(draft), UNREPEATABLE), result)
        if not in_hand and not (self._worker_is_clean and draft is self._given):
            again = [each for each in (*self.experiments.clean, draft) if not self.ledger.carried_by(each)] * 2
            results = self.experiments.run_all(again, fresh=True)
            failures = [pair for pair in zip(again, results, strict=True) if pair[1].kind not in (None, "hang")]
            if not failures:
                return False
            draft, result = failures[0]
        self._enter(draft, UNREPEATABLE, result)
        return True

    def _explain_invalid(self, draft: Draft, result: Result) -> None:
        """The trigger is the rule that is not enforced, so there is nothing to rewrite or to infer."""
        site = Site.of_draft(draft)
        if not self.ledger.suspects(site, result):
            if not (confirmed := self.experiments.confirm(draft, result)) or not confirmed[0].kind:
                return
            result = confirmed[0]
        self._enter(draft, Trigger.of(site.features), result)

    def _enter(self, draft: Draft, trigger: Trigger, result: Result) -> None:
        site = Site.of_draft(draft)
        if trigger in OBSERVED or site.suite == "invalid":
            site = _observed(site, trigger)
            for bug in self.ledger.suspects(site, result)[:1]:
                return self._blame(bug, draft, result)
        home = self.ledger.add(Bug.shown_by(site, trigger, _example(draft, result)))
        self.blamed = [*(bug for bug in self.blamed if bug in self.ledger and bug is not home), home]
        return None

    def _blame(self, bug: Bug, draft: Draft, result: Result, *, on_trust: bool = False) -> None:
        if bug in self.ledger and bug not in self.blamed:
            self.blamed.append(bug)
        if result is CUT_SHORT:
            bug.hangs += 1
        elif bug.is_on(Site.of_draft(draft).op) or bug.trigger in OBSERVED:
            if on_trust:  # it may be another bug's, so it must not become this one's example
                bug.count_cost(result)
            else:
                bug.observe(_example(draft, result))


def _forward_passes(draft: Draft) -> list[Draft]:
    """Also on distinct values: among equal ones, a misplaced element shows only in the gradient."""
    forward = replace(draft, backward=False)
    return [forward, replace(forward, calls=tuple(map(renumbered, draft.calls)))]


def _example(draft: Draft, result: Result) -> Example:
    return Example(draft.case, result, len(telling_features(draft)))


def _observed(site: Site, trigger: Trigger) -> Site:
    """The site with only what an experiment has shown. That holds for a chain whatever its operators."""
    return site._replace(op=f"{ANY}+{ANY}" if "+" in site.op else site.op, features=frozenset(trigger.terms))
