"""What a check returns, and the verdict that it gives against a limit."""

import math
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any, NoReturn, Self

from pydantic import Field, model_validator

from fairtest.core import recording
from fairtest.core.charts import Chart
from fairtest.core.check import CHECKS
from fairtest.core.collate import distinct
from fairtest.core.dataset_info import DatasetInfo
from fairtest.core.errors import InputError
from fairtest.core.insufficient import InsufficientSample, worded
from fairtest.core.measurement import Measurement, Status
from fairtest.core.model_info import ModelInfo

if TYPE_CHECKING:
    import pandas as pd


class Result(Measurement):
    """An `estimate` with a 95% interval from `low` to `high`; None where undefined.

    A result has no truth value. Judge it with `within`, or put it in the report with `record`.
    """

    dataset_info: DatasetInfo | None = Field(default=None, exclude=True)
    model_info: ModelInfo | None = Field(default=None, exclude=True)
    remedy: list[str] = Field(default=[], exclude=True)
    """What to do about a fail, step by step."""

    @model_validator(mode="before")
    @classmethod
    def _word_insufficient(cls, fields: dict[str, Any]) -> dict[str, Any]:
        if not fields.get("insufficient"):
            return fields
        said = worded(map(InsufficientSample.model_validate, fields["insufficient"]))
        return fields | {"caveats": distinct([*said, *fields.get("caveats", ())])}

    @model_validator(mode="after")
    def _announce(self) -> Self:
        if self.low is not None and self.high is not None and self.low > self.high:
            raise ValueError(f"low ({self.low}) is above high ({self.high})")
        recording.emit(self)
        return self

    def within(self, limit: float) -> "Verdict":
        """Judge the interval against `limit`, and record the verdict.

        It passes if the whole interval is within the limit, fails if all of it is beyond, and is
        otherwise inconclusive. Where higher is better, the limit is a floor. In an audit, a rule
        of the config that sets this finding's limit holds over the argument.
        """
        policy = recording.policy()
        ruled = policy.ruled_limit(self.scope)
        limit = limit if ruled is None else ruled
        if not _is_finite_number(limit):
            raise InputError(
                f"The limit for {self.check} must be a finite number, not {limit!r}. "
                f"Pass one to within(), or set {self.check} under [limits]."
            )
        limit = float(limit)
        if self.check in CHECKS:
            CHECKS[self.check].refuse_out_of_range(limit)
        own = status_of(self, limit)
        status, accepted = policy.judge(self, limit) or (own, own == "pass")
        return Verdict(self, limit, status or own, accepted)

    def record(self) -> None:
        """Put the result in the report for information: no verdict, unless a rule sets a limit."""
        policy = recording.policy()
        policy.judge(self, policy.ruled_limit(self.scope))

    def to_frame(self) -> "pd.DataFrame":
        """The figures per group, one row a group."""
        import pandas as pd

        return pd.DataFrame.from_dict(self.groups, orient="index").rename_axis(self.by)

    def __bool__(self) -> NoReturn:
        raise TypeError("A result is neither true nor false. Write `assert result.within(limit)`.")

    def __repr__(self) -> str:
        return f"<{self}>"

    def __str__(self) -> str:
        from fairtest.report.verdicts import sentence

        return sentence(self)

    def _repr_html_(self) -> str:
        from fairtest.report.notebook import result_html

        sources = (self.dataset_info, self.model_info)
        return result_html(self, synthetic=any(each and each.synthetic for each in sources))


def status_of(found: Measurement, limit: float) -> Status:
    if found.is_clearly_beyond(limit):
        return "fail"
    worst = found.low if found.higher_is_better else found.high
    is_within = found.measured and not found.is_beyond(worst, limit)
    return "pass" if is_within and not (found.caveats or found.insufficient) else "inconclusive"


@dataclass(frozen=True, eq=False, repr=False)
class Verdict:
    """A result against a limit. `status` is "pass", "fail" or "inconclusive"."""

    result: Result
    limit: float
    status: Status
    accepted: bool
    """Its truth value: true for a pass and, in an audit, for whatever the config lets through."""

    @cached_property
    def steps(self) -> tuple[str, ...]:
        """What to do unless it passed, the chief step first."""
        from fairtest.report.sample_size import sizing_steps

        if self.status == "inconclusive":
            return tuple(sizing_steps(self.result, self.limit))
        return tuple(self.result.remedy) if self.status == "fail" else ()

    @property
    def advice(self) -> str | None:
        return " ".join(self.steps) or None

    @property
    def charts(self) -> list[Chart]:
        return self.result.charts

    def __bool__(self) -> bool:
        return self.accepted

    def __repr__(self) -> str:
        from fairtest.report.verdicts import verdict_sentence

        return verdict_sentence(self.result, self.limit, self.status)


def _is_finite_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
