"""The decision, in the parts that the terminal, the summary and the first screen all give.

Their order is the reader's: the decision, who is harmed, what is left open, and what to do.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from fairtest.core.collate import distinct, grouped
from fairtest.core.insufficient import worded
from fairtest.core.phrases import counted, listed
from fairtest.gate.results import Finding, Planned, Results
from fairtest.report import basis, explanations, reasons, sentences
from fairtest.report.catalogue import Catalogue
from fairtest.report.formatting import prompt_of, stopped
from fairtest.report.next_steps import Step, next_step
from fairtest.report.states import tally_sentence

MOST_NAMES = 4
WIDER_BOUNDS = "Nothing failed. To accept wider bounds instead, run `fairtest plan --write`."


@dataclass(frozen=True)
class Point:
    text: str
    finding: Finding | None = None
    number: int | None = None
    """That of a finding which blocks, by which its next step is found."""
    note: str = ""


@dataclass(frozen=True)
class Part:
    title: str
    points: list[Point]
    rest: str = ""
    """A count of what it has no room for."""


class Decision:
    def __init__(self, results: Results) -> None:
        self.results = results
        self.catalogue = Catalogue(results.own_checks, results.checks)
        self.gated = [finding for finding in results.checks if not finding.is_previous]
        self.models = sorted({finding.model for finding in results.checks if finding.model})
        self.name_models = len(self.models) > 1
        self.problems = distinct(map(reasons.problem_sentence, results.problems))
        if results.gate == "blocked" and not (self.problems or any(f.blocks for f in self.gated)):
            self.problems = results.reasons
        self.basis = basis.basis(results)
        self.demonstration = basis.demonstration(results)
        self._in = grouped(self.gated, lambda finding: finding.state)
        bounded = self._in.get("bounded", [])
        self.no_claim = [finding for finding in bounded if finding.no_claim]
        self.bounded = sorted((f for f in bounded if not f.no_claim), key=_width, reverse=True)
        self._steps: dict[int, Step | None] = {}

    def name(self, finding: Finding) -> str:
        return self.catalogue.name(finding, name_model=self.name_models)

    def opening(self, finding: Finding) -> str:
        return sentences.opening(finding, self.catalogue)

    def step(self, finding: Finding) -> Step | None:
        if id(finding) not in self._steps:  # sizing a study takes milliseconds
            self._steps[id(finding)] = next_step(finding, self.results, self.catalogue)
        return self._steps[id(finding)]

    def in_short(self, finding: Finding) -> str:
        """Its opening, and what else a reader must know to decide."""
        said = [self.opening(finding), self._others(finding)]
        said += [sentences.largest(finding)] * finding.blocks
        said += [self._classifiers(finding)] if finding.verdict == "fail" else []
        said += sentences.obstacles(finding)[:1] if finding.state == "inconclusive" else []
        return " ".join(filter(None, [*said, sentences.waiver_of(finding)]))

    def remarks(self, finding: Finding) -> list[str]:
        """All that follows its opening where it is shown in full."""
        prompt = prompt_of(finding)
        said = [
            self._others(finding),
            sentences.largest(finding),
            sentences.doubt(finding),
            *sentences.obstacles(finding),
            sentences.waiver_of(finding),
            *(explanations.causes(finding) if finding.verdict != "pass" else []),
            self._classifiers(finding) if finding.verdict != "pass" else "",
            explanations.adjusted(finding),
            prompt and f"Prompt: {prompt}.",
            *finding.remarks,
        ]
        return [sentence for sentence in said if sentence]

    def _others(self, finding: Finding) -> str:
        """Where one group accounts for a shift, every other differs from it, and is not named."""
        return explanations.odd_group(finding) or sentences.others_harmed(finding)

    def _classifiers(self, finding: Finding) -> str:
        return explanations.errors_behind(finding, self.results, self.catalogue)

    def needs_attention(self, finding: Finding) -> bool:
        """Whether it blocks, or would have but for a waiver or a rule."""
        let_through = finding.verdict == "fail" or finding.state == "waived"
        return finding.blocks or (let_through and not finding.is_previous)

    @cached_property
    def headline(self) -> str:
        if self.results.gate == "blocked":
            return "Release blocked"
        passed = "Gate passed on a partial run" if self.results.partial else "Gate passed"
        return passed + (", with reservations" if self.has_reservations else "")

    @cached_property
    def has_reservations(self) -> bool:
        judged = (finding for finding in self.gated if finding.verdict)
        return any(finding.state != "pass" for finding in judged) or bool(self._switched_off)

    @cached_property
    def counts(self) -> str:
        """`18 findings: 2 failed, 16 passed.` An earlier release's are not among them."""
        if not self.gated:
            return ""
        return f"{counted(len(self.gated), 'finding')}: {tally_sentence(self.gated)}."

    @cached_property
    def widest_bound(self) -> str:
        """The most that a pass leaves possible. It stands with the headline."""
        said = [f"No claim is made for {self._scope(self.no_claim)}."] if self.no_claim else []
        for widest in self.bounded[:1]:
            bound = f"{sentences.bound_of(widest, 'at least ')} {widest.unit}".strip()
            limit = sentences.limit_of(widest, "")
            said.append(f"Widest bound: {bound}, where the limit is {limit} ({self.name(widest)}).")
        return " ".join(reversed(said))

    def parts(self, most: int, *, with_steps: bool = True) -> list[Part]:
        """What follows the headline, with at most so many findings of each kind."""
        # Errors that reach patients come before what may only lead to them.
        failed = sorted(self._in.get("fail", []), key=lambda finding: not finding.metric)
        waived = self._in.get("waived", [])
        undecided = [f for f in self.gated if f.blocks and f.state != "fail"]
        fewer = most - bool(failed)  # leaves room for what to do
        numbered = [*failed[:most], *undecided[:fewer]] * with_steps
        numbers = {id(finding): number for number, finding in enumerate(numbered, 1)}

        def part(title: str, findings: list[Finding], room: int = fewer) -> Part:
            points = [
                Point(self.in_short(each), each, numbers.get(id(each)), self._note(each))
                for each in findings[:room]
            ]
            rest = findings[room:]
            return Part(title, points, f"Also: {tally_sentence(rest)}." if rest else "")

        problems = [Point(text) for text in self.problems]
        more = f"Also: {len(problems) - 2 * most} more." if problems[2 * most :] else ""
        ungated = [f for f in self._in.get("reported", []) if self._is_news(f)]
        made = [
            part("Who is harmed", failed, most),
            Part("What is wrong with the audit", problems[: 2 * most], more),
            part("What is not settled", undecided),
            part("Waived: accepted for now, not resolved", waived),
            part("Harmed, but only reported", ungated),
            part("Bounded only loosely", self.bounded),
            Part("Not judged", self._not_judged()),
            Part("What to do", self._to_do(numbered) if with_steps else []),
        ]
        return [each for each in made if each.points]

    def _is_news(self, finding: Finding) -> bool:
        """Whether a group or a slice is surely served worse, though that does not gate."""
        if finding.verdict:
            return finding.verdict == "fail"
        is_reference = any(m.reference and m.name == finding.model for m in self.results.models)
        compares = finding.metric and finding.measured and finding.form != "floor"
        return bool(compares and not is_reference and (finding.low or 0) > 0)

    def _note(self, finding: Finding) -> str:
        """Its name and its limit, in cases where its sentence is."""
        limit, bound = sentences.limit_of(finding), sentences.named_bound(finding)
        metric = self.catalogue.metric_of(finding)
        is_in_cases = metric and (metric.in_cases or metric.parts) and finding.form != "floor"
        is_in_cases = is_in_cases or "{estimate:n}" in self.catalogue[finding.check].says
        if finding.limit is not None:
            unit = f"({100 * finding.limit:g} in 100)" if is_in_cases else finding.unit
            limit = f"{limit} {unit}".strip()
        return f"{self.name(finding)} · limit {limit or 'none'}{bound and f', {bound}'}"

    def _to_do(self, numbered: Sequence[Finding]) -> list[Point]:
        """Findings with the same step share a line, and no kind of step goes without one."""
        numbers = {id(finding): str(n) for n, finding in enumerate(numbered, 1)}
        in_order = [*numbered, *(each for each in self.gated if id(each) not in numbers)]
        steps = [(finding, step) for finding in in_order if (step := self.step(finding))]
        points, kinds = [], set()
        for text, alike in grouped(steps, lambda each: each[1].text).items():
            first, step = alike[0]
            kind = step.kind, step.kind == "remedy" and self.catalogue[first.check].topic.remedy
            if id(first) in numbers or kind not in kinds:
                names = [numbers.get(id(finding)) or self.name(finding) for finding, _ in alike]
                # Every number is shown, and a name or two beside them.
                most = max(sum(id(finding) in numbers for finding, _ in alike), 1) + 1
                points.append(Point(f"For {listed(names, most)}: {text}"))
            kinds.add(kind)
        # With nothing else in the way, the patients at hand may do under wider bounds.
        only_open = {_may_meet_a_bound(f) for f in self.gated if f.blocks} == {True}
        return points + [Point(WIDER_BOUNDS)] * (only_open and not self.problems)

    @cached_property
    def _switched_off(self) -> list[Planned]:
        planned = self.results.plan.findings
        return [each for each in planned if each.role == "off" and not each.is_previous]

    def _not_judged(self) -> list[Point]:
        reported = [each for each in self._in.get("reported", []) if each.verdict]
        kinds: dict[str, Sequence[Finding | Planned]] = {
            "No claim": self.no_claim,
            "Only reported": reported,
            "Switched off": self._switched_off,
        }
        points = []
        for lead, entries in kinds.items():
            whys = distinct(each.why for each in entries)
            # One reason is given only if it is that of them all.
            why = f" Reason: {stopped(whys[0])}" if len(whys) == 1 and whys[0] else ""
            points += [Point(f"{lead}: {self._scope(entries)}.{why}")] if entries else []
        return points

    def _scope(self, entries: Sequence[Finding | Planned]) -> str:
        """`3 findings (Youden J gap, AUC gap; for effusion; by age, sex)`."""
        several = len({finding.model for finding in self.gated if finding.model}) > 1
        checks = sorted({e.check for e in entries}, key=lambda c: (self.catalogue[c].position, c))
        parts = [
            f"{word}{listed(names, MOST_NAMES)}"
            for word, names in (
                ("", [self.catalogue[check].name for check in checks]),
                ("of ", sorted({e.model for e in entries if e.model and several})),
                ("for ", sorted({e.label for e in entries if e.label})),
                ("by ", sorted({e.by for e in entries if e.by})),
            )
            if names
        ]
        return f"{counted(len(entries), 'finding')} ({'; '.join(parts)})"

    @cached_property
    def not_applicable(self) -> str:
        """One line, however many checks, models and reasons."""
        entries = sorted(
            self.results.not_applicable, key=lambda e: self.catalogue[e.check].position
        )
        names = distinct(self.catalogue[entry.check].name for entry in entries)
        where = " to some or all of the models" * self.name_models
        return f"Did not apply{where}: {listed(names)}." if names else ""


def _may_meet_a_bound(finding: Finding) -> bool:
    """The plan makes its bounds for a fair model, so one that is surely not would miss them."""
    if (finding.state, finding.role) != ("inconclusive", "certify"):
        return False
    near = -(finding.high or 0) if finding.higher_is_better else finding.low or 0
    fair = finding.precision.null if finding.precision else 0
    if fair and finding.is_beyond(-fair if finding.higher_is_better else fair, finding.limit or 0):
        return False  # It misses a floor over all groups, for which the plan has no bound.
    may_be_fair = near <= fair
    has_other_caveat = set(finding.caveats) - set(worded(finding.insufficient))
    return (may_be_fair or bool(finding.insufficient)) and not has_other_caveat


def _width(finding: Finding) -> float:
    """How far the bound is from the limit. Millimetres are compared with shares by their ratio."""
    assert finding.up_to is not None
    assert finding.limit is not None
    return abs(finding.up_to - finding.limit) / max(abs(finding.up_to), abs(finding.limit), 1)
