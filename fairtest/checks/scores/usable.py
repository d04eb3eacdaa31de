"""Whether a model's outputs can be judged at all. Each function gives the reasons why not.

Outputs that are constant, on the wrong rows or on the wrong scale show no gap, whatever the model.
The test of scale is the same for every kind of label: as they are given, the outputs must have half
of the skill that they would have on the scale that suits them best.
"""

from dataclasses import replace

import numpy as np
import scipy

from fairtest.checks.scores.operating_point import Decisions
from fairtest.core.notes import NoSkill, Note, NotProbabilities, OffScale, UnusableDecisions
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
OFF_BY_ONE = (
    "The predictions are off by one. Check whether one is numbered from 0 and the other from 1."
)
OTHER_CLASSES = (
    "The predictions fit other classes better than their own. Check the order of the classes."
)


def _is_on_scale(as_given: float, at_best: float) -> bool:
    return as_given > 0 and as_given >= LEAST_SHARE_OF_SKILL * at_best


def of_scores(scores: Floats, auc: float, are_answers: bool) -> list[Note]:
    if not len(scores) or scores.min() == scores.max():
        return [CONSTANT if len(scores) else NO_ROWS]
    if auc < INVERTED_UNDER_AUC or (auc < CHANCE_UNDER_AUC and not are_answers):
        return [NoSkill("AUC", auc, is_inverted=auc < INVERTED_UNDER_AUC)]
    return []


def of_probabilities(scores: Floats) -> list[Note]:
    return [] if _are_shares(scores) else [NotProbabilities((scores.min(), scores.max()))]


def of_decisions(everyone: BinaryTallies, decisions: Decisions) -> list[Note]:
    scores, point = everyone.cases.output, decisions.point
    tpr = ratio(everyone.tp[0], everyone.positives[0])[0]
    fpr = ratio(everyone.fp[0], everyone.negatives[0])[0]
    source = point.source if decisions.target or point.source == "answers" else "deployed"
    note = UnusableDecisions("off scale", source, tpr, fpr, (scores.min(), scores.max()))
    if everyone.flagged.all() or not everyone.flagged.any():
        return [replace(note, extent="every row" if everyone.flagged.any() else "no row")]
    if np.min([tpr, fpr]) >= NEARLY_ALL or np.max([tpr, fpr]) <= 1 - NEARLY_ALL:
        return [replace(note, extent="no room")]
    if decisions.are_shipped and overall_auc(scores, everyone.flagged) < CHANCE_UNDER_AUC:
        return [
            "The decisions do not follow the scores. Check that both are for this label, and "
            "that 1 and a high score both mean positive."
        ]
    is_sound = point.source != "deployed" or _suits_threshold(everyone.cases, decisions, tpr - fpr)
    return [] if is_sound else [note]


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


def of_classes(confusion: Indices, label: Label, are_answers: bool) -> list[Note]:
    """`confusion` is by true class and predicted class."""
    if np.count_nonzero(confusion.sum(axis=0)) < 2:
        return [CONSTANT if confusion.any() else NO_ROWS]
    if np.count_nonzero(confusion.sum(axis=1)) < 2:
        return ["Every row has the same value of the label."]
    if are_answers:
        return []
    if (kappa := agreement(confusion, ordered=label.kind == "grades")) < CHANCE_UNDER_AGREEMENT:
        return [NoSkill("kappa", kappa)]
    if label.kind == "grades":
        recoded = [np.roll(confusion, step, axis=1) for step in (-1, 1)]
        fault = OFF_BY_ONE
    else:
        recoded = [confusion[:, scipy.optimize.linear_sum_assignment(confusion, maximize=True)[1]]]
        fault = OTHER_CLASSES
    as_given, *others = (agreement(each, ordered=False) for each in (confusion, *recoded))
    is_sound = max(others) < CHANCE_UNDER_AGREEMENT or _is_on_scale(as_given, max(others))
    return [] if is_sound else [fault]


def of_numbers(cases: Cases) -> list[Note]:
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
        return [NoSkill("correlation with the truth", correlation)]
    # Another unit would hold in every group. What holds in only some is the model's own error.
    groups = (cases.groups == group for group in range(cases.group_count))
    if _suits_label(truth, clipped, correlation) or any(
        _suits_label(truth[rows], clipped[rows], np.corrcoef(truth[rows], clipped[rows])[0, 1])
        for rows in groups
        if rows.sum() >= FEWEST_ROWS and np.ptp(truth[rows]) and np.ptp(clipped[rows])
    ):
        return []
    return [OffScale((output.mean(), output.std()), (truth.mean(), truth.std()))]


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
