"""Whether a model's outputs can be judged at all. Each function gives the reasons why not.

Outputs that are constant, on the wrong rows or on the wrong scale show no gap, whatever the model.
The test of scale is the same for every kind of label: as they are given, the outputs must have half
of the skill that they would have on the scale that suits them best.
"""

import numpy as np
import scipy

from fairtest.checks.scores.operating_point import Decisions
from fairtest.data import Label
from fairtest.stats.intervals import Floats
from fairtest.stats.ranking import overall_auc, roc_curve
from fairtest.stats.resampling import Indices
from fairtest.stats.score_binary import BinaryTallies
from fairtest.stats.score_classes import agreement
from fairtest.stats.score_tallies import Cases, ratio

INVERTED_UNDER_AUC = 0.45
CHANCE_UNDER_AUC = 0.55
CHANCE_UNDER_AGREEMENT = 0.1
"""Of kappa, or of a correlation."""
LEAST_SHARE_OF_SKILL = 0.5
NEARLY_ALL = 0.95
RATINGS_REACH = 4
"""Scores from 0 to more than this are ratings or percentages, and no threshold of theirs is 0.5."""
FEWEST_ROWS = 30
CONSTANT = "The model's output is constant: it is the same for every row."
NO_ROWS = "No row has both a label and an output."


def _is_on_scale(as_given: float, at_best: float) -> bool:
    return as_given > 0 and as_given >= LEAST_SHARE_OF_SKILL * at_best


def of_scores(scores: Floats, auc: float, are_answers: bool) -> list[str]:
    if not len(scores) or scores.min() == scores.max():
        return [CONSTANT if len(scores) else NO_ROWS]
    if auc < INVERTED_UNDER_AUC:
        return [
            f"The scores are probably inverted: their overall AUC is {auc:.2f}. "
            "Higher scores must mean positive."
        ]
    if auc < CHANCE_UNDER_AUC and not are_answers:
        return [
            f"The scores do no better than chance: their overall AUC is {auc:.2f}. "
            "Check that they are for this label, and in the order of the rows."
        ]
    return []


def of_probabilities(scores: Floats) -> list[str]:
    fix = "so they are not probabilities. If they are logits, apply the sigmoid first."
    return [] if _are_shares(scores) else [f"{_span(scores)}, {fix}"]


def of_decisions(everyone: BinaryTallies, decisions: Decisions) -> list[str]:
    scores, point, target = everyone.cases.output, decisions.point, decisions.target
    tpr = ratio(everyone.tp[0], everyone.positives[0])[0]
    fpr = ratio(everyone.fp[0], everyone.negatives[0])[0]
    which = f"{tpr:.1%} of the positive rows and {fpr:.1%} of the negative ones"
    if everyone.flagged.all() or not everyone.flagged.any():
        which = "every row" if everyone.flagged.any() else "no row"
    elif np.min([tpr, fpr]) >= NEARLY_ALL or np.max([tpr, fpr]) <= 1 - NEARLY_ALL:
        which += ", which leaves no room for groups to differ"
    elif decisions.are_shipped and overall_auc(scores, everyone.flagged) < CHANCE_UNDER_AUC:
        return [
            "The decisions do not follow the scores. Check that both are for this label, and "
            "that 1 and a high score both mean positive."
        ]
    elif point.source != "deployed" or _suits_threshold(everyone.cases, decisions, tpr - fpr):
        return []
    if point.source == "answers":
        return [f"The model says yes to {which}."]
    if not target:
        cause = f"{_span(scores)}: check that it is on their scale. If it is, give the model's "
        cause += "`decisions` in its place."
    elif np.isnan(tpr if target.of_positives else fpr):
        rows = "positive" if target.of_positives else "negative"
        cause = f"It is set on the {rows} rows, and there are none."
    else:
        cause = "If many rows share one score, "
        cause += "lower target_tpr." if target.of_positives else "raise target_fpr."
    return [f"The threshold flags {which}. {cause}"]


def _suits_threshold(cases: Cases, decisions: Decisions, youden_j: float) -> bool:
    """An operating point may be extreme on purpose. So this is asked only of a threshold that reads
    as a probability, among scores that are none."""
    scores, point = cases.output, decisions.point
    thresholds = [*point.by_group.values()] or [point.threshold or 0]
    if _are_shares(scores) or not all(0 < each < 1 for each in thresholds):
        return True
    if scores.min() >= 0 and scores.max() > RATINGS_REACH:
        return False
    if np.isnan(youden_j):
        return True
    fpr, tpr = roc_curve(scores, cases.truth, 101)
    return _is_on_scale(youden_j, float(np.max(tpr - fpr)))


def of_classes(confusion: Indices, label: Label, are_answers: bool) -> list[str]:
    """`confusion` is by true class and predicted class."""
    if np.count_nonzero(confusion.sum(axis=0)) < 2:
        return [CONSTANT if confusion.any() else NO_ROWS]
    if np.count_nonzero(confusion.sum(axis=1)) < 2:
        return [f"Every row has the same value of {label.name}."]
    if are_answers:
        return []
    if (kappa := agreement(confusion, ordered=label.kind == "grades")) < CHANCE_UNDER_AGREEMENT:
        return [
            f"The predictions do no better than chance: their overall kappa is {kappa:z.2f}. "
            "Check that they are for this label, and in the order of its classes and of the rows."
        ]
    if label.kind == "grades":
        recoded = [np.roll(confusion, step, axis=1) for step in (-1, 1)]
        fault = "are off by one. Check whether one is numbered from 0 and the other from 1"
    else:
        recoded = [confusion[:, scipy.optimize.linear_sum_assignment(confusion, maximize=True)[1]]]
        fault = "fit other classes better than their own. Check the order of the classes"
    as_given, *others = (agreement(each, ordered=False) for each in (confusion, *recoded))
    is_sound = max(others) < CHANCE_UNDER_AGREEMENT or _is_on_scale(as_given, max(others))
    return [] if is_sound else [f"The predictions of {label.name} {fault}."]


def of_numbers(cases: Cases) -> list[str]:
    truth, output = cases.truth, cases.output
    if not len(truth) or not np.ptp(output):
        return [CONSTANT if len(truth) else NO_ROWS]
    if not np.ptp(output - truth):
        return ["The error is the same in every row. Check that `scores` names the predictions."]
    if not np.ptp(truth):
        return []
    # Clipped, so that a few wild predictions do not hide the rest.
    clipped = output.clip(truth.min(), truth.max())
    correlation = np.corrcoef(truth, clipped)[0, 1] if np.ptp(clipped) else np.nan
    if correlation < CHANCE_UNDER_AGREEMENT:
        return [
            "The predictions do no better than chance: their correlation with the truth is "
            f"{correlation:z.2f}. Check that they are for this label, and in the order of the rows."
        ]
    # Another unit would hold in every group. What holds in only some is the model's own error.
    groups = (cases.groups == group for group in range(cases.group_count))
    if _suits_label(truth, clipped, correlation) or any(
        _suits_label(truth[rows], clipped[rows], np.corrcoef(truth[rows], clipped[rows])[0, 1])
        for rows in groups
        if rows.sum() >= FEWEST_ROWS and np.ptp(truth[rows]) and np.ptp(clipped[rows])
    ):
        return []
    return [
        f"The predictions are not on the label's scale: their mean is {output.mean():.3g} and "
        f"their standard deviation {output.std():.3g}, against {truth.mean():.3g} and "
        f"{truth.std():.3g}. Check that they share a unit, and undo any centring or scaling."
    ]


def _suits_label(truth: Floats, output: Floats, correlation: float) -> bool:
    """By squared error or, for a model that aims at the median, by absolute error."""
    errors = output - truth
    if _is_on_scale(1 - errors @ errors / (len(truth) * truth.var()), correlation**2):
        return True
    if np.isnan(correlation):
        return False
    rescaled = truth.mean() + (output - output.mean()) * correlation * truth.std() / output.std()
    guess = np.abs(truth - np.median(truth)).sum()
    as_given, at_best = (1 - np.abs(each - truth).sum() / guess for each in (output, rescaled))
    return _is_on_scale(as_given, at_best)


def _are_shares(scores: Floats) -> bool:
    return bool(scores.min() >= 0 and scores.max() <= 1)


def _span(scores: Floats) -> str:
    return f"The scores run from {scores.min():.3g} to {scores.max():.3g}"
