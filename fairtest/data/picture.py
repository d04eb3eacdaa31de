"""What a model is shown of a row. An image is read only when it is needed."""

from __future__ import annotations

import hashlib
import io
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import or_
from pathlib import Path
from typing import cast

from PIL import Image

from fairtest.data.dicom import declares_burned_in_text
from fairtest.data.images import check_file, from_object, is_deep, is_remapped, read_image, shown
from fairtest.data.pixels import DeepImage, Extent, UnreadableImageError


class Picture:
    """An image that is read only when asked for. Its repr shows no file name.

    Hashable, and equal to another picture of the same content.
    """

    def __init__(self, source: object, *, _scale: Scale | None = None) -> None:
        """`source` is a path, a PIL image, an array of pixels, or the bytes of an image file."""
        self._source: Path | bytes | Image.Image | DeepImage
        self._scale = _scale
        if isinstance(source, dict):  # as Hugging Face data sets store images
            source = source.get("bytes") or source.get("path")
        if isinstance(source, Picture):
            self._source, self._scale = source._source, _scale or source._scale
        elif isinstance(source, str | os.PathLike):
            self._source = Path(source)
        elif isinstance(source, bytes):
            self._source = source
        else:
            self._source = from_object(source)

    @cached_property
    def digest(self) -> str:
        """A hash of what is shown, computed once."""
        if not isinstance(self._source, Path | bytes):
            image = self.load()
            return hashlib.sha256(
                f"{image.mode}{image.size}".encode() + image.tobytes()
            ).hexdigest()
        with _opened(self._source) as file:
            content = file.read()
        # Caches hold outputs for these files as they were shown without their tables.
        with suppress(UnreadableImageError):
            content += b"remapped" * is_remapped(io.BytesIO(content))
        if deep := self._deep():
            scale = self._scale_of(deep).black_and_white
            # Cached outputs of a file alone were made on the scale that its brightest pixel gives.
            alone = Extent.of(deep.pixels, spare=0).black_and_white
            if scale != (alone if deep.pixels.ndim == 2 else (0, 2**16 - 1)):
                content += repr(scale).encode()
        return hashlib.sha256(content).hexdigest()

    @cached_property
    def has_burned_in_text(self) -> bool:
        """Whether a DICOM file says that its pixels show who the patient is."""
        if not isinstance(self._source, Path | bytes):
            return False
        with _opened(self._source) as file:
            return declares_burned_in_text(file)

    def load(self) -> Image.Image:
        """The picture a viewer would show: 8-bit, mode L or RGB, upright, without metadata."""
        image = self._read()
        return shown(image, self._scale_of(image)) if isinstance(image, DeepImage) else image

    def check(self) -> None:
        """Raise if `load` would, at less cost."""
        if isinstance(self._source, Path | bytes):
            with _opened(self._source) as file:
                check_file(file)
        _ = self._extent

    @cached_property
    def _extent(self) -> Extent | None:
        deep = self._deep()
        return Extent.of(deep.pixels) if deep else None

    def _read(self) -> Image.Image | DeepImage:
        if not isinstance(self._source, Path | bytes):
            return self._source if isinstance(self._source, DeepImage) else self._source.copy()
        with _opened(self._source) as file:
            return read_image(file)

    def _deep(self) -> DeepImage | None:
        if not isinstance(self._source, Path | bytes):
            return self._source if isinstance(self._source, DeepImage) else None
        with _opened(self._source) as file:
            try:
                if not is_deep(file):
                    return None
            except UnreadableImageError:
                return None  # `check` says why
        return cast(DeepImage, self._read())

    def _scale_of(self, image: DeepImage) -> Extent:
        return (self._scale and self._scale.extent) or Extent.of(image.pixels)

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Picture) and self.digest == other.digest)

    def __hash__(self) -> int:
        return hash(self.digest)

    def __repr__(self) -> str:
        return "<picture>"


class Scale:
    """One scale for a dataset's images of more than 8 bits, so that equal values look equal."""

    def __init__(self) -> None:
        self.columns: list[Callable[[], Iterable[Picture]]] = []
        """Each gives a table's pictures. They are read only once such an image is shown."""

    @cached_property
    def extent(self) -> Extent | None:
        extents = []
        for picture in (picture for column in self.columns for picture in column()):
            with suppress(UnreadableImageError):  # reported where its row is used
                extents.append(picture._extent)
        found = [extent for extent in extents if extent]
        return reduce(or_, found) if found else None


@dataclass(frozen=True, repr=False)
class PictureWithText:
    """A row's image and its text, where the config names both."""

    picture: Picture
    text: str

    def __repr__(self) -> str:
        return "<picture with text>"


@dataclass(frozen=True, repr=False)
class Views:
    """A row's images, where the config names several columns, and its text if it has one."""

    pictures: dict[str, Picture | None]
    """By column, in the config's order. None is an absent view."""
    text: str = ""

    def __hash__(self) -> int:
        return hash((*self.pictures.values(), self.text))

    def __repr__(self) -> str:
        return "<views>"


Item = Picture | str | PictureWithText | Views
"""What a model is shown of one row."""


def parts_of(item: Item) -> tuple[Picture | str, ...]:
    """The images and the text that an item has, the images first."""
    if isinstance(item, Views):
        return tuple(part for part in (*item.pictures.values(), item.text) if part)
    return (item.picture, item.text) if isinstance(item, PictureWithText) else (item,)


def item_digest(item: Item) -> str:
    """A hash of an item's content."""
    if isinstance(item, Picture):
        return item.digest
    if isinstance(item, Views):
        views = [f"{name}={each and each.digest}" for name, each in item.pictures.items()]
        return item_digest(repr(("views", views, item.text)))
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
