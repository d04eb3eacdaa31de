"""Image files and arrays, turned into the 8-bit picture that a viewer would show."""

import io
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError
from PIL.ImageFile import ImageFile

from fairtest.core.errors import InputError
from fairtest.data.dicom import has_tables, is_dicom, read_dicom
from fairtest.data.pixels import (
    TOO_LARGE,
    DeepImage,
    Extent,
    UnreadableImageError,
    refuse_size,
    scaled,
)

FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "WEBP", "GIF", "JPEG2000")
_TIFF_PHOTOMETRIC, _WHITE_IS_ZERO = 262, 0


def shown(deep: DeepImage, scale: Extent) -> Image.Image:
    pixels = scaled(deep.pixels, *scale.black_and_white)
    pixels = 255 - pixels if deep.inverted else pixels
    image = Image.fromarray(pixels if deep.alpha is None else np.dstack([pixels, deep.alpha]))
    image.info = {key: value for key, value in deep.info.items() if key != "transparency"}
    return viewed(image)


def from_object(source: object) -> Image.Image | DeepImage:
    if isinstance(source, Image.Image):
        return from_image(source)
    if hasattr(source, "__array__"):
        return from_array(np.asarray(source))
    raise InputError(
        f"A picture is a path, a PIL image or an array, not a {type(source).__name__}."
    )


def read_image(file: BinaryIO) -> Image.Image | DeepImage:
    with _decoding():
        if is_dicom(file):
            pixels, profile = read_dicom(file)
            scan = Image.fromarray(pixels)
            scan.info["icc_profile"] = profile
            return viewed(scan)
        image = _opened(file)
        return _deep_colour(image, file) if _has_deep_colour(image) else from_image(image)


def is_deep(file: BinaryIO) -> bool:
    """Whether `read_image` gives a DeepImage, going by the header alone."""
    with _decoding():
        if is_dicom(file):
            return False
        image = _opened(file)
        return image.mode.startswith(("I", "F")) or _has_deep_colour(image)


def is_remapped(file: BinaryIO) -> bool:
    """Whether it is a DICOM file with tables, or a grey or palette image with a profile."""
    with _decoding():
        if is_dicom(file):
            return has_tables(file)
        image = _opened(file)
        return image.mode not in ("RGB", "RGBA", "CMYK") and bool(image.info.get("icc_profile"))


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


def from_image(image: Image.Image) -> Image.Image | DeepImage:
    refuse_size(*image.size)
    if not image.mode.startswith(("I", "F")):
        return viewed(image)
    # Pillow's own conversion clips these to white, and inverts only 8-bit TIFFs.
    with _decoding():
        inverted = getattr(image, "tag_v2", {}).get(_TIFF_PHOTOMETRIC) == _WHITE_IS_ZERO
        info = {"icc_profile": image.info.get("icc_profile")}
        return DeepImage(np.asarray(ImageOps.exif_transpose(image)), inverted=inverted, info=info)


def viewed(image: Image.Image) -> Image.Image:
    """A new image: upright, in sRGB or grey, on white where it was transparent, no metadata."""
    with _decoding():
        image = ImageOps.exif_transpose(image)
        profile = image.info.get("icc_profile")
        mode = "L" if image.mode in ("1", "L", "LA", "La") else "RGB"
        if image.has_transparency_data:
            white = Image.new("RGBA", image.size, "white")
            image = Image.alpha_composite(white, image.convert("RGBA")).convert(mode)
        if profile:
            image = _in_srgb(image if image.mode == "CMYK" else image.convert(mode), profile)
        image = image.convert(mode)
        return Image.frombytes(mode, image.size, image.tobytes())


def from_array(pixels: NDArray[Any]) -> Image.Image | DeepImage:
    """From height x width, with up to four channels first or last."""
    if pixels.ndim == 3 and pixels.shape[2] > 4:
        pixels = np.moveaxis(pixels, 0, 2)
    if pixels.ndim == 3 and pixels.shape[2] == 1:
        pixels = pixels[:, :, 0]
    shaped = pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] <= 4)
    if not shaped or pixels.dtype.kind not in "biuf" or not pixels.size:
        raise UnreadableImageError("the array is not height x width, with at most 4 channels")
    refuse_size(*pixels.shape[:2])
    if pixels.dtype == np.uint8:
        return viewed(Image.fromarray(pixels))
    return _deep(pixels.copy(), {})


def _deep(pixels: NDArray[Any], info: dict[Any, Any]) -> DeepImage:
    if pixels.ndim == 2 or pixels.shape[2] == 3:
        return DeepImage(pixels, info=info)
    alpha = scaled(pixels[..., -1], *Extent.of(pixels[..., -1], spare=0).black_and_white)
    return DeepImage(pixels[..., :-1], alpha, info=info)


def _has_deep_colour(image: ImageFile) -> bool:
    return any(re.fullmatch("(RGBA?|LA);16[BLN]", _raw_mode(tile.args)) for tile in image.tile)


def _deep_colour(image: ImageFile, file: BinaryIO) -> DeepImage:
    """Pillow keeps each value's high byte. Told of the other byte order, it gives the low one."""
    if _raw_mode(image.tile[0].args) == "LA;16B":  # grey and alpha: four bytes, like RGBA
        image.tile = [tile._replace(args="RGBA") for tile in image.tile]
        return _deep(np.asarray(image).view(">u2").astype(np.uint16), image.info)
    high = np.asarray(image, dtype=np.uint16)
    file.seek(0)
    other = _opened(file)
    mode = _raw_mode(other.tile[0].args)
    order = mode[-1] if mode[-1] != "N" else sys.byteorder[0].upper()
    swapped = mode[:-1] + ("L" if order == "B" else "B")
    other.tile = [
        tile._replace(args=(swapped, *tile.args[1:]) if isinstance(tile.args, tuple) else swapped)
        for tile in other.tile
    ]
    return _deep(high << 8 | np.asarray(other), image.info)


def _raw_mode(arguments: object) -> str:
    return str(arguments[0] if isinstance(arguments, tuple) else arguments)


def _opened(file: BinaryIO) -> ImageFile:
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
