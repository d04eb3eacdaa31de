"""Pairs binary labels with the scores that are meant for them."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtest.checks.scores.usable import CHANCE_UNDER_AUC
from fairtest.cli.init import guess
from fairtest.cli.init.guess import Roles
from fairtest.cli.init.pair import Fit, Pair, Truth
from fairtest.core.errors import InputError
from fairtest.data.column import InputColumn
from fairtest.data.predictions import as_probabilities
from fairtest.data.spelling import spelling, yes_or_no
from fairtest.stats.ranking import overall_auc

SIDES = {"benign": False, "malignant": True, "negative": False, "positive": True}
SIDES |= {"normal": False, "abnormal": True}
CLEAR_AUC, CLEAR_LEAD = 0.7, 0.1


def likeliest_scores(roles: Roles) -> list[InputColumn]:
    """Lists of two, else scores, else decisions; of prob_0 and prob_1, the second."""
    if lists := [c for c in roles.lists if guess.is_named_as_output(c) and _is_two_wide(c)]:
        return [c for c in lists if "logits" not in guess.said(c)] or lists
    in_words = [c for c in roles.rest if guess.is_named_as_output(c) and len(c.texts) == 2]
    columns = [column for column in roles.scores if not guess.is_decision(column)] or roles.scores
    negative = [column for column in columns if guess.OTHER_CLASS_WORDS & guess.said(column)]
    if columns and len(columns) == 2 * len(negative):
        return [column for column in columns if column not in negative]
    values = [set(map(spelling, label.texts)) for label in roles.labels]
    return columns or [c for c in in_words if any({*map(spelling, c.texts)} <= v for v in values)]


def binary_pairs(scores: list[InputColumn], labels: list[InputColumn]) -> list[Pair]:
    """Each score with the label that its name spells out, or failing all that, the obvious one."""
    truths = {label: Truth(label) for label in labels}
    pairs = []
    for score in scores:
        said = set(guess.topic(score.name))
        named = [label for label in labels if set() < set(guess.topic(label.name)) <= said]
        if named:
            label = max(named, key=lambda label: len(guess.topic(label.name)))
            pairs.append(binary_pair(truths[label], score))
    if pairs or not scores or not labels:
        return pairs
    plain = [label for label in labels if not guess.topic(label.name)] or labels
    options = [[binary_pair(truths[label], score) for score in scores] for label in plain]
    if len(options) == 1:
        return options[0]
    aucs = np.array([[pair.fit.value for pair in option] for option in options])
    best = int(np.nan_to_num(aucs[:, 0]).argmax())
    rivals = np.delete(aucs, best, axis=0).max(axis=0)
    return options[best] if (aucs[best] >= np.maximum(CLEAR_AUC, rivals + CLEAR_LEAD)).all() else []


def binary_pair(truth: Truth, score: InputColumn) -> Pair:
    """Its fit is by the truth's `positive` and `negative`, or else by what its values say."""
    sides = dict.fromkeys(truth.keys.get("positive", ()), True)
    sides |= dict.fromkeys(truth.keys.get("negative", ()), False)
    sides = {spelling(value): side for value, side in sides.items()}

    def per_row(column: InputColumn) -> NDArray[np.float64]:
        said = [sides.get(spelling(t)) if sides else side_of(t) for t in column.texts]
        return np.array(said, dtype=np.float64)[column.codes]

    in_words = not score.holds_lists and not np.isfinite(score.scores).any()
    values = per_row(score) if in_words else scores_in(score)
    true = per_row(truth.column)
    both = np.isfinite(true) & np.isfinite(values)
    auc = overall_auc(values[both].astype(np.float64), true[both] == 1)
    fewest = max(min((true[both] == 1).sum(), (true[both] == 0).sum()), 1)
    # Among few rows, a score of no worth often has an AUC well over 0.5.
    fit = Fit("AUC", auc, float(np.clip(0.5 + 0.8 / np.sqrt(fewest), CHANCE_UNDER_AUC, CLEAR_AUC)))
    return Pair(
        truth, (score,), fit, in_words or (not score.holds_lists and guess.is_decision(score))
    )


def with_other_logit(pair: Pair, roles: Roles) -> Pair:
    """Of a softmax's two logits, either alone ranks the rows otherwise than the model does."""
    score = pair.outputs[0]
    named = guess.words(score.name)
    others = [c for c in roles.scores if guess.words(c.name) == [*named[:-1], "0"]]
    if named[-1:] != ["1"] or not others or "1" in guess.said(pair.truth.column):
        return pair
    if np.nanmin(score.scores) >= 0:
        return pair
    margin = replace(score, cells=pd.Series(score.scores - others[0].scores))
    return replace(binary_pair(pair.truth, margin), outputs=(others[0], score))


def side_of(text: str) -> bool | None:
    return SIDES.get(spelling(text), yes_or_no(text))


def scores_in(column: InputColumn) -> NDArray[np.floating]:
    return as_probabilities(column.vectors)[:, -1] if column.holds_lists else column.scores


def _is_two_wide(column: InputColumn) -> bool:
    try:
        return bool(column.vectors.shape[1] <= 2)
    except InputError:
        return False
