"""The dated table, cut into periods, and the models' outputs at their deployed thresholds."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtest.checks.context import check_context
from fairtest.checks.scores.measuring import measure
from fairtest.checks.scores.operating_point import own_decisions
from fairtest.checks.scores.predictions import predict
from fairtest.config import Config
from fairtest.config.monitor import MonitorConfig
from fairtest.core.errors import InputError
from fairtest.core.measurement import OperatingPoint, Scope
from fairtest.core.metrics import Metric
from fairtest.core.notes import About, Fact, Note
from fairtest.data import Dataset, Label, build_dataset
from fairtest.data.column import TEXT
from fairtest.data.dates import read_dates
from fairtest.data.labels import NO_LABEL
from fairtest.data.selection import stacked
from fairtest.data.tables import read_table
from fairtest.gate.monitor.results import Decisions
from fairtest.stats.intervals import Floats
from fairtest.stats.resampling import Indices, Resamples
from fairtest.stats.score_tallies import Cases
from fairtest.stats.windows import LENGTHS, TESTED, WindowTallies, WindowValues, window_tallies

_FREQUENCIES = {"week": "W-SUN", "month": "M", "quarter": "Q"}
_NAMES = {
    "week": "{0.end_time:%G-W%V}",
    "month": "{0.year}-{0.month:02}",
    "quarter": "{0.year}-Q{0.quarter}",
}
_SET_ASIDE = ("demonstrations", "training", "validation", "examples", "resample")


def read_production(config: Config, keys: MonitorConfig, tables: Sequence[Path]) -> Dataset:
    """`tables` stand in for the config's. A blank label, or an absent column, is a late label."""
    named = config.dataset.table or []
    paths = tables or [config.path(name) for name in ([named] if isinstance(named, str) else named)]
    if not paths:
        raise InputError("Name the table of production outputs: fairtest monitor TABLE.")
    table = stacked([*map(read_table, paths)]) if paths[1:] else read_table(paths[0])
    table.column(keys.date)
    unused = [*_SET_ASIDE, *(["split"] if tables else [])]
    for key in ("image", "text"):  # No model is run, so a log need not hold its inputs.
        given = getattr(config.dataset, key) or []
        unused += [key] * (not all(map(table.find, [given] if isinstance(given, str) else given)))
    others = [read_table(config.path(join.table)) for join in config.dataset.join]
    labels, notes = dict(config.labels), list[Note](table.notes)
    for name, label in config.labels.items():
        columns = label.column if isinstance(label.column, list) else [label.column or name]
        absent = [c for c in columns if not any(each.find(c) for each in (table, *others))]
        blank = pd.Series("", table.frame.index, TEXT)
        table = replace(table, frame=table.frame.assign(**dict.fromkeys(absent, blank)))
        notes += [Fact("No row has a label whose column the table lacks", absent)] if absent else []
        sides = {"positive": label.positive, "negative": label.negative}
        if not absent and any("" in (values or ()) for values in sides.values()):
            notes.append(About(name, "The config gives a blank a meaning, so none counts as late."))
            continue
        kept = {side: [v for v in values if v != ""] for side, values in sides.items() if values}
        labels[name] = label.model_copy(update={"exclude": [*label.exclude, ""], **kept})
    table = replace(table, notes=tuple(notes))
    performance = config.performance.model_copy(update={"threshold_on": "test"})
    dataset = config.dataset.model_copy(update=dict.fromkeys(unused))
    changes = {"dataset": dataset, "labels": labels, "performance": performance}
    return build_dataset(config.model_copy(update=changes), table)


class _EveryRow(Dataset):
    """Outputs are read only where the label is known, and flag rates need those of every row."""

    def label(self, name: str) -> Label:
        label = super().label(name)
        return replace(label, values=np.maximum(label.values, 0))


class Measured(NamedTuple):
    values: WindowValues
    cases: Floats | Indices
    """The rows that each value is a share of."""


class _Decided(NamedTuple):
    flagged: NDArray[np.bool_]
    answered: NDArray[np.bool_]
    point: OperatingPoint


@dataclass(frozen=True, repr=False)
class Production:
    """The rows of the periods that have ended."""

    dataset: Dataset
    period: Indices
    """Each row's, from 0."""
    periods: list[str]
    periods_since: int

    @classmethod
    def of(cls, dataset: Dataset, keys: MonitorConfig, today: date) -> "Production":
        frequency = _FREQUENCIES[keys.period]
        dates = pd.DatetimeIndex(read_dates(dataset.column(keys.date), today))
        ordinals, now = dates.to_period(frequency).asi8, pd.Period(today, frequency).ordinal
        has_ended = ordinals < now
        if not has_ended.any():
            raise InputError(
                f"All rows are of the present {keys.period}, which is judged once it has ended. "
                "Run it again then, or add earlier rows."
            )
        if not has_ended.all():
            dataset = dataset.take(np.flatnonzero(has_ended), f"of the present {keys.period}")
        first, last = int(ordinals.min()), int(ordinals[has_ended].max())
        periods = pd.period_range(dates.min(), periods=last - first + 1, freq=frequency)
        names = [*map(_NAMES[keys.period].format, periods)]
        return cls(dataset, ordinals[has_ended] - first, names, now - last - 1)

    def rows(self, which: NDArray[np.bool_]) -> list[int]:
        counts: list[int] = np.bincount(self.period[which], None, len(self.periods)).tolist()
        return counts

    @cached_property
    def _resamples(self) -> Resamples:
        statistics = self.dataset.config.statistics
        return Resamples(
            int(self.dataset.patients.max()) + 1, statistics.resamples, statistics.seed
        )

    def _decided(self, scope: Scope) -> _Decided:
        def read() -> _Decided:
            rows = _EveryRow(*(getattr(self.dataset, f.name) for f in fields(Dataset) if f.init))
            with check_context(scope.check, scope.model, rows, label=scope.label) as context:
                predictions = predict(context)
            own = own_decisions(predictions.scores, predictions.answered)
            if own is None:
                raise InputError(
                    f"The model {scope.model!r} has no deployed threshold for {scope.label}. Give "
                    "it `threshold` or `decisions`, or set `reference` under [monitor] to the "
                    "release's results, which hold the threshold that was audited."
                )
            return _Decided(own.flagged & predictions.answered, predictions.answered, own.point)

        return self.dataset.remember(("decisions", scope.model, scope.label), read)

    def summary(self, scope: Scope) -> Decisions:
        flagged, answered, point = self._decided(scope)
        recent = self.period >= len(self.periods) - LENGTHS[TESTED.start]
        labelled = recent & self.dataset.label(scope.label or NO_LABEL).known
        return Decisions(
            model=str(scope.model),
            label=scope.label,
            point=point,
            rows=np.count_nonzero(recent),
            unanswered=np.count_nonzero(recent & ~answered),
            flagged=np.count_nonzero(recent & flagged),
            labelled=np.count_nonzero(labelled),
            flagged_and_labelled=np.count_nonzero(labelled & flagged),
        )

    def _tallies(self, scope: Scope, *, labelled: bool) -> WindowTallies:
        """Of a binary label's decisions, in all windows at once."""

        def count() -> WindowTallies:
            flagged = self._decided(scope).flagged
            truth = self.dataset.label(scope.label or NO_LABEL).truth
            attribute = self.dataset.attribute(str(scope.by))
            groups = np.where(used, attribute.codes, -1)
            patients, count = self.dataset.patients, len(attribute.groups)
            cases = Cases(truth == 1, flagged, patients, groups, count, self._resamples)
            return window_tallies(cases, flagged, self.period, len(self.periods))

        used = self._decided(scope).answered
        known = self.dataset.label(scope.label or NO_LABEL).known
        is_narrowed = labelled and not known.all()
        used = used & known if is_narrowed else used
        return self.dataset.remember(("windows", *scope[1:], is_narrowed), count)

    def is_tallied(self, scope: Scope, metric: Metric) -> bool:
        is_binary = self.dataset.label(scope.label or NO_LABEL).kind == "binary"
        return is_binary and metric.output == "decisions" and not metric.is_per_case

    def values(self, scope: Scope, metric: Metric) -> dict[str | None, Measured]:
        """By class, where each is taken against the rest. NaN for too few patients."""
        if not self.is_tallied(scope, metric):
            key = ("window values", metric, *scope[1:])
            return self.dataset.remember(key, lambda: self._window_by_window(scope, metric))
        tallies = self._tallies(scope, labelled=metric.needs_label)
        found = WindowValues.of(metric.estimates(tallies), tallies.cases.group_count)
        fewest = np.min([tallies.sizes(kind).patients for kind in metric.needs_in(tallies)], axis=0)
        enough = fewest >= self.dataset.config.statistics.min_patients
        cases, shape = tallies.sizes(metric.needs_in(tallies)[0]).rows, found.value.shape
        return {None: Measured(found.where(enough.reshape(shape)), cases.reshape(shape))}

    def _window_by_window(self, scope: Scope, metric: Metric) -> dict[str | None, Measured]:
        groups = self.dataset.attribute(str(scope.by)).groups
        known = self.dataset.label(scope.label or NO_LABEL).known
        shape = (4, len(self.periods), len(LENGTHS), len(groups))
        found: dict[str | None, Floats] = {}
        for look, window in np.ndindex(shape[1:3]):
            rows = known & (self.period <= look) & (self.period > look - LENGTHS[window])
            if not rows.any():
                continue
            part = self.dataset.take(rows, "outside the window")
            with check_context(scope.check, scope.model, part, label=scope.label) as context:
                each = measure(predict(context, metric), part.attribute(str(scope.by)), metric)
            for values in each:
                cases = values.tallies.sizes(values.needs[0]).rows
                ends = np.array([values.estimates.value, *values.estimates.bounds(), cases])
                into = found.setdefault(values.of_class, np.full(shape, np.nan))
                into[:, look, window] = np.where(values.reliable, ends, np.nan)
        found = found or {None: np.full(shape, np.nan)}
        return {
            name: Measured(WindowValues.from_bounds(*ends[:3]), ends[3])
            for name, ends in found.items()
        }
