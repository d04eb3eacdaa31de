"""The words for each check: the registry's for ours, and the stored ones for a user's own."""

from collections.abc import Iterable
from dataclasses import dataclass

from fairtest.core.check import CHECKS, Form, Topic
from fairtest.core.measurement import Measurement
from fairtest.gate.results import Finding, OwnCheck
from fairtest.report.words import capitalised, heading, in_sentence, joined

OWN_METRIC = (
    "This metric was written for this project. Its value is found in each group, and the "
    "intervals come from resampling patients."
)


@dataclass(frozen=True)
class MetricWords:
    key: str
    title: str
    noun: str
    """The title as it reads in a sentence."""
    rises: bool | None = None
    in_cases: str = ""
    parts: tuple[str, ...] = ()


@dataclass(frozen=True)
class CheckWords:
    topic: Topic
    name: str
    asks: str
    fault: str
    position: tuple[tuple[int, str], int]
    """Sorts by topic and then by check, in the registry's order. A user's own come last."""
    metric: str | None = None
    form: Form | None = None
    in_cases: str = ""
    limit: float | None = None


class Catalogue:
    """A user's checks come from the results, so that a page is the same wherever it is made."""

    def __init__(self, own_checks: Iterable[OwnCheck] = ()) -> None:
        self._checks: dict[str, CheckWords] = {}
        self._metrics: dict[str, MetricWords] = {}
        topics = [check.topic for check in CHECKS.values()]
        for place, check in enumerate(CHECKS.values()):
            if not (check.builtin and check.topic):
                continue
            position = (topics.index(check.topic), ""), place
            self._checks[check.name] = CheckWords(
                check.topic,
                check.title,
                check.asks,
                check.fault,
                position,
                check.metric,
                check.form,
                check.in_cases,
                check.limit,
            )
            if key := check.metric:
                words = MetricWords(
                    key,
                    heading(key),
                    in_sentence(heading(key)),
                    check.metric_rises,
                    check.in_cases,
                    check.parts,
                )
                self._metrics.setdefault(key, words)
        for own in own_checks:
            if own.metric:
                title = own.metric_title or heading(own.metric)
                self._metrics.setdefault(
                    own.metric, MetricWords(own.metric, capitalised(title), title, own.metric_rises)
                )
            self._checks.setdefault(own.name, self._words_of(own))

    def __getitem__(self, check: str) -> CheckWords:
        return self._checks.get(check) or self._words_of(OwnCheck(name=check))

    def metric(self, key: str) -> MetricWords:
        return self._metrics.get(key) or MetricWords(key, heading(key), key)

    def metric_of(self, found: Measurement) -> MetricWords | None:
        key = found.metric or self[found.check].metric
        return self.metric(key) if key else None

    def name(self, finding: Finding, *, name_model: bool = True) -> str:
        """`Youden J gap · candidate · effusion · by view`."""
        model = finding.model if name_model else None
        by = finding.by and f"by {finding.by}"
        return joined(self[finding.check].name, model, finding.label, by)

    def _words_of(self, own: OwnCheck) -> CheckWords:
        name = capitalised(own.title) or heading(own.name)
        if own.metric and own.form:
            remedy = "Find the group that is served worst, and judge what that means in the clinic."
            topic = Topic(f"{self.metric(own.metric).title} in each group", remedy, OWN_METRIC)
        else:
            topic = Topic(name, "Ask the author of this check what a fail calls for.", method="")
        asks = own.asks or "This check was written for this project."
        position = (len(CHECKS), topic.title), len(self._checks)
        return CheckWords(topic, name, asks, own.fault, position, own.metric, own.form)
