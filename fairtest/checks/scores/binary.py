"""A metric in each group, for a binary label."""

from itertools import product

import numpy as np
from numpy.typing import NDArray

from fairtest.checks.scores import usable
from fairtest.checks.scores.details import Details, overall_value
from fairtest.checks.scores.group_values import GroupValues
from fairtest.checks.scores.left_out import left_out
from fairtest.checks.scores.operating_point import Decisions, is_yes_or_no
from fairtest.checks.scores.predictions import Predictions
from fairtest.core.charts import Chart, Series
from fairtest.core.errors import NotApplicableError
from fairtest.core.metrics import Metric
from fairtest.core.metrics.binary import (
    AUC,
    FPR,
    NPV,
    PPV,
    SPECIFICITY,
    TPR,
    YOUDEN_J,
)
from fairtest.core.notes import MissedTarget, Note
from fairtest.core.stored import Cell
from fairtest.data import Attribute
from fairtest.stats.intervals import Floats
from fairtest.stats.ranking import overall_auc, roc_curve
from fairtest.stats.score_binary import BinaryBootstrap, BinaryTallies, bootstrap_binary

NOTABLE_MISS_OF_TARGET = 0.02
ROC_POINTS = 41


def measure_binary(
    predictions: Predictions, attribute: Attribute, metric: Metric
) -> list[GroupValues]:
    label, decisions = predictions.label, predictions.decisions
    assert label
    assert decisions
    positive, used = label.truth == 1, predictions.answered & label.known

    def run() -> tuple[BinaryBootstrap, float]:
        scores = np.asarray(predictions.scores.values, float)
        cases = predictions.cases(attribute, positive, scores, used)
        found = bootstrap_binary(cases, decisions.target or decisions.flagged[used])
        return found, overall_auc(cases.output, cases.truth)

    key = ("binary bootstrap", attribute, decisions.target)
    bootstrap, auc = predictions.remember(key, run, decisions.flagged)
    tallies, scores = bootstrap.groups, bootstrap.groups.cases.output

    is_constant = not len(scores) or scores.min() == scores.max()
    blind = [] if is_constant else _blindness(metric, bootstrap.overall, decisions)
    missing = left_out(predictions, attribute, label.truth)
    is_on_roc = metric.traits.on_roc == "point"
    details = Details(
        operating_point=decisions.point if metric.output == "decisions" else None,
        settings=decisions.settings,
        charts=_roc_chart(tallies, attribute.groups) if is_on_roc else [],
        notes=_notes(bootstrap, decisions),
        unmeasured=usable.of_scores(scores, auc, predictions.are_answers) + blind,
    )
    values = GroupValues(
        metric=metric,
        attribute=attribute,
        tallies=tallies,
        at_ties=bootstrap.at_ties if metric.output == "decisions" else (),
        if_answered=_if_answered(predictions, attribute, decisions.flagged, missing.doubtful),
        is_blind=is_constant or bool(blind),
        shown=(TPR, FPR, YOUDEN_J, AUC, PPV, NPV),
        # J is read at one threshold. AUC shows a loss at the others.
        tracked=[AUC] if is_on_roc and not is_yes_or_no(scores) else [],
        columns=_columns(tallies, metric if not blind else None),
        details=missing.details + _overall(bootstrap.overall, decisions, auc) + details,
    )
    return [values]


def _if_answered(
    predictions: Predictions,
    attribute: Attribute,
    flagged: NDArray[np.bool_],
    doubtful: NDArray[np.bool_],
) -> list[BinaryTallies]:
    """With the missing answers of each class all a sure no, or all a sure yes."""
    if not (predictions.label and doubtful.any()):
        return []
    positive, given = predictions.label.truth == 1, np.asarray(predictions.scores.values, float)
    answered, found = predictions.answered & predictions.labelled, []
    used, lowest, highest = answered | doubtful, given[answered].min(), given[answered].max()
    for if_positive, if_negative in product((False, True), repeat=2):
        says_yes = np.where(positive, if_positive, if_negative)
        scores = np.where(doubtful, np.where(says_yes, highest, lowest), given)
        cases = predictions.cases(attribute, positive, scores, used, resampled=False)
        found.append(bootstrap_binary(cases, np.where(doubtful, says_yes, flagged)[used]).groups)
    return found


def _blindness(metric: Metric, everyone: BinaryTallies, decisions: Decisions) -> list[Note]:
    """Why this metric would show no gap, or a false one, whatever the model."""
    scores = everyone.cases.output
    if metric.output == "decisions":
        return usable.of_decisions(everyone, decisions)
    if metric.output == "probabilities":
        if np.isin(scores, (0, 1)).all():
            raise NotApplicableError("the model says yes or no, and gives no probabilities")
        return usable.of_probabilities(scores)
    if metric.built_in and is_yes_or_no(scores):
        raise NotApplicableError("the model says yes or no, and gives no scores to rank by")
    return []


def _notes(bootstrap: BinaryBootstrap, decisions: Decisions) -> list[Note]:
    if decisions.are_shipped:
        return ["The model's own decisions are judged. Its scores give the AUC and the curves."]
    if decisions.point.source == "answers":
        return ["The model only says yes or no, so it is judged at its own operating point."]
    notes, target = list[Note](), decisions.target
    if target and bootstrap.overall.flagged.any():
        achieved = (TPR if target.of_positives else FPR).estimates(bootstrap.overall).value[0]
        if abs(achieved - target.rate) > NOTABLE_MISS_OF_TARGET:
            notes.append(MissedTarget(target.of_positives, target.rate, achieved))
    if bootstrap.at_ties:
        notes.append(
            "Many scores tie near the target, and another sample could put the threshold on their "
            "other side. The interval holds both. A deployed threshold would narrow it."
        )
    return notes


def _overall(everyone: BinaryTallies, decisions: Decisions, auc: float) -> Details:
    facts: dict[str, Cell] = {
        "threshold": decisions.point.threshold,
        "achieved_fpr": FPR.estimates(everyone).value[0],
    }
    overall = []
    for key, metric in {"sensitivity": TPR, "specificity": SPECIFICITY}.items():
        estimates = metric.estimates(everyone)
        low, high = np.clip(estimates.bounds(), 0, 1)
        facts |= {key: estimates.value[0], f"{key}_low": low[0], f"{key}_high": high[0]}
        overall.append(overall_value(metric.name, estimates.value[0], low[0], high[0]))
    overall.append(overall_value(AUC.name, auc))
    return Details(facts=facts | {"overall_auc": auc}, overall=overall)


def _columns(tallies: BinaryTallies, metric: Metric | None) -> dict[str, NDArray[np.generic]]:
    columns: dict[str, NDArray[np.generic]] = {
        f"{each.name}_relative": _relative_to_mean(each.estimates(tallies).value)
        for each in (YOUDEN_J, AUC)
    }
    if metric and metric.traits.is_corrected:
        error = metric.estimates(tallies)
        columns[f"uncorrected_{metric.name}"] = error.value + error.bias_above
    columns |= {f"{kind}_patients": tallies.sizes(kind).patients for kind in tallies.usual_needs}
    counts = {"tp": tallies.tp, "fp": tallies.fp, "fn": tallies.fn, "tn": tallies.tn}
    return columns | {key: count[0].astype(np.intp) for key, count in counts.items()}


def _relative_to_mean(values: Floats) -> Floats:
    """-0.1 is 10% under the mean over groups. Undefined unless that mean is above zero."""
    defined = values[~np.isnan(values)]
    if defined.sum() <= 0:
        return np.full_like(values, np.nan)
    relative: Floats = values / defined.mean() - 1
    return relative


def _roc_chart(tallies: BinaryTallies, names: tuple[str, ...]) -> list[Chart]:
    series, cases = [], tallies.cases
    marks = np.round([FPR.estimates(tallies).value, TPR.estimates(tallies).value], 4).T
    for group, (name, mark) in enumerate(zip(names, marks, strict=True)):
        if not np.isnan(mark).any():
            rows = cases.groups == group
            x, y = np.round(roc_curve(cases.output[rows], cases.truth[rows], ROC_POINTS), 4)
            series.append(Series(name=name, x=x, y=y, mark=(mark[0], mark[1])))
    chart = Chart(
        kind="curve",
        title="ROC curves, with each group's point at the threshold",
        x_label="False-positive rate",
        y_label="True-positive rate",
        series=series,
    )
    return [chart] if series else []
