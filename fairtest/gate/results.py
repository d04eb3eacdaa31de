"""The format of results.json."""

from datetime import date, datetime
from typing import Final, Literal

from fairtest.config.models import encoder_of
from fairtest.config.requirement import Requirement
from fairtest.core.check import Form, Output
from fairtest.core.dataset_info import DatasetInfo
from fairtest.core.measurement import Harm, Measurement, Scope, Status
from fairtest.core.model_info import ModelInfo, Usage
from fairtest.core.stored import Number, Stored
from fairtest.core.tuning import Tuned

FORMAT: Final = 3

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

State = Literal["fail", "unmeasured", "inconclusive", "waived", "bounded", "reported", "pass"]
"""What became of a finding, worst first. "bounded" is within its `up_to`, if not its limit."""
BLOCKING: tuple[State, ...] = ("fail", "unmeasured", "inconclusive")

ProblemKind = Literal[
    "stopped",
    "test",
    "unfinished",
    "narrowed",
    "expired waiver",
    "ambiguous waiver",
    "missing shard",
    "shards differ",
    "model changed",
    "several versions",
    "no verdict",
    "required",
    "required and not applicable",
    "not run",
    "laxer limit",
    "no limit",
    "idle limit",
    "idle swap",
    "model",
    "label",
    "not compared",
    "gone",
    "other baseline",
    "partial baseline",
]


class Subject(Stored):
    """What something is about. None stands for any."""

    check: str
    model: str | None = None
    label: str | None = None
    by: str | None = None
    previous: str | None = None

    @property
    def scope(self) -> Scope:
        return Scope(self.check, self.model, self.label, self.by, self.previous)


class WaiverRecord(Subject):
    """A waiver of the config, and what became of it."""

    test: str | None = None
    """Part of a test's id."""
    group: list[str] | None = None
    of_class: list[str] | None = None
    limit: Number = None
    reason: str
    expires: date
    state: Literal["applied", "expired", "unused", "ambiguous", "exceeded"] = "unused"
    """It is exceeded by a finding that is worse than its `limit`, or harms others than it names."""


class Finding(Measurement, Requirement):
    """A measurement, what is required of it, and the outcome. Without a limit it only informs."""

    test: str = ""
    dataset: str | None = None
    """The fingerprint of an entry of `datasets`."""
    form: Form | None = None
    remedy: list[str] = []
    """The check's own steps after a fail."""
    default_bound: bool = False
    """True if no rule states `up_to`, so that it follows from the finding's noise."""

    verdict: Status | None = None
    """The interval against the limit alone."""
    state: State = "reported"
    blocks: bool = False
    waiver: WaiverRecord | None = None
    lapsed_waiver: WaiverRecord | None = None
    """A waiver that names this finding and does not hold: expired, exceeded or ambiguous."""
    message: str = ""
    advice: str | None = None

    @property
    def worst_case(self) -> float | None:
        """The largest gap, or the lowest value, that the data leaves possible."""
        return self.low if self.higher_is_better else self.high

    @property
    def open_harms(self) -> list[Harm]:
        """Those that are surely beyond the limit, or may be beyond the bound."""
        if (limit := self.limit) is None:
            return []
        bound = limit if self.up_to is None else self.up_to

        def is_open(harm: Harm) -> bool:
            near, far = (harm.high, harm.low) if self.higher_is_better else (harm.low, harm.high)
            return (
                self.is_beyond(near, limit)
                or (not self.no_claim and (far is None or self.is_beyond(far, bound)))
                or (self.estimate_must_pass and self.is_beyond(harm.estimate, limit))
            )

        return [*filter(is_open, self.harms)]

    @property
    def uncertified_groups(self) -> list[str]:
        """The groups that have an open harm, or are too small."""
        small = [] if self.no_claim else [each.group for each in self.insufficient]
        return list(dict.fromkeys([*(harm.group for harm in self.open_harms), *small]))


class Planned(Subject, Requirement):
    """A finding that the config asks for."""

    form: Form | None = None
    metric: str | None = None
    outputs: list[Output] = []
    """It applies to a model that gives one of these, which some tell only once loaded."""
    can_apply: bool = True
    """False if it is known beforehand that there is nothing to measure, so no test is missed."""


class Plan(Stored):
    """What the config asks for. The gate compares it with what was recorded."""

    findings: list[Planned] = []
    without_limit: list[Planned] = []
    """Gaps and declines in the data's own unit, which have no default limit and were given none."""
    labels: list[str] = []
    swaps: list[str] = []
    models: list[str] = []
    """The names under [models]. Each is a model of its own, even if it is spelt like a head."""
    models_left_out: list[str] = []
    """Models of the config that --model left out."""

    @property
    def screened(self) -> int:
        return len(self._screened())

    @property
    def declines(self) -> int:
        """How many of the screened findings are declines."""
        return sum(each.form == "decline" for each in self._screened())

    def _screened(self) -> list[Planned]:
        return [each for each in self.findings if each.role == "screen" and each.can_apply]

    def family_of(self, model: str | None) -> str | None:
        """The encoder of a head; any other model itself."""
        return (model and encoder_of(model, self.models)) or model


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


class Inapplicable(Subject):
    """A check that the model or the data cannot take."""

    reason: str


class CollectedTest(Stored):
    """One test of the audit. `detail` never quotes an unexpected exception's message."""

    id: str
    outcome: Outcome
    detail: str = ""


class Policy(Stored):
    """The config's [gate] and [limits]."""

    inconclusive: Literal["block", "warn", "estimate"] = "block"
    require: list[str] = []
    regression_margin: float = 0.02
    previous: list[str] = []
    limits: dict[str, Number] = {}
    given_limits: list[str] = []
    """The checks whose limit the config states. The others have this project's default."""


class Baseline(Stored):
    """The earlier results that this run was compared with."""

    started: datetime | None = None
    commit: str | None = None
    differences: list[str] = []
    """Sentences on the data and settings that differ."""
    not_compared: list[str] = []
    """If it is of a partial run, the findings that it lacks."""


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
    may_be_partial: bool = False
    """True under --fairtest-partial."""
    problems: list[str] = []
    """What went wrong with the run as a whole. Each blocks the gate."""


class Problem(Stored):
    """A reason to block that is not a finding."""

    kind: ProblemKind
    names: list[str] = []
    """The tests, findings, models or labels that it is about."""
    detail: str = ""


class Results(Stored):
    """Everything that a report is rendered from."""

    format: Literal[3] = FORMAT
    gate: Literal["passed", "blocked"] = "blocked"
    reasons: list[str] = []
    """Why the gate blocked, in sentences, worst first."""
    warnings: list[str] = []
    """What the config let through or switched off, in sentences."""
    problems: list[Problem] = []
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
    tuned: list[Tuned] = []
    """What `fairtest mend` chose, and on which rows."""
    baseline: Baseline | None = None
    datasets: list[DatasetInfo] = []
    models: list[ModelInfo] = []
    usage: list[Usage] = []
    runs: list[RunInfo] = []

    @property
    def candidates(self) -> list[str]:
        """The models that are up for release."""
        shown_only = {None, *(model.name for model in self.models if model.reference)}
        names = dict.fromkeys(f.model for f in self.checks if not f.is_previous)
        return [name for name in names if name and name not in shown_only]

    def tests_with(self, outcome: Outcome) -> list[str]:
        return [test.id for test in self.tests if test.outcome == outcome]
