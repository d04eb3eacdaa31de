"""What the demo's models measure in a picture, from its pixels alone."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fairtest.core.errors import NotApplicableError
from fairtest.data import Item, Picture, parts_of

SIDE = 32
BLOCK = 256
FEATURES = ("roughness", "size", "ovalness", "darkness", "lopsidedness", "skin")
ROUGHNESS, SIZE, OVALNESS, DARKNESS, LOPSIDEDNESS, SKIN = range(len(FEATURES))
TINY = 1e-3


class Eye:
    """Measures pictures, each of them once."""

    def __init__(self) -> None:
        self._row_of: dict[Item, int] = {}
        self._features = np.empty((0, len(FEATURES)))

    def see(self, items: Sequence[Item]) -> NDArray[np.float64]:
        """One row of FEATURES an item."""
        try:
            return self._features[[self._row_of[item] for item in items]]
        except KeyError:
            self._learn([item for item in dict.fromkeys(items) if item not in self._row_of])
            return self.see(items)

    def _learn(self, items: list[Item]) -> None:
        blocks = [
            _measure(np.stack([_thumbnail(item) for item in items[start : start + BLOCK]]))
            for start in range(0, len(items), BLOCK)
        ]
        self._row_of |= {item: row for row, item in enumerate(items, len(self._features))}
        self._features = np.concatenate([self._features, *blocks])


def _thumbnail(item: Item) -> NDArray[np.uint8]:
    picture = parts_of(item)[0]
    if not isinstance(picture, Picture):
        raise NotApplicableError("the demo's models read pictures, not text")
    return np.asarray(picture.load().convert("L").resize((SIDE, SIDE), Image.Resampling.BOX))


def _measure(thumbnails: NDArray[np.uint8]) -> NDArray[np.float64]:
    """All features but the last are relative to the skin, so its tone cancels out of them."""
    grey = thumbnails.astype(np.float32) / 255
    rim = np.concatenate([grey[:, 0], grey[:, -1], grey[:, :, 0], grey[:, :, -1]], axis=1)
    skin = rim.mean(axis=1)
    shade = 1 - grey.reshape(len(grey), -1) / (skin[:, None] + TINY)
    darkness = np.maximum(shade.max(axis=1), TINY)
    spot = np.clip((shade / darkness[:, None] - 0.1) / 0.8, 0, 1)
    area = spot.sum(axis=1) + TINY

    y, x = np.mgrid[:SIDE, :SIDE].reshape(2, -1)
    place = (x + 1j * y).astype(np.complex64)
    offset = place - ((spot * place).sum(axis=1) / area)[:, None]
    direction = offset / (np.abs(offset) + np.float32(0.5))
    # The k-th moment of the directions is about the height of an outline's wave with k lobes.
    term, heights = spot * direction, []
    for _ in range(2, 7):
        term *= direction
        heights.append(np.abs(term.sum(axis=1)) / area)
    oval, *lobes = heights

    roughness = np.log(np.linalg.norm(lobes, axis=0) + TINY)
    size = np.sqrt(area / np.pi) / SIDE
    return np.column_stack([roughness, size, oval, darkness, lobes[0], skin]).astype(np.float64)
