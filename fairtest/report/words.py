"""Keys, numbers and verdicts as a reader should see them."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime

from fairtest.details import Cell
from fairtest.gate.results import Finding

UNDEFINED = "undefined"
SMALLEST_P = 0.001

HEADINGS = {
    "auc": "AUC",
    "auc_relative": "AUC against the mean",
    "f1": "F1",
    "fpr": "False alarm rate (FPR)",
    "p_patients": "Adjusted p, by patient",
    "p_rows": "Adjusted p, by row",
    "pool_rows": "Demonstration pool",
    "ppv": "Precision (PPV)",
    "statistic": "KS statistic",
    "tpr": "Sensitivity (TPR)",
    "youden_j": "Youden J",
    "youden_j_relative": "Youden J against the mean",
}
SPELLINGS = {word.lower(): word for word in ["AUC", "F1", "FPR", "KS", "PCA", "PPV", "TPR"]} | {
    "tsne": "t-SNE"
}


@dataclass(frozen=True)
class Badge:
    """How a finding is shown: always by a sign and a word, never by colour alone."""

    style: str
    sign: str
    word: str
    counted: str
    """After a number: "3 failed"."""


FAIL = Badge("fail", "✕", "Fail", "failed")
UNMEASURED = Badge("fail", "∅", "Not measured", "not measured")
INCONCLUSIVE = Badge("inconclusive", "?", "Inconclusive", "inconclusive")
PASS = Badge("pass", "✓", "Pass", "passed")
INFORMATION = Badge("information", "○", "Info", "for information")
STANDINGS = [FAIL, UNMEASURED, INCONCLUSIVE, PASS, INFORMATION]


def standing(finding: Finding) -> Badge:
    if finding.verdict == "inconclusive":
        return INCONCLUSIVE if finding.measured else UNMEASURED
    return {"fail": FAIL, "pass": PASS, None: INFORMATION}[finding.verdict]


def is_waived(finding: Finding) -> bool:
    return finding.waiver is not None and finding.waiver.state == "applied"


def has_regressed(finding: Finding) -> bool:
    return finding.change is not None and finding.change.regression


def tally(findings: Iterable[Finding]) -> dict[Badge, int]:
    """How many findings have each standing, worst first."""
    counts = Counter(map(standing, findings))
    return {each: counts[each] for each in STANDINGS if counts[each]}


def tally_sentence(findings: Iterable[Finding]) -> str:
    return ", ".join(f"{count} {each.counted}" for each, count in tally(findings).items())


def heading(key: str) -> str:
    """`target_fpr` as "Target FPR"."""
    if key in HEADINGS:
        return HEADINGS[key]
    if not re.fullmatch(r"[a-z0-9_]+", key):
        return key
    words = " ".join(SPELLINGS.get(word, word) for word in key.split("_"))
    return words if words.startswith("t-SNE") else words[:1].upper() + words[1:]


def figure(value: Cell, key: str = "") -> str:
    """A measured value, rounded for reading. `key` is the name that it is stored under."""
    if not isinstance(value, float) or key == "threshold":
        return exact(value)
    if key in ("p_rows", "p_patients"):
        return f"<{SMALLEST_P}" if value < SMALLEST_P else f"{value:.3f}"
    if key.endswith("_relative"):
        return f"{value:+z.1%}"
    if is_share(key):
        return f"{value:.1%}"
    if key == "slope":
        return f"{value:z.4f}"  # per demonstration, it is small
    return f"{value:z,.0f}" if abs(value) >= 1000 else f"{value:z.3f}"


def is_share(key: str) -> bool:
    """Whether a table's column is shown as a percentage, with a bar."""
    return key in ("Answer rate", "Share of the variance", "With the modes before it")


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


def one_line(text: str) -> str:
    """Without line breaks, or the control characters that a terminal would obey."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+", " ", text)
