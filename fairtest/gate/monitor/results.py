"""The format of monitor.json. Periods go by their place in `Monitoring.periods`."""

from datetime import date
from typing import Literal

from fairtest.config.monitor import Period
from fairtest.core.charts import Series
from fairtest.core.dataset_info import DatasetInfo
from fairtest.core.measurement import OperatingPoint
from fairtest.core.stored import Number, Stored
from fairtest.gate.results import Subject


class Alarm(Stored):
    """A run of looks at which one group was beyond the limit. The values are the latest."""

    group: str
    against: str | None
    of_class: str | None
    since: int
    until: int
    began: int
    """An estimate of the period in which the harm began."""
    first_period: int
    last_period: int
    """Of the window. It is before `until` if no new label has come that could end the alarm."""
    value: float
    other: Number
    """The value of the group `against`."""
    estimate: float
    bound: float
    """The end of its interval that is nearest the limit, allowing for all looks."""
    limit: float
    rows: int
    """The group's labelled ones, in the window."""
    extra_cases: dict[str, tuple[int, int]]
    """By metric: how many more cases went wrong than at the other group's rate, or at the limit;
    and of how many."""


class MonitoredFinding(Subject):
    metric: str
    is_gap: bool
    limit: float
    exempt: list[str] = []
    """Groups that raise no alarm at `limit`, by a waiver or the role `report`."""
    alarms: list[Alarm] = []
    detectable: Number = None
    """The gap, or the value, that the last look would find in any group with 80% power."""
    detectable_at_best: Number = None
    """The same in the groups that are measured most precisely."""
    unmeasured_groups: list[str] = []
    """Those with no recent label, or too few labelled patients in every window."""
    trends: dict[str, list[Series]] = {}
    """Each group's value in each period; by class, or under "" if the label has none."""


class FlagRateChange(Stored):
    """Beyond noise at the last look."""

    group: str
    first_period: int
    now: float
    before: float


class FlagRates(Subject):
    against: Literal["release", "first periods"]
    changes: list[FlagRateChange]
    uncompared_groups: list[str]
    trends: list[Series]


class Coverage(Stored):
    """Rows in each period: all, those of one group, or those that have one label."""

    by: str | None = None
    group: str | None = None
    label: str | None = None
    rows: list[int]


class Decisions(Stored):
    """How one model's rows were flagged for one label, over the last look's shortest window."""

    model: str
    label: str | None
    point: OperatingPoint
    rows: int
    unanswered: int
    flagged: int
    labelled: int
    flagged_and_labelled: int


class Monitoring(Stored):
    monitor_format: Literal[1] = 1
    today: date
    period: Period
    periods: list[str]
    horizon: int
    periods_since: int
    """Complete periods after the table's last row."""
    findings: list[MonitoredFinding]
    flag_rates: list[FlagRates]
    coverage: list[Coverage]
    not_monitored: list[str]
    """The config's other checks and models."""
    decisions: list[Decisions]
    dataset: DatasetInfo

    @property
    def alarms(self) -> list[tuple[MonitoredFinding, Alarm]]:
        """Those of the last look."""
        last = len(self.periods) - 1
        return [(f, alarm) for f in self.findings for alarm in f.alarms if alarm.until == last]
