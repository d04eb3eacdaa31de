"""A linear probe for group membership, cross-validated by patient."""

import numpy as np
from numpy.typing import NDArray

from fairtest.stats.intervals import Estimates, rates
from fairtest.stats.ranking import twice_under

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]

CHANCE = 0.5
FOLDS = 5
PENALTIES = np.logspace(-3, 2, 6)
# Two patients in different folds each help to score the other. That can double the variance of a
# cross-validated AUC, unseen by any resampling of the scores (Bengio and Grandvalet, 2004).
SHARED_TRAINING = 2.0


def probe_aucs(
    features: Floats, codes: Codes, patients: Codes, *, resamples: int, seed: int
) -> Estimates:
    """Each group's AUC against the other groups, on patients that the probe was not fitted to.

    `codes` run from 0 without gaps. The rows come shuffled, with at most one for each patient and
    group.
    """
    member = codes[:, None] == np.arange(codes.max() + 1)
    patients = _numbered_as_met(patients)
    folds = _folds(codes, patients)
    placements = np.empty(member.shape)
    for fold in np.unique(folds):
        held_out = folds == fold
        scores = _scores(features[~held_out], member[~held_out], features[held_out])
        for group in range(member.shape[1]):
            placements[held_out, group] = _placements(scores[:, group], member[held_out, group])

    inside, outside = member.sum(axis=0), (~member).sum(axis=0)
    auc = (placements * member).sum(axis=0) / inside
    influence = np.zeros((patients.max() + 1, len(auc)))
    np.add.at(influence, patients, (placements - auc) / np.where(member, inside, outside))
    weights = np.random.default_rng(seed).standard_normal((resamples, len(influence)))
    noise = np.sqrt(SHARED_TRAINING) * weights @ influence
    # Between matched groups, what the training folds show by chance is reversed in the held-out
    # one, which gives an AUC below chance. That says no more than that nothing was found.
    auc = np.maximum(auc, CHANCE)
    return rates(auc, auc + noise, np.minimum(inside, outside).astype(np.float64))


def _numbered_as_met(patients: Codes) -> Codes:
    _, first, dense = np.unique(patients, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[dense]


def _folds(codes: Codes, patients: Codes) -> Codes:
    """Stratified folds of patients, smallest group first, so that each fold has its share."""
    _, first_row = np.unique(codes, return_index=True)
    sizes = np.bincount(codes)
    rarity = np.argsort(np.lexsort((first_row, sizes)))
    rarest = np.full(patients.max() + 1, len(sizes))
    np.minimum.at(rarest, patients, rarity[codes])
    turn = np.argsort(np.argsort(rarest, kind="stable"))
    return np.asarray(turn[patients] % min(FOLDS, sizes.min()))


def _scores(training: Floats, member: NDArray[np.bool_], held_out: Floats) -> Floats:
    """Ridge regression on standardised features, its penalty chosen on the training rows alone."""
    from sklearn.linear_model import RidgeCV
    from sklearn.preprocessing import StandardScaler

    scaler = StandardScaler().fit(training)
    ridge = RidgeCV(alphas=PENALTIES * len(training))
    ridge.fit(scaler.transform(training), member.astype(np.float64))
    # Not BLAS, whose rounding depends on a row's place and would split ties.
    return np.asarray(np.einsum("rf,gf->rg", scaler.transform(held_out), ridge.coef_))


def _placements(scores: Floats, member: NDArray[np.bool_]) -> Floats:
    """For each row, the share of rows on the other side that it is rightly ranked against."""
    if member.all() or not member.any():
        return np.full(len(scores), CHANCE)

    def share_below(others: Floats) -> Floats:
        return twice_under(np.sort(others), scores) / (2 * len(others))

    return np.where(member, share_below(scores[~member]), 1 - share_below(scores[member]))
