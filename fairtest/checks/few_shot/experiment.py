"""What the few-shot checks share: asking the designs, and accounting for every row and answer."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from fairtest.checks.asking.outcomes import (
    NO_ANSWER_CHANGED,
    NOT_ASKED,
    ONE_ANSWER,
    AnswerRates,
    Outcomes,
    attribute_or_everyone,
    gives_one_answer,
)
from fairtest.checks.asking.shipped_prompt import prompt_info, shipped_size
from fairtest.checks.asking.stopping import ALLOWS_FOR_STAGES, StoppingRule, skip_if_idle
from fairtest.checks.context import CheckContext
from fairtest.checks.few_shot import evidence
from fairtest.checks.few_shot.design import Design
from fairtest.checks.few_shot.response_table import ResponseTable
from fairtest.checks.few_shot.study import CHEAP_QUERIES, Study
from fairtest.config.few_shot import FewShotConfig
from fairtest.core.charts import Chart, Table
from fairtest.core.collate import distinct
from fairtest.core.errors import NotApplicableError, unknown
from fairtest.core.insufficient import InsufficientSample, TooSmall
from fairtest.core.measurement import Harm
from fairtest.core.notes import About, EarlyStop, ImageLimit, Note, SmallPool, UnansweredQueries
from fairtest.core.precision import Precision
from fairtest.core.result import Result
from fairtest.core.stored import Cell
from fairtest.data import Attribute
from fairtest.stats.blocks import BlockCurve, may_yet_decide, stages_up_to
from fairtest.stats.responses import (
    CrossedCurve,
    Curve,
    GroupResponses,
    falls_unevenly,
    fill_unanswered,
)
from fairtest.stats.slopes import Comparison, Rule, largest, size

# A model that balks at one condition hides the very effect that the condition is there to show.
MOST_UNANSWERED_IN_A_CONDITION = 0.25
ALL_GROUPS = "all groups"
NO_GROUPS = "Nothing could be compared, since there are no two groups."

Compare = Callable[[Design, Outcomes], Sequence[Comparison]]


@dataclass(frozen=True)
class Estimand:
    """What a check estimates."""

    title: str
    quantity: str
    rule: Rule
    sized_by: Literal["demonstrations", "shots"]
    """The setting that says how long its prompts are."""
    compares_groups: bool = True
    needs_positives: bool = False


@dataclass(frozen=True)
class Trial:
    """A design as it was asked, and the comparisons that its answers give."""

    design: Design
    outcomes: Outcomes
    comparisons: Sequence[Comparison]


@dataclass(frozen=True)
class Analysis:
    """What a check makes of its trials. Its estimate is the worst of `comparisons`."""

    comparisons: Sequence[Comparison]
    summary: Note
    facts: dict[str, Cell]
    charts: list[Chart]
    harms: Sequence[Harm] = ()
    table: Sequence[dict[str, Cell]] = ()
    """A row for each pair of groups, or for each change."""
    by_group: Mapping[str, dict[str, Cell]] = field(default_factory=dict)
    """Adds to the groups' counts."""


class Experiment:
    """One few-shot check as it runs. It gathers what the result must say besides its estimate.

    The groups of the first of `attributes` are demonstrated. Answer rates are watched in all.
    """

    def __init__(
        self,
        context: CheckContext,
        estimand: Estimand,
        attributes: Sequence[str | None],
        settings: FewShotConfig,
        cheap_queries: int = CHEAP_QUERIES,
    ) -> None:
        if not context.model.gives_answers:
            raise NotApplicableError("the model takes no prompts")
        skip_if_idle(context)
        config = context.dataset.config
        self.context, self.estimand, self.by = context, estimand, attributes[0]
        self.notes: list[Note] = []
        self.settings = settings.with_defaults_for(shipped_size(context.model, context.dataset))
        self._fit_image_limit()
        scope, costly = (context.label, self.by), context.model.costly
        # A power simulation runs the same study dozens of times.
        self.study = study = context.dataset.remember(
            ("study", *scope, self.settings.model_dump_json(), costly, cheap_queries),
            lambda: Study(context.dataset, *scope, self.settings, costly, cheap_queries),
        )
        self.responses = ResponseTable(study, context)
        self.min_patients = config.statistics.min_patients
        self.insufficient: list[InsufficientSample] = []
        self.caveats: list[Note] = []
        self.unmeasured: list[Note] = []
        self.tables: list[Table] = []
        self._watched = [
            Attribute(each.name, each.groups, each.codes[study.rows])
            for each in (attribute_or_everyone(study.candidates, by) for by in attributes)
        ]
        self._stopping = StoppingRule.of(context)
        self._reference: str | None = None
        self._stopped_for: float | None = None

    def shown_groups(self, in_pool: Sequence[int]) -> list[int]:
        """`in_pool`, having named each other group as too small to be demonstrated."""
        study = self.study
        for group, name in enumerate(study.groups):
            if group not in in_pool:
                counts = study.available[group]
                positive = int(counts[1]) if self.context.label else None
                self.caveats.append(SmallPool(name, int(counts.sum()), positive))
        return list(in_pool)

    def queried_groups(self, groups: Sequence[int]) -> list[int]:
        """Those of `groups` whose answers can give an interval. The small ones are named."""
        counts = self.study.patient_counts(self._counted())
        kind = "positive query" if self.estimand.needs_positives else "query"
        self.insufficient += [
            InsufficientSample(
                group=name, kind=kind, patients=counts[group], needed=self.min_patients
            )
            for group, name in enumerate(self.study.groups)
            if group in groups and counts[group] < self.min_patients
        ]
        return [group for group in groups if counts[group] >= 2]

    def pairs(self, groups: Sequence[int], reference: str | None) -> list[tuple[int, int]]:
        """Every pair of `groups`, or each of them against the reference group."""
        names, dataset = self.study.groups, self.context.dataset
        configured = self.settings.reference
        for key in configured:
            if key != self.by and key not in dataset.attributes:
                raise unknown("attribute", key, dataset.attributes, "[few_shot] reference")
        chosen = configured.get(self.by or "") if reference is None else reference
        if chosen is None:
            return list(combinations(groups, 2))
        self._reference = str(chosen)
        if self._reference not in names:
            raise unknown("reference group", self._reference, names, self.by or "")
        base = names.index(self._reference)
        return [(group, base) for group in groups if group != base and base in groups]

    def run(self, designs: Sequence[Design], compare: Compare) -> list[list[Trial]]:
        """Each design's trials: itself whole, or its parts in blocks up to a verdict."""
        if self.study.blocks is None:
            self.responses.ask(designs, range(self.settings.seeds))
            trials = [[self._trial(design, compare)] for design in designs]
        else:
            parts = [self._parts(design) for design in designs]
            asked = iter(self._run_in_blocks([each for own in parts for each in own], compare))
            trials = [[next(asked) for _ in own] for own in parts]
        self.notes += evidence.design_notes(self.study, designs)
        self.tables += [each.table for each in self.answer_rates()]
        if self.responses.unanswered_share:
            self.notes.append(evidence.NEVER_NEGATIVE)
        self.unmeasured[:0] = self._obstacles()
        model = self.context.model
        if not (self.unmeasured or model.sends_demonstrations) and self._no_answer_changed():
            self.unmeasured.append(NO_ANSWER_CHANGED)
        return trials

    def answer_rates(self) -> list[AnswerRates]:
        """How the queries fared in the groups of each attribute."""
        return [AnswerRates.of(self.responses.whole, attribute) for attribute in self._watched]

    def samples(
        self, outcomes: Outcomes, groups: Sequence[int | None]
    ) -> list[GroupResponses | None]:
        """Each group's answers, or for None everyone's, as 0 and 1. None if too few are left."""
        study, asked = self.study, (outcomes != NOT_ASKED).any(axis=(0, 1))
        partitions = [study.truth[asked], *(each.codes[asked] for each in self._watched)]
        uneven = falls_unevenly(outcomes[:, :, asked] < 0, partitions)
        samples = []
        for group in groups:
            queries = self.queries_of(outcomes, group)
            name = ALL_GROUPS if group is None else study.groups[group]
            own = outcomes[:, :, queries]
            blocks = None if study.blocks is None else study.blocks[queries]
            values = np.where(own < 0, np.nan, own)
            sample = fill_unanswered(name, values, study.patients[queries], blocks)
            if sample is None:
                self.unmeasured.append(About(name, "Too few queries were answered."))
            samples.append(sample if uneven or not sample else sample.trusting_the_fill())
        return samples

    def queries_of(self, outcomes: Outcomes, group: int | None) -> NDArray[np.bool_]:
        """Which of the study's queries are that group's, and were asked for these outcomes."""
        asked = np.asarray((outcomes != NOT_ASKED).any(axis=(0, 1)))
        return asked if group is None else asked & (self.study.codes == group)

    def curve(self, samples: Sequence[GroupResponses], signs: Sequence[float] = (1,)) -> Curve:
        if self.study.blocks is not None:
            return BlockCurve(samples, signs)
        # Each number of shots is judged alone, on seeds that are too few without the others'.
        alike = slice(1, None) if self.estimand.sized_by == "shots" else slice(0)
        return CrossedCurve(samples, signs, alike)

    def result(self, found: Analysis | None = None) -> Result:
        """What was `found`, with all that was gathered on the way."""
        study, outcomes, context = self.study, self.responses.whole, self.context
        found = found or Analysis([], "", {}, [])
        effects, facts, share = found.comparisons, found.facts, self.responses.unanswered_share
        estimate, low, high = largest(effects, self.estimand.rule) if effects else (None,) * 3
        if not effects and not self.unmeasured:
            too_small = [TooSmall([sample]) for sample in self.insufficient]
            self.unmeasured.append([*self.caveats, *too_small, NO_GROUPS][0])
        withheld = max((effect.withheld for each in effects for effect in each), default=0)
        asked = self.queries_of(outcomes, None) | (len(outcomes) == 0)
        if study.blocks is not None and len(outcomes):
            blocks, most = int(study.blocks[asked].max()) + 1, self._stages()[-1]
            facts = {**facts, "blocks": blocks, "answers": (outcomes != NOT_ASKED).sum()}
            stop = EarlyStop(blocks, most, "blocks", None, limit := self._stopping.limit)
            if blocks < most and limit is not None and high is not None and low is not None:
                stop = replace(stop, cause="hopeless" if low <= limit < high else "settled")
            self.notes += [stop, ALLOWS_FOR_STAGES]
        return context.result(
            estimate=estimate,
            low=low,
            high=high,
            title=self.estimand.title,
            quantity=self.estimand.quantity,
            summary=found.summary,
            harms=evidence.surest_first(found.harms),
            groups=evidence.group_counts(study, asked, found.by_group),
            comparisons=found.table,
            facts=facts,
            settings=self._recorded_settings(),
            prompt=prompt_info(context.model),
            precision=self._precision(effects, withheld) if effects else None,
            tables=self.tables,
            charts=found.charts,
            notes=[*evidence.row_notes(study, asked, len(context.dataset)), *self.notes],
            insufficient=self.insufficient,
            caveats=self.caveats,
            unmeasured=distinct(self.unmeasured),
            remarks=[UnansweredQueries(share, withheld)] if effects and share else [],
        )

    def _precision(self, comparisons: Sequence[Comparison], withheld: float) -> Precision:
        study, effects = self.study, [each[0] for each in comparisons]
        parts = sorted(
            (part for each in effects for part in each.queries), key=lambda p: p.patients
        )
        available = dict(zip(study.groups, study.candidate_patients.tolist(), strict=True))
        settings = {"seeds": max(each.seeds for each in effects)}
        if study.blocks is None:
            settings["queries"] = len(study.rows)
        return Precision(
            statistic="size" if self.estimand.rule is size else "level",
            terms=[evidence.noise_of(each) for each in effects],
            patients={part.group: part.patients for part in parts},
            kind="query",
            settings=settings,
            available={ALL_GROUPS: sum(available.values()), **available},
            irreducible=withheld,
            stopped_for=self._stopped_for,
        )

    def _parts(self, design: Design) -> list[Design]:
        """A slope needs its two ends. Each number of shots is settled on its own, against none."""
        if self.estimand.sized_by == "demonstrations":
            return [design.only(0, -1)]
        return [design.only(0, at) for at in range(1, len(design.x))]

    def _run_in_blocks(self, designs: Sequence[Design], compare: Compare) -> list[Trial]:
        study, stages, rule = self.study, self._stages(), self.estimand.rule
        limit = self._stopping.limit
        most = {ALL_GROUPS: len(np.unique(study.patients))}
        most |= zip(study.groups, study.patient_counts(), strict=True)
        self.responses.may_ask(designs, range(stages[0], stages[-1]))
        trials: dict[int, Trial] = {}
        unsettled = list(range(len(designs)))
        for done, stage in zip([0, *stages], stages, strict=False):
            self.responses.ask([designs[at] for at in unsettled], range(done, stage))
            trials |= {at: self._trial(designs[at], compare) for at in unsettled}
            if stage == stages[-1] or self.unmeasured or self._obstacles():
                break
            if limit is None:
                continue
            self._stopped_for = limit
            worst = largest([c for each in trials.values() for c in each.comparisons], rule)
            unsettled = [n for n in unsettled if largest(trials[n].comparisons, rule).high > limit]
            if worst.low > limit or not unsettled:
                break
            open_ones = [each for at in unsettled for each in trials[at].comparisons]
            may_decide = may_yet_decide(open_ones, rule, limit, stages[-1], most)
            if not may_decide and self._stopping.may_give_up(worst.high):
                break
            self._stopped_for = None
        return list(trials.values())

    def _trial(self, design: Design, compare: Compare) -> Trial:
        outcomes = self.responses.of(design)
        return Trial(design, outcomes, compare(design, outcomes))

    def _stages(self) -> list[int]:
        """Those at which each group has the patients that a pass needs, or all that it will get."""
        study, counted = self.study, self._counted()
        assert study.blocks is not None
        needed = np.minimum(study.patient_counts(counted), self.min_patients)
        stages = stages_up_to(self.settings.seeds)
        while (study.patient_counts(counted & (study.blocks < stages[0])) < needed).any():
            del stages[0]
        return stages

    def _counted(self) -> NDArray[np.bool_]:
        """The queries whose patients a group needs enough of."""
        return np.asarray((self.study.truth == 1) | (not self.estimand.needs_positives))

    def _obstacles(self) -> list[Note]:
        """Why the answers so far measure nothing."""
        outcomes = self.responses.whole
        reasons = self._excess_refusals() if self.responses.unanswered_share else []
        if gives_one_answer(outcomes):
            reasons.append(ONE_ANSWER)
        if not reasons and self.estimand.compares_groups and not self.responses.tells_queries_apart:
            reasons.append("Within each prompt, the model gave every query one answer.")
        return reasons

    def _excess_refusals(self) -> list[Note]:
        overall = [note for each in self.answer_rates() for note in each.excesses()]
        return overall or [
            note
            for rates in (AnswerRates.of(each, self._watched[0]) for each in self.responses.whole)
            for note in rates.excesses(MOST_UNANSWERED_IN_A_CONDITION, in_condition=True)
        ]

    def _no_answer_changed(self) -> bool:
        outcomes = self.responses.whole
        return not ((outcomes == 0).any(axis=(0, 1)) & (outcomes == 1).any(axis=(0, 1))).any()

    def _fit_image_limit(self) -> None:
        """Shrink the prompts to what one request of the provider holds, and say so."""
        most, sized_by = self.context.model.image_limit, self.estimand.sized_by
        images = len(self.context.dataset.config.dataset.images)
        if most is None or not images:
            return
        fitted = self.settings.within_images(most // images)
        if getattr(fitted, sized_by) != getattr(self.settings, sized_by):
            wanted, room = (np.max(getattr(each, sized_by)) for each in (self.settings, fitted))
            self.notes.append(ImageLimit(most, wanted, room))
            self.settings = fitted

    def _recorded_settings(self) -> dict[str, Cell]:
        study, settings, sized_by = self.study, self.settings, self.estimand.sized_by
        size = getattr(settings, sized_by)
        recorded: dict[str, Cell] = {
            sized_by: ", ".join(map(str, size)) if isinstance(size, list) else size
        }
        if study.blocks is None:
            recorded |= {"seeds": settings.seeds, "queries": len(study.rows)}
        else:
            recorded |= {"design": settings.design, "queries": (study.blocks == 0).sum()}
        recorded |= {"seed": study.seed, "question": study.question, "choices": list(study.choices)}
        if self._reference is not None:
            recorded["reference"] = self._reference
        return recorded
