"""How well a protected attribute can be read from a model."""

from dataclasses import replace

import numpy as np

from fairtest.checks.context import CheckContext, check_context
from fairtest.checks.embeddings.modes import CONSTANT, EmbeddingModes, modes_of
from fairtest.core.advice import Advice, Need
from fairtest.core.errors import NotApplicableError
from fairtest.core.insufficient import InsufficientSample
from fairtest.core.measurement import Harm
from fairtest.core.result import Result
from fairtest.core.stored import Cell
from fairtest.data import Attribute, Dataset
from fairtest.models.loading import DatasetLike, ModelLike
from fairtest.stats.forecast import interval_reruns
from fairtest.stats.intervals import largest, max_t
from fairtest.stats.pca import Rows
from fairtest.stats.probe import CHANCE, probe_aucs
from fairtest.stats.sampling import balanced_sample, numbered_by_content, shuffled_by_content

TITLE = "Attribute probe"
MOST_ROWS = 3000
MODES_TO_ORDER_BY = 4
CAPPED = f"The probe takes at most {MOST_ROWS:,} patients, too few for this limit."
MEANING = (
    "An AUC of 0.5 means that a linear probe cannot tell the group from the others, and 1 "
    "that it always can. A model may carry an attribute without its predictions depending on it."
)


def attribute_probe(model: ModelLike, dataset: DatasetLike, *, by: str) -> Result:
    """The largest AUC with which a linear probe on the model's embeddings tells one group of `by`
    from the others, cross-validated by patient.

    A model that takes prompts and gives no embeddings is asked for the attribute instead.
    """
    with check_context("attribute_probe", model, dataset, by=by) as context:
        attribute = context.dataset.attribute(by)
        try:
            modes = modes_of(context, MODES_TO_ORDER_BY)
        except NotApplicableError:
            if not context.model.gives_answers:
                raise
        else:
            return _linear_probe(context, modes, attribute)
        from fairtest.checks.few_shot.prompted_probe import prompted_probe

        return prompted_probe(context)


def _linear_probe(context: CheckContext, modes: EmbeddingModes, attribute: Attribute) -> Result:
    dataset, statistics = context.dataset, context.dataset.config.statistics
    candidates = _one_row_a_patient_and_group(dataset, modes, attribute)
    patients = np.bincount(attribute.codes[candidates], minlength=len(attribute.groups))
    large = patients >= statistics.min_patients
    groups: dict[str, dict[str, Cell]] = {
        name: {"patients": count, "patients_probed": 0, **_auc(None, None, None)}
        for name, count in zip(attribute.groups, patients.tolist(), strict=True)
    }
    insufficient = [
        InsufficientSample(group=name, patients=count, needed=statistics.min_patients)
        for name, count in zip(attribute.groups, patients.tolist(), strict=True)
        if count < statistics.min_patients
    ]
    constant = not np.ptp(modes.values, axis=0).any()
    if constant or large.sum() < 2:
        return context.result(
            estimate=None,
            low=None,
            high=None,
            title=TITLE,
            groups=groups,
            insufficient=insufficient,
            unmeasured=[CONSTANT if constant else "fewer than two groups have enough patients"],
        )

    candidates = candidates[large[attribute.codes[candidates]]]
    rows = balanced_sample(candidates, [attribute.codes], MOST_ROWS)
    probed, codes, counts = np.unique(
        attribute.codes[rows], return_inverse=True, return_counts=True
    )
    features = np.asarray(modes.embeddings.matrix[modes.embeddings.rows[rows]], dtype=np.float64)
    aucs = probe_aucs(
        features,
        codes,
        dataset.patients[rows],
        resamples=statistics.resamples,
        seed=statistics.seed,
    )
    names = [attribute.groups[code] for code in probed]
    lows, highs = np.clip(aucs.bounds(), CHANCE, 1)
    for name, count, *figures in zip(names, counts, aucs.value, lows, highs, strict=True):
        groups[name] |= {"patients_probed": count, **_auc(*figures)}
    estimate, low, high = np.clip(largest(aucs), CHANCE, 1).tolist()
    sure_lows = np.clip(aucs.bounds(max_t(aucs.noise))[0], CHANCE, 1)
    harms = [
        Harm(group=names[each], estimate=aucs.value[each], low=sure_lows[each], high=highs[each])
        for each in np.lexsort((-aucs.value, -sure_lows))
    ]
    total = len(np.unique(dataset.patients[attribute.codes >= 0]))

    def advise(limit: float) -> Advice:
        advice = Advice.from_reruns(
            interval_reruns(high - estimate, len(names), either_way=False),
            limit - CHANCE,
            patients=dict(zip(names, counts.tolist(), strict=True)),
            total=total,
            insufficient=insufficient,
        )
        if _past_the_cap(advice.fair, len(names)):
            return Advice(obstacle=CAPPED, insufficient=insufficient)
        return replace(advice, half=None) if _past_the_cap(advice.half, len(names)) else advice

    rest = names[1] if len(names) == 2 else "the other groups"
    return context.result(
        estimate=estimate,
        low=low,
        high=high,
        title=TITLE,
        summary=f"{names[0 if len(names) == 2 else aucs.value.argmax()]} against {rest}",
        quantity="AUC",
        groups=groups,
        facts={"rows_probed": len(rows), "dimensions": features.shape[1]},
        settings=statistics.model_dump(include={"seed", "resamples", "min_patients"}),
        notes=[MEANING, *_sample_notes(len(rows), len(dataset))],
        harms=harms,
        insufficient=insufficient,
        advise=advise,
    )


def _past_the_cap(need: Need | None, groups: int) -> bool:
    return need is not None and max(need.groups.values(), default=0) > MOST_ROWS / groups


def _one_row_a_patient_and_group(
    dataset: Dataset, modes: EmbeddingModes, attribute: Attribute
) -> Rows:
    """Shuffled. With one row each, no patient outweighs the others in the fit or in the AUC."""
    identity = [dataset.patients] if dataset.has_patients else []
    content = np.column_stack([*identity, modes.values])
    keys = np.column_stack([numbered_by_content(attribute.codes, content), content])
    order = shuffled_by_content(keys, dataset.config.statistics.seed)
    order = order[attribute.codes[order] >= 0]
    cells = dataset.patients[order] * len(attribute.groups) + attribute.codes[order]
    return order[np.sort(np.unique(cells, return_index=True)[1])]


def _auc(value: float | None, low: float | None, high: float | None) -> dict[str, float | None]:
    return {"auc": value, "auc_low": low, "auc_high": high}


def _sample_notes(probed: int, rows: int) -> list[str]:
    if probed == rows:
        return []
    return [
        f"The probe used {probed:,} of the {rows:,} rows: one for each patient and group, and at "
        f"most {MOST_ROWS:,}, shared among the groups as evenly as their sizes allow."
    ]
