"""How a model performs in each group: what all the checks on scores start from."""

from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256

import numpy as np
from numpy.typing import NDArray

from fairtest.checks.examination import Examination
from fairtest.checks.scores.scoring import model_scores
from fairtest.config.section import override
from fairtest.data import Attribute, Dataset
from fairtest.details import Cell, Chart, Series, Table
from fairtest.errors import InputError
from fairtest.models.base import Scores
from fairtest.stats.intervals import Estimates
from fairtest.stats.ranking import Ranking, overall_auc, roc_curve
from fairtest.stats.score_bootstrap import Groups, Tallies, bootstrap_scores
from fairtest.stats.score_metrics import Kind, Sizes, group_sizes, score_metrics

INVERTED_UNDER_AUC = 0.45
CHANCE_UNDER_AUC = 0.55
ROC_POINTS = 41
NOTABLE_FPR_SHORTFALL = 0.02


@dataclass(frozen=True, repr=False)
class Performance:
    """One model's performance on one label, by the groups of one attribute."""

    names: tuple[str, ...]
    ranking: Ranking
    groups: Groups
    flagged: int
    sizes: dict[Kind, Sizes]
    metrics: dict[str, Estimates]
    facts: dict[str, Cell]
    settings: dict[str, Cell]
    notes: list[str]
    unmeasured: list[str]
    tables: list[Table]

    def roc_chart(self) -> Chart:
        series = []
        for group, name in enumerate(self.names):
            mark = tuple(round(float(self.metrics[key].value[group]), 4) for key in ("fpr", "tpr"))
            if not np.isnan(mark).any():
                x, y = np.round(roc_curve(self.ranking, self.groups.codes == group, ROC_POINTS), 4)
                series.append(Series(name=name, x=x, y=y, mark=(mark[0], mark[1])))
        return Chart(
            kind="curve",
            title="ROC curves, with each group's point at the shared threshold",
            x_label="False-positive rate",
            y_label="True-positive rate",
            series=series,
        )


@dataclass(frozen=True, repr=False)
class _Bootstrap:
    ranking: Ranking
    auc: float
    flagged: int
    threshold: float | None
    """The threshold that every resample used; None if each found its own."""
    by: dict[str, tuple[Groups, Tallies, dict[Kind, Sizes]]]


def measure_performance(exam: Examination, target_fpr: float | None) -> Performance:
    assert exam.label is not None
    assert exam.by is not None
    dataset, statistics = exam.dataset, exam.dataset.config.statistics
    target = override(dataset.config.performance, target_fpr=target_fpr).target_fpr
    truth, attribute = dataset.label(exam.label).truth, dataset.attribute(exam.by)
    scores, answered, findings = model_scores(exam)
    used = answered & (truth >= 0)

    names = dataset.attributes if exam.by in dataset.attributes else (exam.by,)
    content = sha256(np.where(used, scores.values, np.nan).tobytes()).digest()
    shared = dataset.remember(
        ("score bootstrap", exam.label, names, content, scores.threshold, target),
        lambda: _bootstrap(dataset, names, scores, truth, used, target),
    )
    groups, tallies, sizes = shared.by[exam.by]
    ranking, flagged = shared.ranking, shared.flagged

    negative = ~ranking.positive
    achieved = negative[:flagged].sum() / negative.sum() if negative.any() else np.nan
    found = ranking.scores[flagged - 1] if flagged else None
    settings: dict[str, Cell] = {"seed": statistics.seed, "resamples": statistics.resamples}
    notes = _left_out(exam.label, attribute, truth, answered)
    if scores.threshold is not None:
        settings["threshold"] = scores.threshold
    elif shared.threshold is not None:
        notes.append("The model only says yes or no, so it is judged at its own operating point.")
    else:
        settings["target_fpr"] = target
        if flagged and target - achieved > NOTABLE_FPR_SHORTFALL:
            notes.append(
                f"Tied scores stay together, so the false-positive rate at the threshold is "
                f"{achieved:.2f}, short of the target {target:g}."
            )
    return Performance(
        attribute.groups,
        ranking,
        groups,
        flagged,
        sizes,
        score_metrics(tallies, sizes),
        facts={
            "threshold": found if shared.threshold is None else shared.threshold,
            "achieved_fpr": achieved,
            "overall_auc": shared.auc,
        },
        settings=settings,
        notes=notes,
        unmeasured=findings.unmeasured + _unusable_scores(shared, exam.model.gives_answers),
        tables=findings.tables,
    )


def _bootstrap(
    dataset: Dataset,
    names: tuple[str, ...],
    scores: Scores,
    truth: NDArray[np.int8],
    used: NDArray[np.bool_],
    target_fpr: float,
) -> _Bootstrap:
    patients = dataset.patients[used] if dataset.has_patients else None
    ranking = Ranking.of(scores.values[used], truth[used] == 1, patients)
    groups = {}
    for name in names:
        with suppress(InputError):  # That attribute's own check reports it.
            attribute = dataset.attribute(name)
            groups[name] = Groups(ranking.sort_groups(attribute.codes[used]), len(attribute.groups))

    threshold = scores.threshold
    if threshold is None and ranking.distinct_scores == 2:
        threshold = float(ranking.scores[0])
    flagged, tallies = bootstrap_scores(
        ranking,
        list(groups.values()),
        threshold=threshold,
        target_fpr=target_fpr,
        resamples=dataset.config.statistics.resamples,
        seed=dataset.config.statistics.seed,
    )
    by = {
        name: (groups[name], tallied, group_sizes(ranking, groups[name], flagged))
        for name, tallied in zip(groups, tallies, strict=True)
    }
    return _Bootstrap(ranking, overall_auc(ranking), flagged, threshold, by)


def _left_out(
    label: str, attribute: Attribute, truth: NDArray[np.int8], answered: NDArray[np.bool_]
) -> list[str]:
    labelled = truth >= 0
    reasons = {
        f"Rows left out because the config excludes their value of {label}": ~labelled,
        "Rows left out because the model did not answer": labelled & ~answered,
        f"Rows that count towards the threshold but are in no group, because the config excludes "
        f"their value of {attribute.name}": labelled & answered & (attribute.codes < 0),
    }
    return [f"{reason}: {rows.sum():,}." for reason, rows in reasons.items() if rows.any()]


def _unusable_scores(shared: _Bootstrap, are_answers: bool) -> list[str]:
    if not len(shared.ranking):
        return ["No row has both a label and a score."]
    if shared.ranking.distinct_scores == 1:
        return ["The model's output is constant: it is the same for every row."]
    if shared.auc < INVERTED_UNDER_AUC:
        return [
            f"The scores are probably inverted: their overall AUC is {shared.auc:.2f}. "
            "Higher scores must mean positive."
        ]
    # Scores on the wrong rows show no gap, whatever the model. Answers cannot be on the wrong rows.
    if shared.auc < CHANCE_UNDER_AUC and not are_answers:
        return [
            f"The scores do no better than chance: their overall AUC is {shared.auc:.2f}. "
            "Check that they are for this label, and in the order of the rows."
        ]
    return []
