"""Pictures as they are sent: resized, and encoded afresh so that only pixels leave."""

import zlib
from base64 import b64encode
from dataclasses import dataclass
from functools import lru_cache
from io import BytesIO

from PIL import Image

from fairtest.data import Picture

# Larger pictures go as JPEG, or 80 demonstrations would not fit in one request.
LARGEST_LOSSLESS_BYTES = 256 * 256 * 3
JPEG_QUALITY = 92
PICTURES_KEPT_IN_MEMORY = 2048


@dataclass(frozen=True, repr=False)
class Encoded:
    data: bytes
    media_type: str
    width: int
    height: int

    @property
    def base64(self) -> str:
        return b64encode(self.data).decode()


@dataclass(frozen=True)
class Footprint:
    """What an encoded picture takes up in a request."""

    size: int
    width: int
    height: int


def encode(picture: Picture, longest_side: int) -> Encoded:
    """The picture with its aspect kept, never enlarged, and without metadata."""
    image = picture.load()
    image.thumbnail((longest_side, longest_side), Image.Resampling.LANCZOS)
    image.info = {}
    file = BytesIO()
    if image.width * image.height * len(image.getbands()) <= LARGEST_LOSSLESS_BYTES:
        # On photographs this is about as small as the default, in a third of the time.
        image.save(file, "PNG", compress_type=zlib.Z_RLE)
        return Encoded(file.getvalue(), "image/png", *image.size)
    image.save(file, "JPEG", quality=JPEG_QUALITY, subsampling=0)
    return Encoded(file.getvalue(), "image/jpeg", *image.size)


class Encoder:
    """Encodes a picture once, however many prompts show it."""

    def __init__(self, longest_side: int) -> None:
        self._footprints: dict[str, Footprint] = {}
        self.encoded = lru_cache(PICTURES_KEPT_IN_MEMORY)(
            lambda picture: encode(picture, longest_side)
        )

    def has_measured(self, picture: Picture) -> bool:
        return picture.digest in self._footprints

    def footprint(self, picture: Picture) -> Footprint:
        if not self.has_measured(picture):
            image = self.encoded(picture)
            size_in_base64 = -(-len(image.data) // 3) * 4
            self._footprints[picture.digest] = Footprint(size_in_base64, image.width, image.height)
        return self._footprints[picture.digest]
