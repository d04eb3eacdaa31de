"""Whether a model's features tell the groups apart (Glocker et al., 2023)."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from fairtest.checks.embeddings.charts import charts_of, draw_sample
from fairtest.checks.embeddings.contrast import disease_contrast
from fairtest.checks.embeddings.modes import CONSTANT, EmbeddingModes, space_of
from fairtest.checks.embeddings.notes import notes_on, outlier_findings, pca_facts, variance_tables
from fairtest.checks.examination import Examination, examine
from fairtest.config.embedding import EmbeddingShiftConfig
from fairtest.config.section import override
from fairtest.data import Attribute, Dataset
from fairtest.details import Cell
from fairtest.errors import InputError
from fairtest.loading import DatasetLike, ModelLike
from fairtest.result import Result
from fairtest.stats.advice import NO_PRACTICAL_SAMPLE, more_patients
from fairtest.stats.distributions import Distributions, Floats, distributions
from fairtest.stats.ks_tests import adjusted_together, p_by_patients, p_by_rows
from fairtest.stats.shift_advice import patients_to_settle
from fairtest.stats.shift_band import Band, shift_band

TITLE = "Embedding shift"
AT_THE_LIMIT = 0.005
# Groups times modes. The band's memory grows with its square, to over 1 GB here.
MOST_CURVES = 400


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
    with examine("embedding_shift", model, dataset, by=by) as exam:
        rows = exam.dataset
        options = override(rows.config.embedding_shift, modes=modes, contrast=contrast, tsne=tsne)
        attribute = rows.attribute(by)
        space = space_of(exam)
        values = space.first_modes(options.modes)
        if not np.ptp(values, axis=0).any():
            return _unmeasured(exam, CONSTANT)
        if not _has_two_groups(attribute):
            return _unmeasured(exam, f"only one group of {by} has rows")
        return _measure(exam, attribute, space, values, options)


@dataclass(frozen=True, repr=False)
class _Tests:
    """One partition's tests, pairs x modes, before adjustment."""

    partition: Attribute
    groups: Distributions
    p_rows: Floats
    p_patients: Floats

    def names(self, pair: int) -> list[str]:
        codes = sorted(self.groups.codes[group] for group in self.groups.pairs[pair])
        return [self.partition.groups[code] for code in codes]


def _measure(
    exam: Examination,
    attribute: Attribute,
    space: EmbeddingModes,
    values: Floats,
    options: EmbeddingShiftConfig,
) -> Result:
    dataset, statistics = exam.dataset, exam.dataset.config.statistics
    contrast = disease_contrast(dataset, options.contrast)
    contrasts = [contrast] if contrast else []
    configured = [dataset.attribute(name) for name in dataset.attributes]
    others = [other for other in configured if other.name != attribute.name]

    def tests_of(partition: Attribute) -> _Tests:
        key = (space, "tests", options.modes, partition.groups, partition.codes.tobytes())
        return dataset.remember(key, lambda: _test(partition, values, dataset))

    family = [tests_of(p) for p in [attribute, *contrasts, *others] if _has_two_groups(p)]
    p_rows = adjusted_together([tests.p_rows for tests in family])
    p_patients = adjusted_together([tests.p_patients for tests in family])
    own = family[0]
    comparisons = _comparisons(own, p_rows[0], p_patients[0], contrast=False)
    if contrast:
        comparisons += _comparisons(family[1], p_rows[1], p_patients[1], contrast=True)

    band_settings = statistics.model_dump(include={"seed", "resamples", "min_patients"})
    band = shift_band(own.groups, **band_settings)
    pair, mode = divmod(int(own.groups.statistics.argmax()), values.shape[1])
    groups = _group_figures(own)
    outlier_notes, unmeasured = outlier_findings(values)

    sample = dataset.remember(
        (space, "sample", options),
        lambda: draw_sample(
            space, values, configured + contrasts, dataset.config, tsne=options.tsne
        ),
    )
    charts = charts_of(attribute, values, sample, f"Features by {attribute.name}")
    for disease in contrasts:
        charts += charts_of(disease, values, sample, f"Features by {disease.name} (never gates)")

    return exam.result(
        estimate=band.estimate,
        low=band.low,
        high=band.high,
        title=TITLE,
        summary=f"{' against '.join(own.names(pair))} on mode {mode + 1}",
        quantity="KS statistic",
        groups=groups,
        comparisons=comparisons,
        facts={
            "modes_compared": values.shape[1],
            "tests_adjusted_together": sum(part.size for part in p_rows),
        }
        | pca_facts(space),
        settings={
            "modes": options.modes,
            "contrast": list(contrast.groups) if contrast else None,
            **band_settings,
        },
        tables=variance_tables(space, values.shape[1]),
        charts=charts,
        notes=notes_on(space, values, options, contrast, sample) + outlier_notes,
        unmeasured=unmeasured,
        caveats=[
            f"{name} has too few patients ({figures['patients']}; "
            f"at least {statistics.min_patients} are needed)"
            for name, figures in groups.items()
            if figures["patients"] < statistics.min_patients
        ],
        advise=partial(_advice, band, attribute, statistics.min_patients),
    )


def _unmeasured(exam: Examination, reason: str) -> Result:
    return exam.result(estimate=None, low=None, high=None, title=TITLE, unmeasured=[reason])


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


def _group_figures(tests: _Tests) -> dict[str, dict[str, Any]]:
    groups, names = tests.groups, tests.partition.groups
    figures: dict[str, dict[str, Any]] = {
        name: {"rows": 0, "patients": 0, "largest_shift": None} for name in names
    }
    for group, code in enumerate(groups.codes):
        figures[names[code]] = {
            "rows": groups.values[group].shape[1],
            "patients": int(groups.patients[group]),
            "largest_shift": groups.statistics[(groups.pairs == group).any(axis=1)].max(),
        }
    return figures


def _advice(band: Band, attribute: Attribute, min_patients: int, limit: float) -> str | None:
    size = patients_to_settle(band, limit)
    if size is None:
        return (
            "Allowing for the noise that raises it, the estimate sits at the limit. "
            "Unless it moves, no practical sample would settle this."
        )
    present = dict(zip(band.groups.codes, band.groups.patients.tolist(), strict=True))
    lacking = {
        name: max(size, min_patients) - present.get(code, 0)
        for code, name in enumerate(attribute.groups)
    }
    # Doubling the patients that are lacking words the advice for a group of any size.
    advice = more_patients({name: max(count, 0) for name, count in lacking.items()}, 2.0)
    if abs(band.estimate - limit) < AT_THE_LIMIT:
        return f"{NO_PRACTICAL_SAMPLE} It may well move, since noise raises it. {advice}"
    return advice
