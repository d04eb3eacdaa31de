"""When two spellings mean the same value."""

import math
import re
import unicodedata
from collections.abc import Iterable

import tomlkit

from fairtest.config.dataset import Value

# With the words that spreadsheets write for TRUE and FALSE in other languages.
TRUE_WORDS = {"1", "true", "yes", "y", "wahr", "vrai", "verdadero", "vero", "waar", "verdadeiro"}
FALSE_WORDS = {"0", "false", "no", "n", "falsch", "faux", "falso", "onwaar"}
NO_VALUE = {"", "missing", "na", "n/a", "#n/a", "nan", "null", "none", "unknown", "-", "?", "."}


def spelling(value: Value) -> str:
    """What is left of a value without case, spacing and a whole number's ".0". 012 is not 12."""
    text = " ".join(unicodedata.normalize("NFKC", str(value)).casefold().split())
    whole = r"^([-+]?\d+)(\.0+|,00?|([.,]0+)?e\+00)$"  # numpy.savetxt writes 1.000e+00
    return re.sub(whole, r"\1", text.replace("\N{MINUS SIGN}", "-"))


def yes_or_no(value: Value) -> bool | None:
    """What a value such as 1, 0.0, TRUE or n says; None for any other."""
    word = spelling(value)
    return True if word in TRUE_WORDS else False if word in FALSE_WORDS else None


def means(text: str, value: Value) -> bool:
    """Whether a cell is a value of the config, however it is spelt."""
    if spelling(text) == spelling(value):
        return True
    return yes_or_no(value) is not None and yes_or_no(value) == yes_or_no(text)


def fits(text: str, patterns: Iterable[Value]) -> bool:
    """Whether a cell is one of `patterns`, in which * stands for any text. Only "" fits a blank."""
    return any(
        means(text, pattern) or (text != "" and _fits_wildcard(text, pattern))
        for pattern in patterns
    )


def unmatched(patterns: Iterable[Value], texts: Iterable[str]) -> list[Value]:
    """The patterns that none of `texts` fits."""
    left = list(patterns)
    for text in texts:
        if not left:
            break
        left = [pattern for pattern in left if not fits(text, [pattern])]
    return left


def as_number(value: Value) -> float:
    """The number that one value spells, or NaN."""
    text = spelling(value)
    return float(text) if re.fullmatch(r"[-+]?[0-9]{1,15}(\.[0-9]+)?", text) else math.nan


def in_order(texts: Iterable[str]) -> list[str]:
    """One spelling of each value but the blank: numbers by size, then words by the alphabet."""
    spelt: dict[str, str] = {}
    for text in filter(None, texts):
        spelt.setdefault(spelling(text), text)
    numbers = sorted((key for key in spelt if not math.isnan(as_number(key))), key=as_number)
    return numbers + sorted((spelt[key] for key in spelt.keys() - numbers), key=natural_order)


def natural_order(text: str) -> tuple[list[tuple[int, str]], str]:
    """Site 2 before site 10."""
    parts = re.split(r"([0-9]{1,18})", text.casefold())
    return [(int(part), "") if odd % 2 else (0, part) for odd, part in enumerate(parts)], text


def words(name: str) -> list[str]:
    """The words of a header, in lower case: "PatientAge_2" has patient, age and 2."""
    found = re.findall(r"[^\W\d_]+|\d+(?:\.\d+)?", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))
    return [word.casefold().removesuffix(".0") for word in found]


def toml_key(name: str) -> str:
    """A name as a line of the config would have it."""
    return tomlkit.key(name).as_string()


def header_spelling(name: object) -> str:
    """A column's name without case, spaces and underscores."""
    return re.sub(r"[\s_]+", "", spelling(str(name)))


def _fits_wildcard(text: str, pattern: Value) -> bool:
    parts = spelling(pattern).split("*")
    return len(parts) > 1 and bool(re.fullmatch(".*".join(map(re.escape, parts)), spelling(text)))
