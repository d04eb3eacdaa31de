"""One result from what a check found in each class: the worst of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fairtest.checks.context import CheckContext
from fairtest.checks.scores.details import Details
from fairtest.checks.scores.group_values import GroupValues, by_name
from fairtest.core.charts import Table
from fairtest.core.collate import distinct
from fairtest.core.insufficient import InsufficientSample
from fairtest.core.measurement import Harm
from fairtest.core.notes import About, Note
from fairtest.core.precision import Precision
from fairtest.core.result import Result
from fairtest.core.stored import Cell
from fairtest.stats.intervals import Interval


@dataclass(frozen=True, repr=False)
class Worst:
    """The widest gap, the worst group or the largest loss, in one class or in the whole label."""

    values: GroupValues
    insufficient: Sequence[InsufficientSample]
    obstacles: Details
    interval: Interval | None = None
    """Signed so that more is worse. None where there is no estimate."""
    harms: Sequence[Harm] = ()
    """Surest first."""
    summary: Note | None = None
    precision: Precision | None = None
    columns: Mapping[str, Any] = field(default_factory=dict)
    """What each group shows beside its `values`."""


def deciding(by_class: Sequence[Worst]) -> Worst:
    """The class that is surest to be beyond a limit."""

    def surety(own: Worst) -> tuple[float, bool, float]:
        assert own.interval
        return own.interval.low, bool(own.values.reliable.sum() >= 2), own.interval.estimate

    return max((own for own in by_class if own.interval), key=surety, default=by_class[0])


def result_of(
    context: CheckContext,
    by_class: Sequence[Worst],
    details: Details,
    *,
    quantity: str,
    unit: str,
    is_floor: bool = False,
    previous: str | None = None,
    groups: dict[str, dict[str, Cell]] | None = None,
) -> Result:
    """Any class can fail a model, and a pass needs them all. `details` are the check's own."""
    chief = deciding(by_class)
    values = chief.values
    details = values.details + details
    if values.of_class:
        named = {"against_the_rest": values.of_class}
        details = Details(facts=named, tables=[_table(by_class)]) + details
    intervals = [own.interval for own in by_class if own.interval]
    worst = Interval(*np.max(intervals or [Interval(np.nan, np.nan, np.nan)], axis=0))
    caveats = [
        About(own.values.of_class, note) if own.values.of_class else note
        for own in by_class
        for note in own.obstacles.caveats
    ]
    unmeasured = [note for own in by_class for note in own.obstacles.unmeasured]
    return context.result(
        previous=previous,
        **(worst.negated() if is_floor else worst)._asdict(),
        higher_is_better=is_floor,
        metric=values.metric.name,
        unit=unit if values.metric.traits.has_unit else "",
        title=values.metric.title,
        summary=values.summary() if chief.summary is None else chief.summary,
        quantity=quantity,
        of_class=values.of_class,
        groups=groups or by_name(values.names, {**values.table(), **chief.columns}),
        values=[] if groups else [each for own in by_class for each in own.values.stored()],
        harms=_harms(chief, by_class, is_floor),
        precision=Precision.of_classes([own.precision for own in by_class]),
        insufficient=distinct(each for own in by_class for each in own.insufficient),
        **vars(details + Details(caveats=caveats, unmeasured=distinct(unmeasured))),
    )


def _harms(chief: Worst, by_class: Sequence[Worst], is_floor: bool) -> list[Harm]:
    """Those of every class, surest first."""
    if not by_class[1:]:
        return list(chief.harms)

    def doubt(harm: Harm) -> float:
        near = harm.high if is_floor else harm.low
        return np.inf if near is None else near if is_floor else -near

    others = [harm for own in by_class if own is not chief for harm in own.harms]
    return [*chief.harms[:1], *sorted([*chief.harms[1:], *others], key=doubt)]


def _table(by_class: Sequence[Worst]) -> Table:
    """Each class's last three columns: the check's own, or else the metric's."""
    values, has_own = by_class[0].values, any(own.columns for own in by_class)
    rows: list[list[Cell]] = []
    for own in by_class:
        columns = own.columns if has_own else own.values.with_bounds()
        for group, cells in by_name(values.names, columns).items():
            rows.append([own.values.of_class, group, *([*cells.values()][-3:] or [None] * 3)])
    title = f"{values.metric.title}{' change' if has_own else ''}"
    return Table(
        title=f"{title} of each class against the rest",
        columns=["Class", values.attribute.name, title, "Low", "High"],
        rows=rows,
    )
