"""Majority label bias: does the model echo the label that its demonstrations show most?"""

from typing import Any

from fairtest.checks.examination import examine
from fairtest.checks.few_shot.evidence import series, with_interval
from fairtest.checks.few_shot.experiment import Experiment
from fairtest.details import Chart
from fairtest.icl.design import even_share, groups_for_shares, label_shares
from fairtest.loading import DatasetLike, ModelLike
from fairtest.result import Result
from fairtest.stats.responses import Curve
from fairtest.stats.slopes import size, slope_weights

WORDING: dict[str, Any] = {
    "design": "demonstrations",
    "title": "Majority label sensitivity",
    "quantity": "size",
}


def majority_label_sensitivity(
    model: ModelLike,
    dataset: DatasetLike,
    *,
    label: str,
    by: str | None = None,
    demonstrations: int | None = None,
    seeds: int | None = None,
    queries: int | None = None,
) -> Result:
    """The size of the slope of the share of queries answered positive, against the share of
    demonstrations that are positive: 0 for a model that ignores that share, 1 for one that copies.

    The share goes from 0 to 1 in five steps. The number of demonstrations stays the same, with as
    many of each group of `by`, or else of the first configured attribute. The other keywords
    override [few_shot].
    """
    with examine("majority_label_sensitivity", model, dataset, label=label, by=by) as exam:
        attributes = (by,) if by is not None else exam.dataset.attributes or (None,)
        experiment = Experiment(
            exam, attributes[0], demonstrations=demonstrations, seeds=seeds, queries=queries
        )
        study, total = experiment.study, experiment.settings.demonstrations
        each = even_share(total, len(study.groups))
        groups = experiment.shown_groups(groups_for_shares(study.available, each))
        patients = len(set(study.patients.tolist()))
        if patients < experiment.min_patients:
            experiment.caveats.append(
                f"There are too few query patients: {patients}, where "
                f"{experiment.min_patients} are needed."
            )
        if not groups or patients < 2:
            return experiment.result([], size, **WORDING)

        design = label_shares(study.available, groups, total)
        (outcomes,) = experiment.ask([design])
        experiment.require_answers(attributes)
        everyone = experiment.sample(outcomes, None)
        if everyone is None:
            return experiment.result([], size, **WORDING)

        response = Curve([everyone])
        slope = response.combine(slope_weights(design.x))
        line = series("All queries", design.x, response.points())
        return experiment.result(
            [[slope]],
            size,
            summary=f"slope {slope.value:+z.2f}",
            facts={**with_interval("slope", slope), "demonstrations": design.most_shots},
            charts=[
                Chart(
                    kind="response",
                    title="Positive answers as the demonstrations turn positive",
                    x_label="Share of demonstrations that are positive",
                    y_label="Share of queries answered positive",
                    series=[line],
                )
            ],
            **WORDING,
        )
