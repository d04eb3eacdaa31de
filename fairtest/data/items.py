"""The columns that models are shown: images or texts."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy
from numpy.typing import NDArray

from fairtest.core.errors import InputError
from fairtest.data.column import TEXT, InputColumn, distinct, typed_text
from fairtest.data.picture import Picture, Scale, Views
from fairtest.data.pixels import UnreadableImageError
from fairtest.data.spelling import NO_VALUE

MOST_BAD_ROWS_LISTED = 200


class Items:
    """Each distinct image or text of a column, made and checked once."""

    def __init__(
        self,
        column: InputColumn,
        folders: list[Path] | None,
        scale: Scale | None = None,
        *,
        is_view: bool = False,
    ) -> None:
        """`folders` are where relative image paths may start; None for a column of text."""
        self.column = column
        self.are_images = folders is not None
        self.in_memory = self.are_images and column.holds_objects
        self._folders = folders or []
        self._items: dict[int, Picture | str] = {}
        self._problems: dict[int, str | None] = {}
        self._scale, self._is_view = scale, is_view
        if scale and self.are_images:
            scale.columns.append(self._pictures)

    def __repr__(self) -> str:
        return "<items>"

    @property
    def codes(self) -> NDArray[np.intp]:
        """Per row, an index into `keys`."""
        return self._distinct[0]

    @property
    def keys(self) -> "pd.Series[str]":
        """The distinct paths, texts or digests, sorted."""
        return self._distinct[1]

    def get(self, rows: NDArray[np.intp]) -> list[Picture | str]:
        return [self._item(code) for code in self.codes[rows].tolist()]

    def check(self, rows: NDArray[np.intp]) -> None:
        """Raise one error for all of `rows` that cannot be shown to a model."""
        codes = np.unique(self.codes[rows]).tolist()
        new = {code: self._item(code) for code in codes if code not in self._problems}
        with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
            apply = pool.map if self.are_images and not self.in_memory else map
            self._problems.update(zip(new, apply(_problem, new.values()), strict=True))
        self._refuse(rows, {code: self._problems[code] for code in codes})

    def paths(self, rows: NDArray[np.intp]) -> list[Path]:
        folder = self.folder.absolute()
        return [folder / self._key_list[code] for code in self.codes[rows].tolist()]

    def check_paths(self, rows: NDArray[np.intp]) -> None:
        """Raise one error for all of `rows` that name nothing."""
        names = {code: self._key_list[code] for code in np.unique(self.codes[rows]).tolist()}
        lost = [code for code, name in names.items() if not (name and _exists(self.folder / name))]
        self._refuse(rows, dict.fromkeys(lost, "the file is missing"))

    def _refuse(self, rows: NDArray[np.intp], problems: dict[int, str | None]) -> None:
        by_problem: dict[str, list[int]] = {}
        for code, problem in problems.items():
            if problem:
                by_problem.setdefault(problem, []).append(code)
        if not by_problem:
            return
        found = " ".join(
            f"In {self.column.rows(rows[np.isin(self.codes[rows], bad)], MOST_BAD_ROWS_LISTED)}, "
            f"{problem}."
            for problem, bad in by_problem.items()
        )
        fix = "Mend these, or take their rows out of the table."
        if self.are_images and not self.in_memory:
            fix += f" Paths start at {self.folder}; `image_folder` under [dataset] changes that."
        raise InputError(f"The {self.column} cannot be shown to a model. {found} {fix}")

    def also_in(self, other: "Items | ViewItems") -> NDArray[np.bool_]:
        """The rows whose image is one of `other` too, by whatever path each table reaches it."""
        theirs = set(other.places()) - {""}
        return np.array([place in theirs for place in self.places()])[self.codes]

    def places(self) -> list[str]:
        """For each of `keys`, its whole path or its digest; "" for a blank."""
        start = Path() if self.in_memory else self.folder.absolute()
        return [
            "" if key.lower() in NO_VALUE else os.path.normpath(start / key)
            for key in self._key_list
        ]

    @cached_property
    def folder(self) -> Path:
        """The first of the possible folders that holds any of a sample of the files."""
        sample = self.keys.iloc[:: max(1, len(self.keys) // 50)].tolist()
        for folder in self._folders:
            if any(name and _exists(folder / name) for name in sample):
                return folder
        return self._folders[0]

    def _pictures(self) -> list[Picture]:
        items = map(self._item, range(len(self.keys)))
        return [item for item in items if isinstance(item, Picture)]

    def _item(self, code: int) -> Picture | str:
        if code not in self._items:
            key = self._key_list[code]
            self._items[code] = (
                Picture(self.folder / key, _scale=self._scale) if self.are_images and key else key
            )
        return self._items[code]

    @cached_property
    def _key_list(self) -> list[str]:
        return self.keys.tolist()

    @cached_property
    def _distinct(self) -> "tuple[NDArray[np.intp], pd.Series[str]]":
        if self.in_memory:
            return self._distinct_pictures()
        if not self.are_images:
            return self.column.codes, self.column.texts
        paths = self.column.texts.str.replace("\\", "/").str.replace(r"^(\./)+", "", regex=True)
        if (paths == self.column.texts).all():
            return self.column.codes, self.column.texts
        codes, keys = distinct(paths)
        return codes[self.column.codes], keys

    def _distinct_pictures(self) -> "tuple[NDArray[np.intp], pd.Series[str]]":
        pictures: list[tuple[str, Picture | str]] = []
        bad = []
        for row, cell in enumerate(self.column.cells):
            if self._is_view and pd.api.types.is_scalar(cell) and not typed_text(cell):
                pictures.append(("", ""))
                continue
            try:
                picture = cell if isinstance(cell, Picture) else Picture(cell)
                pictures.append((picture.digest, Picture(picture, _scale=self._scale)))
            except InputError:
                bad.append(row)
        if bad:
            raise InputError(
                f"The {self.column} has no image in {self.column.rows(np.array(bad))}. "
                "Give each row a path, a PIL image or an array of pixels."
            )
        codes, keys = distinct(pd.Series([key for key, _ in pictures], dtype=TEXT))
        self._items = dict(zip(codes.tolist(), (picture for _, picture in pictures), strict=True))
        return codes, keys


class ViewItems:
    """Several columns of images for each row, in which a blank is an absent view."""

    are_images = True

    def __init__(self, views: dict[str, Items]) -> None:
        self._views = views
        self.in_memory = any(each.in_memory for each in views.values())
        self.present = {
            name: ~each.keys.str.lower().isin(NO_VALUE).to_numpy(bool)[each.codes]
            for name, each in views.items()
        }

    def __repr__(self) -> str:
        return "<items>"

    @property
    def codes(self) -> NDArray[np.intp]:
        """Per row, an index into `keys`. Rows that share any image have the same."""
        return self._distinct[0]

    @property
    def keys(self) -> "pd.Series[str]":
        return self._distinct[1]

    def get(self, rows: NDArray[np.intp]) -> list[Views]:
        return [
            Views(dict(zip(self._views, row, strict=True))) for row in self._by_row(Items.get, rows)
        ]

    def paths(self, rows: NDArray[np.intp]) -> list[list[Path | None]]:
        return self._by_row(Items.paths, rows)

    def check(self, rows: NDArray[np.intp]) -> None:
        self._check(Items.check, rows)

    def check_paths(self, rows: NDArray[np.intp]) -> None:
        self._check(Items.check_paths, rows)

    def also_in(self, other: "Items | ViewItems") -> NDArray[np.bool_]:
        return np.asarray(np.any([each.also_in(other) for each in self._views.values()], axis=0))

    def places(self) -> list[str]:
        return [place for each in self._views.values() for place in each.places()]

    def _by_row(
        self, read: Callable[[Items, NDArray[np.intp]], list[Any]], rows: NDArray[np.intp]
    ) -> list[list[Any]]:
        columns = []
        for name, each in self._views.items():
            found = iter(read(each, rows[self.present[name][rows]]))
            columns.append([next(found) if there else None for there in self.present[name][rows]])
        return [list(row) for row in zip(*columns, strict=True)]

    def _check(
        self, check: Callable[[Items, NDArray[np.intp]], None], rows: NDArray[np.intp]
    ) -> None:
        """Raise one error for all the views."""
        problems = []
        for name, each in self._views.items():
            try:
                check(each, rows[self.present[name][rows]])
            except InputError as error:
                problems.append(str(error))
        if len(bare := rows[~np.any([*self.present.values()], axis=0)[rows]]):
            problems.append(
                f"In {each.column.table}, every view ({', '.join(self._views)}) is blank in "
                f"{each.column.rows(bare)}. Give each an image, or take the rows out of the table."
            )
        if problems:
            raise InputError(" ".join(problems))

    @cached_property
    def _distinct(self) -> "tuple[NDArray[np.intp], pd.Series[str]]":
        cells = np.column_stack([each.keys.to_numpy()[each.codes] for each in self._views.values()])
        rows, views = np.nonzero(np.column_stack([*self.present.values()]))
        images = len(cells) + pd.factorize(cells[rows, views])[0]
        size = images.max(initial=len(cells) - 1) + 1
        links = scipy.sparse.coo_array((np.ones(len(rows)), (rows, images)), shape=(size, size))
        linked = scipy.sparse.csgraph.connected_components(links, directed=False)[1][: len(cells)]
        names = pd.Series(["\n".join(row) for row in cells], dtype=TEXT)
        codes, keys = distinct(names)
        # The first name among linked rows, so that the order of the rows plays no part.
        return distinct(keys.iloc[pd.Series(codes).groupby(linked).transform("min").to_numpy()])


def _exists(path: Path) -> bool:
    return os.path.exists(path)  # noqa: PTH110 (never raises)


def _problem(item: Picture | str) -> str | None:
    if isinstance(item, str):
        return None if item else "the cell is blank"
    try:
        item.check()
    except UnreadableImageError as error:
        return error.problem
    return None
