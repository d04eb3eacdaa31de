"""The one registry of checks. Limits, `require`, rules, the plan and the report derive from it."""

import math
import re
from collections.abc import Callable, Iterator, MutableMapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Literal

from fairtest.core.errors import InputError

if TYPE_CHECKING:
    from fairtest.checks.power.context import PowerContext
    from fairtest.config import Config
    from fairtest.core.power import PowerEstimate
    from fairtest.core.result import Result

Form = Literal["gap", "floor", "decline"]
LabelKind = Literal["binary", "classes", "grades", "number"]
Axis = Literal["model", "label", "by", "swap"]
Output = Literal["scores", "answers", "prompted answers", "embeddings", "per-case values"]
"""What a model can give. Only with "prompted answers" does fairtest write the prompt."""


@dataclass(frozen=True)
class Topic:
    """A section of the report. Its checks share their tables and pictures."""

    title: str
    remedy: str
    """What to do about a fail."""
    method: str
    comparisons: str = "Group against group"
    """The title of the table of comparisons."""
    minor_comparisons: bool = False
    """True where the pictures say the same, so that the table can start folded."""
    reading: str = ""
    """How to read the pictures."""
    sides: tuple[str, str] | None = None
    """The headings of a harm's `value` and `other`, unless they are those of two groups."""
    is_a_risk: bool = False
    """True where a fail shows a risk, and other checks whether it harms anyone. The remedy then
    leaves the finding as it is, and its next step ends with a rule that only reports it."""
    aside: tuple[str, str] | None = None
    """A yes-or-no column of the comparisons, and the title of a table for the rows that have it."""


@dataclass(frozen=True)
class Check:
    """A check that the config can name. Making one registers it.

    The arguments up to `fault` are for users' own checks; the rest are fairtest's.
    """

    name: str
    _: KW_ONLY
    limit: float | None = None
    """The default. Without one, the check is planned only where the config gives it a limit."""
    range: tuple[float, float] = (-math.inf, math.inf)
    """The limits that make sense."""
    title: str = ""
    asks: str = ""
    fault: str = ""
    """What a fail means. A gap's has {higher} and {lower}: "when view is PA"."""

    topic: Topic | None = None
    says: str = ""
    """A sentence about one `Harm`, for a check that is no metric's gap, floor or decline."""
    metric: str | None = None
    """The value per group that the estimate is made from."""
    metric_rises: bool | None = None
    """Whether more of that value is better; None where neither way is."""
    metric_title: str = ""
    """That value's heading: "Sensitivity (TPR)"."""
    in_cases: str = ""
    """What a worse value means, after "3 more of every 100": "{label} cases are missed"."""
    parts: tuple[str, ...] = ()
    """The metrics that make the value up, as TPR and FPR do Youden J."""
    form: Form | None = None
    is_floor: bool = False
    """True if more is better, so that the limit is the lowest value that is accepted."""
    per: tuple[Axis, ...] = ("model", "label", "by")
    """It gives one finding for each combination of these. A swap's name stands as `by`."""
    label_kinds: tuple[LabelKind, ...] = ("binary", "classes", "grades", "number")
    """The labels for which it is planned."""
    needs: str | None = None
    """A key of the config, as table.key, without which it is not planned."""
    models: "Callable[[Config, Sequence[str]], Sequence[str | None]] | None" = None
    """Of the models under audit, those for which it is planned. Default: all."""
    informs: bool = False
    """True if it runs without a limit too, for information."""
    builtin: bool = False
    outputs: tuple[Output, ...] = ()
    """It applies to a model that gives one of these. Empty if it takes no model."""
    run: "Callable[..., Result] | None" = None
    """Called as `run(model, dataset, label=, by=)`, with the keywords in `per`. A decline gets
    the earlier release after `model`."""
    power: "Callable[[PowerContext], PowerEstimate] | None" = None
    """Estimates how a fair model would fare, for `fairtest plan`."""
    limit_is_for: tuple[LabelKind, ...] = ()
    """If given, other kinds of label have no default limit."""
    label_optional: bool = False
    per_case: bool = False
    """True if it judges one of a model's `per_case` values."""
    tries_worst_examples: bool = False
    """True if it writes its own examples, so that `fairtest mend` cannot choose any for it."""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[A-Za-z]\w*", self.name):
            raise InputError(
                f"{self.name!r} cannot name a check, since it is also a key of [limits]. "
                "Use letters, digits and underscores."
            )
        if not self.builtin and self.name in CHECKS and CHECKS[self.name].builtin:
            raise InputError(f"fairtest has a check called {self.name}. Choose another name.")
        if self.limit is not None:
            self.refuse_out_of_range(self.limit)
        CHECKS[self.name] = self

    def refuse_out_of_range(self, limit: float) -> None:
        """So that 10, meant as 10%, does not pass everything."""
        low, high = self.range
        if limit < low:
            raise InputError(
                f"The limit for {self.name} must be greater than or equal to {low:g}, "
                f"not {limit:g}."
            )
        if limit > high:
            hint = f" For {limit:g}%, write {limit / 100:g}." if high == 1 and limit <= 100 else ""
            raise InputError(
                f"The limit for {self.name} must be less than or equal to {high:g}, "
                f"not {limit:g}.{hint}"
            )


class _Registry(MutableMapping[str, Check]):
    """Reading it loads the built-in checks, which register themselves as a user's do."""

    def __init__(self) -> None:
        self._checks: dict[str, Check] = {}

    @cached_property
    def _loaded(self) -> dict[str, Check]:
        import_module("fairtest.checks")
        return self._checks

    def __getitem__(self, name: str) -> Check:
        return self._loaded[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._loaded)

    def __len__(self) -> int:
        return len(self._loaded)

    def __setitem__(self, name: str, check: Check) -> None:
        self._checks[name] = check

    def __delitem__(self, name: str) -> None:
        del self._checks[name]


CHECKS = _Registry()
"""In the report's order."""
