"""What a metric is. The gap, the floor and the decline each make a check of every one."""

import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property, partial
from typing import Any, Literal, get_args

import numpy as np

from fairtest.core.check import CHECKS, Check, Form, LabelKind, Output, Topic
from fairtest.core.errors import InputError, unknown
from fairtest.core.metrics.topics import PERFORMANCE
from fairtest.stats.intervals import Estimates
from fairtest.stats.score_functions import bootstrap_function
from fairtest.stats.score_means import Mean
from fairtest.stats.score_tallies import Tallies

OutputForm = Literal["scores", "probabilities", "decisions"]

# A group's values share one table with its metric.
_COLUMNS = ("rows", "patients", "tp", "fp", "fn", "tn", "before", "after", "change")


@dataclass(frozen=True)
class BuiltIn:
    """What one of fairtest's own metrics has in place of a function."""

    estimates: Callable[[Any], Estimates]
    """From the `Tallies` of its kind of label."""
    asks: str = ""
    """The gap's question, where the usual one reads badly."""
    says: Mapping[Form, str] = field(default_factory=dict)
    """Each check's sentence about one `Harm`, where the usual one reads badly."""
    in_cases: str = ""
    """What a worse value means, after "3 more of every 100"."""
    long_title: str = ""
    parts: tuple[str, ...] = ()
    """The metrics that it is made of."""
    on_roc: Literal["point", "curve"] | None = None
    """It is the height of one point of the ROC curve, which is then drawn, or of all of it."""
    is_corrected: bool = False
    """True if noise inflates it, and the estimate has that taken off. Both are then shown."""
    one_vs_rest: bool = False
    """True if, of several classes, it takes each against the rest."""
    is_bounded_mean: bool = False
    """True if it moves as a mean of values within its `range`, so that binomial bounds hold."""
    has_unit: bool = False
    """True if it is in the unit of the label, or of the per-case value."""
    gap_name: str = ""
    """Where its gap is not called NAME_gap."""
    gap_limit: float | None = None
    gap_limit_for: tuple[LabelKind, ...] = ()
    """If given, other kinds of label have no default limit."""
    has_decline_limit: bool = False
    """True if its decline is planned whenever there is a previous release."""
    ideal: float | None = None
    """The best value, where both more and less are worse."""
    topic: Topic = PERFORMANCE
    mean: Callable[[Any], Mean] | None = None
    """Set where the value is a mean, whose decline must allow for its tails."""
    label_optional: bool = False
    per_case: bool = False
    counts_answers: bool = False
    """True if it is about whether the model answers, and not about what it says."""
    models: Callable[[Any, Sequence[str]], Sequence[str]] | None = None
    """As in `Check`."""
    from_config: bool = False
    """True if a config named it. Its words are then stored with the results, as a user's are."""

    @classmethod
    def of_mean(cls, compute: Callable[[Any], Mean], **words: Any) -> "BuiltIn":
        def mean(tallies: Tallies) -> Mean:
            return tallies.remember(compute, partial(compute, tallies))

        return cls(lambda tallies: mean(tallies).estimates, mean=mean, **words)


@dataclass(frozen=True, eq=False, repr=False)
class Metric:
    """A value for each group. Making one registers `NAME_gap`, `worst_NAME` and `NAME_decline`.

    `function(truth, output, sample_weight=...)` returns a number, as scikit-learn's metrics do.
    `output` says what it is given: the model's "scores"; the same if they must be
    "probabilities"; or its "decisions", which are 0 or 1 at the audit's operating point.
    `needs` names the kinds of patient of which each group must have enough.
    """

    name: str
    function: Callable[..., Any] | BuiltIn
    _: KW_ONLY
    higher_is_better: bool | None
    """None where neither way is. The floor and the decline then watch for low values."""
    output: OutputForm = "scores"
    range: tuple[float, float] = (-math.inf, math.inf)
    title: str = ""
    needs: Sequence[str] = ()
    """By default, for a binary label, "positive" and "negative". "all" is every patient."""
    label_kinds: tuple[LabelKind, ...] = get_args(LabelKind)
    """Empty if it needs no label."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "title", self.title or self.name)
        needs = (self.needs,) if isinstance(self.needs, str) else tuple(self.needs)
        object.__setattr__(self, "needs", needs)
        self._refuse_mistakes()
        METRICS[self.name] = self
        for register in _FORMS:
            register(self)

    def __repr__(self) -> str:
        return f"<metric {self.name}>"

    @property
    def built_in(self) -> BuiltIn | None:
        return self.function if isinstance(self.function, BuiltIn) else None

    @cached_property
    def traits(self) -> BuiltIn:
        """For a user's metric, the defaults."""
        return self.built_in or BuiltIn(self.estimates)

    @property
    def ideal(self) -> float | None:
        return self.traits.ideal

    @property
    def is_per_case(self) -> bool:
        return self.traits.per_case

    @property
    def counts_answers(self) -> bool:
        return self.traits.counts_answers

    @property
    def parts(self) -> tuple[str, ...]:
        return self.traits.parts

    @property
    def long_title(self) -> str:
        return self.traits.long_title or self.title

    @property
    def noun(self) -> str:
        """Its title inside one of a check's sentences, which are templates."""
        named = self.title.replace("{", "{{").replace("}", "}}")
        return named if named[1:] != named[1:].lower() else named[0].lower() + named[1:]

    @property
    def subject(self) -> str:
        return self.noun + (" for {label}" if self.label_kinds else "")

    @property
    def needs_label(self) -> bool:
        return bool(self.label_kinds) and not self.traits.label_optional

    @property
    def low_is_bad(self) -> bool:
        """Whether the limit on the worst group is a floor, and not a ceiling."""
        return self.higher_is_better is not False and self.ideal is None

    @property
    def scale(self) -> float:
        """The distance from best to worst; from best to chance, where that is the middle."""
        low, high = self.range
        return high if low == -high else high - low

    def check_name(self, form: Form) -> str:
        if form == "gap" and self.traits.gap_name:
            return self.traits.gap_name
        return f"worst_{self.name}" if form == "floor" else f"{self.name}_{form}"

    def check(self, form: Form, *, topic: Topic | None = None, **own: Any) -> Check:
        """Register one of its checks. `own` has the arguments of `Check` that the form gives."""
        entry = self.traits
        outputs: tuple[Output, ...] = (
            ("answers",) if entry.counts_answers else ("scores", "answers")
        )
        return Check(
            self.check_name(form),
            form=form,
            metric=self.name,
            metric_rises=self.higher_is_better,
            metric_title=self.long_title,
            says=entry.says.get(form, ""),
            in_cases=entry.in_cases,
            parts=entry.parts,
            label_kinds=self.label_kinds or get_args(LabelKind),
            per=("model", "label", "by") if self.label_kinds else ("model", "by"),
            outputs=("per-case values",) if entry.per_case else outputs,
            models=entry.models,
            topic=topic or entry.topic,
            builtin=bool(self.built_in) and not entry.from_config,
            per_case=entry.per_case,
            label_optional=not self.needs_label,
            **own,
        )

    def needs_in(self, tallies: Tallies) -> tuple[str, ...]:
        return tuple(self.needs) or tallies.usual_needs

    def estimates(self, tallies: Tallies) -> Estimates:
        """Its value and error in each group; NaN where it is undefined."""
        own = self.function
        compute = own.estimates if isinstance(own, BuiltIn) else partial(self._bootstrap, own)
        return tallies.remember(self, partial(compute, tallies))

    def _bootstrap(self, function: Callable[..., Any], tallies: Tallies) -> Estimates:
        for kind in self.needs:
            if kind not in tallies.kinds:
                raise unknown("kind of patient", kind, tallies.kinds, f"the metric {self.name}")
        first_error: Exception | None = None
        ever_returned = False

        def value_of(truth: Any, output: Any) -> float:
            nonlocal first_error, ever_returned
            try:
                value = float(function(truth, output, sample_weight=np.ones(len(truth))))
            except Exception as error:  # As many do on a group that holds one class.
                first_error = first_error or error
                return math.nan
            ever_returned = True
            return value if math.isfinite(value) else math.nan

        with warnings.catch_warnings(action="ignore"):
            found = bootstrap_function(value_of, tallies, self.output, self.needs_in(tallies))
        if first_error and not ever_returned:
            hint = "" if self.output == "decisions" else ' For 0 or 1, set output="decisions".'
            raise InputError(
                f"The metric {self.name} gave no number in any group. It raised "
                f"{type(first_error).__name__}: {str(first_error).rstrip('.')[:200]}. It is called "
                f"as f(truth, output, sample_weight=...), with the model's {self.output}.{hint}"
            )
        low, high = self.range
        if len(outside := found.value[(found.value < low) | (found.value > high)]):
            raise InputError(
                f"The metric {self.name} gave {outside[0]:g}, outside its `range` of {low:g} to "
                f"{high:g}. Correct the range, or leave it out."
            )
        return found

    def _refuse_mistakes(self) -> None:
        if not callable(self.function) and not self.built_in:
            raise InputError(
                f"The metric {self.name} needs a function f(truth, output, sample_weight=...), "
                f"not a {type(self.function).__name__}."
            )
        if self.higher_is_better not in (True, False, None):
            raise InputError(f"higher_is_better of the metric {self.name} must be True or False.")
        if self.output not in get_args(OutputForm):
            raise unknown("output", self.output, get_args(OutputForm), f"the metric {self.name}")
        for kind in self.label_kinds:
            if kind not in get_args(LabelKind):
                raise unknown("kind of label", kind, get_args(LabelKind), f"the metric {self.name}")
        if not self.range[0] < self.range[1]:
            raise InputError(f"The range of the metric {self.name} must be (lowest, highest).")
        is_ours = self.built_in and not self.built_in.from_config
        checks = [] if is_ours else [CHECKS.get(self.check_name(form)) for form in get_args(Form)]
        if self.name in _COLUMNS or any(check and check.builtin for check in checks):
            raise InputError(f"fairtest uses the name {self.name} itself. Choose another.")


METRICS: dict[str, Metric] = {}
"""Import it from `fairtest.core.metrics`, which adds the built-in ones."""

Register = Callable[[Metric], None]
_FORMS: list[Register] = []


def for_each_metric(register: Register) -> Register:
    """Have `register` called with every metric: those that there are, and each that is made."""
    _FORMS.append(register)
    for metric in METRICS.values():
        register(metric)
    return register


def as_metric(metric: Metric | str) -> Metric:
    if isinstance(metric, Metric):
        return metric
    if not isinstance(metric, str):
        raise InputError(
            "`metric` is a name or a fairtest.Metric. For a function of your own, write "
            'fairtest.Metric("NAME", function, higher_is_better=...).'
        )
    if metric not in METRICS:
        raise unknown("metric", metric, METRICS)
    return METRICS[metric]
