"""Files into frames."""

from pathlib import Path

import pandas as pd

from fairtest.data.column import TEXT
from fairtest.errors import InputError


def read_file(path: Path) -> tuple[pd.DataFrame, list[str], str | None]:
    try:
        if path.suffix == ".parquet":
            return pd.read_parquet(path), [], None
        if path.suffix == ".xlsx":
            return pd.read_excel(path, engine="calamine"), [], None
        return pd.read_csv(path, dtype=TEXT, keep_default_na=False), [], ","
    except OSError as error:
        raise InputError(f"Cannot read the table {path}: {error.strerror}.") from None
