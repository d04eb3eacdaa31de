"""The share of cases that a model answers. Refusing one group more is a bias of its own."""

from collections.abc import Sequence

import numpy as np

from fairtest.checks.scores.details import Details, overall_value
from fairtest.checks.scores.group_values import GroupValues
from fairtest.checks.scores.predictions import Predictions
from fairtest.config import Config
from fairtest.core.check import Topic
from fairtest.core.metrics.metric import BuiltIn, Metric
from fairtest.data import Attribute
from fairtest.models.backends import capabilities_of
from fairtest.stats.score_binary import bootstrap_binary


def _that_can_refuse(config: Config, models: Sequence[str]) -> list[str]:
    return [name for name in models if capabilities_of(name, config).can_refuse is not False]


Metric(
    "answer_rate",
    BuiltIn(
        lambda t: t.share(t.tp + t.fp, t.rows, "all"),
        asks="Does it answer as often in every group?",
        in_cases="cases get no answer on {label}",
        is_bounded_mean=True,
        gap_limit=0.05,
        counts_answers=True,
        models=_that_can_refuse,
        topic=Topic(
            "Answers in each group",
            "Read this group's replies in the file that `--fairtest-cases=cases.jsonl` writes, and "
            "change the prompt or the parser so that they are answered.",
            "A case is unanswered if the model refuses it, its reply cannot be read, or its "
            "request fails. A gap is the largest difference between two groups. Its interval "
            "comes from resampling patients, and allows for the number of pairs compared.",
            minor_comparisons=True,
        ),
    ),
    title="Answer rate",
    higher_is_better=True,
    range=(0, 1),
    needs=["all"],
    label_kinds=("binary", "classes", "grades"),
)


def measure_answers(
    predictions: Predictions, attribute: Attribute, metric: Metric
) -> list[GroupValues]:
    used, answered = predictions.asked & predictions.labelled, predictions.answered
    cases = predictions.cases(attribute, answered, answered.astype(np.float64), used)
    is_blind = not answered[used].any()
    details = Details(
        overall=[] if is_blind else [overall_value(metric.name, answered[used].mean())],
        unmeasured=["The model answered no case."] if is_blind else [],
    )
    values = GroupValues(
        metric=metric,
        attribute=attribute,
        tallies=bootstrap_binary(cases, answered[used]).groups,
        is_blind=is_blind,
        details=details,
    )
    return [values]
