"""How large an input may be. Each is refused before it is unpacked into memory."""

from fairtest.core.errors import InputError

MOST_ROWS = 10_000_000
MOST_COLUMNS = 40_000
MOST_FEATURES = 32_768
MOST_SHEET_CELLS = 20_000_000
MOST_BYTES = 4_000_000_000
MOST_EXPANSION = 200
ALWAYS_UNPACKED = 100_000_000
ALWAYS_UNPACKED_PARQUET = 1_000_000_000
"""More, since Parquet packs a column of few values to almost nothing."""


def refuse_shape(rows: int, columns: int, name: str) -> None:
    for count, most, what in ((rows, MOST_ROWS, "rows"), (columns, MOST_COLUMNS, "columns")):
        if count > most:
            raise InputError(
                f"{name} has {count:,} {what}, and the limit is {most:,}. Save only the {what} "
                "that the audit needs."
            )


def refuse_size(packed: int, unpacked: int, name: str, always: int | None = None) -> None:
    """`always` is the size up to which any file is unpacked."""
    always = always or ALWAYS_UNPACKED
    if unpacked > MOST_BYTES:
        raise InputError(
            f"{name} holds more than {MOST_BYTES // 10**9} GB, which is the limit. Save only what "
            "the audit needs, and embeddings as a .npy file, which is not read into memory."
        )
    if unpacked > max(always, MOST_EXPANSION * packed):
        raise InputError(
            f"{name} unpacks to more than {MOST_EXPANSION} times its size, which is the limit "
            f"beyond {always // 10**6:,} MB. If it is sound, save it uncompressed, or only the "
            "columns that the audit needs."
        )
