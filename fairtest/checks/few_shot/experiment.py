"""What the few-shot checks share: asking the designs, and accounting for every row and answer."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np

from fairtest.checks.examination import Examination
from fairtest.checks.few_shot.evidence import advice, design_notes, group_figures, row_notes
from fairtest.config.section import override
from fairtest.data import Attribute
from fairtest.details import Cell, Table
from fairtest.errors import NotApplicableError, unknown
from fairtest.icl.design import Design
from fairtest.icl.outcomes import NOT_ASKED, AnswerRates, Outcomes, encode, gives_one_answer
from fairtest.icl.prompt import Prompt
from fairtest.icl.study import CHEAP_QUERIES, Study, attribute_or_everyone
from fairtest.result import Result
from fairtest.stats.responses import GroupResponses, fill_unanswered
from fairtest.stats.slopes import Comparison, Rule, largest

# A model that balks at one condition hides the very effect that the condition is there to show.
MOST_UNANSWERED_IN_A_CONDITION = 0.25


class Experiment:
    """One few-shot check as it runs. It gathers what the result must say besides its estimate."""

    def __init__(
        self,
        exam: Examination,
        by: str | None,
        cheap_queries: int = CHEAP_QUERIES,
        **overrides: Any,
    ) -> None:
        if not exam.model.gives_answers:
            raise NotApplicableError("the model takes no prompts")
        config = exam.dataset.config
        self.exam, self.by = exam, by
        self.settings = override(config.few_shot, **overrides)
        self.study = Study(
            exam.dataset,
            exam.label,
            by,
            self.settings,
            costly=exam.model.costly,
            cheap_queries=cheap_queries,
        )
        self.min_patients = config.statistics.min_patients
        self.notes = row_notes(self.study, len(exam.dataset))
        self.caveats: list[str] = []
        self.unmeasured: list[str] = []
        self.tables: list[Table] = []
        self._reference: str | None = None

    def shown_groups(self, in_pool: Sequence[int]) -> list[int]:
        """`in_pool`, having named each other group as too small to be demonstrated."""
        study = self.study
        for group, name in enumerate(study.groups):
            if group not in in_pool:
                counts = study.available[group]
                held = f"{counts[1]} positive and {counts[0]} negative"
                self.caveats.append(
                    f"{name} is too small for the design: the demonstration pool has "
                    f"{held if self.exam.label else counts.sum()} rows of it. Add some to "
                    "[dataset] demonstrations, or merge or exclude the group."
                )
        return list(in_pool)

    def queried_groups(self, groups: Sequence[int]) -> list[int]:
        """Those of `groups` whose answers can give an interval. The small ones are named."""
        counts = {group: self.study.patient_count(group) for group in groups}
        self.caveats += [
            f"{self.study.groups[group]} has too few query patients: {count}, where "
            f"{self.min_patients} are needed."
            for group, count in counts.items()
            if count < self.min_patients
        ]
        return [group for group, count in counts.items() if count >= 2]

    def pairs(self, groups: Sequence[int], reference: str | None) -> list[tuple[int, int]]:
        """Every pair of `groups`, or each of them against the reference group."""
        names, dataset = self.study.groups, self.exam.dataset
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

    def ask(self, designs: Sequence[Design]) -> list[Outcomes]:
        """Each design's outcomes by condition, seed and query, from one call to the model."""
        study, seeds = self.study, self.settings.seeds
        prompts: list[Prompt] = []
        starts: dict[tuple[bytes, tuple[int, ...] | None], int] = {}
        for design in designs:
            for mix in design.mixes:
                if (key := (mix.tobytes(), design.queried)) not in starts:
                    starts[key] = len(prompts)
                    prompts += study.prompts(mix, design.queried)
        answers = encode(prompts, self.exam.model.answers(prompts))

        def gather(conditions: Sequence[tuple[bytes, tuple[int, ...] | None]]) -> Outcomes:
            outcomes = np.full((len(conditions), seeds, len(study.rows)), NOT_ASKED, np.int16)
            for block, key in zip(outcomes, conditions, strict=True):
                block[:, study.queried(key[1])] = answers[starts[key] : starts[key] + seeds]
            return outcomes

        self.outcomes = gather(list(starts))
        self.notes += design_notes(study, designs)
        return [gather([(m.tobytes(), design.queried) for m in design.mixes]) for design in designs]

    def answer_rates(self, by: str | None, outcomes: Outcomes | None = None) -> AnswerRates:
        """How the queries fared in the groups of `by`, in all that was asked or in `outcomes`."""
        attribute = attribute_or_everyone(self.study.candidates, by)
        asked = Attribute(attribute.name, attribute.groups, attribute.codes[self.study.rows])
        return AnswerRates.of(self.outcomes if outcomes is None else outcomes, asked)

    def require_answers(self, attributes: Sequence[str | None]) -> None:
        """Report the answer rates in the attributes' groups; too few answers measure nothing."""
        rates = [self.answer_rates(by) for by in attributes]
        self.tables += [each.table for each in rates]
        excesses = [sentence for each in rates for sentence in each.excesses()]
        if any(each.unanswered.any() for each in rates):
            self.notes.append(
                "An unanswered query is never counted as negative. It is estimated from the same "
                "query's answers to the other prompts, or left out if it was never answered."
            )
            if not excesses:
                excesses = [
                    sentence
                    for condition in self.outcomes
                    for sentence in self.answer_rates(self.by, condition).excesses(
                        MOST_UNANSWERED_IN_A_CONDITION, " under one condition"
                    )
                ]
        self.unmeasured += dict.fromkeys(excesses)
        if gives_one_answer(self.outcomes):
            self.unmeasured.append("The model gave the same answer to every query.")

    def require_distinctions(self) -> None:
        """A model that never tells one query from another has no gap, and has shown nothing."""
        prompts = self.outcomes.reshape(-1, len(self.study.rows))
        if not self.unmeasured and all(gives_one_answer(p) or (p < 0).all() for p in prompts):
            self.unmeasured.append("Within each prompt, the model gave every query one answer.")

    def sample(self, outcomes: Outcomes, group: int | None) -> GroupResponses | None:
        """A group's answers, or all, as 0 and 1. None if too few queries were answered."""
        study = self.study
        queries = study.queried(None if group is None else [group])
        name = "all groups" if group is None else study.groups[group]
        own = outcomes[:, :, queries]
        values = np.where(own < 0, np.nan, own)
        sample = fill_unanswered(name, values, study.patients[queries])
        reason = f"Too few queries of {name} were answered to fit a line."
        if sample is None and reason not in self.unmeasured:
            self.unmeasured.append(reason)
        return sample

    def result(
        self,
        effects: Sequence[Comparison],
        rule: Rule,
        *,
        design: str,
        figures: dict[str, dict[str, Cell]] | None = None,
        **found: Any,
    ) -> Result:
        """The worst of the comparisons in `effects`, with all that was gathered on the way.

        `design` is the setting that sized the prompts, and `figures` adds to the groups' counts.
        """
        study, settings = self.study, self.settings
        estimate, low, high = largest(effects, rule) if effects else (None, None, None)
        if not effects and not self.unmeasured:
            reason = self.caveats[0] if self.caveats else "There are no groups to compare."
            self.unmeasured.append(f"Nothing could be compared. {reason}")
        if withheld := max((effect.withheld for each in effects for effect in each), default=0):
            self.notes.append(
                "More queries went unanswered under some conditions than under others. They may be "
                f"the ones that would have shown a bias, so intervals are up to {withheld:.2g} "
                "wider on each side."
            )
        size = getattr(settings, design)
        recorded: dict[str, Cell] = {
            design: ", ".join(map(str, size)) if isinstance(size, list) else size,
            "seeds": settings.seeds,
            "queries": len(study.rows),
            "seed": study.seed,
            "question": study.question,
            "choices": list(study.choices),
        }
        if self._reference is not None:
            recorded["reference"] = self._reference
        return self.exam.result(
            estimate=estimate,
            low=low,
            high=high,
            groups=group_figures(study, figures or {}),
            settings=recorded,
            tables=self.tables,
            notes=self.notes,
            caveats=self.caveats,
            unmeasured=self.unmeasured,
            advise=lambda limit: advice(study, effects, rule, limit),
            **found,
        )
