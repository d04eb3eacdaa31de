"""What lies behind a gap on a binary label, as results.json stores it."""

from typing import Literal

from fairtest.core.stored import Number, Stored

Cause = Literal["ranking", "threshold", "unsure", "no scores", "no bearing"]


class Diagnosis(Stored):
    """It is about the pair of groups in the finding's first harm. No verdict rests on it."""

    cause: Cause
    """With "ranking" the model tells cases apart less well in one group, which no threshold mends.
    With "threshold" one group's scores lie higher. With "no scores" the model only says yes or no,
    and with "no bearing" the metric depends on neither."""
    group: str
    against: str
    auc: Number = None
    other_auc: Number = None
    estimate: Number = None
    """`other_auc` less `auc`, with its interval from `low` to `high`."""
    low: Number = None
    high: Number = None
