"""The disease contrast: which rows show disease, and which do not."""

import numpy as np

from fairtest.config.embedding import Contrast
from fairtest.data import Attribute, Dataset
from fairtest.errors import InputError


def disease_contrast(dataset: Dataset, configured: Contrast | None) -> Attribute | None:
    """The configured contrast, or the first label's negatives against its positives.

    None if there is no label, or if it has rows of one kind only.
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
    if not dataset.labels:
        return None
    label = dataset.label(dataset.labels[0])
    if not np.isin([0, 1], label.truth).all():
        return None
    return Attribute(label.name, (f"no {label.name}", label.name), label.truth.astype(np.intp))
