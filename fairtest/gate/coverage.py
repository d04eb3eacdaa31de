"""What was recorded, against what the plan asked for."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Generic, TypeVar

from fairtest.config.requirement import BASELINE
from fairtest.core.collate import distinct, grouped
from fairtest.core.measurement import Scope
from fairtest.gate.results import Finding, Inapplicable, Planned, Problem, ProblemKind, Results

Entry = TypeVar("Entry", Finding, Inapplicable)


class _Index(Generic[Entry]):
    """Finds the entries that agree with a scope wherever both name something."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self._entries: dict[str, dict[str | None, list[Entry]]] = {
            check: grouped(own, lambda each: each.label)
            for check, own in grouped(entries, lambda each: each.check).items()
        }

    def __getitem__(self, scope: Scope) -> list[Entry]:
        by_label = self._entries.get(scope.check, {})
        labels = [scope.label, None] if scope.label else list(by_label)
        return [e for label in labels for e in by_label.get(label, []) if e.scope.meets(scope)]


class Coverage:
    def __init__(self, results: Results) -> None:
        self._results, self._plan = results, results.plan
        self._shown_only = {model.name for model in results.models if model.reference}
        self._outputs = {model.name: model.outputs for model in results.models}
        self._planned = [each for each in self._plan.findings if self._is_released(each.model)]
        self._asked = [each for each in self._planned if each.role != "off"]
        self._judged = [f for f in results.checks if f.verdict and self._is_released(f.model)]
        self._refused = [e for e in results.not_applicable if self._is_released(e.model)]
        self._verdicts, self._refusals = _Index(self._judged), _Index(self._refused)

    @property
    def is_narrowed(self) -> bool:
        """Whether the user picked some of the tests."""
        runs = self._results.runs
        return bool(
            self._results.tests_with("deselected") or (runs and all(r.narrowed for r in runs))
        )

    def problems(self) -> Iterator[Problem]:
        """Each way in which the audit is not the whole that the config plans."""
        if not self._judged:
            yield Problem(kind="no verdict")
        for check in self._results.policy.require:
            yield from self._required(check)
        if self.is_narrowed:
            if not all(run.may_be_partial for run in self._results.runs):
                yield Problem(kind="narrowed")
        elif not self._results.tests_with("other shard"):
            yield from self._without_limit()
            # A test that failed or did not end is the cause of what it left unmeasured.
            outcomes = {test.outcome for test in self._results.tests}
            if outcomes.isdisjoint({"error", "skipped", "unfinished"}):
                yield from self._not_run()
                yield from self._idle_settings()
            if self._judged:
                yield from self._unaudited()

    def missing(self) -> list[Planned]:
        """The findings that should gate, and that no test judged or found not to apply."""
        known = {each.check for each in self._plan.findings}
        own = {each.name for each in self._results.own_checks}
        # A user's check that does not apply may be known only by the name of its test.
        unnamed = [entry.scope for entry in self._refused if entry.check not in known]
        return [
            each
            for each in self._asked
            if each.gates and self._can_apply(each) and each.limit is not None
            if not self._was_judged(each)
            if each.previous == BASELINE or not self._refusals[each.scope]
            if each.check not in own
            or not any(s._replace(check=each.check).meets(each.scope) for s in unnamed)
        ]

    def _can_apply(self, planned: Planned) -> bool:
        gives = self._outputs.get(planned.model or "")
        is_unknown = gives is None or not planned.outputs
        return planned.can_apply and (is_unknown or not {*planned.outputs}.isdisjoint(gives or ()))

    def _is_released(self, model: str | None) -> bool:
        family = self._plan.family_of(model)
        return model not in self._shown_only and family not in self._results.policy.previous

    def _was_judged(self, planned: Planned) -> bool:
        """With a limit no laxer than the config's, where the config states one."""
        limit = planned.limit if planned.check in self._results.policy.given_limits else None
        return any(
            (limit is None or not finding.is_beyond(finding.limit, limit))
            and (finding.previous == BASELINE) == (planned.previous == BASELINE)
            for finding in self._verdicts[planned.scope]
        )

    def _not_run(self) -> Iterator[Problem]:
        def kind(planned: Planned) -> ProblemKind:
            if planned.previous == BASELINE:
                return "gone"
            return "laxer limit" if self._verdicts[planned.scope] else "not run"

        ran = {finding.check for finding in self._judged}
        for its_kind, own in grouped(self.missing(), kind).items():
            names = (str(p.scope) if p.check in ran or p.previous else p.check for p in own)
            yield Problem(kind=its_kind, names=list(dict.fromkeys(names)))
        baseline_is_idle = all(each.previous != BASELINE for each in self._plan.findings)
        if self._results.baseline and baseline_is_idle:
            yield Problem(kind="other baseline")
        elif self._results.baseline and (lacking := self._results.baseline.not_compared):
            yield Problem(kind="partial baseline", names=lacking)

    def _without_limit(self) -> Iterator[Problem]:
        """A test of the user's own may name the limit that the config does not."""
        for each in self._plan.without_limit:
            if self._is_released(each.model) and not any(
                (finding.form == "decline") == (each.form == "decline")
                and finding.scope._replace(check=each.check).meets(each.scope)
                and finding.metric is not None
                and (finding.label == each.label if each.label else finding.metric == each.metric)
                for finding in self._judged
            ):
                yield Problem(kind="no limit", names=[each.check], detail=each.label or "")

    def _idle_settings(self) -> Iterator[Problem]:
        """What the config states must judge something, unless a rule says why not."""
        missing = self.missing()

        def is_idle(planned: Sequence[Planned]) -> bool:
            asked = [each for each in planned if each.role != "off"]
            judged = any(self._verdicts[each.scope] or each in missing for each in asked)
            return bool(asked or not planned) and not judged

        def reason(planned: Sequence[Planned]) -> str:
            return next((e.reason for each in planned for e in self._refusals[each.scope]), "")

        # A limit may be for a model that --model left out.
        for check in [] if self._plan.models_left_out else self._results.policy.given_limits:
            if is_idle(own := [each for each in self._planned if each.check == check]):
                yield Problem(kind="idle limit", names=[check], detail=reason(own))
        for swap in self._plan.swaps:
            if is_idle(own := [each for each in self._planned if each.by == swap]):
                yield Problem(kind="idle swap", names=[swap], detail=reason(own))
        unjudged = self._unjudged_labels()
        for release in self._results.policy.previous:
            declines = [each for each in self._planned if each.previous == release]
            subjects = grouped(declines, lambda p: (self._plan.family_of(p.model), p.label))
            idle = [k for k, own in subjects.items() if k not in unjudged and is_idle(own)]
            if idle or not (declines or self._plan.without_limit):
                names = [" on ".join(filter(None, subject)) for subject in idle]
                yield Problem(kind="not compared", names=names or ["No model"], detail=release)

    def _unaudited(self) -> Iterator[Problem]:
        judged = {name for f in self._judged for name in (f.model, self._plan.family_of(f.model))}
        named = {each.model for each in self._refused} | {each.model for each in self._asked}
        named |= {
            finding.model
            for finding in self._results.checks
            if self._is_released(finding.model) and finding.role != "off"
        }
        for name in sorted(filter(None, named - judged)):
            yield Problem(kind="model", names=[name])
        unjudged = [pair for pair in self._unjudged_labels() if pair[0] in judged | {None}]
        for model, pairs in grouped(unjudged, lambda pair: pair[0]).items():
            yield Problem(kind="label", names=[str(x) for _, x in pairs], detail=model or "")

    def _unjudged_labels(self) -> list[tuple[str | None, str | None]]:
        """Each model and label that is asked about and has no verdict. Heads count as one model."""
        family = self._plan.family_of
        judged = {(family(f.model), f.label) for f in self._judged if f.model}
        labels = {label for _, label in judged} | {each.label for each in self._plan.without_limit}
        asked = dict.fromkeys(
            (family(p.model), p.label) for p in self._asked if p.limit is not None
        )
        named = any(model for model, _ in asked)
        return [
            (model, label)
            for model, label in asked
            if label in self._plan.labels
            if (model and (model, label) not in judged) or (not named and label not in labels)
        ]

    def _required(self, check: str) -> Iterator[Problem]:
        # An encoder and its heads share the checks between them.
        def of_family(scope: Scope) -> Scope:
            return scope._replace(model=self._plan.family_of(scope.model))

        judged = [of_family(finding.scope) for finding in self._judged if finding.check == check]

        def lacks_verdict(scope: Scope) -> bool:
            return not any(map(of_family(scope).meets, judged))

        refused = [e for e in self._refused if e.check == check and lacks_verdict(e.scope)]
        for entry in refused:
            names = [str(entry.scope)]
            yield Problem(kind="required and not applicable", names=names, detail=entry.reason)
        asked = [each.scope for each in self._asked if each.check == check]
        absent = distinct(str(s) for s in asked if lacks_verdict(s) and not self._refusals[s])
        if not judged and not refused:
            yield Problem(kind="required", names=[check])
        elif absent:
            yield Problem(kind="required", names=absent)
