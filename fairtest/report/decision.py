"""The decision, in the parts that the terminal, the summary and the first screen all give."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from fairtest.core.collate import distinct, grouped
from fairtest.core.phrases import counted, listed
from fairtest.gate.results import Finding, Planned, Results, State
from fairtest.report import cases, explanations
from fairtest.report.catalogue import Catalogue
from fairtest.report.words import figure, in_sentence, prompt_of, stopped, tally_sentence

DEMONSTRATION = (
    "This run used synthetic data or a demo model. It says nothing about any real model or patient."
)
NOT_CERTIFIED: dict[State, str] = {
    "tolerated": "Let through by the policy on inconclusive findings",
    "screened": "Only screened",
    "reported": "Only reported",
}
SCREENED_DECLINES = "Declines are screened unless a rule says otherwise."
ONLY_INCONCLUSIVE = "Only inconclusives block: `fairtest plan` shows what this data can certify."
MOST_NAMES = 6
VERDICTS = {"fail": "beyond the limit", "inconclusive": "inconclusive", "pass": "within the limit"}


@dataclass(frozen=True)
class Reservation:
    """Findings of one state that are not certified, and did not block."""

    lead: str
    text: str
    reasons: Sequence[str] = ()
    """Where they have several. A single one is in the text."""


class Decision:
    def __init__(self, results: Results) -> None:
        self.results = results
        self.catalogue = Catalogue(results.own_checks)
        self.blocking = [finding for finding in results.checks if finding.blocks]
        self.waived = [finding for finding in results.checks if finding.state == "waived"]
        self.gated = [finding for finding in results.checks if not self.is_previous(finding.model)]
        self.models = sorted({finding.model for finding in results.checks if finding.model})
        self.name_models = len(self.models) > 1
        # Format 1 has only whole lists, with the findings' sentences among the others.
        is_whole = results.format == 1 and not (results.problems or results.cautions)
        unexplained = not (self.blocking or results.problems)
        self.problems = results.reasons if is_whole or unexplained else results.problems
        self.cautions = [*self._wordings(), *self._slices()]
        self.cautions += results.warnings if is_whole else results.cautions
        states = {finding.state for finding in self.blocking}
        self.needs_only_data = states == {"inconclusive"} and not self.problems

    def _slices(self) -> list[str]:
        """A slice that is surely served worse is news, even where no limit judges it."""
        return [
            f"{self.name(finding)}, which has no limit. {self.opening(finding)}"
            for finding in self.gated
            if finding.check == "worst_slice" and finding.verdict is None
            if finding.measured and finding.low
        ]

    def is_previous(self, model: str | None) -> bool:
        previous = self.results.policy.previous
        return bool(model and previous and previous in (model, model.rpartition("+")[0]))

    def name(self, finding: Finding) -> str:
        return self.catalogue.name(finding, name_model=self.name_models)

    def opening(self, finding: Finding) -> str:
        return cases.opening(finding, self.catalogue)

    def remarks(self, finding: Finding, *, brief: bool = False) -> list[str]:
        """What follows its figures: what is in doubt, a regression, its waiver, its prompt."""
        prompt = prompt_of(finding)
        is_said, has_failed = finding.state == "regressed", finding.verdict == "fail"
        sentences = [
            cases.waiver_of(finding),
            ""
            if is_said
            else cases.regression(finding, self.catalogue, 1 if brief else MOST_NAMES),
            cases.doubt(finding),
            explanations.adjusted(finding),
            explanations.threshold(finding.other_thresholds, brief=brief) if has_failed else "",
            prompt and f"Prompt: {prompt}.",
            *cases.obstacles(finding),
        ]
        return [sentence for sentence in sentences if sentence]

    def steps(self, findings: Sequence[Finding]) -> list[str]:
        """The next step of each, in short. What several share is said with the first."""
        said: set[str] = set()
        texts = []
        for finding in findings:
            own = cases.steps(finding)
            texts.append(" ".join([*own[:1], *(step for step in own[1:] if step not in said)]))
            said.update(own)
        return texts

    def needs_attention(self, finding: Finding) -> bool:
        """Whether it blocks, or would have but for a waiver or a rule."""
        let_through = finding.verdict == "fail" or finding.state == "waived"
        return finding.blocks or (let_through and not self.is_previous(finding.model))

    @cached_property
    def headline(self) -> str:
        if self.results.gate == "blocked":
            return "Release blocked"
        passed = "Gate passed on a partial run" if self.results.partial else "Gate passed"
        return passed + (f", with {self.despite}" if self.despite else "")

    @cached_property
    def despite(self) -> str:
        """What a pass does not vouch for."""
        unproven = sum(finding.state in NOT_CERTIFIED for finding in self.gated)
        parts = [counted(len(self.waived), "waived finding")] if self.waived else []
        parts += [f"{counted(unproven, 'finding')} not certified"] if unproven else []
        return " and ".join(parts)

    @cached_property
    def counts(self) -> str:
        """`18 findings: 2 failed, 16 certified`. The previous release's are not among them."""
        if not self.gated:
            return ""
        return f"{counted(len(self.gated), 'finding')}: {tally_sentence(self.gated)}"

    @cached_property
    def certified(self) -> str:
        """How much was certified, and for which labels and attributes everything was."""
        judged = [finding for finding in self.gated if finding.verdict]
        count = sum(finding.state == "certified" for finding in self.gated)
        whole = [
            " ".join(filter(None, [label, by and f"by {by}"]))
            for (label, by), alike in grouped(judged, lambda each: (each.label, each.by)).items()
            if label and all(finding.state == "certified" for finding in alike)
        ]
        share = f"{count} of {counted(len(self.gated), 'finding')}"
        if not whole or count == len(judged):
            return f"{share}." if count else ""
        return f"{share}, among them all those on {listed(sorted(whole), MOST_NAMES)}."

    @cached_property
    def reservations(self) -> list[Reservation]:
        made = [
            self._reservation(f"{lead}, not certified", findings)
            for state, lead in NOT_CERTIFIED.items()
            if (findings := [each for each in self.gated if each.state == state])
        ]
        planned = (each for each in self.results.plan.findings if not self.is_previous(each.model))
        off = (each for each in planned if each.role == "off")
        return made + [
            Reservation("Switched off, not run", f"{self._scope(alike)}. {_reason(why)}")
            for why, alike in grouped(off, lambda each: each.why).items()
        ]

    @cached_property
    def basis(self) -> list[str]:
        """What was judged."""
        previous = self.results.policy.previous
        shown = [f"{previous} is the previous release: it is shown, and not gated."]
        return [*self.results.basis, *(shown if previous else [])]

    def _scope(self, entries: list[Finding] | list[Planned], *, name_checks: bool = True) -> str:
        """`3 findings (Youden J gap, AUC gap; for effusion; by age, sex)`."""
        gated = {finding.model for finding in self.gated if finding.model}
        checks = sorted({e.check for e in entries}, key=lambda c: (self.catalogue[c].position, c))
        models = sorted({e.model for e in entries if e.model and len(gated) > 1})
        labels = sorted({e.label for e in entries if e.label})
        attributes = sorted({e.by for e in entries if e.by})
        parts = [
            f"{word}{listed(names, MOST_NAMES)}"
            for word, names in (
                ("", [self.catalogue[check].name for check in checks if name_checks]),
                ("of ", models),
                ("for ", labels),
                ("by ", attributes),
            )
            if names
        ]
        return counted(len(entries), "finding") + (f" ({'; '.join(parts)})" if parts else "")

    def _reservation(self, lead: str, findings: list[Finding]) -> Reservation:
        def reason(finding: Finding) -> str:
            is_default = finding.form == "decline" and finding.role == "screen" and not finding.why
            return SCREENED_DECLINES if is_default else _reason(finding.why)

        reasons = grouped((each for each in findings if each.role != "certify"), reason)
        scope, doubts = self._scope(findings, name_checks=False), self._doubts(findings)
        if len(reasons) < 2:
            return Reservation(lead, " ".join([f"{scope}.", *reasons, doubts]))
        each = [f"{self._scope(alike, name_checks=False)}. {why}" for why, alike in reasons.items()]
        return Reservation(lead, f"{scope}. {doubts}", each)

    def _doubts(self, findings: list[Finding]) -> str:
        sentences = []
        if failed := sum(finding.verdict == "fail" for finding in findings):
            sentences.append(f"Beyond the limit: {failed}.")
        doubted = [
            f"{by or 'group'} {cases.named(names, len({n for each in alike for n in each.groups}))}"
            for by, alike in sorted(grouped(findings, lambda each: each.by or "").items())
            if (names := sorted({name for each in alike for name in cases.uncertified(each)}))
        ]
        if doubted:
            sentences.append(f"Groups in doubt: {'; '.join(doubted)}.")
        beyond = [finding for finding in findings if finding.verdict != "pass"] or findings
        worst = map(self._worst_of, grouped(beyond, lambda each: each.check).values())
        return " ".join([*sentences, f"Still possible: {'; '.join(worst)}."])

    def _worst_of(self, alike: list[Finding]) -> str:
        """Checks differ in their units, so each has a worst case of its own."""
        name = in_sentence(self.catalogue[alike[0].check].name)
        if not all(finding.measured for finding in alike):
            return f"any {name}, which was not measured"
        sign = -1 if alike[0].higher_is_better else 1
        worst = max(alike, key=lambda finding: sign * (finding.worst_case or 0))
        where = " ".join(filter(None, [worst.label, worst.by and f"by {worst.by}"]))
        reach = "as low as" if worst.higher_is_better else "up to"
        return f"{name} {reach} {figure(worst.worst_case)}" + (f" ({where})" if where else "")

    def _wordings(self) -> list[str]:
        """Where models that are asked in different words get different verdicts."""
        prompted = (f for f in self.results.checks if f.prompt and f.verdict and f.measured)
        split = [
            alike
            for alike in grouped(prompted, lambda each: (each.check, each.label, each.by)).values()
            if len({each.prompt and each.prompt.template for each in alike}) > 1
            and len({each.verdict for each in alike}) > 1
        ]
        return [
            f"Models that differ in wording differ in verdict on "
            f"{self.catalogue.name(alike[0], name_model=False)}: "
            + ", ".join(distinct(f"{f.model} is {VERDICTS[f.verdict or '']}" for f in alike))
            + "."
            for alike in split
        ]


def _reason(why: str | None) -> str:
    return f"Reason: {stopped(why)}" if why else "Reason: not stated."
