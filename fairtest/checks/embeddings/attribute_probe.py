"""How well a protected attribute can be read from a model."""

from typing import Any

import numpy as np

from fairtest.checks.embeddings.modes import CONSTANT, EmbeddingModes, space_of
from fairtest.checks.examination import Examination, examine
from fairtest.data import Attribute, Dataset
from fairtest.errors import NotApplicableError
from fairtest.loading import DatasetLike, ModelLike
from fairtest.result import Result
from fairtest.stats.advice import growth_to_settle, more_patients
from fairtest.stats.intervals import largest
from fairtest.stats.pca import Rows
from fairtest.stats.probe import CHANCE, probe_aucs
from fairtest.stats.sampling import balanced_sample, numbered_by_content, shuffled_by_content

TITLE = "Attribute probe"
MOST_ROWS = 3000
MEANING = (
    "An AUC of 0.5 means that a linear probe cannot tell the group from the others, and 1 "
    "that it always can. A model may carry an attribute without its predictions depending on it."
)


def attribute_probe(model: ModelLike, dataset: DatasetLike, *, by: str) -> Result:
    """The largest AUC with which a linear probe on the model's embeddings tells one group of `by`
    from the others, cross-validated by patient.

    A model that takes prompts and gives no embeddings is asked for the attribute instead.
    """
    with examine("attribute_probe", model, dataset, by=by) as exam:
        attribute = exam.dataset.attribute(by)
        try:
            space = space_of(exam)
        except NotApplicableError:
            if not exam.model.gives_answers:
                raise
        else:
            return _linear_probe(exam, space, attribute)
        from fairtest.checks.few_shot.prompted_probe import prompted_probe

        return prompted_probe(exam)


def _linear_probe(exam: Examination, space: EmbeddingModes, attribute: Attribute) -> Result:
    dataset, statistics = exam.dataset, exam.dataset.config.statistics
    candidates = _one_row_a_patient_and_group(dataset, space, attribute)
    patients = np.bincount(attribute.codes[candidates], minlength=len(attribute.groups))
    large = patients >= statistics.min_patients
    groups: dict[str, dict[str, Any]] = {
        name: {"patients": count, "patients_probed": 0, **_auc(None, None, None)}
        for name, count in zip(attribute.groups, patients.tolist(), strict=True)
    }
    too_small = [
        f"{name} has too few patients to probe ({count}; "
        f"at least {statistics.min_patients} are needed)"
        for name, count in zip(attribute.groups, patients, strict=True)
        if count < statistics.min_patients
    ]
    obstacles = too_small if large.sum() < 2 else []
    if not np.ptp(space.first_modes(4), axis=0).any():
        obstacles = [CONSTANT]
    if obstacles:
        nothing = dict.fromkeys(["estimate", "low", "high"])
        return exam.result(**nothing, title=TITLE, groups=groups, unmeasured=obstacles)

    candidates = candidates[large[attribute.codes[candidates]]]
    rows = balanced_sample(candidates, [attribute.codes], MOST_ROWS)
    probed, codes, counts = np.unique(
        attribute.codes[rows], return_inverse=True, return_counts=True
    )
    features = np.asarray(space.embeddings.matrix[space.embeddings.rows[rows]], dtype=np.float64)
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

    def advise(limit: float) -> str | None:
        growth = growth_to_settle(estimate, low, high, limit)
        if len(rows) == MOST_ROWS and counts.min() >= counts.max() - 1:
            return f"The probe takes at most {MOST_ROWS:,} patients, so more would not settle this."
        return more_patients(dict(zip(names, counts.tolist(), strict=True)), growth)

    rest = names[1] if len(names) == 2 else "the other groups"
    return exam.result(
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
        caveats=too_small,
        advise=advise,
    )


def _one_row_a_patient_and_group(
    dataset: Dataset, space: EmbeddingModes, attribute: Attribute
) -> Rows:
    """Shuffled. With one row each, no patient outweighs the others in the fit or in the AUC."""
    identity = [dataset.patients] if dataset.has_patients else []
    content = np.column_stack([*identity, space.first_modes(4)])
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
