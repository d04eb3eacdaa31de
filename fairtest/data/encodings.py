"""Text files in any usual encoding, turned into UTF-8."""

import codecs
import re

from fairtest.errors import InputError

_MARKS = [
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
]
_SAMPLE_BYTES = 1 << 16


def as_utf8(data: bytes, name: str) -> tuple[bytes, list[str]]:
    """The text with \\n for line ends and no byte-order mark, and a note if it took a guess."""
    notes = []
    try:
        if wide := _wide_encoding(data):
            data = data.decode(wide).encode()
        elif re.search(rb"[\x00-\x08]", data[:_SAMPLE_BYTES].rstrip(b"\0")):
            raise InputError(
                f"{name} is not a table that fairtest reads. Save it as CSV, TSV, JSON Lines, "
                "Parquet or xlsx; of compressed files, only gzip is read."
            )
        elif not data.isascii() and not _is_utf8(data):
            encoding = _legacy_encoding(data)
            # Line by line, since rows may have been added by a program that writes UTF-8.
            lines = data.splitlines(keepends=True)
            data = b"".join(li if _is_utf8(li) else li.decode(encoding).encode() for li in lines)
            notes.append(
                f"The table is not in UTF-8 and was read as {encoding}. If names look wrong, "
                "save it as UTF-8."
            )
    except UnicodeError:
        raise InputError(f"The text of {name} cannot be decoded. Save it again as UTF-8.") from None
    data = data.replace(codecs.BOM_UTF8, b"").rstrip(b"\0\x1a")
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n"), notes


def _wide_encoding(data: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    even, odd = data[0:16:2], data[1:16:2]
    if odd and not any(odd) and all(even):
        return "utf-16-le"
    return "utf-16-be" if odd and not any(even) and all(odd) else None


def _is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True


def _legacy_encoding(data: bytes) -> str:
    """Windows' Western code page, unless whole words lie outside ASCII, as in other scripts."""
    foreign = [line for line in data.splitlines() if not line.isascii() and not _is_utf8(line)]
    sample = b"\n".join(foreign)[:_SAMPLE_BYTES]
    if not re.search(rb"[\x80-\xff]{4}|[\x81\x8d\x8f\x90\x9d]", sample):
        return "cp1252"
    from charset_normalizer import from_bytes

    guess = from_bytes(sample).best()
    return guess.encoding if guess else "cp1252"
