"""What a check's `power` gives: how a fair model would fare in one finding."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from fairtest.core.insufficient import InsufficientSample
from fairtest.core.measurement import Scope
from fairtest.core.notes import Note
from fairtest.core.precision import Precision
from fairtest.stats.replicates import UNBOUNDED, Replicates


class NoPowerEstimateError(Exception):
    """The power of a finding cannot be estimated. The message says why, as a sentence."""


@dataclass(frozen=True, repr=False)
class PowerEstimate:
    replicates: Replicates = UNBOUNDED
    """A fair model's interval in each simulated audit. A floor's are negated."""
    precision: Precision | None = None
    """For sample sizes, and for models that are not fair."""
    insufficient: Sequence[InsufficientSample] = ()
    obstacle: Note = ""
    """Why the finding blocks under any bound, however fair the model is."""
    assumption: Note = ""
    """What was taken for granted of a model that was not called."""
    answers: int = 0
    """The most that a prompted model must give, besides one for each row."""


@dataclass(frozen=True, repr=False)
class PowerStudy:
    """Every planned finding that applies."""

    patients: int
    estimates: Mapping[Scope, PowerEstimate]
    unknown: Mapping[Scope, str]
    """Why the others have no power estimate."""
    empty_columns: Mapping[str, Sequence[str]]
    """By model, the columns of scores that are yet to be filled."""
    answers: Mapping[str, Mapping[str, int]]
    """By costly model and check, the most that it must give. Checks on rows share the key ""."""
