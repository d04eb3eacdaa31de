"""Keys that hold one value for any label, or one value by label: `scores` and `threshold`."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from fairtest.config.models import ModelConfig, ThresholdByGroup
from fairtest.data import Dataset
from fairtest.data.spelling import means
from fairtest.errors import InputError, NotApplicableError, unknown
from fairtest.models.base import GroupThresholds, Scores
from fairtest.phrases import listed


def refuse_unknown_labels(name: str, keys: ModelConfig, labels: Collection[str]) -> None:
    """A misspelt label would otherwise go unaudited, or be audited at another threshold."""
    for key, value in (("scores", keys.scores), ("threshold", keys.threshold)):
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


def deployed(name: str, keys: ModelConfig, dataset: Dataset, label: str, found: Scores) -> Scores:
    """`found`, with the threshold that the keys give the label."""
    threshold = keys.threshold
    if isinstance(threshold, Mapping):
        if label not in threshold:
            refuse_unknown_labels(name, keys, dataset.labels or [label])
        threshold = threshold.get(label)
    if isinstance(threshold, ThresholdByGroup):
        return replace(found, group_thresholds=_by_group(name, threshold, dataset))
    return replace(found, threshold=threshold)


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
