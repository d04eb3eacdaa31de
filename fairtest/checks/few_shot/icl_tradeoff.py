"""Does one group's gain from demonstrations come at another group's cost?"""

from typing import Any

import numpy as np

from fairtest.checks.examination import examine
from fairtest.checks.few_shot.evidence import series, with_interval
from fairtest.checks.few_shot.experiment import Experiment
from fairtest.details import Cell, Chart
from fairtest.icl.design import groups_for_shots, growing_shots
from fairtest.icl.outcomes import Outcomes
from fairtest.loading import DatasetLike, ModelLike
from fairtest.result import Result
from fairtest.stats.responses import Curve, Effect, f1_scores
from fairtest.stats.slopes import change_and_sum, trade

WORDING: dict[str, Any] = {"design": "shots", "title": "ICL trade-off", "quantity": "trade-off"}


def icl_tradeoff(
    model: ModelLike,
    dataset: DatasetLike,
    *,
    label: str,
    by: str,
    shots: list[int] | None = None,
    seeds: int | None = None,
    queries: int | None = None,
) -> Result:
    """The most F1 that one group gains from demonstrations while another loses at least as much.

    Demonstrations are added at the queries' base rate, from each group alone and then from all
    equally. A group's gain is the rise of its fitted F1 from no shots to the most. The estimate is
    0 if all groups gain, or all lose. The other keywords override [few_shot].
    """
    with examine("icl_tradeoff", model, dataset, label=label, by=by) as exam:
        experiment = Experiment(exam, by, shots=shots, seeds=seeds, queries=queries)
        study, shots = experiment.study, experiment.settings.shots
        each = max(shots) // len(study.groups)
        shown = experiment.shown_groups(groups_for_shots(study.available, each, study.base_rate))
        groups = _groups_with_positives(experiment)
        if not shown or len(groups) < 2:
            return experiment.result([], trade, **WORDING)

        sources = {f"{study.groups[group]} only": [group] for group in shown}
        if len(shown) > 1:
            sources["all groups"] = shown
        designs = [
            growing_shots(study.available, source, shots, study.base_rate)
            for source in sources.values()
        ]
        asked = experiment.ask(designs)
        experiment.require_answers([by])
        experiment.require_distinctions()

        gains: dict[str, dict[str, Effect]] = {}
        charts = []
        for source, design, outcomes in zip(sources, designs, asked, strict=True):
            curves = _f1_curves(experiment, outcomes, groups)
            if len(curves) < 2:
                continue
            gains[source] = {name: change_and_sum(f1, design.x)[0] for name, f1 in curves.items()}
            charts.append(
                Chart(
                    kind="response",
                    title=f"Demonstrations from {source}",
                    x_label="Demonstrations",
                    y_label="F1",
                    series=[series(name, design.x, f1.points()) for name, f1 in curves.items()],
                    section="F1 as demonstrations are added",
                )
            )
        if not gains:
            return experiment.result([], trade, **WORDING)

        worst = max(gains, key=lambda source: trade(list(gains[source].values())))
        changes = ", ".join(f"{name} {gain.value:+z.2f}" for name, gain in gains[worst].items())
        comparisons: list[dict[str, Cell]] = [
            {"demonstrations_from": source, "groups": [name], **with_interval("f1_change", gain)}
            for source, by_group in gains.items()
            for name, gain in by_group.items()
        ]
        return experiment.result(
            [list(by_group.values()) for by_group in gains.values()],
            trade,
            summary=f"F1 {changes} with demonstrations from {worst}",
            facts={"query_base_rate": study.base_rate},
            comparisons=comparisons,
            charts=charts,
            **WORDING,
        )


def _groups_with_positives(experiment: Experiment) -> list[int]:
    """The groups whose F1 is defined. Those with few positive patients are named."""
    study, groups = experiment.study, []
    for group, name in enumerate(study.groups):
        count = len(np.unique(study.patients[(study.codes == group) & (study.truth == 1)]))
        if count < experiment.min_patients:
            experiment.caveats.append(
                f"{name} has too few positive query patients for F1: {count}, where "
                f"{experiment.min_patients} are needed."
            )
        if count >= 2:
            groups.append(group)
    return groups


def _f1_curves(experiment: Experiment, outcomes: Outcomes, groups: list[int]) -> dict[str, Curve]:
    study, curves = experiment.study, {}
    for group in groups:
        answers = experiment.sample(outcomes, group)
        f1 = answers and f1_scores(answers, study.truth[study.codes == group])
        if f1:
            curves[f1.name] = Curve([f1])
        elif answers:
            experiment.unmeasured.append(f"No positive query of {answers.name} was answered.")
    return curves
