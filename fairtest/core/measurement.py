"""What a check measured, as results.json stores it."""

from typing import Literal, NamedTuple

from fairtest.core.charts import Chart, Table
from fairtest.core.diagnosis import Diagnosis
from fairtest.core.insufficient import InsufficientSample
from fairtest.core.notes import Sentence
from fairtest.core.precision import Precision
from fairtest.core.shift_diagnosis import ShiftDiagnosis
from fairtest.core.stored import Cell, Number, Stored

Status = Literal["pass", "fail", "inconclusive"]


class Scope(NamedTuple):
    """What a finding is about."""

    check: str
    model: str | None = None
    label: str | None = None
    by: str | None = None
    previous: str | None = None
    """For a decline, the earlier release."""

    def meets(self, other: "Scope") -> bool:
        """Whether they agree wherever both name something."""
        return all(a is None or b is None or a == b for a, b in zip(self, other, strict=True))

    def within(self, outer: "Scope") -> "Scope":
        """With what it does not name taken from `outer`."""
        return Scope(self.check, *(a or b for a, b in zip(self[1:], outer[1:], strict=True)))

    def __str__(self) -> str:
        """`youden_gap (candidate, effusion, by race)`."""
        by, since = self.by and f"by {self.by}", self.previous and f"since {self.previous}"
        details = ", ".join(filter(None, [self.model, self.label, by, since]))
        return f"{self.check} ({details})" if details else self.check


class Counts(NamedTuple):
    """A group's rows by truth and decision. `Measurement.groups` stores them under these names."""

    tp: int
    fn: int
    fp: int
    tn: int


class Harm(Stored):
    """A finding's quantity for one group, on the same scale and against the same limit.

    For a gap it is how much worse the group is served than `against`; for a floor, the group's
    own value; for a decline, what the group lost.
    """

    group: str
    against: str | None = None
    of_class: str | None = None
    """Where the label has several classes, the one that is measured against the rest."""
    estimate: Number
    low: Number
    high: Number
    value: Number = None
    """The group's own value; for a decline, its value now."""
    other: Number = None
    """The value of `against`; for a decline, the group's value before."""
    parts: dict[str, float] = {}
    """For each metric that makes the value up, `value` less `other`."""
    condition: str = ""
    """What it was measured under: "24 examples"."""


class GroupValue(Stored):
    """One group's value of a metric, with its own 95% interval. Later releases compare with it."""

    group: str
    metric: str
    of_class: str | None = None
    estimate: Number
    low: Number
    high: Number


class OperatingPoint(Stored):
    """How scores became decisions."""

    source: Literal["deployed", "answers", "target_fpr", "target_tpr"]
    """A threshold that the user gave; the model's own yes or no; or one found for a target."""
    threshold: Number = None
    by_group: dict[str, float] = {}
    """Where each group has its own threshold."""
    target: Number = None
    found_on: Literal["test", "validation"] | None = None


class CaseMix(Stored):
    """A gap after adjusting for the mix of cases, and how it was adjusted."""

    covariates: list[str]
    estimate: Number = None
    low: Number = None
    high: Number = None
    overlap: Number = None
    """1 if the groups have the same mix of cases, and 0 if no stratum holds them all."""
    obstacle: Literal["overlap", "patients", "strata"] | None = None
    """The groups overlap too little, too few patients carry the weight, or strata are too many."""
    is_reversed: bool = False
    """True if adjusting turns the order of the groups round, beyond noise."""
    groups_left_out: list[str] = []
    """Those with too few patients."""
    rows_left_out: int = 0
    """Those whose value of a covariate the config excludes."""


class PromptInfo(Stored):
    """The prompt that a finding was measured under."""

    template: str | None = None
    """A hash of the user's template. None for fairtest's own wording."""
    examples: int | None = None
    """How many of the user's examples each query had. None where the check drew its own."""
    retrieved: bool = False
    """True if a retriever chose each query's examples."""
    own_pipeline: bool = False
    """True if the model's own code writes its prompt, so that fairtest's wording is not used."""


class Measurement(Stored):
    """The stored part of a result."""

    check: str
    model: str | None = None
    label: str | None = None
    by: str | None = None
    previous: str | None = None
    """For a decline, the earlier release that it is measured from."""
    estimate: Number
    low: Number
    high: Number
    higher_is_better: bool = False
    """True where the limit is a floor."""

    metric: str | None = None
    """The value in `groups` that the estimate is made from."""

    unit: str = ""
    """Of the estimate, where the label or the per-case value has one: "months"."""

    title: str = ""
    """What was measured: "Youden J"."""
    summary: Sentence = ""
    """The values behind the estimate: "PA 0.69, AP 0.52"."""
    quantity: str = "estimate"
    """The estimate's noun: "gap"."""

    groups: dict[str, dict[str, Cell]] = {}
    """Values per group. The interval of `tpr` is under `tpr_low` and `tpr_high`."""
    values: list[GroupValue] = []
    """For every group and class that has enough patients."""
    overall: list[GroupValue] = []
    """On all patients together."""
    of_class: str | None = None
    """Where the label has several classes, the one that `groups` is of."""
    comparisons: list[dict[str, Cell]] = []
    facts: dict[str, Cell] = {}
    """Single values that were found: the threshold, the signed slope."""
    settings: dict[str, Cell] = {}
    """What was asked for: the seed, the target FPR. A baseline with other ones is called out."""
    harms: list[Harm] = []
    """The estimate as it bears on each group and class, surest first. A gap may give a group two:
    its surest comparison, and the one whose interval reaches furthest."""
    operating_point: OperatingPoint | None = None
    case_mix: CaseMix | None = None
    prompt: PromptInfo | None = None
    precision: Precision | None = None
    diagnosis: Diagnosis | None = None
    shift_diagnosis: ShiftDiagnosis | None = None
    tables: list[Table] = []
    charts: list[Chart] = []

    notes: list[Sentence] = []
    caveats: list[Sentence] = []
    """Reasons why the check cannot pass, such as a group that is too small. It can still fail."""
    unmeasured: list[Sentence] = []
    """Like `caveats`, but the gate blocks under every policy: a constant model, say."""
    insufficient: list[InsufficientSample] = []
    """The groups that are too small. Each is also worded among the `caveats`."""
    remarks: list[Sentence] = []
    """Notes that the decision repeats, since they bear on what a pass is worth."""

    @property
    def scope(self) -> Scope:
        return Scope(self.check, self.model, self.label, self.by, self.previous)

    @property
    def measured(self) -> bool:
        """Whether there is an interval that the gate may rely on."""
        return not self.unmeasured and None not in (self.estimate, self.low, self.high)

    @property
    def counts(self) -> dict[str, Counts]:
        """By group. Empty unless the finding is about a binary label's decisions."""
        found = {name: self._whole(name, *Counts._fields) for name in self.groups}
        is_complete = all(len(own) == len(Counts._fields) for own in found.values())
        return {name: Counts(*own) for name, own in found.items() if is_complete}

    @property
    def patients(self) -> dict[str, int | None]:
        """By group. None where the check does not count them."""
        return {name: next(iter(self._whole(name, "patients")), None) for name in self.groups}

    def _whole(self, group: str, *keys: str) -> list[int]:
        return [cell for key in keys if isinstance(cell := self.groups[group].get(key), int)]

    def is_beyond(self, value: float | None, limit: float) -> bool:
        """Whether `value` is known and on the wrong side of `limit`."""
        if value is None:
            return False
        return value < limit if self.higher_is_better else value > limit

    def is_clearly_beyond(self, limit: float) -> bool:
        """Whether the whole interval is on the wrong side of `limit`."""
        best = self.high if self.higher_is_better else self.low
        return not self.unmeasured and self.is_beyond(best, limit)


def format_limit(limit: float) -> str:
    """Two decimals, or all that the limit has."""
    return f"{limit:.2f}" if round(limit, 2) == limit else f"{limit:g}"
