"""What a check returns, and the verdict that it gives against a limit."""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from numbers import Real
from types import CodeType
from typing import TYPE_CHECKING, Any, Literal, NoReturn, Self

from pydantic import Field, model_validator

from fairtest import recording
from fairtest.details import Cell, Chart, DatasetInfo, ModelInfo, Number, Stored, Table
from fairtest.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

Status = Literal["pass", "fail", "inconclusive"]


class Measurement(Stored):
    """The stored part of a result."""

    check: str
    model: str | None = None
    label: str | None = None
    by: str | None = None
    estimate: Number
    low: Number
    high: Number
    higher_is_better: bool = False
    """True where the limit is a floor."""

    title: str = ""
    """What was measured: "Youden J"."""
    summary: str = ""
    """The figures behind the estimate: "PA 0.69, AP 0.52"."""
    quantity: str = "estimate"
    """The estimate's noun: "gap"."""

    groups: dict[str, dict[str, Cell]] = {}
    """Figures per group. The interval of `tpr` is under `tpr_low` and `tpr_high`."""
    comparisons: list[dict[str, Cell]] = []
    facts: dict[str, Cell] = {}
    """Single figures that were found: the threshold, the signed slope."""
    settings: dict[str, Cell] = {}
    """What was asked for: the seed, the target FPR. A baseline with other ones is called out."""
    tables: list[Table] = []
    charts: list[Chart] = []

    notes: list[str] = []
    caveats: list[str] = []
    """Reasons why the check cannot pass, such as a group that is too small. It can still fail."""
    unmeasured: list[str] = []
    """Like `caveats`, but the gate blocks under every policy: a constant model, say."""

    @property
    def measured(self) -> bool:
        """Whether there is an interval that the gate may rely on."""
        return not self.unmeasured and None not in (self.estimate, self.low, self.high)

    def is_beyond(self, value: float | None, limit: float) -> bool:
        """Whether `value` is known and on the wrong side of `limit`."""
        if value is None:
            return False
        return value < limit if self.higher_is_better else value > limit

    def sentence(self, limit: float | None = None) -> str:
        """`Youden J by view: PA 0.69, AP 0.52; gap 0.17 [0.13, 0.21]`."""
        subject = (self.title or self.check) + (f" by {self.by}" if self.by else "")
        if self.estimate is None:
            return f"{subject}: not measured"
        figures = (self.estimate, self.low, self.high)
        digits = _digits_to_tell_apart(figures, limit)
        estimate, low, high = ("?" if x is None else f"{x:z.{digits}f}" for x in figures)
        behind = f"{self.summary}; " if self.summary else ""
        return f"{subject}: {behind}{self.quantity} {estimate} [{low}, {high}]"


class Result(Measurement):
    """An `estimate` with a 95% interval from `low` to `high`; None where undefined.

    A result has no truth value. Judge it with `within`, or put it in the report with `record`.
    """

    dataset_info: DatasetInfo | None = Field(default=None, exclude=True)
    model_info: ModelInfo | None = Field(default=None, exclude=True)
    advise: Callable[[float], str | None] | None = Field(default=None, exclude=True)
    """Given a limit, says what data would settle an inconclusive verdict."""

    @model_validator(mode="after")
    def _announce(self) -> Self:
        if self.low is not None and self.high is not None and self.low > self.high:
            raise ValueError(f"low ({self.low}) is above high ({self.high})")
        recording.emit(self)
        return self

    def within(self, limit: float) -> "Verdict":
        """Judge the interval against `limit`, and record the verdict. Only a pass is truthy.

        It passes if the whole interval is within the limit, fails if all of it is beyond, and is
        otherwise inconclusive. Where higher is better, the limit is a floor.
        """
        if not _is_finite_number(limit):
            raise InputError(
                f"The limit for {self.check} must be a finite number, not {limit!r}. "
                f"Pass one to within(), or set {self.check} under [limits]."
            )
        limit = float(limit)
        best, worst = (self.high, self.low) if self.higher_is_better else (self.low, self.high)
        status: Status = "inconclusive"
        if self.is_beyond(best, limit):
            status = "fail"
        elif self.measured and not self.caveats and not self.is_beyond(worst, limit):
            status = "pass"
        needs_advice = status == "inconclusive" and self.measured
        advice = self.advise(limit) if needs_advice and self.advise else None
        verdict = Verdict(self, limit, status, advice)
        recording.emit(verdict)
        return verdict

    def record(self) -> None:
        """Put the result in the report for information, with no limit and no verdict."""
        recording.emit(Unjudged(self))

    def to_frame(self) -> "pd.DataFrame":
        """The figures per group, one row a group."""
        import pandas as pd

        return pd.DataFrame.from_dict(self.groups, orient="index").rename_axis(self.by)

    def __bool__(self) -> NoReturn:
        raise TypeError("A result is neither true nor false. Write `assert result.within(limit)`.")

    def __repr__(self) -> str:
        return f"<{self.sentence()}>"

    def __str__(self) -> str:
        return self.sentence()

    def _repr_html_(self) -> str:
        from fairtest.report.notebook import result_html

        return result_html(self)


@dataclass(frozen=True)
class Unjudged:
    """A result that is recorded for information."""

    result: Result


@dataclass(frozen=True, eq=False, repr=False)
class Verdict:
    """A result against a limit. `status` is "pass", "fail" or "inconclusive"."""

    result: Result
    limit: float
    status: Status
    advice: str | None = None
    _tested_at: set[tuple[CodeType, int]] = field(default_factory=set, init=False)

    def __bool__(self) -> bool:
        # The gate must tell this verdict's assert from any other that fails in the same test.
        caller = sys._getframe(1)
        self._tested_at.add((caller.f_code, caller.f_lineno))
        return self.status == "pass"

    def __repr__(self) -> str:
        result, limit = self.result, self.limit
        sentence = result.sentence(limit)
        obstacles = result.unmeasured + result.caveats
        if self.status == "inconclusive" and obstacles:
            return f"{sentence} cannot pass: {obstacles[0]}"
        if result.estimate is None:
            return sentence
        wrong_side = "under" if result.higher_is_better else "over"
        relation = {
            "pass": "is within",
            "fail": f"is {wrong_side}",
            "inconclusive": "is inconclusive against",
        }[self.status]
        return f"{sentence} {relation} the limit {format_limit(limit)}"


def format_limit(limit: float) -> str:
    """Two decimals, or all that the limit has."""
    return f"{limit:.2f}" if round(limit, 2) == limit else f"{limit:g}"


def _is_finite_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def _digits_to_tell_apart(figures: tuple[float | None, ...], limit: float | None) -> int:
    """Enough decimals that 0.104 does not read as the limit 0.10."""
    if limit is None:
        return 2
    others = [x for x in figures if x is not None and x != limit]
    return next((n for n in range(2, 5) if all(round(x, n) != round(limit, n) for x in others)), 5)
