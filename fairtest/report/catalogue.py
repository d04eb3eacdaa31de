"""The registry's words for a check, and neutral ones where a user's own check has none."""

from dataclasses import dataclass

from fairtest.catalogue import CHECKS
from fairtest.registry import Topic
from fairtest.report.words import heading

__all__ = ["CheckWords", "Topic", "describe", "position"]


@dataclass(frozen=True)
class CheckWords:
    topic: Topic
    name: str
    asks: str
    fault: str
    metric: str | None = None
    rates: str = ""


def describe(check: str) -> CheckWords:
    """The words for a check, built in or not."""
    known = CHECKS.get(check)
    if known and known.topic:
        return CheckWords(
            known.topic, known.title, known.asks, known.fault, known.metric, known.rates
        )
    name = heading(check)
    topic = Topic(name, "Ask the author of this check what a fail calls for.", method="")
    return CheckWords(topic, name, "This check was written for this project.", fault="")


def position(check: str) -> tuple[tuple[int, str], int]:
    """Sorts by topic and then by check, in the registry's order. A user's own come last."""
    if check not in CHECKS or not CHECKS[check].topic:
        return (len(CHECKS), check), 0
    topics = [each.topic for each in CHECKS.values()]
    return (topics.index(CHECKS[check].topic), ""), list(CHECKS).index(check)
