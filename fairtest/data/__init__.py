"""Tables, images, labels and groups, read into one validated Dataset."""

from fairtest.data.dataset import (
    Attribute,
    Dataset,
    Label,
    build_dataset,
    read_embeddings,
    read_scores,
)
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
    "read_scores",
]
