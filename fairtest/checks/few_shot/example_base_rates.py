"""Whether a prompt's fixed examples are positive as often as the population is."""

import os
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtest.checks.few_shot.remedies import after_a_mismatch
from fairtest.core.advice import Advice
from fairtest.core.charts import Table
from fairtest.core.errors import NotApplicableError
from fairtest.core.insufficient import InsufficientSample
from fairtest.core.result import Result
from fairtest.core.stored import Cell
from fairtest.data import Dataset, read_examples
from fairtest.models.loading import DatasetLike, load_dataset
from fairtest.stats.intervals import Estimates, largest_size, rates
from fairtest.stats.resampling import Resamples, Sum, effective_patients

CHECK = "example_base_rates"
OVERALL = "all groups"


@dataclass(frozen=True, repr=False)
class _Rows:
    """Which rows count where: one column for all labelled rows, then one a group."""

    members: NDArray[np.bool_]
    positives: NDArray[np.bool_]

    @classmethod
    def of(cls, dataset: Dataset, label: str, by: str, groups: tuple[str, ...]) -> "_Rows":
        truth, attribute = dataset.label(label).truth, dataset.attribute(by)
        names = np.array([*attribute.groups, None], dtype=object)[attribute.codes]
        members = np.column_stack([truth >= 0, *((truth >= 0) & (names == g) for g in groups)])
        return cls(members, members & (truth == 1)[:, None])

    @property
    def rate(self) -> NDArray[np.float64]:
        with np.errstate(invalid="ignore"):
            return np.asarray(self.positives.sum(axis=0) / self.members.sum(axis=0))


def example_base_rates(
    examples: Dataset | pd.DataFrame | str | os.PathLike[str] | None,
    dataset: DatasetLike,
    *,
    label: str,
    by: str,
) -> Result:
    """The largest distance between the examples' share of positives and the population's.

    It is taken overall and in each group of `by`. `examples` are the few-shot examples that a
    prompt uses in production, and `dataset` stands for the people it will be used on. Models copy
    the base rates that they are shown, so BiasICL advises matching both. No model is called.

    The examples are fixed: the interval is the uncertainty of the population's rates.
    """
    population = load_dataset(dataset)
    if examples is None:
        error = NotApplicableError("the config has no [dataset] examples")
        error.check, error.label, error.by = CHECK, label, by
        raise error
    if not isinstance(examples, Dataset):
        examples = read_examples(population, examples)
    groups = population.attribute(by).groups
    names = [OVERALL, *groups]
    shown, target = _Rows.of(examples, label, by, groups), _Rows.of(population, label, by, groups)
    people = [population.patients[rows] for rows in target.members.T]
    patients = [len(np.unique(ids)) for ids in people]
    truth = _population_rates(population, target, [effective_patients(ids) for ids in people])

    gaps = shown.rate - truth.value
    known = np.isfinite(gaps)
    fixed = Estimates.of(shown.rate, np.broadcast_to(shown.rate, truth.noise.shape))
    interval = largest_size((fixed - truth).take(known)) if known.any() else None
    low, high = (np.clip(bound, 0, 1) for bound in truth.bounds())
    figures: list[dict[str, Cell]] = [
        {
            "examples": int(shown.members[:, n].sum()),
            "example_rate": float(shown.rate[n]),
            "population_rate": float(truth.value[n]),
            "population_rate_low": float(low[n]),
            "population_rate_high": float(high[n]),
            "difference": float(gaps[n]),
            "rows": int(target.members[:, n].sum()),
            "patients": patients[n],
        }
        for n in range(len(names))
    ]
    worst = int(np.argmax(np.where(known, np.abs(gaps), -1)))
    statistics = population.config.statistics
    in_groups = dict(zip(groups, patients[1:], strict=True))
    insufficient = [
        InsufficientSample(group=group, patients=count, needed=statistics.min_patients)
        for group, count in in_groups.items()
        if count < statistics.min_patients
    ]
    unshown = [g for g, rows in zip(groups, shown.members.T[1:], strict=True) if not rows.any()]

    def advise(limit: float) -> Advice:
        assert interval
        reach = interval.high - interval.estimate
        advice = Advice.from_interval(reach, limit, patients=in_groups, insufficient=insufficient)
        return replace(advice, obstacle="Examples that match more closely would help too.")

    return Result(
        check=CHECK,
        label=label,
        by=by,
        estimate=interval and interval.estimate,
        low=interval and interval.low,
        high=interval and min(interval.high, 1.0),
        title="Share of positive examples",
        summary=f"in {names[worst]}, examples {shown.rate[worst]:.2f}, "
        f"population {truth.value[worst]:.2f}"
        if interval
        else "",
        quantity="mismatch",
        groups=dict(zip(groups, figures[1:], strict=True)),
        tables=[_overall_table(figures[0])],
        settings={"seed": statistics.seed, "resamples": statistics.resamples},
        notes=_notes(shown, by),
        insufficient=insufficient,
        caveats=[f"The group {group} has no examples." for group in unshown],
        unmeasured=[] if interval else [f"No example or no test row has a value for {label}."],
        dataset_info=population.info,
        advise=advise,
        remedy=after_a_mismatch(population.config, label),
    )


def _population_rates(population: Dataset, rows: _Rows, effective: list[float]) -> Estimates:
    # Without ids, number the rows by content, so that their order in the table does not matter.
    patients = population.patients
    if not population.has_patients:
        patients = np.argsort(population.shuffled_rows(0))
    statistics = population.config.statistics
    resamples = Resamples(int(patients.max()) + 1, statistics.resamples, statistics.seed)
    columns = np.hstack([rows.positives, rows.members]).T
    totals = resamples.totals(patients, *(Sum(np.where(each, 0, -1), 1) for each in columns))
    positives, members = np.split(np.hstack(totals)[1:], 2, axis=1)
    with np.errstate(invalid="ignore"):
        resampled = positives / members
    return rates(rows.rate, resampled, np.array(effective))


def _overall_table(figures: dict[str, Cell]) -> Table:
    return Table(
        title="All groups together",
        columns=list(figures),
        rows=[list(figures.values())],
        shares=[name for name in figures if "rate" in name],
    )


def _notes(shown: _Rows, by: str) -> list[str]:
    labelled = shown.members[:, 0]
    uncounted = {
        "left out, since the config excludes their label": ~labelled,
        f"counted overall only, since no audited group of {by} is theirs": (
            labelled & ~shown.members[:, 1:].any(axis=1)
        ),
    }
    return [f"Examples {why}: {rows.sum()}." for why, rows in uncounted.items() if rows.any()]
