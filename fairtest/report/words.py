"""Keys, numbers and states as a reader should see them."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache

from fairtest.core.check import CHECKS
from fairtest.core.measurement import AGAINST_THE_REST, Measurement, format_limit
from fairtest.core.phrases import counted
from fairtest.core.stored import Cell
from fairtest.gate.results import Finding, State

UNDEFINED = "undefined"
SMALLEST_P = 0.001
RELATIVE = "_relative"
OVERALL = "overall_"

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
"""For figures that are no check's metric. A metric's heading is in the registry."""
SPELLINGS = {word.lower(): word for word in ["AUC", "F1", "FPR", "KS", "PCA", "TPR"]}
SPELLINGS["tsne"] = "t-SNE"


@dataclass(frozen=True)
class Badge:
    """How a state is shown: always by a sign and a word, never by colour alone."""

    style: str
    sign: str
    word: str
    counted: str
    """After a number: "3 failed"."""
    means: str


BADGES: dict[State, Badge] = {
    "fail": Badge("fail", "✕", "Fail", "failed", "the whole 95% interval is beyond the limit"),
    "unmeasured": Badge(
        "fail", "∅", "Not measured", "not measured", "there is no interval to rely on"
    ),
    "regressed": Badge(
        "fail", "↓", "Regressed", "regressed", "worse than the last release, by more than noise"
    ),
    "inconclusive": Badge(
        "inconclusive", "?", "Inconclusive", "inconclusive", "the data cannot tell, which blocks"
    ),
    "waived": Badge("open", "!", "Waived", "waived", "accepted until a date, not resolved"),
    "tolerated": Badge(
        "open", "~", "Tolerated", "tolerated", "the data cannot tell, and the policy allows that"
    ),
    "reported": Badge("information", "□", "Reported", "only reported", "shown, and never blocks"),
    "screened": Badge(
        "information", "◐", "Screened", "only screened", "would block if it failed; not certified"
    ),
    "certified": Badge(
        "pass", "✓", "Certified", "certified", "the whole 95% interval is within the limit"
    ),
    "information": Badge("information", "○", "Info", "for information", "it has no limit"),
}


def badge(finding: Finding) -> Badge:
    return BADGES[finding.state]


def tally(findings: Iterable[Finding]) -> dict[Badge, int]:
    """How many findings are in each state, worst first."""
    counts = Counter(finding.state for finding in findings)
    return {shown: counts[state] for state, shown in BADGES.items() if counts[state]}


def tally_sentence(findings: Iterable[Finding]) -> str:
    return ", ".join(f"{count} {each.counted}" for each, count in tally(findings).items())


def limit_of(finding: Finding, at_least: str = "≥ ") -> str:
    if finding.limit is None:
        return ""
    return (at_least if finding.higher_is_better else "") + format_limit(finding.limit)


def class_of(found: Measurement) -> str:
    """The class that its figures are of, where the label has several."""
    return str(found.facts.get(AGAINST_THE_REST) or "")


def prompt_of(found: Measurement) -> str:
    """The prompt that it was measured under. Empty if no model was prompted."""
    if found.prompt is None:
        return ""
    template, examples = found.prompt.template, found.prompt.examples
    wording = f"template {template[:8]}" if template else "fairtest's wording"
    if examples is None:
        return f"{wording}, drawn examples"
    return f"{wording}, {counted(examples, 'fixed example') if examples else 'no examples'}"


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


def figure(value: Cell, key: str = "") -> str:
    """A measured value, rounded for reading. `key` is the name that it is stored under."""
    if not isinstance(value, float) or key == "threshold":
        return exact(value)
    if key in ("p_rows", "p_patients"):
        return f"<{SMALLEST_P}" if value < SMALLEST_P else f"{value:.3f}"
    if key.endswith(RELATIVE):
        return f"{value:+z.1%}"
    if key == "slope":
        return f"{value:z.4f}"  # per demonstration, it is small
    return f"{value:z,.0f}" if abs(value) >= 1000 else f"{value:z.3f}"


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


def one_line(text: str) -> str:
    """Without line breaks, or the control characters that a terminal would obey."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+", " ", text)
