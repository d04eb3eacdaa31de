"""Image files and arrays, turned into the 8-bit picture that a viewer would show."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from fairtest.data.dicom import is_dicom, read_dicom
from fairtest.data.pixels import TOO_LARGE, UnreadableImageError, eight_bit, refuse_size
from fairtest.errors import InputError

FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "WEBP", "GIF", "JPEG2000")
_TIFF_PHOTOMETRIC, _WHITE_IS_ZERO = 262, 0


def read_image(file: BinaryIO) -> Image.Image:
    with _decoding():
        if is_dicom(file):
            return Image.fromarray(read_dicom(file))
        return viewed(_opened(file))


def check_file(file: BinaryIO) -> None:
    """Raise if the file cannot be read, without decoding all its pixels where that can be told."""
    with _decoding():
        if is_dicom(file):
            read_dicom(file)
            return
        image = _opened(file)
        if image.format == "PNG":
            image.verify()
        else:
            image.draft(None, (64, 64))
            image.load()


def viewed(image: Image.Image) -> Image.Image:
    """A new image: upright, in sRGB or grey, on white where it was transparent, no metadata."""
    refuse_size(*image.size)
    with _decoding():
        inverted = getattr(image, "tag_v2", {}).get(_TIFF_PHOTOMETRIC) == _WHITE_IS_ZERO
        image = ImageOps.exif_transpose(image)
        profile = image.info.get("icc_profile")
        if image.mode.startswith(("I", "F")):
            # Pillow's own conversion clips these to white, and inverts only 8-bit TIFFs.
            pixels = eight_bit(np.asarray(image))
            return Image.fromarray(255 - pixels if inverted else pixels)
        mode = "L" if image.mode in ("1", "L", "LA", "La") else "RGB"
        if image.has_transparency_data:
            white = Image.new("RGBA", image.size, "white")
            image = Image.alpha_composite(white, image.convert("RGBA")).convert(mode)
        if profile and image.mode in ("RGB", "CMYK"):
            image = _in_srgb(image, profile)
        image = image.convert(mode)
        return Image.frombytes(mode, image.size, image.tobytes())


def from_array(pixels: NDArray[Any]) -> Image.Image:
    """From height x width, with up to four channels first or last."""
    if pixels.ndim == 3 and pixels.shape[2] > 4:
        pixels = np.moveaxis(pixels, 0, 2)
    if pixels.ndim == 3 and pixels.shape[2] == 1:
        pixels = pixels[:, :, 0]
    shaped = pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] <= 4)
    if not shaped or pixels.dtype.kind not in "biuf" or not pixels.size:
        raise UnreadableImageError("the array is not height x width, with at most 4 channels")
    return viewed(Image.fromarray(eight_bit(pixels)))


def _opened(file: BinaryIO) -> Image.Image:
    image = Image.open(file, formats=FORMATS)
    size = image.size
    refuse_size(*size)
    # The second picture in a camera's JPEG, or a smaller one in a TIFF, is a preview.
    if image.format != "MPO" and getattr(image, "n_frames", 1) > 1:
        image.seek(1)
        if image.size == size:
            raise UnreadableImageError("the file holds several frames, and a row takes one")
        image.seek(0)
    return image


def _in_srgb(image: Image.Image, profile: bytes) -> Image.Image:
    """Phones save wide-gamut colour. Read as sRGB, it would shift skin tones."""
    from PIL import ImageCms

    try:
        own, srgb = ImageCms.getOpenProfile(io.BytesIO(profile)), ImageCms.createProfile("sRGB")
        return ImageCms.profileToProfile(image, own, srgb, outputMode="RGB") or image
    except ImageCms.PyCMSError:
        return image  # viewers ignore a broken profile too


@contextmanager
def _decoding() -> Iterator[None]:
    """Decoders raise errors of many kinds, and their messages may name the file."""
    try:
        yield
    except InputError:
        raise
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise UnreadableImageError(TOO_LARGE) from None
    except UnidentifiedImageError:
        raise UnreadableImageError("the file is not a PNG, JPEG, TIFF or DICOM image") from None
    except Exception:
        raise UnreadableImageError("the file is damaged or incomplete") from None
