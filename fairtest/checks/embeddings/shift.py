"""Whether a model's features tell the groups apart (Glocker et al., 2023)."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from fairtest.checks.context import CheckContext, check_context
from fairtest.checks.embeddings.charts import charts_of, rows_to_plot
from fairtest.checks.embeddings.modes import CONSTANT, EmbeddingModes, modes_of
from fairtest.checks.embeddings.notes import (
    notes_on,
    notes_on_ties,
    outlier_findings,
    pca_facts,
    variance_tables,
)
from fairtest.config.embedding import Contrast, EmbeddingShiftConfig
from fairtest.config.section import override
from fairtest.core.advice import Advice
from fairtest.core.errors import InputError
from fairtest.core.insufficient import InsufficientSample
from fairtest.core.measurement import Harm
from fairtest.core.result import Result
from fairtest.core.stored import Cell
from fairtest.data import Attribute, Dataset
from fairtest.models.loading import DatasetLike, ModelLike
from fairtest.stats.distributions import Distributions, Floats, distributions
from fairtest.stats.forecast_shift import shift_reruns
from fairtest.stats.ks_tests import adjusted_together, p_by_patients, p_by_rows
from fairtest.stats.shift_band import Band, shift_band
from fairtest.stats.tied_modes import Ties

TITLE = "Embedding shift"
# Groups times modes. The pairs grow with its square, as does the memory if groups share patients.
MOST_CURVES = 400
TIES_IN_THE_WAY = "It would pass but for a shift that may be spread over nearly tied modes."


def embedding_shift(
    model: ModelLike,
    dataset: DatasetLike,
    *,
    by: str,
    modes: int | None = None,
    contrast: Mapping[str, Any] | None = None,
    tsne: bool | None = None,
) -> Result:
    """The largest Kolmogorov-Smirnov statistic between two groups of `by`, on any of the first
    PCA modes of the model's embeddings.

    It is 0 if the groups' distributions coincide and 1 if they do not overlap. The interval takes
    the patient as the unit. `comparisons` has a test for each mode and pair of groups, and for the
    disease contrast, which does not count towards the estimate. The keyword arguments after `by`
    stand in for the keys of the config's [embedding_shift].
    """
    with check_context("embedding_shift", model, dataset, by=by) as context:
        rows = context.dataset
        options = override(rows.config.embedding_shift, modes=modes, contrast=contrast, tsne=tsne)
        attribute = rows.attribute(by)
        fitted = modes_of(context, options.modes)
        if not np.ptp(fitted.values, axis=0).any():
            return _unmeasured(context, CONSTANT)
        if not _has_two_groups(attribute):
            return _unmeasured(context, f"only one group of {by} has rows")
        return _measure(context, attribute, fitted, options)


@dataclass(frozen=True, repr=False)
class _Tests:
    """One partition's tests, pairs x modes, before adjustment."""

    partition: Attribute
    groups: Distributions
    p_rows: Floats
    p_patients: Floats

    @property
    def present(self) -> list[str]:
        """The groups that have rows, in the order of `groups`."""
        return [self.partition.groups[code] for code in self.groups.codes]

    @property
    def patients(self) -> dict[str, int]:
        return dict(zip(self.present, self.groups.patients.tolist(), strict=True))

    def names(self, pair: int) -> list[str]:
        codes = sorted(self.groups.codes[group] for group in self.groups.pairs[pair])
        return [self.partition.groups[code] for code in codes]


def _measure(
    context: CheckContext,
    attribute: Attribute,
    modes: EmbeddingModes,
    options: EmbeddingShiftConfig,
) -> Result:
    dataset, statistics = context.dataset, context.dataset.config.statistics
    values = modes.values
    contrast = _disease_contrast(dataset, options.contrast)
    contrasts = [contrast] if contrast else []
    configured = [dataset.attribute(name) for name in dataset.attributes]
    others = [other for other in configured if other.name != attribute.name]

    def tests_of(partition: Attribute) -> _Tests:
        key = (modes, "tests", partition.groups, partition.codes.tobytes())
        return dataset.remember(key, lambda: _test(partition, values, dataset))

    family = [tests_of(p) for p in [attribute, *contrasts, *others] if _has_two_groups(p)]
    p_rows = adjusted_together([tests.p_rows for tests in family])
    p_patients = adjusted_together([tests.p_patients for tests in family])
    own = family[0]
    comparisons = _comparisons(own, p_rows[0], p_patients[0], contrast=False)
    if contrast:
        comparisons += _comparisons(family[1], p_rows[1], p_patients[1], contrast=True)

    band_settings = statistics.model_dump(include={"seed", "resamples", "min_patients"})
    hidden = modes.hidden_shifts(own.groups, attribute.codes)
    band = shift_band(own.groups, hidden=hidden, **band_settings)
    pair, mode = divmod(int(own.groups.statistics.argmax()), values.shape[1])
    patients = dict.fromkeys(attribute.groups, 0) | own.patients
    insufficient = [
        InsufficientSample(group=name, patients=count, needed=statistics.min_patients)
        for name, count in patients.items()
        if count < statistics.min_patients
    ]
    total = len(np.unique(dataset.patients[attribute.codes >= 0]))
    outlier_notes, unmeasured = outlier_findings(values)

    plotted = dataset.remember(
        (modes, "plotted", options),
        lambda: rows_to_plot(modes, configured + contrasts, dataset.config, tsne=options.tsne),
    )
    charts = charts_of(attribute, values, plotted, f"Features by {attribute.name}")
    for disease in contrasts:
        charts += charts_of(disease, values, plotted, f"Features by {disease.name} (never gates)")

    return context.result(
        estimate=band.estimate,
        low=band.low,
        high=band.high,
        title=TITLE,
        summary=f"{' against '.join(own.names(pair))} on mode {mode + 1}",
        quantity="KS statistic",
        groups=_group_figures(own),
        harms=_harms(own, band),
        comparisons=comparisons,
        facts={
            "modes_compared": values.shape[1],
            "tests_adjusted_together": sum(part.size for part in p_rows),
        }
        | pca_facts(modes),
        settings={
            "modes": options.modes,
            "contrast": list(contrast.groups) if contrast else None,
            **band_settings,
        },
        tables=variance_tables(modes),
        charts=charts,
        notes=notes_on(modes, options, contrast, plotted) + notes_on_ties(band) + outlier_notes,
        unmeasured=unmeasured,
        insufficient=insufficient,
        advise=partial(_advice, band, modes.ties, own.patients, total, insufficient),
    )


def _unmeasured(context: CheckContext, reason: str) -> Result:
    return context.result(estimate=None, low=None, high=None, title=TITLE, unmeasured=[reason])


def _has_two_groups(partition: Attribute) -> bool:
    return len(np.unique(partition.codes[partition.codes >= 0])) > 1


def _test(partition: Attribute, values: Floats, dataset: Dataset) -> _Tests:
    if len(partition.groups) * values.shape[1] > MOST_CURVES:
        raise InputError(
            f"{partition.name!r} has {len(partition.groups)} groups, too many for "
            f"{values.shape[1]} modes: groups times modes may be at most {MOST_CURVES}. "
            "Merge some groups, or lower `modes` under [embedding_shift]."
        )
    groups = distributions(values, partition.codes, dataset.patients)
    by_rows = p_by_rows(groups)
    return _Tests(partition, groups, by_rows, p_by_patients(groups, by_rows))


def _comparisons(
    tests: _Tests, p_rows: Floats, p_patients: Floats, *, contrast: bool
) -> list[dict[str, Cell]]:
    codes = np.array(tests.groups.codes)[tests.groups.pairs]
    pairs = sorted(range(len(codes)), key=lambda pair: sorted(codes[pair]))
    return [
        {
            "mode": mode + 1,
            "groups": tests.names(pair),
            "statistic": tests.groups.statistics[pair, mode],
            "p_rows": p_rows[pair, mode],
            "p_patients": p_patients[pair, mode],
            "contrast": contrast,
        }
        for mode in range(p_rows.shape[1])
        for pair in pairs
    ]


def _group_figures(tests: _Tests) -> dict[str, dict[str, Cell]]:
    groups, names = tests.groups, tests.partition.groups
    figures: dict[str, dict[str, Cell]] = {
        name: {"rows": 0, "patients": 0, "largest_shift": None} for name in names
    }
    for group, code in enumerate(groups.codes):
        figures[names[code]] = {
            "rows": groups.values[group].shape[1],
            "patients": int(groups.patients[group]),
            "largest_shift": groups.statistics[(groups.pairs == group).any(axis=1)].max(),
        }
    return figures


def _harms(tests: _Tests, band: Band) -> list[Harm]:
    """Each group's shift from the group that it most surely differs from."""
    pairs, names = tests.groups.pairs, tests.present
    estimates, lows, highs = (
        x.max(axis=1) for x in (band.groups.statistics, band.lows, band.highs)
    )
    harms = []
    for group, name in enumerate(names):
        own = np.flatnonzero((pairs == group).any(axis=1))
        surest = own[np.lexsort((estimates[own], lows[own]))[-1]]
        harms.append(
            Harm(
                group=name,
                against=names[pairs[surest].sum() - group],
                estimate=estimates[surest],
                low=lows[surest],
                high=highs[own].max(),
            )
        )
    return sorted(harms, key=lambda harm: (harm.low, harm.estimate), reverse=True)


def _advice(
    band: Band,
    ties: Ties | None,
    patients: dict[str, int],
    total: int,
    insufficient: list[InsufficientSample],
    limit: float,
) -> Advice:
    reruns = shift_reruns(band, ties)
    advice = Advice.from_reruns(
        reruns, limit, patients=patients, total=total, insufficient=insufficient
    )
    if band.high_on_fitted_modes <= limit < band.high:
        return replace(advice, obstacle=TIES_IN_THE_WAY)
    return advice


def _disease_contrast(dataset: Dataset, configured: Contrast | None) -> Attribute | None:
    """The configured contrast, or the first binary label's negatives against its positives.

    None if there is no such label, or if it has rows of one kind only.
    """
    if configured:
        first, second = (dataset.matches(configured.column, value) for value in configured.between)
        if (first & second).any():
            raise InputError(
                f"The two values of the contrast on {configured.column!r} match the same rows. "
                "Give `between` two different values of that column."
            )
        names = tuple(str(value) or "blank" for value in configured.between)
        return Attribute(configured.column, names, np.select([first, second], [0, 1], -1))
    label = next(
        (each for each in map(dataset.label, dataset.labels) if each.kind == "binary"), None
    )
    if label is None or not np.isin([0, 1], label.truth).all():
        return None
    return Attribute(label.name, (f"no {label.name}", label.name), label.truth.astype(np.intp))
