"""What a model says of each row, whether it gives scores or only answers."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from fairtest.checks.asking.row_answers import RowAnswers, judge_answers, row_answers
from fairtest.checks.cases import CaseOutputs, record_cases
from fairtest.checks.context import CheckContext
from fairtest.checks.scores.details import Details
from fairtest.checks.scores.operating_point import Decisions, decide, own_decisions
from fairtest.config.performance import PerformanceConfig
from fairtest.core.cache import content_key
from fairtest.core.errors import InputError, NotApplicableError
from fairtest.core.metrics import Metric
from fairtest.core.result import Result
from fairtest.data import Attribute, Dataset, Label
from fairtest.data.labels import NO_LABEL
from fairtest.models.base import Scores
from fairtest.stats.resampling import Resamples
from fairtest.stats.sampling import row_numbers_by_content
from fairtest.stats.score_tallies import Cases

T = TypeVar("T")


@dataclass(frozen=True, repr=False)
class Predictions:
    """One model's outputs for one label. Every array has a value for each row of `dataset`."""

    model: str
    dataset: Dataset
    label: Label | None
    scores: Scores
    """An answer stands as the index of its choice."""
    asked: NDArray[np.bool_]
    answered: NDArray[np.bool_]
    decisions: Decisions | None = None
    """For a binary label; without a label, the model's own."""
    are_answers: bool = False
    """True if each came in reply to its own row, so that none can be on the wrong row."""
    widening: float = 1.0
    """Multiplies each standard error, to allow for interim analyses."""
    unit: str = ""
    details: Details = field(default_factory=Details)
    paired: Sequence[NDArray[Any]] = ()
    """The outputs of all the models that are compared, if there are several."""

    @property
    def labelled(self) -> NDArray[np.bool_]:
        return self.label.known if self.label else np.ones(len(self.dataset), bool)

    def cases(
        self,
        attribute: Attribute,
        truth: NDArray[Any],
        output: NDArray[Any],
        used: NDArray[np.bool_],
        *,
        resampled: bool = True,
    ) -> Cases:
        """The `used` rows. Unless they are `resampled`, only the sample's own values hold."""
        dataset, statistics = self.dataset, self.dataset.config.statistics
        patients = dataset.patients
        count = statistics.resamples if resampled else 2
        resamples = Resamples(int(patients.max(initial=-1)) + 1, count, statistics.seed)
        if resampled and not dataset.has_patients:
            columns = [*(self.paired or [self.scores.values]), truth]
            patients = row_numbers_by_content(
                columns, attribute.codes, lambda: dataset.shuffled_rows(0)
            )
        rows = slice(None) if used.all() else used
        groups, size = attribute.codes[rows], len(attribute.groups)
        return Cases(truth[rows], output[rows], patients[rows], groups, size, resamples)

    def remember(self, key: Hashable, compute: Callable[[], T], *more: NDArray[Any]) -> T:
        """So that one pass serves every check of these outputs and this label."""
        ordering = () if self.dataset.has_patients else self.paired
        content = content_key(self.scores.values, *ordering, self.answered, *more)
        return self.dataset.remember((key, self.label and self.label.name, content), compute)


def predict(
    context: CheckContext, metric: Metric | None = None, config: PerformanceConfig | None = None
) -> Predictions:
    """For every row. Without a label, the metric says which outputs are meant."""
    if scored := _scored(context, metric):
        return _recorded(context, _prepared(context, scored, metric, config))
    return _prepared(context, _answered(context, row_answers(context)), metric, config)


def judge_predictions(
    context: CheckContext,
    metric: Metric,
    config: PerformanceConfig,
    judge: Callable[[Predictions], Result],
) -> Result:
    """What `judge` makes of the rows. Of a prompted model's, it may be shown more and more."""
    if scored := _scored(context, metric):
        return judge(_recorded(context, _prepared(context, scored, metric, config)))
    return judge_answers(
        context,
        lambda answers: judge(_prepared(context, _answered(context, answers), metric, config)),
    )


def _scored(context: CheckContext, metric: Metric | None) -> Predictions | None:
    """None for a model that only answers prompts."""
    dataset, model = context.dataset, context.model
    label = None if context.label is None else dataset.label(context.label)
    if metric:
        _refuse_wrong_label(metric, label)  # before the model is asked, which may cost money
        if metric.is_per_case:
            return _per_case(context, metric)
        if metric.counts_answers and not (model.can_refuse or model.gives_answers):
            raise NotApplicableError("the model cannot refuse a case")
    try:
        scores = model.scores(dataset, context.label or NO_LABEL)
    except NotApplicableError:
        if not ((model.gives_answers or model.is_log) and label):
            raise
        return None
    every_row = np.ones(len(dataset), bool)
    return Predictions(
        model.name,
        dataset,
        label,
        scores,
        every_row,
        every_row,
        are_answers=model.gives_answers,
        unit=(label and label.unit) or "",
        details=Details(notes=scores.notes),
    )


def _refuse_wrong_label(metric: Metric, label: Label | None) -> None:
    if not label and metric.needs_label:
        raise InputError(f'{metric.title} needs a label. Write label="NAME".')
    if label and not metric.label_kinds:
        raise InputError(f"{metric.title} takes no label. Leave out `label`.")
    if label and label.kind not in metric.label_kinds:
        raise NotApplicableError(f"it is not defined for a label of the kind {label.kind}")


def _per_case(context: CheckContext, metric: Metric) -> Predictions:
    given = context.model.per_case(context.dataset, metric.name)
    if given.higher_is_better != metric.higher_is_better:
        raise InputError(
            f"Two models disagree on whether higher {metric.name} is better. Make their "
            "`per_case` agree, or give one of the two another name."
        )
    every_row = np.ones(len(given.values), bool)
    return Predictions(
        context.model.name,
        context.dataset,
        None,
        Scores(given.values),
        every_row,
        np.isfinite(given.values),
        details=Details(remarks=given.notes),
    )


def _answered(context: CheckContext, answers: RowAnswers) -> Predictions:
    prompt = answers.prompt
    return Predictions(
        context.model.name,
        context.dataset,
        answers.label,
        answers.scores,
        answers.asked,
        answers.answered,
        are_answers=not context.model.is_log,
        widening=answers.widening,
        details=Details(
            tables=[answers.table],
            prompt=prompt.info if prompt else None,
            notes=answers.scores.notes,
            remarks=prompt.remarks if prompt else (),
            unmeasured=answers.unmeasured,
        ),
    )


def _prepared(
    context: CheckContext,
    found: Predictions,
    metric: Metric | None,
    config: PerformanceConfig | None,
) -> Predictions:
    """With the decisions that the metric may need."""
    if metric and metric.counts_answers:  # Missing answers are what it measures.
        return replace(found, details=replace(found.details, unmeasured=()))
    if metric and metric.is_per_case:
        return found
    if not found.label:
        return replace(found, decisions=own_decisions(found.scores, found.answered))
    if found.label.kind != "binary":
        return found
    config, used = config or context.dataset.config.performance, found.answered & found.labelled
    return replace(found, decisions=decide(context, found.scores, used, config))


def _recorded(context: CheckContext, found: Predictions) -> Predictions:
    """Answers to prompts are recorded where they are asked, with their replies."""
    condition, decisions = "as deployed", found.decisions
    if decisions and (point := decisions.point).target is not None:
        condition = f"at {point.source} {point.target:g}"
    flagged = decisions.flagged if decisions else None
    record_cases(context, lambda: [CaseOutputs(condition, found.scores.values, decisions=flagged)])
    return found
