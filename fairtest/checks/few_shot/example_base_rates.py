"""Whether a prompt's fixed examples are positive as often as the population is."""

import os
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtest.checks.asking.shipped_prompt import examples_file, read_table_of_examples
from fairtest.checks.context import public_check
from fairtest.checks.few_shot.evidence import surest_first
from fairtest.checks.power.simulation import simulated_power
from fairtest.config import Config
from fairtest.config.requirement import is_previous
from fairtest.core import recording
from fairtest.core.charts import Table
from fairtest.core.check import Check, Topic
from fairtest.core.errors import NotApplicableError
from fairtest.core.insufficient import InsufficientSample
from fairtest.core.measurement import Harm
from fairtest.core.notes import Fact, Note, Values
from fairtest.core.precision import Precision, Term
from fairtest.core.result import Result
from fairtest.core.stored import Cell
from fairtest.data import Dataset, read_examples
from fairtest.models.loading import DatasetLike, load_dataset
from fairtest.stats.intervals import Estimates, Interval, max_t, rates
from fairtest.stats.resampling import Resamples, Sum, effective_patients

CHECK = "example_base_rates"
OVERALL = "all groups"
OWNER = "The values shown are of the model whose examples match worst"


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


@public_check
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

    The examples are fixed: the interval is the uncertainty of the population's rates. Given None
    or the dataset's own, it judges every table that the config's models ship, and gives the worst.
    """
    population = load_dataset(dataset)
    if examples is not None and examples is not population.examples():
        table = examples if isinstance(examples, Dataset) else read_examples(population, examples)
        return _mismatch(table, population, label, by)
    config = population.config
    if not (files := _shipped_files(config)):
        error = NotApplicableError("the config ships no fixed examples")
        error.check, error.label, error.by = CHECK, label, by
        raise error
    with recording.listen():
        tables = (read_table_of_examples(population, config.path(file)) for file in files)
        results = [_mismatch(table, population, label, by) for table in tables]
    worst, owner = max(zip(results, files.values(), strict=True), key=lambda x: x[0].high or 0)
    together = {
        "notes": [*worst.notes, *[Fact(OWNER, owner)] * (len(files) > 1)],
        "estimate": max((r.estimate for r in results if r.estimate is not None), default=None),
        "low": max((r.low for r in results if r.low is not None), default=None),
        "caveats": [reason for each in results for reason in each.caveats],
        "unmeasured": [reason for each in results for reason in each.unmeasured],
    }
    return Result(**dict(worst) | together)


def _shipped_files(config: Config) -> dict[str, str]:
    """Each table of examples that is being released, and a model that ships it."""
    tables = {name: examples_file(config, name) for name in config.models}
    earlier = {file for name, file in tables.items() if is_previous(config, name)}
    files = {file: name for name, file in tables.items() if file and not is_previous(config, name)}
    # Any model that --model names uses those of [dataset].
    if (shared := config.dataset.examples) and shared not in earlier:
        files.setdefault(shared, "[dataset]")
    return files


def _mismatch(examples: Dataset, population: Dataset, label: str, by: str) -> Result:
    groups = population.attribute(by).groups
    names = [OVERALL, *groups]
    shown, target = _Rows.of(examples, label, by, groups), _Rows.of(population, label, by, groups)
    people = [population.patients[rows] for rows in target.members.T]
    patients = [len(np.unique(ids)) for ids in people]
    truth = _population_rates(population, target, [effective_patients(ids) for ids in people])

    gaps = shown.rate - truth.value
    known = np.isfinite(gaps)
    fixed = Estimates.of(shown.rate, np.broadcast_to(shown.rate, truth.noise.shape))
    sizes = _sizes((fixed - truth).take(known))
    interval = Interval(*map(max, zip(*sizes, strict=True))) if sizes else None
    low, high = (np.clip(bound, 0, 1) for bound in truth.bounds())
    cells: list[dict[str, Cell]] = [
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
    rates_found = {"examples": shown.rate[worst], "population": truth.value[worst]}

    precision = interval and Precision(
        statistic="size",
        terms=[Term.of_margin(interval.high - interval.estimate)],
        patients=in_groups,
    )
    return Result(
        check=CHECK,
        label=label,
        by=by,
        estimate=interval and interval.estimate,
        low=interval and interval.low,
        high=interval and interval.high,
        title="Share of positive examples",
        summary=Values(rates_found, [names[worst]]) if interval else "",
        quantity="mismatch",
        groups=dict(zip(groups, cells[1:], strict=True)),
        tables=[_overall_table(cells[0])],
        settings={"seed": statistics.seed, "resamples": statistics.resamples},
        notes=_notes(shown),
        insufficient=insufficient,
        caveats=[Fact("Groups that have no examples", unshown)] if unshown else [],
        unmeasured=[] if interval else ["No example or no test row has a value for the label."],
        dataset_info=population.info,
        precision=precision,
        harms=surest_first(
            Harm(group=names[n], **each._asdict(), value=shown.rate[n], other=truth.value[n])
            for n, each in zip(np.flatnonzero(known), sizes, strict=True)
        ),
    )


def _sizes(signed: Estimates) -> list[Interval]:
    """Each one's absolute value, with a `low` that allows for all."""
    (low, high), (own_low, own_high) = signed.bounds(max_t(signed.noise)), signed.bounds()
    lows, highs = np.maximum(low, -high).clip(min=0), np.maximum(own_high, -own_low).clip(max=1)
    return list(map(Interval, np.abs(signed.value), lows, highs))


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


def _overall_table(cells: dict[str, Cell]) -> Table:
    return Table(
        title="All groups together",
        columns=list(cells),
        rows=[list(cells.values())],
        shares=[name for name in cells if "rate" in name],
    )


def _notes(shown: _Rows) -> list[Note]:
    labelled = shown.members[:, 0]
    uncounted = {
        "Examples left out, since the config excludes their label": ~labelled,
        "Examples counted overall only, since no audited group is theirs": (
            labelled & ~shown.members[:, 1:].any(axis=1)
        ),
    }
    return [Fact(why, rows.sum()) for why, rows in uncounted.items() if rows.any()]


Check(
    CHECK,
    limit=0.1,
    range=(0, 1),
    title="Example base rates",
    asks="Are the prompt's examples positive as often as the target population, in each group?",
    fault="The prompt's examples do not match the population's rate of {label} by {by}.",
    says="In {group}, {value:n} of every 100 examples are positive for {label}, against {other:n} "
    "of every 100 audited cases.",
    topic=Topic(
        "The examples used in production",
        "Replace the examples with a set from `fairtest.draw_examples`, which gives each group its "
        "base rate in the population. If they came from there, raise `size`.",
        "The share of positive examples, overall and in each group, is compared with the same "
        "share in the audited data. No model is asked.",
        sides=("Examples", "Audited cases"),
    ),
    per=("label", "by"),
    models=lambda config, _: [None] if _shipped_files(config) else [],
    label_kinds=("binary",),
    builtin=True,
    run=partial(example_base_rates, None),
    power=simulated_power,
)
