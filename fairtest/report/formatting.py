"""Keys, numbers and names as a reader should see them."""

import re
from datetime import UTC, datetime
from functools import cache

from fairtest.core.check import CHECKS
from fairtest.core.measurement import Measurement, OperatingPoint
from fairtest.core.phrases import counted, quoted
from fairtest.core.stored import Cell

UNDEFINED = "undefined"
SMALLEST_P = 0.001
RELATIVE = "_relative"
OVERALL = "overall_"
_QUOTED_OR_CODE = re.compile(r'"[^"]*"|`([\w\[-][\w .=/\[\]"-]*)`')

HEADINGS = {
    "fn": "Missed (FN)",
    "fp": "False alarms (FP)",
    "p_patients": "Adjusted p, by patient",
    "p_rows": "Adjusted p, by row",
    "pool_rows": "Demonstration pool",
    "statistic": "KS statistic",
    "tn": "Cleared (TN)",
    "tp": "Found (TP)",
}
"""For values that are no check's metric. A metric's heading is in the registry."""
SPELLINGS = {word.lower(): word for word in ["AUC", "F1", "FPR", "KS", "PCA", "TPR"]}
SPELLINGS["tsne"] = "t-SNE"


def prompt_of(found: Measurement) -> str:
    """The prompt that it was measured under. Empty if no model was prompted."""
    if found.prompt is None:
        return ""
    template, examples = found.prompt.template, found.prompt.examples
    wording = f"template {template[:8]}" if template else "no template"
    if examples is None:
        return f"{wording}, drawn examples"
    noun = "retrieved example" if found.prompt.retrieved else "fixed example"
    return f"{wording}, {counted(examples, noun) if examples else 'no examples'}"


def threshold_of(point: OperatingPoint) -> str:
    if point.by_group:
        return " / ".join(f"{quoted(name)} {x:.4g}" for name, x in point.by_group.items())
    return "none" if point.threshold is None else f"{point.threshold:.4g}"


@cache
def heading(key: str) -> str:
    """`target_fpr` as "Target FPR"."""
    metrics = {c.metric: c.metric_title for c in CHECKS.values() if c.builtin and c.metric_title}
    if known := metrics.get(key) or HEADINGS.get(key):
        return known
    if key.endswith(RELATIVE):
        return f"{heading(key.removesuffix(RELATIVE))} against the mean"
    if key.startswith(OVERALL):
        return f"{heading(key.removeprefix(OVERALL))}, all patients"
    if not re.fullmatch(r"[a-z0-9_]+", key):
        return key
    words = " ".join(SPELLINGS.get(word, word) for word in key.split("_"))
    return words if words.startswith("t-SNE") else capitalised(words)


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def in_sentence(title: str) -> str:
    """A heading as it reads after other words. AUC and Youden J keep their capitals."""
    first, *rest = title.split(" ")
    is_name = not first[1:].islower() or any(word.istitle() for word in rest)
    return title if is_name else title[:1].lower() + title[1:]


def rounded(value: Cell, key: str = "") -> str:
    """A measured value, rounded for reading. `key` is the name that it is stored under."""
    if not isinstance(value, float) or key == "threshold":
        return exact(value)
    if key in ("p_rows", "p_patients"):
        return f"<{SMALLEST_P}" if value < SMALLEST_P else f"{value:.3f}"
    if key.endswith(RELATIVE):
        return f"{value:+z.1%}"
    if key == "slope":
        return f"{value:z.4f}"  # per demonstration, it is small
    decimals = 0 if abs(value) >= 1000 else 1 if abs(value) >= 10 else 2 if abs(value) > 1 else 3
    return f"{value:z,.{decimals}f}"


def number(value: Cell) -> float | None:
    """The cell, if it holds a number."""
    return value if isinstance(value, int | float) and not isinstance(value, bool) else None


def exact(value: Cell) -> str:
    """A count, a name or a setting, as it was given."""
    if value is None:
        return UNDEFINED
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, float):
        return f"{value:.8g}"
    return "; ".join(value) if isinstance(value, list) else value


def moment(time: datetime) -> str:
    if time.tzinfo:
        time = time.astimezone(UTC)
    return f"{time.day} {time:%B %Y, %H:%M %Z}".strip()


def short_commit(commit: str) -> str:
    return commit[:12] + (" with uncommitted changes" if commit.endswith("-dirty") else "")


def joined(*names: str | None) -> str:
    return " · ".join(name for name in names if name)


def stopped(text: str) -> str:
    """With a full stop, unless it has an ending of its own."""
    return text if text.endswith((".", "?", "!")) else f"{text}."


def code_spans(text: str) -> list[tuple[str, bool]]:
    """Its pieces, each with whether it is a command or a key. A quoted name holds none."""
    pieces, start = [], 0
    for match in _QUOTED_OR_CODE.finditer(text):
        if match[1]:
            pieces += [(text[start : match.start()], False), (match[1], True)]
            start = match.end()
    return [*pieces, (text[start:], False)]


def one_line(text: str) -> str:
    """Without line breaks, or the control characters that a terminal would obey."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+", " ", text)
