"""Pixel values of any depth, brought to 8 bits; and the limit on an image's size."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairtest.errors import InputError

MOST_PIXELS = 80_000_000
TOO_LARGE = f"the image is over the limit of {MOST_PIXELS // 10**6} megapixels"
DEPTHS = (8, 10, 12, 14, 16)


class UnreadableImageError(InputError):
    """`problem` says what is wrong, without the file's name."""

    def __init__(self, problem: str) -> None:
        super().__init__(f"An image cannot be used: {problem}.")
        self.problem = problem


def refuse_size(width: int, height: int) -> None:
    if width * height > MOST_PIXELS:
        raise UnreadableImageError(TOO_LARGE)


def eight_bit(pixels: NDArray[Any]) -> NDArray[np.uint8]:
    """Whole numbers are scaled by the least depth that holds them, fractions by 0 to 1.

    Scanners put 12 bits in 16-bit files, which would otherwise be nearly black. Values that fit
    neither rule are stretched from their least to their greatest.
    """
    if pixels.dtype == np.uint8:
        return pixels
    low, high = float(pixels.min()), float(pixels.max())
    if not np.isfinite([low, high]).all():
        raise UnreadableImageError("some pixels are NaN or infinite")
    if pixels.dtype.kind in "bf" and low >= 0 and high <= 1:
        return scaled(pixels, 0, 1)
    if low >= 0 and high < 2**16 and (pixels.dtype.kind != "f" or not (pixels % 1).any()):
        return scaled(pixels, 0, next(2**bits - 1 for bits in DEPTHS if high < 2**bits))
    return scaled(pixels, low, high)


def scaled(pixels: NDArray[Any], black: float, white: float) -> NDArray[np.uint8]:
    shares = (pixels.astype(np.float32) - black) / ((white - black) or 1)
    return np.asarray(np.rint(np.clip(shares, 0, 1) * 255), dtype=np.uint8)
