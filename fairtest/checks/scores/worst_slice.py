"""The slice that nobody named: a search whose bound allows for having searched."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from fairtest.checks.context import CheckContext, check_context, public_check
from fairtest.checks.power.simulation import simulated_power
from fairtest.checks.scores.details import EVERYONE, Details
from fairtest.checks.scores.finding import Worst, result_of
from fairtest.checks.scores.group_values import GroupValues, by_name, with_bounds
from fairtest.checks.scores.measuring import measure
from fairtest.checks.scores.operating_point import aimed_at
from fairtest.checks.scores.predictions import Predictions, judge_predictions
from fairtest.checks.scores.subdivision import read_columns, subdivided
from fairtest.config.section import override
from fairtest.core.check import Check, Topic
from fairtest.core.errors import InputError, NotApplicableError
from fairtest.core.measurement import Harm
from fairtest.core.metrics import Metric, as_metric
from fairtest.core.notes import Fact, Note, SmallSlices, Values
from fairtest.core.result import Result
from fairtest.core.stored import Cell
from fairtest.data import Attribute
from fairtest.models.loading import DatasetLike, ModelLike
from fairtest.stats.intervals import Estimates, Interval
from fairtest.stats.resampling import Indices
from fairtest.stats.score_largest import Largest

FEWEST_PATIENTS = 30
MOST_COLUMNS = 20
MOST_SLICES = 3000
MOST_SHOWN = 7

SLICES = Topic(
    "Slices of the patients",
    "Retrain with more cases of each slice that is served worse, or narrow the intended use.",
    "A slice is one value of a column, or of each of two columns. Every slice with enough patients "
    "is compared with all patients, at one threshold. The lower end of the interval holds for all "
    "slices at once, so it allows for the search.",
    reading="Some slice always comes last. Its shortfall is more than chance only if the finding's "
    "interval is above 0. The slices shown were picked for looking worst, so their own values "
    "and intervals overstate the harm.",
)


@public_check
def worst_slice(
    model: ModelLike,
    dataset: DatasetLike,
    *,
    metric: Metric | str = "tpr",
    label: str | None = None,
    over: Sequence[str] | None = None,
    target_fpr: float | None = None,
    target_tpr: float | None = None,
) -> Result:
    """How far the worst slice falls short of the value over all patients.

    A slice is one value of a column, or of each of two, with at least 30 patients of the kind
    that the metric needs. `over` defaults to the config's `slice_over`, and then to its `groups`.
    `facts["slice"]` is the surest shortfall, and may be chance unless `low` is above 0.
    """
    chosen = as_metric(metric)
    with check_context("worst_slice", model, dataset, label=label) as context:
        rows = context.dataset
        if chosen.traits.one_vs_rest and label and rows.label(label).kind in ("classes", "grades"):
            raise NotApplicableError(
                f"{chosen.title} takes one class at a time. Make a binary label of one, or use "
                "accuracy"
            )
        fewest = max(FEWEST_PATIENTS, rows.config.statistics.min_patients)
        columns = _columns(context, over)
        names = [column.name for column in columns]
        partitions, possible = _partitions(columns, fewest)
        everyone = rows.remember(
            EVERYONE, lambda: Attribute(EVERYONE, (EVERYONE,), np.zeros(len(rows), np.intp))
        )

        def judge(predictions: Predictions) -> Result:
            (overall,) = measure(predictions, everyone, chosen)
            found, groups = Worst(overall, (), overall.obstacles, summary=""), None
            details = Details(
                facts={"slice": None},
                settings={"metric": chosen.name, "over": names, "min_patients": fewest},
            )
            if not overall.is_blind:
                parts = list(subdivided(predictions, overall, partitions))
                searched, coverage = _coverage(predictions, overall, parts, partitions, fewest)
                details += coverage
                if 0 < len(searched) < possible:
                    small = possible - len(searched)
                    remark = SmallSlices(
                        "passed over", fewest, overall.needs, small, possible, names
                    )
                    details += Details(remarks=[remark])
                if len(searched):
                    found, groups = _search(overall, parts, partitions, searched)
                    details += Details(facts={"slice": found.harms[0].group})
            quantity, unit = "shortfall of the worst slice", predictions.unit
            return result_of(context, [found], details, quantity=quantity, unit=unit, groups=groups)

        config = aimed_at(rows.config.performance, target_fpr, target_tpr)
        return judge_predictions(context, chosen, config, judge)


Check(
    "worst_slice",
    range=(0, 1),
    title="Worst slice",
    asks="Is any slice of the patients, named by one or two conditions, served worse than all?",
    fault="{model} serves one slice of the patients worse than the whole.",
    says="Where {group}, {worse}.",
    topic=SLICES,
    per=("model", "label"),
    label_kinds=("binary",),
    builtin=True,
    outputs=("scores", "answers"),
    run=worst_slice,
    power=simulated_power,
)


def _columns(context: CheckContext, over: Sequence[str] | None) -> list[Attribute]:
    dataset = context.dataset
    names = override(dataset.config.performance, slice_over=over).slice_over
    key = "slice_over" if over is None else "over"
    columns = read_columns(dataset, dataset.attributes if names is None else names, key)
    if not 0 < len(columns) <= MOST_COLUMNS:
        raise InputError(
            f"worst_slice searches 1 to {MOST_COLUMNS} columns, not {len(columns)}. Name them "
            'with over=["sex", "site"], or with `slice_over` under [performance].'
        )
    return columns


def _partitions(columns: list[Attribute], fewest: int) -> tuple[list[Attribute], int]:
    """For each column and each pair, its slices with enough rows; and how many have any."""
    partitions, possible = [], 0
    for some in (*combinations(columns, 1), *combinations(columns, 2)):
        # Shifted by one, so that rows which a column excludes have a place too.
        shape = [len(column.groups) + 1 for column in some]
        joint = np.ravel_multi_index([column.codes + 1 for column in some], shape)
        sizes = np.bincount(joint, minlength=np.prod(shape))
        values = np.array(np.unravel_index(np.arange(len(sizes)), shape)).T - 1
        sizes[(values < 0).any(axis=1)] = 0
        possible += int(np.count_nonzero(sizes))
        is_kept = sizes >= fewest
        names = tuple(
            " & ".join(f"{c.name} = {c.groups[v]}" for c, v in zip(some, each, strict=True))
            for each in values[is_kept]
        )
        codes = np.where(is_kept, is_kept.cumsum() - 1, -1)[joint]
        partitions += [Attribute("slice", names, codes)] if names else []
    if (count := sum(len(each.groups) for each in partitions)) > MOST_SLICES:
        raise InputError(
            f"These columns make {count:,} slices, and the limit is {MOST_SLICES:,}. Search fewer "
            "columns, or combine their values with `merge` or `bands` under [dataset]."
        )
    return partitions, possible


def _coverage(
    predictions: Predictions,
    overall: GroupValues,
    parts: list[GroupValues],
    partitions: list[Attribute],
    fewest: int,
) -> tuple[Indices, Details]:
    """The places of the slices that can be judged, and what stops a pass in the others."""
    patients = np.concatenate([[], *(part.fewest_patients for part in parts)])
    is_defined = np.concatenate([[], *(part.defined for part in parts)]).astype(bool)
    is_large, caveats, unmeasured = patients >= fewest, list[Note](), list[Note]()
    if partitions and predictions.label and not predictions.answered.all():
        possible = [_patients_in_table(predictions, each, overall.needs) for each in partitions]
        can_be_judged = np.concatenate(possible) >= fewest
        if predictions.asked.all():  # A few refusals do not take a slice out of the search.
            is_large |= can_be_judged & (patients >= overall.min_patients)
        if lacking := int((can_be_judged & ~is_large).sum()):
            caveats.append(SmallSlices("too few asked", fewest, overall.needs, lacking))
    searched = np.flatnonzero(is_large & is_defined & overall.defined)
    if not len(searched):
        unmeasured.append(SmallSlices("none left", fewest, overall.needs))
    elif undefined := int((is_large & ~is_defined).sum()):
        caveats.append(Fact("Slices in which the metric is undefined", undefined))
    facts: dict[str, Cell] = {"slices_searched": len(searched)}
    return searched, Details(facts=facts, caveats=caveats, unmeasured=unmeasured)


def _patients_in_table(
    predictions: Predictions, partition: Attribute, needs: Sequence[str]
) -> Indices:
    """Each slice's patients of its scarcest kind, had the model answered on every row."""
    label, decisions, labelled = predictions.label, predictions.decisions, predictions.labelled
    kinds = {}
    if label and decisions:
        flagged, unasked = decisions.flagged & predictions.answered, ~predictions.asked
        kinds = {
            "positive": label.truth == 1,
            "negative": label.truth == 0,
            "flagged": flagged | unasked,
            "cleared": (~flagged & predictions.answered) | unasked,
        }
    cases = predictions.cases(partition, labelled, labelled, labelled, resampled=False)
    counts = [cases.sizes(kinds.get(kind, labelled)[labelled]).patients for kind in needs]
    fewest: Indices = np.min(counts, axis=0)
    return fewest


def _search(
    overall: GroupValues, parts: list[GroupValues], partitions: list[Attribute], searched: Indices
) -> tuple[Worst, dict[str, dict[str, Cell]]]:
    """The worst slice, and the table of those that are shown."""
    metric, of_all = overall.metric, overall.estimates.value[0]
    every_name = [name for partition in partitions for name in partition.groups]
    names = [every_name[place] for place in searched]
    slices = _joined([part.derived(lambda each: each) for part in parts]).take(searched)
    whole = overall.derived(overall.badness)
    # The overall value holds the slice's own patients, so the slice's widening serves both.
    whole = replace(whole, unseen_below=np.zeros(1), unseen_above=np.zeros(1))
    span, reliable = float(np.ptp(metric.range)), np.ones(len(searched), bool)
    shortfalls = Largest(overall.badness(slices) - whole, reliable, (-span, span))
    interval = Interval(*(max(end, 0.0) for end in shortfalls.interval))
    largest_first = np.argsort(-shortfalls.estimates.value, kind="stable")
    order = shortfalls.surest_first if interval.low > 0 else largest_first

    patients = np.concatenate([part.fewest_patients for part in parts])[searched]
    columns = {**with_bounds(metric.name, slices, metric.range), "patients_counted": patients}
    deciding = dict.fromkeys([order[0], largest_first[0]])
    shown, rows = list(dict.fromkeys([*deciding, *largest_first])), by_name(names, columns)
    groups = by_name(
        [EVERYONE], {**overall.with_bounds(), "patients_counted": overall.fewest_patients}
    )
    groups |= {names[place]: rows[names[place]] for place in shown[:MOST_SHOWN]}
    harms = [
        Harm(
            group=names[place],
            against=EVERYONE,
            value=slices.value[place],
            other=of_all,
            **shortfalls.of(place)._asdict(),
        )
        for place in order
    ]
    summary = Values({"overall": of_all} | {names[at]: slices.value[at] for at in deciding})
    return Worst(overall, (), overall.obstacles, interval, harms, summary), groups


def _joined(parts: list[Estimates]) -> Estimates:
    arrays = {name: [vars(part)[name] for part in parts] for name in vars(parts[0])}
    return Estimates(**{name: np.concatenate(each, axis=-1) for name, each in arrays.items()})
