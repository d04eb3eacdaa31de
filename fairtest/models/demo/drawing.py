"""Draws synthetic pictures of a dark spot on skin."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

SIDE = 64
LOBES = np.array([2, 3, 4, 5, 6])
"""The waves that run round an outline. Two make an oval; more make it irregular."""
ANGLES = 128
GRAIN = 0.03
BLOCK = 256


@dataclass(frozen=True)
class Spots:
    """One spot a row."""

    radius: NDArray[np.float64]
    """As a share of the picture's side."""
    darkness: NDArray[np.float64]
    """The share of the skin's light that the spot takes away."""
    waves: NDArray[np.complex128]
    """Height and phase of each of LOBES, as a share of the radius."""

    def take(self, rows: NDArray[np.intp]) -> "Spots":
        return Spots(self.radius[rows], self.darkness[rows], self.waves[rows])


def draw(spots: Spots, skin: NDArray[np.float64], rng: np.random.Generator) -> NDArray[np.uint8]:
    """An RGB picture of each spot on its `skin` colour, with its own turn and grain."""
    y, x = np.mgrid[:SIDE, :SIDE].astype(np.float32) - (SIDE - 1) / 2
    distance = np.hypot(x, y)
    direction = np.rint(np.arctan2(y, x) / (2 * np.pi) * ANGLES).astype(np.intp) % ANGLES
    outlines = _outlines(spots, rng)

    pictures = np.empty((len(skin), SIDE, SIDE, 3), np.uint8)
    for start in range(0, len(skin), BLOCK):
        block = slice(start, start + BLOCK)
        inside = np.clip((outlines[block].take(direction, axis=1) - distance) / 1.5 + 0.5, 0, 1)
        light = 1 - spots.darkness[block, None, None].astype(np.float32) * inside
        light *= 1 + GRAIN * (2 * rng.random(light.shape, dtype=np.float32) - 1)
        for channel, level in enumerate(skin[block].T.astype(np.float32)):
            pictures[block, :, :, channel] = light * level[:, None, None] + 0.5
    return pictures


def _outlines(spots: Spots, rng: np.random.Generator) -> NDArray[np.float32]:
    """Each spot's radius in pixels, in each of ANGLES directions."""
    turn = np.exp(1j * np.outer(rng.uniform(0, 2 * np.pi, len(spots.radius)), LOBES))
    circle = np.exp(1j * np.outer(LOBES, np.arange(ANGLES) * 2 * np.pi / ANGLES))
    relative = 1 + ((spots.waves * turn) @ circle).real
    return np.asarray(SIDE * spots.radius[:, None] * relative, dtype=np.float32)
