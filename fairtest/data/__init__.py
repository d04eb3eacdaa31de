"""Tables, images, labels and groups, read into one validated Dataset."""

from fairtest.data.build import build_dataset, read_examples
from fairtest.data.dataset import Dataset
from fairtest.data.groups import Attribute
from fairtest.data.labels import Label
from fairtest.data.outputs import read_embeddings, read_scores
from fairtest.data.picture import Item, Picture, item_digest

__all__ = [
    "Attribute",
    "Dataset",
    "Item",
    "Label",
    "Picture",
    "build_dataset",
    "item_digest",
    "read_embeddings",
    "read_examples",
    "read_scores",
]
