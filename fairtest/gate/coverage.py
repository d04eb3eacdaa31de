"""What was recorded, against what the plan asked for."""

from collections.abc import Iterable

from fairtest.config.requirement import family_of
from fairtest.core.check import CHECKS
from fairtest.core.collate import distinct, grouped
from fairtest.core.measurement import Scope
from fairtest.core.phrases import counted, listed
from fairtest.gate.results import Demand, Finding, Inapplicable, Outcome, Planned, Results

DEMANDS = {
    "limit": "The limit of {} under [limits]",
    "rule": "Rule {} of [[rules]]",
    "swap": "The swap {} under [swaps]",
    "previous": "The previous release, {}, under [gate]",
    "label": "A check that the label {} needs",
    "figure": "A check that the per-case figure {} needs",
}
NO_DECLINE = "Give a decline a limit under [limits], such as mae_decline or dice_decline."
LEFT_OUT: dict[Outcome, str] = {
    "unfinished": "did not finish",
    "skipped": "had a skip",
    "deselected": "had been deselected",
    "other shard": "fell to other shards",
}


class Coverage:
    """Each public method gives the sentences for one kind of hole."""

    def __init__(self, results: Results) -> None:
        self._results, self._plan = results, results.plan
        self._ungated = {model.name for model in results.models if model.reference}
        self._asked = [p for p in self._plan.findings if p.role != "off" and self._is_gated(p)]
        self._judged = [f for f in results.checks if f.verdict and self._is_gated(f)]
        self._refused = [entry for entry in results.not_applicable if self._is_gated(entry)]
        self._findings_of = grouped(results.checks, lambda finding: finding.check)
        self._refusals_of = grouped(results.not_applicable, lambda entry: entry.check)

    @property
    def is_narrowed(self) -> bool:
        """Whether the user picked some tests, so that the rest are not missed."""
        runs = self._results.runs
        return bool(self.tests_with("deselected") or (runs and all(r.narrowed for r in runs)))

    def tests_with(self, outcome: Outcome) -> list[str]:
        return [test.id for test in self._results.tests if test.outcome == outcome]

    def no_verdict(self) -> list[str]:
        return [] if self._judged else ["No verdict was recorded, so nothing was audited."]

    def unmet_requirements(self) -> list[str]:
        return [text for check in self._results.policy.require for text in self._unmet(check)]

    def unapplied_demands(self) -> list[str]:
        sentences = []
        for demand in self._plan.demands:
            matched = [p for p in self._plan.findings if demand in p.demands and self._is_gated(p)]
            if not matched and demand.source in ("label", "figure"):
                sentences += self._lacks_limit(demand)
                continue
            # What is switched off, or only shown, cannot stand for the rest.
            asked = [each for each in matched if each.role != "off"]
            is_moot = not asked and (matched or demand.source == "rule")
            if is_moot or any(self._applies(demand, each) for each in asked):
                continue
            subject = DEMANDS[demand.source].format(demand.name)
            subject += f", for {demand.check}," if demand.check else ""
            is_idle = demand.source == "previous" and not asked
            remedy = NO_DECLINE if is_idle else self._remedy(asked)
            sentences.append(f"{subject} was applied by no test. {remedy}")
        return sentences

    def unaudited_models(self) -> list[str]:
        judged = {name for f in self._judged for name in (f.model, family_of(f.model))}
        named = {each.model for each in self._refused}
        named |= {f.model for f in self._results.checks if self._is_gated(f) and f.role != "off"}
        planned = {each.model for each in self._asked}
        # A suite that brings its own models has other names for them than the config.
        named |= planned if judged & planned - {None} else set()
        unaudited = sorted(filter(None, named - judged)) if judged else []
        return [f"No check gave a verdict on {name}, so it was not audited." for name in unaudited]

    def unmeasured_labels(self) -> list[str]:
        judged = {finding.label for finding in self._judged if _is_of_a_model(finding)}
        is_off = {each.label for each in self._plan.findings} - {e.label for e in self._asked}
        labels = [label for label in self._plan.labels if label not in judged | is_off]
        # A demand says more about these.
        has_demand = {each.name for each in self._plan.demands if each.source == "label"}
        labels = [x for x in labels if x not in has_demand or x in {e.label for e in self._asked}]
        if judged == {None} and any(f.check == "embedding_shift" for f in self._judged):
            # An audit of embeddings alone shows its first label as the disease contrast.
            labels = [label for label in labels if label != self._plan.labels[0]]
        return [
            f"No model was measured on the label {label}. Give a model its scores, or say why "
            'not in a rule with role = "off".'
            for label in labels
            if self._judged
        ]

    def holes(self) -> list[str]:
        """What does not block, though a reader could take it for measured."""
        judged = {(family_of(finding.model), finding.label) for finding in self._judged}
        labels = {label for _, label in judged}
        missed = [
            (str(family_of(entry.model)), entry.label)
            for entry in self._refused
            if entry.model and entry.label in labels - {None}
            if (family_of(entry.model), entry.label) not in judged
        ]
        sentences = [
            f"{model} was not measured on {listed([str(label) for _, label in pairs])}."
            for model, pairs in grouped(sorted(set(missed)), lambda pair: pair[0]).items()
        ]
        unjudged = {entry.label for entry in self._refused} - labels if judged else set()
        sentences += [
            f"No check gave a verdict on the label {label}."
            for label in sorted(filter(None, unjudged))
            if not self.unmeasured_labels()
        ]
        unlimited = [p for p in self._plan.without_limit if self._is_gated(p)]
        if names := [str(p.scope) for p in unlimited if self._judged and not self._findings(p)]:
            sentences.append(f"Not judged, for want of a limit: {listed(names, 3)}.")
        idle = {entry.check for entry in self._refused} - {f.check for f in self._judged}
        sentences += [
            f"The limit of {demand.name} judged nothing: no gated model could take that check."
            for demand in self._plan.demands
            if demand.source == "limit" and demand.name in idle
        ]
        return sentences + self._not_compared()

    def _not_compared(self) -> list[str]:
        """A model's labels for which the previous release has no outputs."""
        declines = [p for p in self._asked if any(d.source == "previous" for d in p.demands)]
        judged = {(family_of(finding.model), finding.label) for finding in self._judged}
        return [
            f"{model} was not compared with the previous release on {label}."
            for (model, label), own in grouped(
                declines, lambda p: (family_of(p.model), p.label)
            ).items()
            if label and (model, label) in judged
            if any(map(self._refusals, own)) and not any(map(self._findings, own))
        ]

    def what_did_not_run(self) -> str | None:
        results = self._results
        parts = [
            f"{len(tests)} of {counted(len(results.tests), 'test')} {what}."
            for outcome, what in LEFT_OUT.items()
            if (tests := self.tests_with(outcome))
        ]
        if results.runs and all(run.narrowed for run in results.runs):
            parts.append("Only tests picked by file or name, or that failed last time, were run.")
        if self._plan.models_left_out:
            parts.append(f"Models not audited: {listed(self._plan.models_left_out)}.")
        absent = [p for p in self._asked if p.limit is not None and not self._was_run(p)]
        if absent and (not parts or results.checks or results.not_applicable):
            seen = self._findings_of.keys() | self._refusals_of.keys()
            names = distinct(str(p.scope) if p.check in seen else p.check for p in absent)
            parts.append(f"Not run: {listed(names)}.")
        return " ".join(parts) or None

    def _is_gated(self, entry: Finding | Inapplicable | Planned) -> bool:
        previous = self._results.policy.previous
        is_previous = previous is not None and previous in (entry.model, family_of(entry.model))
        return entry.model not in self._ungated and not is_previous

    def _findings(self, planned: Planned) -> list[Finding]:
        return [f for f in self._findings_of.get(planned.check, []) if f.scope.meets(planned.scope)]

    def _refusals(self, planned: Planned) -> list[Inapplicable]:
        return [e for e in self._refusals_of.get(planned.check, []) if e.scope.meets(planned.scope)]

    def _was_judged(self, planned: Planned) -> bool:
        """With a limit no laxer than the config's, where the config states one."""
        is_stated = any(demand.source == "limit" for demand in planned.demands)
        return any(
            planned.limit is None
            or (f.verdict and not (is_stated and f.is_beyond(f.limit, planned.limit)))
            for f in self._findings(planned)
        )

    def _was_run(self, planned: Planned) -> bool:
        return self._was_judged(planned) or bool(self._refusals(planned))

    def _applies(self, demand: Demand, planned: Planned) -> bool:
        # A limit may wait for a model that can take its check. These two are for this one.
        if demand.source in ("swap", "previous"):
            return self._was_judged(planned)
        return self._was_run(planned)

    def _lacks_limit(self, demand: Demand) -> list[str]:
        """What is in the data's own unit has no default. A test may name a limit of its own."""
        name, is_label = demand.name, demand.source == "label"
        if any(name == (f.label if is_label else f.metric) for f in self._judged if f.metric):
            return []
        if is_label:
            return [
                f"The label {name} has no limit, and none can be assumed in its unit. Under "
                "[limits], set mae_gap: the largest difference in error between two groups that "
                "you accept. See also mean_error_gap and worst_mae."
            ]
        return [
            f"The per-case figure {name} has no limit, and none can be assumed. Under [limits], "
            f"set {name}_gap: the largest difference between two groups that you accept. See also "
            f"worst_{name}."
        ]

    def _remedy(self, asked: list[Planned]) -> str:
        if not asked:
            return "No gated model and label of this audit is of a kind that takes it."
        if refusal := next((entry for each in asked for entry in self._refusals(each)), None):
            return f"It does not apply: {refusal.reason.rstrip('.')}."
        check = asked[0].check
        if any(map(self._findings, asked)):
            return f"Write .within(limits.{check}) in its test."
        if check in CHECKS and CHECKS[check].builtin:
            return "A starter file is missing from suites/: `fairtest init` writes it again."
        return f"Add a test that asserts .within(limits.{check})."

    def _unmet(self, check: str) -> list[str]:
        judged = [finding for finding in self._judged if finding.check == check]

        def lacks_verdict(scope: Scope) -> bool:
            # An encoder and its heads share the checks between them.
            scope = scope._replace(model=family_of(scope.model))
            return not any(scope.meets(f.scope._replace(model=family_of(f.model))) for f in judged)

        refused = [e for e in self._refused if e.check == check and lacks_verdict(e.scope)]
        sentences = [
            f"The required check {entry.scope} does not apply: {entry.reason.rstrip('.')}."
            for entry in refused
        ]
        asked = [each for each in self._asked if each.check == check]
        absent = [str(p.scope) for p in asked if lacks_verdict(p.scope) and not self._refusals(p)]
        if not judged and not refused:
            sentences.append(f"The required check {check} gave no verdict.")
        elif absent:
            sentences.append(f"The required check gave no verdict on {listed(absent, 3)}.")
        elif left_out := self._deselected(check, (finding.test for finding in judged)):
            sentences.append(f"Tests of the required check were deselected: {listed(left_out, 1)}.")
        return sentences

    def _deselected(self, check: str, its_tests: Iterable[str]) -> list[str]:
        """A user's own tests of a check, with parameters that the plan cannot know."""
        functions = {test.partition("[")[0] for test in its_tests if check not in test}
        return [
            test
            for test in self.tests_with("deselected")
            if check in test or test.partition("[")[0] in functions
        ]


def _is_of_a_model(finding: Finding) -> bool:
    return finding.check not in CHECKS or "model" in CHECKS[finding.check].per
