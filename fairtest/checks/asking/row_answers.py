"""A prompted model's own answer to each row, for the checks that compare performance."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fairtest.checks.asking.outcomes import (
    NOT_ASKED,
    ONE_ANSWER,
    AnswerRates,
    Outcomes,
    Rows,
    attribute_or_everyone,
    encode,
    gives_one_answer,
    record,
    too_many_unanswered,
)
from fairtest.checks.asking.shipped_prompt import Batch, ShippedPrompt
from fairtest.checks.asking.stopping import ALLOWS_FOR_STAGES, StoppingRule
from fairtest.checks.context import CheckContext
from fairtest.core import recording
from fairtest.core.charts import Table
from fairtest.core.notes import EarlyStop, Note
from fairtest.core.result import Result
from fairtest.data import Attribute, Dataset, Label
from fairtest.models.base import Scores
from fairtest.models.prompts.prompt import Response
from fairtest.stats.interim import Stage, stages_for

HOPELESS_ANSWER_RATE = 0.5


@dataclass(frozen=True, repr=False)
class RowAnswers:
    """The answers so far. Rows that were not asked are whole patients, outside the sample."""

    context: CheckContext
    prompt: ShippedPrompt | None
    """None for a log of replies that was made elsewhere."""
    responses: Sequence[Response | None]
    widening: float = 1.0
    """The factor on each standard error that allows for the interim analyses."""

    @property
    def label(self) -> Label:
        return self.context.dataset.label(self.context.label or "")

    @cached_property
    def outcomes(self) -> Outcomes:
        return encode(self.responses, len(self.label.choices))

    @cached_property
    def scores(self) -> Scores:
        return self.context.model.scores_from(self.context.dataset, self.label.name, self.responses)

    @property
    def asked(self) -> NDArray[np.bool_]:
        return np.asarray(self.outcomes != NOT_ASKED)

    @property
    def answered(self) -> NDArray[np.bool_]:
        return self.outcomes >= 0

    @property
    def table(self) -> Table:
        return AnswerRates.of(self.outcomes, self._groups).table

    @property
    def unmeasured(self) -> list[Note]:
        label, groups = self.label, self._groups
        reasons = too_many_unanswered(self.outcomes, groups, label, label.codes)
        are_choices = label.kind != "binary" or self.scores.decided
        if are_choices and gives_one_answer(self.outcomes[groups.codes >= 0]):
            reasons.append(ONE_ANSWER)
        return reasons

    def record(self) -> None:
        rows = np.flatnonzero(self.asked)
        is_scored = self.label.kind == "binary" and not self.scores.decided
        flagged = self.scores.flagged() if is_scored else None
        given = list(filter(None, self.responses))
        decisions = None if flagged is None else flagged[rows]
        record(self.context, "as deployed", rows, given, decisions=decisions)

    @cached_property
    def _groups(self) -> Attribute:
        attribute = attribute_or_everyone(self.context.dataset, self.context.by)
        # Rows whose label is excluded are judged by no check, and must not dilute the rates.
        return replace(attribute, codes=np.where(self.label.known, attribute.codes, -1))


def row_answers(context: CheckContext) -> RowAnswers:
    """The answers to every row."""
    *_, last = _stages(context)
    last.record()
    return replace(last, widening=1.0)


def judge_answers(context: CheckContext, judge: Callable[[RowAnswers], Result]) -> Result:
    """What `judge` makes of the answers.

    Under the adaptive design a costly model is asked only until the config's limit is settled or,
    where there is none, until every group can be measured.
    """
    stopping = StoppingRule.of(context)
    # An earlier release answers every row for the declines anyway.
    limit = (
        None if stopping.only_informs and not stopping.requirement.is_previous else stopping.limit
    )
    for answers in _stages(context):
        with recording.listen():
            result = judge(answers)
        hopeless = answers.answered.sum() < HOPELESS_ANSWER_RATE * answers.asked.sum()
        if hopeless or _settles(result, limit):
            break
    answers.record()
    notes, precision = list[Note](result.notes), result.precision
    if not answers.asked.all():
        stop = EarlyStop(int(answers.asked.sum()), len(answers.asked), "rows", "settled", limit)
        if hopeless or limit is None:
            stop = replace(stop, cause="unanswered" if hopeless else "no limit")
        notes.append(stop)
        precision = precision and precision.model_copy(update={"stopped_for": limit})
    if answers.widening > 1:
        notes.append(ALLOWS_FOR_STAGES)
    # Made anew, since the results of the stages were kept from the audit's listener.
    return Result(**dict(result) | {"notes": notes, "precision": precision})


def _settles(result: Result, limit: float | None) -> bool:
    if not result.measured:
        return False
    may_pass = not (result.caveats or result.insufficient)
    if limit is None:
        return may_pass
    worst = result.low if result.higher_is_better else result.high
    return result.is_clearly_beyond(limit) or (may_pass and not result.is_beyond(worst, limit))


def _stages(context: CheckContext) -> Iterator[RowAnswers]:
    """Each part of the rows is asked once, for all the checks of a model and a label."""
    dataset, model = context.dataset, context.model
    if model.is_log:
        yield RowAnswers(context, None, model.logged(dataset, context.label or ""))
        return
    shipped = ShippedPrompt.of(context)
    adaptive = model.costly and dataset.config.few_shot.design == "adaptive"
    stages = stages_for(len(dataset)) if adaptive else [Stage(len(dataset), 1.0)]
    parts = _parts(dataset, [stage.rows for stage in stages])
    later = (Batch(dataset.items(rows)) for rows in parts[1:] if len(rows))
    model.may_ask(prompt for batch in later for prompt in shipped.prompts(batch))
    responses: list[Response | None] = [None] * len(dataset)
    for number, (stage, rows) in enumerate(zip(stages, parts, strict=True)):

        def ask(rows: Rows = rows) -> list[Response]:
            return shipped.ask([Batch(dataset.items(rows))])[0]

        if len(rows):
            given = dataset.remember(("row answers", model, context.label, number), ask)
            for row, response in zip(rows.tolist(), given, strict=True):
                responses[row] = response
            yield RowAnswers(context, shipped, responses.copy(), stage.widening)


def _parts(dataset: Dataset, sizes: list[int]) -> list[Rows]:
    """The rows that each stage adds: whole patients, up to about that many rows in all."""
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
