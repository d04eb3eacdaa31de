"""A metric in each group, for a binary label."""

from itertools import product

import numpy as np
from numpy.typing import NDArray

from fairtest.checks.scores.details import Details, overall_value
from fairtest.checks.scores.group_values import GroupValues
from fairtest.checks.scores.left_out import left_out
from fairtest.checks.scores.operating_point import Decisions
from fairtest.checks.scores.predictions import Predictions
from fairtest.core.charts import Chart, Series
from fairtest.core.errors import NotApplicableError
from fairtest.core.measurement import OperatingPoint
from fairtest.core.metrics import Metric
from fairtest.core.metrics.binary import (
    AUC,
    CALIBRATION_ERROR,
    FPR,
    NPV,
    PPV,
    SPECIFICITY,
    TPR,
    YOUDEN_J,
)
from fairtest.core.stored import Cell
from fairtest.data import Attribute
from fairtest.stats.intervals import Floats
from fairtest.stats.ranking import overall_auc, roc_curve
from fairtest.stats.score_binary import BinaryBootstrap, BinaryTallies, bootstrap_binary

INVERTED_UNDER_AUC = 0.45
CHANCE_UNDER_AUC = 0.55
NEARLY_ALL = 0.95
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
    missing = left_out(predictions, attribute, label.codes)
    details = Details(
        operating_point=decisions.point if metric.output == "decisions" else None,
        settings=decisions.settings,
        charts=_roc_chart(tallies, attribute.groups) if metric is YOUDEN_J else [],
        notes=_notes(bootstrap, decisions),
        unmeasured=_unusable_scores(scores, auc, predictions.are_answers) + blind,
    )
    values = GroupValues(
        metric=metric,
        attribute=attribute,
        tallies=tallies,
        min_patients=predictions.min_patients,
        widening=predictions.widening,
        at_ties=bootstrap.at_ties if metric.output == "decisions" else (),
        if_answered=_if_answered(predictions, attribute, positive, missing.doubtful),
        is_blind=is_constant or bool(blind),
        shown=(TPR, FPR, YOUDEN_J, AUC, PPV, NPV),
        # J is read at one threshold. AUC shows a loss at the others.
        tracked=[AUC] if metric is YOUDEN_J else [],
        columns=_columns(tallies, metric if not blind else None),
        details=missing.details + _overall(bootstrap.overall, decisions, auc) + details,
    )
    return [values]


def _if_answered(
    predictions: Predictions,
    attribute: Attribute,
    positive: NDArray[np.bool_],
    doubtful: NDArray[np.bool_],
) -> list[BinaryTallies]:
    found = []
    for if_positive, if_negative in product((0, 1), repeat=2) if doubtful.any() else ():
        filling = np.where(positive, if_positive, if_negative)
        answers = np.where(doubtful, filling, predictions.scores.values).astype(np.float64)
        used = (predictions.answered & predictions.labelled) | doubtful
        cases = predictions.cases(attribute, positive, answers, used, resampled=False)
        found.append(bootstrap_binary(cases, cases.output == 1).groups)
    return found


def _unusable_scores(scores: Floats, auc: float, are_answers: bool) -> list[str]:
    if not len(scores):
        return ["No row has both a label and a score."]
    if scores.min() == scores.max():
        return ["The model's output is constant: it is the same for every row."]
    if auc < INVERTED_UNDER_AUC:
        return [
            f"The scores are probably inverted: their overall AUC is {auc:.2f}. "
            "Higher scores must mean positive."
        ]
    # Scores on the wrong rows show no gap, whatever the model. Answers cannot be on the wrong rows.
    if auc < CHANCE_UNDER_AUC and not are_answers:
        return [
            f"The scores do no better than chance: their overall AUC is {auc:.2f}. "
            "Check that they are for this label, and in the order of the rows."
        ]
    return []


def _blindness(metric: Metric, overall: BinaryTallies, decisions: Decisions) -> list[str]:
    """Why this metric would show no gap, or a false one, whatever the model."""
    scores = overall.cases.output
    span = f"The scores run from {scores.min():.3g} to {scores.max():.3g}"
    if metric.output == "probabilities":
        if np.isin(scores, (0, 1)).all():
            raise NotApplicableError("the model says yes or no, and gives no probabilities")
        if scores.min() < 0 or scores.max() > 1:
            return [
                f"{span}, so they are not probabilities. If they are logits, apply the sigmoid "
                "first."
            ]
    if metric.output != "decisions":
        return []
    shares = np.array([TPR.estimates(overall).value[0], FPR.estimates(overall).value[0]])
    if overall.flagged.all() or not overall.flagged.any():
        which = "every row" if overall.flagged.any() else "no row"
    elif shares.min() >= NEARLY_ALL or shares.max() <= 1 - NEARLY_ALL:
        which = f"{shares[0]:.1%} of the positive rows and {shares[1]:.1%} of the negative ones"
        which += ", which leaves no room for groups to differ"
    elif shares.min() > 0.5 and _is_share_against_percentages(decisions.point, scores):
        which = "most rows of both classes"
    else:
        return []
    source = decisions.point.source
    if source == "answers":
        return [f"The model says yes to {which}."]
    if not decisions.target:
        cause = f"{span}: check that it is on their scale."
    elif np.isnan(shares[int(not decisions.target.of_positives)]):
        rows = "positive" if decisions.target.of_positives else "negative"
        cause = f"It is set on the {rows} rows, and there are none."
    else:
        cause = "If many rows share one score, "
        cause += "lower target_tpr." if source == "target_tpr" else "raise target_fpr."
    return [f"The threshold flags {which}. {cause}"]


def _is_share_against_percentages(point: OperatingPoint, scores: Floats) -> bool:
    thresholds = [*point.by_group.values()] or [point.threshold or 0]
    are_shares = point.source == "deployed" and all(0 < each < 1 for each in thresholds)
    return are_shares and scores.min() >= 0 and 10 < scores.max() <= 100


def _notes(bootstrap: BinaryBootstrap, decisions: Decisions) -> list[str]:
    if decisions.point.source == "answers":
        return ["The model only says yes or no, so it is judged at its own operating point."]
    notes, target = [], decisions.target
    if target and bootstrap.overall.flagged.any():
        achieved = (TPR if target.of_positives else FPR).estimates(bootstrap.overall).value[0]
        rate, side = ("true", "over") if target.of_positives else ("false", "short of")
        if abs(achieved - target.rate) > NOTABLE_MISS_OF_TARGET:
            notes.append(
                f"Tied scores stay together, so the {rate}-positive rate at the threshold is "
                f"{achieved:.2f}, {side} the target {target.rate:g}."
            )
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
    if metric is CALIBRATION_ERROR:
        error = metric.estimates(tallies)
        columns["uncorrected_calibration_error"] = error.value + error.bias_above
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
