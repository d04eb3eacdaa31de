"""Tables, images, labels and groups, read into one validated Dataset."""

from fairtest.data.build import build_dataset, read_examples
from fairtest.data.dataset import Dataset
from fairtest.data.embeddings import read_embeddings
from fairtest.data.groups import Attribute
from fairtest.data.labels import Label
from fairtest.data.picture import (
    Item,
    Picture,
    PictureWithText,
    Views,
    item_digest,
    parts_of,
    path_digest,
)
from fairtest.data.predictions import (
    StoredOutputs,
    as_outputs,
    as_probabilities,
    read_decisions,
    read_outputs,
    read_scores,
    read_texts,
)

__all__ = [
    "Attribute",
    "Dataset",
    "Item",
    "Label",
    "Picture",
    "PictureWithText",
    "StoredOutputs",
    "Views",
    "as_outputs",
    "as_probabilities",
    "build_dataset",
    "item_digest",
    "parts_of",
    "path_digest",
    "read_decisions",
    "read_embeddings",
    "read_examples",
    "read_outputs",
    "read_scores",
    "read_texts",
]
