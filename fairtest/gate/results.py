"""The format of results.json."""

from datetime import date, datetime
from typing import Final, Literal

from fairtest.config.gate import Role
from fairtest.core.check import Form
from fairtest.core.dataset_info import DatasetInfo
from fairtest.core.measurement import Measurement, OtherThresholds, Scope, Status
from fairtest.core.model_info import ModelInfo, Usage
from fairtest.core.stored import Number, Stored

FORMAT: Final = 2

Outcome = Literal[
    "finished",
    "not applicable",
    "off",
    "error",
    "skipped",
    "unfinished",
    "deselected",
    "other shard",
]

State = Literal[
    "fail",
    "unmeasured",
    "regressed",
    "inconclusive",
    "waived",
    "tolerated",
    "reported",
    "screened",
    "certified",
    "information",
]
"""What became of a finding, worst first. The first four block."""


class GroupChange(Stored):
    """One group's own figure against the baseline's. `low` and `high` bound now minus then."""

    group: str
    metric: str
    previous: Number
    now: Number
    low: Number
    high: Number
    p: Number = None
    """One-sided, if it is worse by more than the margin."""
    regression: bool = False


class Change(Stored):
    """A finding against the same one of the baseline. `difference` is now minus then."""

    previous_estimate: Number
    previous_verdict: Status | None
    difference: Number
    low: Number
    high: Number
    beyond_noise: bool
    regression: bool
    """The estimate, or a group's figure, is worse by more than the margin and than noise."""
    p: Number = None
    """One-sided, if the estimate is worse by more than the margin."""
    estimate_regressed: bool = False
    groups: list[GroupChange] = []


class WaiverRecord(Stored):
    """A waiver of the config, and what became of it."""

    check: str
    model: str | None = None
    label: str | None = None
    by: str | None = None
    test: str | None = None
    """Part of a test's id."""
    group: list[str] | None = None
    limit: Number = None
    reason: str
    expires: date
    state: Literal["applied", "expired", "unused", "ambiguous", "exceeded"] = "unused"
    """It is exceeded by a finding that is worse than its `limit`, or is not only its `group`'s."""


class Finding(Measurement):
    """A result and its verdict. Without a verdict it is there for information."""

    test: str = ""
    dataset: str | None = None
    """The fingerprint of an entry of `datasets`."""
    limit: Number = None
    role: Role = "certify"
    why: str | None = None
    """The user's reason for the role."""
    limit_why: str | None = None
    ruled_limit: bool = False
    """True if a rule set the limit."""
    form: Form | None = None
    verdict: Status | None = None
    p: Number = None
    """Where the interval is beyond the limit: the one-sided p-value, for Holm's correction."""
    message: str = ""
    advice: str | None = None
    steps: list[str] = []
    """The advice in short, the chief step first. Findings share the later ones."""
    other_thresholds: OtherThresholds | None = None
    blocks: bool = False
    waiver: WaiverRecord | None = None
    change: Change | None = None
    lapsed_waiver: WaiverRecord | None = None
    """A waiver that names this finding and does not hold: expired, exceeded or ambiguous."""

    @property
    def state(self) -> State:
        """The one word for it in the terminal, the report and the exports."""
        if self.verdict is None:
            return "information"
        if self.blocks:
            if not self.measured:
                return "unmeasured"
            if self.verdict == "fail" and not self.waiver:
                return "fail"
            return "regressed" if self.change and self.change.regression else "inconclusive"
        if self.waiver:
            return "waived"
        if self.role == "certify":
            return "certified" if self.verdict == "pass" else "tolerated"
        return "screened" if self.role == "screen" else "reported"

    @property
    def worst_case(self) -> float | None:
        """The largest gap, or the lowest value, that the data leaves possible."""
        return self.low if self.higher_is_better else self.high

    @property
    def uncertified_groups(self) -> list[str]:
        """The groups that are too small, or whose own interval is not within the limit."""
        limit, floor = self.limit, self.higher_is_better
        beyond = [
            harm.group
            for harm in self.harms
            if limit is not None
            and ((end := harm.low if floor else harm.high) is None or self.is_beyond(end, limit))
        ]
        return list(dict.fromkeys([*beyond, *(each.group for each in self.insufficient)]))


class Demand(Stored):
    """A line of the config that some test must apply."""

    source: Literal["limit", "rule", "swap", "previous", "label", "figure"]
    name: str
    """The check, the rule's number, the swap, the model, the label or the per-case figure."""
    check: str | None = None
    """A rule that names several checks makes a demand of each."""


class Planned(Stored):
    """A finding that the config asks for. None stands for any, where the config names none."""

    check: str
    model: str | None = None
    label: str | None = None
    by: str | None = None
    previous: str | None = None
    limit: Number = None
    role: Role = "certify"
    up_to: Number = None
    no_claim: bool = False
    why: str | None = None
    demands: list[Demand] = []

    @property
    def scope(self) -> Scope:
        return Scope(self.check, self.model, self.label, self.by)


class Plan(Stored):
    """What the config asks for. The gate compares it with what was recorded."""

    findings: list[Planned] = []
    demands: list[Demand] = []
    without_limit: list[Planned] = []
    """Gaps and declines in the data's own unit that nothing judges, since they have no default."""
    labels: list[str] = []
    models_left_out: list[str] = []
    """Models of the config that --model left out."""


class OwnCheck(Stored):
    """The words of a check that a user registered, so that the report needs no user's code."""

    name: str
    title: str = ""
    asks: str = ""
    fault: str = ""
    metric: str | None = None
    metric_rises: bool | None = None
    metric_title: str = ""
    form: Form | None = None


class Product(Stored):
    """The config's [product]. None is shown as not stated."""

    name: str | None = None
    version: str | None = None
    intended_use: str | None = None
    data_source: str | None = None
    reference_standard: str | None = None


class Inapplicable(Stored):
    """A check that the model or the data cannot take."""

    check: str
    model: str | None = None
    label: str | None = None
    by: str | None = None
    previous: str | None = None
    reason: str

    @property
    def scope(self) -> Scope:
        return Scope(self.check, self.model, self.label, self.by)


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
    previous: str | None = None
    limits: dict[str, Number] = {}
    """None where a check is not set to gate."""
    given_limits: list[str] = []
    """The checks whose limit the config states. The others have this project's default."""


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
    """For a shard, a hash of the config and the files that it names: shards must agree in it."""
    versions: dict[str, list[str]] = {}
    """For a shard, what answered for each model. So must they agree in that."""
    narrowed: bool = False
    """True if tests were picked by file, by name or by --lf, leaving some uncounted."""
    problems: list[str] = []
    """What went wrong with the run as a whole. Each blocks the gate."""


class Results(Stored):
    """Everything that a report is rendered from."""

    format: Literal[1, 2] = FORMAT
    gate: Literal["passed", "blocked"] = "blocked"
    reasons: list[str] = []
    """Why the gate blocked, in sentences, worst first."""
    warnings: list[str] = []
    """What a reviewer should know, though it did not block."""
    problems: list[str] = []
    """Those of the `reasons` that are not a finding with `blocks`."""
    cautions: list[str] = []
    """Those of the `warnings` that are not a finding which was let through."""
    basis: list[str] = []
    """What was judged: the threshold, the prompt, outputs from an earlier run."""
    demonstration: bool = False
    """True if the synthetic cohort or a demo model was used."""
    partial: str | None = None
    """A sentence on what was not run, if anything was not."""
    checks: list[Finding] = []
    """Worst first."""
    not_applicable: list[Inapplicable] = []
    tests: list[CollectedTest] = []
    plan: Plan = Plan()
    own_checks: list[OwnCheck] = []
    product: Product = Product()
    policy: Policy = Policy()
    waivers: list[WaiverRecord] = []
    baseline: Baseline | None = None
    datasets: list[DatasetInfo] = []
    models: list[ModelInfo] = []
    usage: list[Usage] = []
    runs: list[RunInfo] = []
