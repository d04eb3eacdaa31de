"""What a check's `power` gives: how a fair model would fare in one finding."""

from collections.abc import Sequence
from dataclasses import dataclass

from fairtest.core.insufficient import InsufficientSample
from fairtest.core.precision import Precision
from fairtest.stats.replicates import Replicates


class NoPowerEstimateError(Exception):
    """The power of a finding cannot be estimated. The message says why, as a sentence."""


@dataclass(frozen=True, repr=False)
class PowerEstimate:
    replicates: Replicates | None = None
    """A fair model's interval in each simulated audit. None where nothing would be measured."""
    precision: Precision | None = None
    """For sample sizes, and for models that are not fair."""
    higher_is_better: bool = False
    """True for a floor, whose replicates are negated."""
    insufficient: Sequence[InsufficientSample] = ()
    obstacle: str = ""
    """Why the finding blocks under any bound, however fair the model is."""
    assumption: str = ""
    """What was taken for granted about a model that was not called."""
