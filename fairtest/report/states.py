"""How each state of a finding is shown: always by a sign and a word, never by colour alone."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from fairtest.gate.results import Finding, State


@dataclass(frozen=True)
class Badge:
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
    "inconclusive": Badge(
        "inconclusive", "?", "Inconclusive", "inconclusive", "the data cannot tell, which blocks"
    ),
    "waived": Badge("open", "!", "Waived", "waived", "accepted until a date, not resolved"),
    "bounded": Badge(
        "open", "◐", "Bounded", "only bounded", "not shown within the limit, but within a wider one"
    ),
    "pass": Badge("pass", "✓", "Pass", "passed", "the whole 95% interval is within the limit"),
    "reported": Badge("information", "○", "Reported", "only reported", "shown, and never blocks"),
}
NO_CLAIM = Badge("open", "◌", "No claim", "with no claim", "it can fail, but no size is ruled out")


def badge(finding: Finding) -> Badge:
    return NO_CLAIM if finding.state == "bounded" and finding.no_claim else BADGES[finding.state]


def tally(findings: Iterable[Finding]) -> dict[Badge, int]:
    """How many findings are in each state, worst first."""
    order = list(BADGES)
    return Counter(map(badge, sorted(findings, key=lambda f: (order.index(f.state), f.no_claim))))


def tally_sentence(findings: Iterable[Finding]) -> str:
    return ", ".join(f"{count:,} {each.counted}" for each, count in tally(findings).items())
