"""Keys that hold one value for any label, or one value by label: `scores` and `threshold`."""

from collections.abc import Collection, Mapping
from typing import Any

from fairtest.config.models import ModelConfig
from fairtest.data import Dataset
from fairtest.errors import NotApplicableError, unknown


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


def threshold_for(name: str, keys: ModelConfig, dataset: Dataset, label: str) -> float | None:
    if not isinstance(keys.threshold, Mapping):
        return keys.threshold
    if label not in keys.threshold:
        refuse_unknown_labels(name, keys, dataset.labels or [label])
    return keys.threshold.get(label)
