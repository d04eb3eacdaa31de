"""A test set that is yet to be collected, from its prevalence and its groups' shares."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fairtest.config import Config
from fairtest.config.dataset import DatasetConfig, LabelConfig

LABEL, CASE = "disease", "case"
MOST_PATIENTS = 500_000
# Enough in the smallest group for its noise to show.
_FEWEST_OF_A_KIND = 200


@dataclass(frozen=True)
class Population:
    prevalence: float
    shares: Mapping[str, Mapping[str, float]]
    """By attribute and group. Attributes are taken to be unrelated."""

    @property
    def first_size(self) -> int:
        """A size from which to work out the one that is needed."""
        rarest = min(min(each.values()) for each in self.shares.values())
        rarest *= min(self.prevalence, 1 - self.prevalence)
        return min(math.ceil(_FEWEST_OF_A_KIND / rarest), MOST_PATIENTS)

    def config(self, project: Config, limit: float | None) -> Config:
        """With a project's limits and settings, but none of its data, nor its rules about them."""
        gaps = dict.fromkeys(("youden_gap", "tpr_gap", "fpr_gap"), limit) if limit else {}
        return project.model_copy(
            update={
                "dataset": DatasetConfig(groups=list(self.shares), text=CASE),
                "labels": {LABEL: LabelConfig()},
                "models": {},
                "swaps": {},
                "rules": [],
                "given_limits": project.given_limits | gaps,
                "gate": project.gate.model_copy(update={"previous": []}),
            }
        )

    def table(self, patients: int, seed: int) -> pd.DataFrame:
        """One row a patient, with each share as exact as whole patients allow."""
        rng = np.random.default_rng(seed)
        sizes = _apportioned(patients, [1 - self.prevalence, self.prevalence])
        table = {LABEL: np.repeat([0, 1], sizes), CASE: np.arange(patients).astype(str)}
        for attribute, shares in self.shares.items():
            in_class = [np.repeat([*shares], _apportioned(n, [*shares.values()])) for n in sizes]
            table[attribute] = np.concatenate([rng.permutation(each) for each in in_class])
        return pd.DataFrame(table)


def _apportioned(count: int, shares: Sequence[float]) -> list[int]:
    ends = np.rint(np.cumsum([0, *shares]) / sum(shares) * count).astype(int)
    return [int(size) for size in np.diff(ends)]
