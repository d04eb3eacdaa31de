"""Whether a model's features tell the groups apart (Glocker et al., 2023)."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fairtest.checks.context import CheckContext, check_context, public_check
from fairtest.checks.embeddings.charts import POINTS, PlottedRows, charts_of, rows_to_plot
from fairtest.checks.embeddings.comparisons import (
    KsTests,
    comparisons,
    disease_contrasts,
    has_two_groups,
    ks_tests,
)
from fairtest.checks.embeddings.diagnosis import diagnose
from fairtest.checks.embeddings.modes import (
    CONSTANT,
    VARIANCE_KEPT,
    EmbeddingModes,
    GroupSizes,
    modes_of,
)
from fairtest.checks.embeddings.power import shift_power, shift_precision
from fairtest.config.embedding import EmbeddingShiftConfig
from fairtest.config.section import override
from fairtest.core.charts import Table
from fairtest.core.check import Check, Topic
from fairtest.core.measurement import Harm
from fairtest.core.notes import Fact, Note, TiedModes, Values
from fairtest.core.precision import Precision
from fairtest.core.result import Result
from fairtest.core.stored import Cell
from fairtest.data import Attribute
from fairtest.models.loading import DatasetLike, ModelLike
from fairtest.stats.shift_band import Band, shift_band
from fairtest.stats.tied_modes import Ties

NOTED_WIDENING = 0.005
PLOTTED = "Rows in the scatters and any t-SNE, chosen so that small groups are seen"


@public_check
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
    override the keys of the config's [embedding_shift].
    """
    with check_context(CHECK.name, model, dataset, by=by) as context:
        rows = context.dataset
        options = override(rows.config.embedding_shift, modes=modes, contrast=contrast, tsne=tsne)
        attribute = rows.attribute(by)
        fitted = modes_of(context, options.modes)
        if has_two_groups(attribute) and not fitted.is_constant:
            return _measure(context, attribute, fitted, options)
        reason = CONSTANT if fitted.is_constant else "Only one group has rows."
        return context.result(
            estimate=None, low=None, high=None, title=CHECK.title, unmeasured=[reason]
        )


CHECK = Check(
    "embedding_shift",
    limit=0.1,
    range=(0, 1),
    title="Embedding shift",
    asks="Do the features that the model extracts differ between groups?",
    fault="{model} represents patients differently by {by}, which a classifier could exploit.",
    says="Along one direction of the model's features, {estimate:n} of every 100 cases of {group} "
    "lie apart from those of {against} {interval:n}.",
    topic=Topic(
        "Group differences inside the model",
        "Get each classifier that uses these features through the gap checks.",
        "Principal component analysis finds the main directions, or modes, of the model's "
        "features. On each mode, the Kolmogorov-Smirnov (KS) statistic compares each pair of "
        "groups. The estimate is the largest, with an interval from resampling patients. The gate "
        "is on the size of the shift, since any shift is significant in a large sample. P-values "
        "are adjusted by the Benjamini-Yekutieli method; those by row are too small where patients "
        "have several rows. The disease contrast and t-SNE never gate. The analysis follows "
        "Glocker et al., Radiology: Artificial Intelligence, 2023.",
        is_a_risk=True,
        comparisons="Kolmogorov-Smirnov tests",
        aside=("contrast", "The same tests for the disease contrast (never gates)"),
        reading="A mode is one of the main directions in which the model's features vary. Curves "
        "that lie apart show groups that the model represents differently. The KS statistic "
        "measures how far: 0 is the same distribution and 1 is no overlap. In a scatter, each dot "
        "is a row, and groups that look alike to the model are mixed. Of the two p-values, trust "
        "the one by patient.",
    ),
    per=("model", "by"),
    builtin=True,
    outputs=("embeddings",),
    run=embedding_shift,
    power=shift_power,
)


def _measure(
    context: CheckContext,
    attribute: Attribute,
    modes: EmbeddingModes,
    options: EmbeddingShiftConfig,
) -> Result:
    dataset, values = context.dataset, modes.values
    diseases = disease_contrasts(dataset, options.contrast)
    contrast = diseases[:1]
    configured = [dataset.attribute(name) for name in dataset.attributes]
    others = [each for each in configured if each.name != attribute.name and has_two_groups(each)]
    family = [ks_tests(modes, dataset, each) for each in [attribute, *contrast, *others]]
    tests, sizes = family[0], GroupSizes.of(dataset, attribute)

    settings = dataset.config.statistics.model_dump(include={"seed", "resamples", "min_patients"})
    hidden = modes.hidden_shifts(tests.groups, attribute.codes)
    band = shift_band(tests.groups, hidden=hidden, **settings)
    pair, mode = divmod(int(tests.groups.statistics.argmax()), values.shape[1])

    plotted = dataset.remember(
        (modes, "plotted", options),
        lambda: rows_to_plot(modes, configured + contrast, dataset.config, tsne=options.tsne),
    )
    charts = charts_of(attribute, values, plotted, f"Features by {attribute.name}")
    for disease in contrast:
        charts += charts_of(disease, values, plotted, f"Features by {disease.name} (never gates)")

    return context.result(
        estimate=band.estimate,
        low=band.low,
        high=band.high,
        title=CHECK.title,
        summary=Values({"mode": mode + 1}, tests.names(pair)),
        quantity="shift",
        groups=_group_values(tests, attribute),
        harms=_harms(tests, band),
        comparisons=comparisons(family, shown=1 + len(contrast)),
        facts=_facts(modes, family),
        settings={
            "modes": options.modes,
            "contrast": list(contrast[0].groups) if contrast else None,
            **settings,
        },
        tables=_variance_tables(modes),
        charts=charts,
        notes=_notes(modes, options, band, plotted, has_contrast=bool(contrast)),
        caveats=modes.caveats,
        unmeasured=modes.unmeasured,
        insufficient=sizes.insufficient,
        precision=_precision(band, modes.ties, tests, sizes),
        shift_diagnosis=diagnose(context, modes, tests, band, diseases) if band.low > 0 else None,
    )


def _precision(band: Band, ties: Ties | None, tests: KsTests, sizes: GroupSizes) -> Precision:
    patients = {name: sizes.patients[name] for name in tests.present}
    precision = shift_precision(band, ties, patients, sizes.total)
    if not ties:
        return precision
    # More patients shrink only the part of the allowance for ties that noise accounts for.
    by_chance = band.error * np.quantile(ties.hidden_by_chance(200).max(axis=0), 0.99)
    real = max(float(band.high - band.high_on_fitted_modes - by_chance), 0.0)
    return precision.model_copy(update={"irreducible": real, "cure": ""})


def _group_values(tests: KsTests, attribute: Attribute) -> dict[str, dict[str, Cell]]:
    groups = tests.groups
    values: dict[str, dict[str, Cell]] = {
        name: {"rows": 0, "patients": 0, "largest_shift": None} for name in attribute.groups
    }
    for group, name in enumerate(tests.present):
        values[name] = {
            "rows": groups.values[group].shape[1],
            "patients": int(groups.patients[group]),
            "largest_shift": groups.statistics[(groups.pairs == group).any(axis=1)].max(),
        }
    return values


def _harms(tests: KsTests, band: Band) -> list[Harm]:
    """Each group against the one that it most surely differs from, and the one that it may most."""
    pairs, names = tests.groups.pairs, tests.present
    estimates, lows, highs = (
        each.max(axis=1) for each in (band.groups.statistics, band.lows, band.highs)
    )
    harms = []
    for group, name in enumerate(names):
        own = np.flatnonzero((pairs == group).any(axis=1))
        own = own[np.lexsort((estimates[own], lows[own]))[::-1]]
        harms += [
            Harm(
                group=name,
                against=names[pairs[pair].sum() - group],
                estimate=estimates[pair],
                low=lows[pair],
                high=highs[pair],
            )
            for pair in dict.fromkeys([own[0], own[highs[own].argmax()]])
        ]
    return sorted(harms, key=lambda harm: (harm.low, harm.estimate), reverse=True)


def _facts(modes: EmbeddingModes, family: list[KsTests]) -> dict[str, Cell]:
    facts: dict[str, Cell] = {
        "modes_compared": modes.values.shape[1],
        "tests_adjusted_together": sum(tests.p_rows.size for tests in family),
    }
    if modes.components:
        facts["dimensions"] = len(modes.components.mean)
        if main_modes := modes.components.modes_for(VARIANCE_KEPT):
            facts["modes_with_99_percent_of_variance"] = main_modes
    return facts


def _variance_tables(modes: EmbeddingModes) -> list[Table]:
    if not modes.components:
        return []
    shares = modes.components.shares[: modes.compared]
    rows: list[list[Cell]] = [
        [mode + 1, round(shares[mode], 4), round(shares[: mode + 1].sum(), 4)]
        for mode in range(len(shares))
    ]
    columns = ["Mode", "Share of the variance", "With the modes before it"]
    return [Table(title="Variance explained", columns=columns, shares=columns[1:], rows=rows)]


def _notes(
    modes: EmbeddingModes,
    options: EmbeddingShiftConfig,
    band: Band,
    plotted: PlottedRows,
    *,
    has_contrast: bool,
) -> list[Note]:
    rows, count = modes.values.shape
    mode = int(band.highs.max(axis=0).argmax()) + 1
    notes: dict[Note, object] = {
        "The modes were computed elsewhere. They are judged as given, and their share of the "
        "variance is unknown.": not modes.components,
        Fact("The embeddings have fewer modes than were asked for", count, options.modes): (
            count < options.modes
        ),
        "There is no disease contrast: it needs a label with positive and negative rows, or "
        "`contrast` under [embedding_shift].": not has_contrast,
        Fact(PLOTTED, POINTS, rows, "The statistics use all rows."): rows > POINTS,
        "There is no t-SNE: it needs two modes and more distinct embeddings.": (
            options.tsne and plotted.tsne is None
        ),
        TiedModes(mode, band.high_on_fitted_modes, band.high): (
            band.high - band.high_on_fitted_modes >= NOTED_WIDENING
        ),
    }
    return [note for note, applies in notes.items() if applies]
