"""Image files and arrays, turned into the 8-bit picture that a viewer would show."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from fairtest.errors import InputError

MOST_PIXELS = 80_000_000
FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "WEBP", "GIF", "JPEG2000")


class UnreadableImageError(InputError):
    """`problem` says what is wrong, without the file's name."""

    def __init__(self, problem: str) -> None:
        super().__init__(f"An image cannot be used: {problem}.")
        self.problem = problem


def read_image(file: BinaryIO) -> Image.Image:
    with _decoding(), Image.open(file, formats=FORMATS) as image:
        return viewed(image)


def check_file(file: BinaryIO) -> None:
    read_image(file)


def viewed(image: Image.Image) -> Image.Image:
    image = ImageOps.exif_transpose(image)
    image = image.convert("L" if image.mode in ("1", "L") else "RGB")
    image.info.clear()
    return image


def from_array(pixels: NDArray[Any]) -> Image.Image:
    if pixels.dtype != np.uint8:
        pixels = (np.clip(pixels, 0, 1) * 255).round().astype(np.uint8)
    return viewed(Image.fromarray(pixels))


@contextmanager
def _decoding() -> Iterator[None]:
    try:
        yield
    except OSError:
        raise UnreadableImageError("the file is damaged") from None
