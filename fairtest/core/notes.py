"""What a result says beside its numbers, as typed values. `report/notes.py` words them.

Fixed words need no type: a plain string serves. For one count or list of names, use `Fact`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, dataclass_transform

from pydantic import BeforeValidator


@dataclass_transform(frozen_default=True)
class TypedNote:
    def __init_subclass__(cls) -> None:
        dataclass(frozen=True)(cls)

    def __str__(self) -> str:
        from fairtest.report.notes import worded

        return worded(self)


Note = str | TypedNote
Sentence = Annotated[str, BeforeValidator(lambda x: str(x) if isinstance(x, TypedNote) else x)]
"""A stored field that takes a note, and holds its wording."""


class Fact(TypedNote):
    """`Rows that were not asked: 12 of 300.`, and then any advice."""

    words: str
    value: float | str | Sequence[str]
    of: int | None = None
    advice: str = ""


class About(TypedNote):
    """A note that is true of one class, group, model, label or column."""

    subject: str
    note: Note
    kind: str = ""
    """What the subject is, where its name does not say: "the previous model"."""


class Values(TypedNote):
    """A summary: the values behind an estimate, by name."""

    values: Mapping[str, float]
    of: Sequence[str] = ()
    """The class or group that they are of, or the two that are compared."""
    among: int | None = None
    """How many groups there are, if only some are named."""


class Change(TypedNote):
    """A summary: how the value of one group, or the gap between two, has moved."""

    groups: Sequence[str]
    before: float | None
    after: float | None
    of_class: str | None = None
    condition: str = ""


class Flipped(TypedNote):
    """A summary: the share of one class's cases that get `answer` only under each phrase."""

    of_class: str
    answer: str | None
    """None for grades, where it is the share that is graded higher."""
    shares: Mapping[str, float]


class Merged(TypedNote):
    column: str
    group: str
    values: Sequence[str]
    are_spellings: bool = False


class Unmatched(TypedNote):
    """Values under a key of the config that no cell has; their count, if they are private."""

    column: str
    key: str
    values: tuple[object, ...] | int


class Resampled(TypedNote):
    by: str
    rows_each: int
    alike_in: Sequence[str]
    copies: int
    most_copies: int


class OtherRows(TypedNote):
    """The use of rows that are not test rows, such as those for training."""

    part: str
    used: int
    left_out: Sequence[tuple[str, int]]
    notes: Sequence[Note]


class BlanksCounted(TypedNote):
    metric: str
    value: float
    rows: int


class NoSkill(TypedNote):
    measure: Literal["AUC", "kappa", "correlation with the truth"]
    value: float
    is_inverted: bool = False


class NotProbabilities(TypedNote):
    span: tuple[float, float]


class OffScale(TypedNote):
    """Each pair is a mean and a standard deviation."""

    predicted: tuple[float, float]
    truth: tuple[float, float]


class UnusableDecisions(TypedNote):
    """The decisions flag nearly all rows or nearly none, or their threshold is off the scale."""

    extent: Literal["every row", "no row", "no room", "off scale"]
    source: Literal["answers", "deployed", "target_tpr", "target_fpr"]
    tpr: float
    fpr: float
    span: tuple[float, float]
    """Of the scores."""


class MissedTarget(TypedNote):
    of_positives: bool
    target: float
    achieved: float


class NoInterval(TypedNote):
    metric: str
    group: str
    constant: float | None = None
    """Its value in every resample. None if it is undefined."""


class AbsentClasses(TypedNote):
    label: str
    noun: Literal["class", "grade"]
    classes: Sequence[str]
    group: str | None = None
    """The group that has no such row. None if it is the model that never predicts them."""


class Gone(TypedNote):
    """A group that the baseline measured, and this audit does not."""

    group: str
    of_class: str | None


class MissingAnswers(TypedNote):
    model: str
    label: str
    rows: int
    share: float
    by: str | None
    """None for all patients together, whom a search then cuts into slices."""
    most_in: Sequence[str]
    """Where they fall unevenly, the groups that have more than their share."""


class UnevenLabels(TypedNote):
    label: str
    blank: Mapping[str, float]
    """The share of blanks, in the group with the most and in that with the fewest."""


class MissingValues(TypedNote):
    """Of a per-case value, such as Dice."""

    fault: Literal["infinite", "blank", "unevenly blank"]
    model: str
    metric: str
    rows: Mapping[str, tuple[int, int]]
    """Each group's missing rows, and all of its rows."""


class SmallSlices(TypedNote):
    """Slices that lack `needed` patients of each kind."""

    fault: Literal["passed over", "too few asked", "none left"]
    needed: int
    kinds: Sequence[str]
    slices: int = 0
    of: int = 0
    columns: Sequence[str] = ()


class TooManyUnanswered(TypedNote):
    by: str
    group: str
    lost: Mapping[str, int]
    """By cause."""
    asked: int
    most: float
    of_class: str | None = None
    under_one_condition: bool = False


class UnansweredQueries(TypedNote):
    share: float
    widening: float
    """What they add to each side of an interval; 0 if they fall evenly."""


class RowsAsked(TypedNote):
    """Where every row went."""

    rows: int
    asked: int
    rest: Mapping[str, int]
    """By fixed words for their fate: "were not drawn"."""


class EarlyStop(TypedNote):
    """Where an adaptive study ended."""

    asked: int
    most: int
    unit: Literal["rows", "blocks"]
    cause: Literal["settled", "hopeless", "unanswered", "no limit"] | None
    limit: float | None


class SmallPool(TypedNote):
    """A group that cannot be demonstrated."""

    group: str
    rows: int
    positive: int | None


class ShortPool(TypedNote):
    """A design that was shrunk to what the pool holds."""

    lacking: Mapping[tuple[str, str], tuple[int, int]]
    """By group and answer, the rows that there are and those that are needed."""
    groups: Sequence[str]
    shots: int


class ImageLimit(TypedNote):
    """A design that was shrunk to what one request holds."""

    images: int
    wanted: int
    shots: int


class TiedModes(TypedNote):
    """How far the allowance for modes of similar variance raises an interval's upper end."""

    mode: int
    before: float
    after: float


class UnderFloor(TypedNote):
    """A floor that even the value over all groups does not meet."""

    metric: str
    value: float
    is_stored: bool


class Assumed(TypedNote):
    """What a power estimate takes for granted of a model that was not called."""

    rates: tuple[float, float] | None = None
    """Its sensitivity and specificity."""
    words: str = ""
    correlation: tuple[float, Literal["scores", "features"]] | None = None
    """Between one patient's rows."""


class Thresholds(TypedNote):
    """What `mend` tries: one `shared` threshold, or one for each group of `by`."""

    label: str
    shared: float | None = None
    by: str | None = None


class Weighted(TypedNote):
    """What `mend` tries for a head."""

    by: str


class ChosenExamples(TypedNote):
    label: str
    examples: int
    positive: int
    order: str
    candidates: int
    patients: int


class UnknownPrice(TypedNote):
    model: str
    counted_at: tuple[float, float] | None = None
    """Dollars for a million input and output tokens. None if the budget does not count it."""
