"""Turns a model's outputs into a label's scores, as its keys `scores` and `threshold` say."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairtest.config.models import ModelConfig, ThresholdByGroup
from fairtest.core.errors import InputError, NotApplicableError, unknown
from fairtest.core.phrases import listed
from fairtest.data import Dataset, Label, StoredOutputs, as_outputs, as_probabilities
from fairtest.data.spelling import means
from fairtest.models.base import GroupThresholds, Scores


def refuse_unknown_labels(name: str, keys: ModelConfig, labels: Collection[str]) -> None:
    """A misspelt label would otherwise go unaudited, or be audited at another threshold."""
    of_replies = ("replies", "answer_field", "score_field")
    for key in ("scores", "decisions", "threshold", "zero_shot", *of_replies):
        value = getattr(keys, key)
        for label in value if isinstance(value, Mapping) else ():
            if label not in labels:
                raise unknown("label", str(label), labels, f"the {key} of the model {name!r}")


def scores_for(name: str, keys: ModelConfig, dataset: Dataset, label: str) -> Any:
    """What `scores` says about a label; None if the key is not set."""
    if not isinstance(keys.scores, Mapping):
        return keys.scores
    if label not in keys.scores:
        refuse_unknown_labels(name, keys, dataset.labels or [label])
        dataset.label(label)  # a misspelt argument is an error too
        raise NotApplicableError(f"the model gives no scores for {label}")
    return keys.scores[label]


def picked_outputs(
    dataset: Dataset,
    label: str,
    matrix: NDArray[Any],
    picked: int | list[int] | None = None,
    classes: Sequence[str] | None = None,
) -> StoredOutputs:
    """What a model that was run says of a label, from the `picked` columns or from all.

    Several columns are its `classes`; for a binary label, those that are picked are summed.
    """
    truth = dataset.label(label)
    if isinstance(picked, int) or matrix.shape[1] == 1:
        column = matrix[:, picked if isinstance(picked, int) else 0]
        # Such a text is not quoted, since it may repeat an input.
        if column.dtype.kind == "U" and None in map(truth.code_of, set(column[truth.known])):
            wanted = f"one of {truth.listing}, or " if truth.members else ""
            raise InputError(
                f"The model gave a text that names no class of {label!r}. Return {wanted}a number."
            )
        return as_outputs(dataset, label, column)
    if matrix.dtype.kind != "f":
        raise InputError(f"The model names several classes a row for {label!r}. Give one.")
    if picked is None:
        return as_outputs(dataset, label, matrix, classes)
    if len(set(picked)) < len(picked):
        raise InputError(f"The model's `scores` name an output twice for {label!r}. Keep one.")
    if truth.kind != "binary":
        if len(picked) < 2:
            raise InputError(
                f"In the model's `scores`, list an output for each class of {label!r}."
            )
        return as_outputs(
            dataset, label, matrix[:, picked], classes and [classes[at] for at in picked]
        )
    probabilities = as_probabilities(matrix)[:, picked]
    # Rounded, so that 0.1 + 0.7 reaches a threshold of 0.8.
    total = probabilities.sum(axis=1, dtype=np.float64).round(14) if picked[1:] else probabilities
    return StoredOutputs(total.ravel().astype(probabilities.dtype))


def positive_classes(label: Label, classes: Sequence[str]) -> list[int] | None:
    """The positions of the positive ones, if the label says which side each class is on."""
    codes = [label.code_of(name) for name in classes]
    return [at for at, code in enumerate(codes) if code] if set(codes) == {0, 1} else None


def deployed(
    name: str, keys: ModelConfig, dataset: Dataset, label: str, outputs: StoredOutputs
) -> Scores:
    """The outputs as scores, with the threshold that the keys give the label."""
    threshold, truth = keys.threshold, dataset.label(label)
    if isinstance(threshold, Mapping):
        if label not in threshold:
            refuse_unknown_labels(name, keys, dataset.labels or [label])
        threshold = threshold.get(label)
    if truth.kind == "binary":
        found = Scores(outputs.values, decided=outputs.decided, notes=outputs.notes)
        if isinstance(threshold, ThresholdByGroup):
            return replace(found, group_thresholds=_by_group(name, threshold, dataset))
        return replace(found, threshold=threshold)
    any_binary = any(each.kind == "binary" for each in dataset.config.labels.values())
    if threshold is not None and (isinstance(keys.threshold, Mapping) or not any_binary):
        raise InputError(
            f"The model {name!r} has a `threshold` for {label!r}, which is no binary label. "
            "Remove it, or add a label with `positive` and `negative` classes for it."
        )
    if outputs.values.ndim == 1:
        return Scores(outputs.values, notes=outputs.notes)
    codes = np.where(np.isnan(outputs.values).any(axis=1), -1, outputs.values.argmax(axis=1))
    return Scores(codes, probabilities=outputs.values, notes=outputs.notes)


def _by_group(name: str, given: ThresholdByGroup, dataset: Dataset) -> GroupThresholds:
    attribute, where = dataset.attribute(given.by), f"the threshold of the model {name!r}"
    of_group = {}
    for written, threshold in given.groups.items():
        alike = [group for group in attribute.groups if means(group, written)]
        if not alike:
            raise unknown("group", written, attribute.groups, where)
        group = written if written in alike else alike[0]
        if group in of_group:
            raise InputError(f"The group {group!r} is twice in {where}. Keep one.")
        of_group[group] = threshold
    if lacking := [group for group in attribute.groups if group not in of_group]:
        raise InputError(f"There is no value for {listed(lacking)} in {where}. Add one for each.")
    if (attribute.codes < 0).any():
        raise InputError(
            f"Rows that [dataset] excludes from {given.by!r} have no value in {where}. Give their "
            "group a threshold and do not exclude it, or leave the rows out with `keep`."
        )
    of_group = {group: of_group[group] for group in attribute.groups}
    return GroupThresholds(given.by, of_group, np.array([*of_group.values()])[attribute.codes])
