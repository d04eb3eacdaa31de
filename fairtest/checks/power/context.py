"""What a check's `power` is given."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fairtest.checks.context import CheckContext
from fairtest.checks.power.null_models import (
    SCORE_CORRELATION,
    Expected,
    KnownModel,
    Permuted,
    Simulated,
)
from fairtest.core import recording
from fairtest.core.check import Check
from fairtest.core.notes import Assumed, Note
from fairtest.core.power import NoPowerEstimateError
from fairtest.core.result import Result
from fairtest.data import Dataset
from fairtest.models.base import Model


@dataclass(frozen=True, repr=False)
class PowerContext:
    """One planned finding. It offers null models, and never the model's own outputs by group."""

    check: Check
    label: str | None
    by: str | None
    limit: float
    model: KnownModel
    previous: KnownModel | None
    """The earlier release, for a decline."""
    expected: Expected
    draws: int
    """How many null models the plan can afford. They share the resamples of one audit."""
    rng: np.random.Generator
    copies: dict[tuple[Dataset, int], Dataset]
    """Each draw's own copy of the rows, which remembers what the findings of one label share."""

    def null(self, draw: int = 0, model: KnownModel | None = None) -> CheckContext:
        """With a fair model in the place of `model`, by default the one that is judged."""
        known, rows = model or self.model, self.model.rows
        if (rows, draw) not in self.copies:
            self.copies[rows, draw] = rows.take(np.arange(len(rows)), "")
        compared = [each.stored for each in (self.model, self.previous) if each and each.stored]
        if self.previous and len(compared) < 2:
            raise NoPowerEstimateError("It needs the stored outputs of both releases.")
        null = (
            Permuted(known.stored, compared, rows, draw)
            if known.stored
            else Simulated(known, self.expected, draw)
        )
        return CheckContext(self.check.name, null, self.copies[rows, draw], self.label, self.by)

    def run(self, model: Model, dataset: Dataset) -> Result:
        """The check itself, unseen by any audit."""
        if self.check.run is None:
            raise NoPowerEstimateError("The check has no `run`.")
        named: dict[str, Any] = {"label": self.label, "by": self.by, "swap": self.by}
        keys = {"by" if k == "swap" else k: named[k] for k in self.check.per if k != "model"}
        with recording.listen():
            return self.check.run(*[model] * ("model" in self.check.per), dataset, **keys)

    def assumed(self, what: Assumed) -> Note:
        """As much of it as matters here. Nothing is assumed of stored outputs."""
        rows = self.model.rows
        if self.model.stored or "model" not in self.check.per:
            return ""
        return replace(what, correlation=None) if rows.info.patients == len(rows) else what

    @property
    def assumed_of_scores(self) -> Note:
        rates = self.expected.rates(self.model.rows.config)
        return self.assumed(Assumed(rates, correlation=(SCORE_CORRELATION, "scores")))
