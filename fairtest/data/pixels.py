"""Pixel values of any depth, brought to 8 bits; and the limit on an image's size."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairtest.core.errors import InputError

MOST_PIXELS = 80_000_000
TOO_LARGE = f"the image is over the limit of {MOST_PIXELS // 10**6} megapixels"
STRAY_SHARE = 0.001
DEPTHS = (8, 10, 12, 14, 16)


class UnreadableImageError(InputError):
    """`problem` says what is wrong, without the file's name."""

    def __init__(self, problem: str) -> None:
        super().__init__(f"An image cannot be used: {problem}.")
        self.problem = problem


def refuse_size(width: int, height: int) -> None:
    if width * height > MOST_PIXELS:
        raise UnreadableImageError(TOO_LARGE)


@dataclass(frozen=True, repr=False)
class DeepImage:
    """Pixels of more than 8 bits, which can be shown only on a scale."""

    pixels: NDArray[Any]
    alpha: NDArray[np.uint8] | None = None
    inverted: bool = False
    info: dict[Any, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Extent:
    """The values that pixels of more than 8 bits take, in one image or in several."""

    low: float
    high: float
    whole: bool

    @classmethod
    def of(cls, pixels: NDArray[Any], spare: float = STRAY_SHARE) -> "Extent":
        """Without the brightest `spare` share of them, such as hot pixels and markers."""
        low, high = float(pixels.min()), float(pixels.max())
        if not np.isfinite([low, high]).all():
            raise UnreadableImageError("some pixels are NaN or infinite")
        whole = pixels.dtype.kind != "f" or not (pixels % 1).any()
        if pixels.dtype.kind in "bf" and low >= 0 and high <= 1:
            return cls(low, high, whole=False)
        if spare and low < high:
            # A blank background does not count among the pixels.
            high = float(np.quantile(pixels[pixels > low], 1 - spare, method="lower"))
        return cls(low, high, whole)

    def __or__(self, other: "Extent") -> "Extent":
        whole = self.whole and other.whole
        return Extent(min(self.low, other.low), max(self.high, other.high), whole)

    @property
    def black_and_white(self) -> tuple[float, float]:
        """Whole numbers span the least depth that holds them, fractions 0 to 1, others themselves.

        Scanners put 12 bits in 16-bit files, which would otherwise be nearly black.
        """
        if self.low >= 0 and self.whole and self.high < 2**16:
            return 0, next(2**bits - 1 for bits in DEPTHS if self.high < 2**bits)
        return (0, 1) if self.low >= 0 and self.high <= 1 else (self.low, self.high)


def scaled(pixels: NDArray[Any], black: float, white: float) -> NDArray[np.uint8]:
    shares = (pixels.astype(np.float32) - black) / ((white - black) or 1)
    return np.asarray(np.rint(np.clip(shares, 0, 1) * 255), dtype=np.uint8)
