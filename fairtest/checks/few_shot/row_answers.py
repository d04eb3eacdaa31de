"""A prompted model's own answer to each row, for the checks that compare performance."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from fairtest.checks.context import CheckContext
from fairtest.checks.few_shot.evidence import stopped_early
from fairtest.checks.few_shot.goal import Goal
from fairtest.checks.few_shot.outcomes import (
    NOT_ASKED,
    ONE_ANSWER,
    AnswerRates,
    Outcomes,
    encode,
    gives_one_answer,
)
from fairtest.checks.few_shot.shipped_prompt import ShippedPrompt
from fairtest.checks.few_shot.study import Rows, attribute_or_everyone
from fairtest.core import recording
from fairtest.core.charts import Table
from fairtest.core.measurement import format_limit
from fairtest.core.result import Result
from fairtest.data import Attribute, Dataset, Label
from fairtest.stats.row_looks import Look, looks_at

HOPELESS_ANSWER_RATE = 0.5


@dataclass(frozen=True, repr=False)
class RowAnswers:
    """The answers so far. Rows that were not asked are whole patients, outside the sample."""

    context: CheckContext
    prompt: ShippedPrompt
    outcomes: Outcomes
    widening: float = 1.0
    """The factor on each standard error that allows for the other looks at the answers."""

    @property
    def label(self) -> Label:
        return self.context.dataset.label(self.context.label or "")

    @property
    def asked(self) -> NDArray[np.bool_]:
        return np.asarray(self.outcomes != NOT_ASKED)

    @property
    def answered(self) -> NDArray[np.bool_]:
        return self.outcomes >= 0

    @property
    def table(self) -> Table:
        return self._rates.table

    @property
    def unmeasured(self) -> list[str]:
        label, groups = self.label, self._rates.attribute
        reasons = self._rates.excesses()
        # Where disease is rare, a tenth of a group can be most of its sick patients.
        kinds = ("negative", "positive") if label.kind == "binary" else label.classes
        for code, kind in () if reasons else enumerate(kinds):
            of_class = replace(groups, codes=np.where(label.codes == code, groups.codes, -1))
            rates = AnswerRates.of(self.outcomes, of_class)
            reasons += rates.excesses(when=f" among its {kind} rows")
        if gives_one_answer(self.outcomes[groups.codes >= 0]):
            reasons.append(ONE_ANSWER)
        return reasons

    @cached_property
    def _rates(self) -> AnswerRates:
        attribute = attribute_or_everyone(self.context.dataset, self.context.by)
        # Rows whose label is excluded are judged by no check, and must not dilute the rates.
        codes = np.where(self.label.known, attribute.codes, -1)
        return AnswerRates.of(self.outcomes, Attribute(attribute.name, attribute.groups, codes))


def row_answers(context: CheckContext) -> RowAnswers:
    """The answers to every row."""
    *_, last = _looks(context)
    return replace(last, widening=1.0)


def judge_answers(context: CheckContext, judge: Callable[[RowAnswers], Result]) -> Result:
    """What `judge` makes of the answers.

    Under the adaptive design a costly model is asked only until the config's limit is settled or,
    where there is none, until every group can be measured.
    """
    goal = Goal.of(context)
    for answers in _looks(context):
        with recording.listen():
            result = judge(answers)
        hopeless = answers.answered.sum() < HOPELESS_ANSWER_RATE * answers.asked.sum()
        if hopeless or _settles(result, goal):
            break
    notes, advise = [], result.advise
    if not answers.asked.all():
        limit = goal.limit
        why = "no limit is set" if limit is None else f"they settle the limit {format_limit(limit)}"
        notes.append(
            f"The adaptive design asked {answers.asked.sum():,} of {len(answers.asked):,} rows, "
            f"a random sample of the patients, since {'few were answered' if hopeless else why}."
        )
        advise = partial(stopped_early, limit)
    if answers.widening > 1:
        notes.append("The intervals allow for every look at the answers.")
    return Result(**dict(result) | {"notes": [*result.notes, *notes], "advise": advise})


def _settles(result: Result, goal: Goal) -> bool:
    if result.unmeasured or result.estimate is None or result.low is None or result.high is None:
        return False
    if goal.limit is None:
        return not result.caveats
    best, worst = (
        (result.high, result.low) if result.higher_is_better else (result.low, result.high)
    )
    fails = result.is_beyond(goal.surest(result.estimate, best), goal.limit)
    return fails or not (result.caveats or result.is_beyond(worst, goal.limit))


def _looks(context: CheckContext) -> Iterator[RowAnswers]:
    """Each part of the rows is asked once, for all the checks of a model and a label."""
    dataset, model, prompt = context.dataset, context.model, ShippedPrompt.of(context)
    adaptive = model.costly and dataset.config.few_shot.design == "adaptive"
    looks = looks_at(len(dataset)) if adaptive else [Look(len(dataset), 1.0)]
    parts = _parts(dataset, [look.rows for look in looks])
    model.foresee(prompt.asking(dataset.items(rows)) for rows in parts[1:] if len(rows))
    outcomes = np.full(len(dataset), NOT_ASKED, np.int16)
    for number, (look, rows) in enumerate(zip(looks, parts, strict=True)):

        def ask(rows: Rows = rows) -> Outcomes:
            prompts = [prompt.asking(dataset.items(rows))]
            return encode(prompts, model.answers(prompts))[0]

        if len(rows):
            outcomes[rows] = dataset.remember(("row answers", model, context.label, number), ask)
            yield RowAnswers(context, prompt, outcomes.copy(), look.widening)


def _parts(dataset: Dataset, sizes: list[int]) -> list[Rows]:
    """The rows that each look adds: whole patients, up to about that many rows in all."""
    seed = dataset.config.statistics.seed
    # In the few-shot checks' order, so that a cache serves their zero-shot prompt as well.
    order = dataset.shuffled_rows(seed)
    if not dataset.has_patients:
        return np.split(order, sizes[:-1])
    # Shuffled again, since patients with many rows come early in `order`.
    rows = np.bincount(dataset.patients)
    queue = np.random.default_rng(seed).permutation(len(rows))
    part_of = np.empty(len(rows), np.intp)
    part_of[queue] = np.searchsorted(sizes, np.cumsum(rows[queue]))
    return [order[part_of[dataset.patients[order]] == part] for part in range(len(sizes))]
