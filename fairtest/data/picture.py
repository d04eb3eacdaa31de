"""An image that is read only when it is needed."""

import hashlib
import io
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image

from fairtest.data.dicom import declares_burned_in_text
from fairtest.data.images import check_file, from_array, read_image, viewed
from fairtest.data.pixels import UnreadableImageError
from fairtest.errors import InputError


class Picture:
    """An image that is read only when asked for. Its repr shows no file name.

    Hashable, and equal to another picture of the same content.
    """

    def __init__(self, source: object) -> None:
        """`source` is a path, a PIL image, an array of pixels, or the bytes of an image file."""
        self._source: Path | bytes | Image.Image
        if isinstance(source, dict):  # as Hugging Face data sets store images
            source = source.get("bytes") or source.get("path")
        if isinstance(source, Picture):
            self._source = source._source
        elif isinstance(source, str | os.PathLike):
            self._source = Path(source)
        elif isinstance(source, bytes):
            self._source = source
        elif isinstance(source, Image.Image):
            self._source = viewed(source)
        elif hasattr(source, "__array__"):
            self._source = from_array(np.asarray(source))
        else:
            raise InputError(
                f"A picture is a path, a PIL image or an array, not a {type(source).__name__}."
            )

    @cached_property
    def digest(self) -> str:
        """A hash of the content, computed once."""
        source = self._source
        if isinstance(source, Image.Image):
            shape = f"{source.mode}{source.size}".encode()
            return hashlib.sha256(shape + source.tobytes()).hexdigest()
        with _opened(source) as file:
            return hashlib.sha256(file.read()).hexdigest()

    @cached_property
    def has_burned_in_text(self) -> bool:
        """Whether a DICOM file says that its pixels show who the patient is."""
        if isinstance(self._source, Image.Image):
            return False
        with _opened(self._source) as file:
            return declares_burned_in_text(file)

    def load(self) -> Image.Image:
        """The picture a viewer would show: 8-bit, mode L or RGB, upright, without metadata."""
        if isinstance(self._source, Image.Image):
            return self._source.copy()
        with _opened(self._source) as file:
            return read_image(file)

    def check(self) -> None:
        """Raise if `load` would, at less cost."""
        if not isinstance(self._source, Image.Image):
            with _opened(self._source) as file:
                check_file(file)

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Picture) and self.digest == other.digest)

    def __hash__(self) -> int:
        return hash(self.digest)

    def __repr__(self) -> str:
        return "<picture>"


@dataclass(frozen=True, repr=False)
class PictureWithText:
    """A row's image and its text, where the config names both."""

    picture: Picture
    text: str

    def __repr__(self) -> str:
        return "<picture with text>"


Item = Picture | str | PictureWithText
"""What a model is shown of one row."""


def parts_of(item: Item) -> tuple[Picture | str, ...]:
    """The image and the text that an item has, the image first."""
    return (item.picture, item.text) if isinstance(item, PictureWithText) else (item,)


def item_digest(item: Item) -> str:
    """A hash of an item's content."""
    if isinstance(item, Picture):
        return item.digest
    start = b"text\0" if isinstance(item, str) else item.picture.digest.encode()
    text = item if isinstance(item, str) else item.text
    return hashlib.sha256(start + text.encode(errors="surrogatepass")).hexdigest()


def path_digest(path: Path) -> str:
    """A hash of a file's content, or of the files in a folder, such as a DICOM series."""
    total = hashlib.sha256()
    for each in sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]:
        with _opened(each) as file:
            total.update(os.fsencode(each.relative_to(path)))
            total.update(hashlib.file_digest(file, "sha256").digest())
    return total.hexdigest()


def _opened(source: Path | bytes) -> io.BytesIO | io.BufferedReader:
    if isinstance(source, bytes):
        return io.BytesIO(source)
    try:
        return source.open("rb")
    except (FileNotFoundError, NotADirectoryError, ValueError):
        raise UnreadableImageError("the file is missing") from None
    except OSError as error:
        raise UnreadableImageError(f"the file cannot be opened ({error.strerror})") from None
