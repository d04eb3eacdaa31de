"""The format of results.json."""

from datetime import date, datetime
from typing import Final, Literal

from fairtest.details import DatasetInfo, ModelInfo, Number, Stored, Usage
from fairtest.result import Measurement, Status

FORMAT: Final = 1

Outcome = Literal[
    "finished", "not applicable", "error", "skipped", "unfinished", "deselected", "other shard"
]


class Change(Stored):
    """A finding against the same one of the baseline. `difference` is now minus then."""

    previous_estimate: Number
    previous_verdict: Status | None
    difference: Number
    low: Number
    high: Number
    beyond_noise: bool
    regression: bool
    """Worse by more than the margin and by more than noise."""


class WaiverRecord(Stored):
    """A waiver of the config, and what became of it."""

    check: str
    model: str | None = None
    label: str | None = None
    by: str | None = None
    test: str | None = None
    """Part of a test's id."""
    reason: str
    expires: date
    state: Literal["applied", "expired", "unused", "ambiguous"] = "unused"


class Finding(Measurement):
    """A result and its verdict. Without a verdict it is there for information."""

    test: str = ""
    dataset: str | None = None
    """The fingerprint of an entry of `datasets`."""
    limit: Number = None
    verdict: Status | None = None
    message: str = ""
    advice: str | None = None
    blocks: bool = False
    waiver: WaiverRecord | None = None
    change: Change | None = None


class Inapplicable(Stored):
    """A check that the model or the data cannot take."""

    check: str
    model: str | None = None
    label: str | None = None
    by: str | None = None
    reason: str


class CollectedTest(Stored):
    """One test of the audit. `detail` never quotes an unexpected exception's message."""

    id: str
    outcome: Outcome
    detail: str = ""


class Policy(Stored):
    """The limits and rules in force."""

    inconclusive: Literal["block", "warn", "estimate"] = "block"
    require: list[str] = []
    regression_margin: float = 0.02
    limits: dict[str, Number] = {}
    """None where a check is not set to gate."""


class Baseline(Stored):
    """The earlier release that this run was compared with."""

    started: datetime | None = None
    commit: str | None = None
    mismatches: list[str] = []
    """Sentences on the data and settings that differ."""
    dropped: list[str] = []
    """Findings of the baseline that this run does not have."""


class RunInfo(Stored):
    """One pytest run. Merged results have several."""

    started: datetime
    seconds: float = 0.0
    command: str = ""
    commit: str | None = None
    packages: dict[str, str] = {}
    shard: str | None = None
    inputs: str | None = None
    """For a shard, a hash of the config and the table: shards must agree in it."""
    narrowed: bool = False
    """True if tests were picked by name or by --last-failed, so that the rest went uncounted."""
    problems: list[str] = []
    """What went wrong with the run as a whole. Each blocks the gate."""


class Results(Stored):
    """Everything that a report is rendered from."""

    format: Literal[1] = FORMAT
    gate: Literal["passed", "blocked"] = "blocked"
    reasons: list[str] = []
    """Why the gate blocked, in sentences, worst first."""
    warnings: list[str] = []
    """What a reviewer should know, though it did not block."""
    demonstration: bool = False
    """True if the synthetic cohort or a demo model was used."""
    partial: str | None = None
    """A sentence on what was not run, if anything was not."""
    checks: list[Finding] = []
    """Worst first."""
    not_applicable: list[Inapplicable] = []
    tests: list[CollectedTest] = []
    policy: Policy = Policy()
    waivers: list[WaiverRecord] = []
    baseline: Baseline | None = None
    datasets: list[DatasetInfo] = []
    models: list[ModelInfo] = []
    usage: list[Usage] = []
    runs: list[RunInfo] = []
