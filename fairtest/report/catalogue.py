"""The words for each check: the registry's for ours, and the stored ones for a user's own."""

from collections.abc import Iterable
from dataclasses import dataclass

from fairtest.core.check import CHECKS, Form, Topic
from fairtest.core.measurement import Measurement
from fairtest.gate.results import Finding, OwnCheck
from fairtest.report.formatting import capitalised, heading, in_sentence, joined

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
    best_at_zero: bool = False
    """True where both more and less are worse, so that a harm is a distance."""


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
    says: str = ""


class Catalogue:
    """A user's checks come from the results, so that a page is the same wherever it is made."""

    def __init__(
        self, own_checks: Iterable[OwnCheck] = (), found: Iterable[Measurement] = ()
    ) -> None:
        self._checks: dict[str, CheckWords] = {}
        self._metrics: dict[str, MetricWords] = {}
        topics: dict[Topic, int] = {}
        for place, check in enumerate(CHECKS.values()):
            if not (check.builtin and check.topic):
                continue
            position = (topics.setdefault(check.topic, place), ""), place
            self._checks[check.name] = CheckWords(
                check.topic,
                check.title,
                check.asks,
                check.fault,
                position,
                check.metric,
                check.form,
                check.says,
            )
            if check.form == "floor" and (key := check.metric):
                metric = MetricWords(
                    key,
                    heading(key),
                    in_sentence(heading(key)),
                    check.metric_rises,
                    check.in_cases,
                    check.parts,
                    best_at_zero=check.metric_rises is None and not check.is_floor,
                )
                self._metrics.setdefault(key, metric)
        for own in own_checks:
            if own.metric:
                title = own.metric_title or heading(own.metric)
                self._metrics.setdefault(
                    own.metric, MetricWords(own.metric, capitalised(title), title, own.metric_rises)
                )
            self._checks.setdefault(own.name, self._words_of(own))
        # The gate makes a decline of any finding that the baseline has too.
        usual = next(each for each in self._checks.values() if each.form == "decline")
        for each in (each for each in found if each.previous and each.check not in self._checks):
            name, asks = f"{capitalised(each.title)} decline", "Is it no worse than before?"
            position = usual.position[0], len(CHECKS) + len(self._checks)
            words = CheckWords(usual.topic, name, asks, "", position, form="decline")
            self._checks[each.check] = words

    def __getitem__(self, check: str) -> CheckWords:
        return self._checks.get(check) or self._words_of(OwnCheck(name=check))

    def metric(self, key: str) -> MetricWords:
        return self._metrics.get(key) or MetricWords(key, heading(key), key)

    @property
    def error_rates(self) -> set[str]:
        """The metrics that others are made of: misses and false alarms."""
        return {part for metric in self._metrics.values() for part in metric.parts}

    def metric_of(self, found: Measurement) -> MetricWords | None:
        key = found.metric or self[found.check].metric
        return self.metric(key) if key else None

    def name(self, finding: Finding, *, name_model: bool = True) -> str:
        """`Youden J gap · candidate · effusion · by view`."""
        model = finding.model if name_model else None
        by = finding.by and f"by {finding.by}"
        since = finding.previous and f"since {finding.previous}"
        return joined(self[finding.check].name, model, finding.label, by, since)

    def _words_of(self, own: OwnCheck) -> CheckWords:
        name = capitalised(own.title) or heading(own.name)
        if own.metric and own.form:
            remedy = "Retrain with more cases of each group that is served worse."
            topic = Topic(f"{self.metric(own.metric).title} in each group", remedy, OWN_METRIC)
        else:
            topic = Topic(
                name,
                "Change the model, or ask the check's author what a fail calls for.",
                method="",
            )
        asks = own.asks or "This check was written for this project."
        position = (len(CHECKS), topic.title), len(self._checks)
        return CheckWords(topic, name, asks, own.fault, position, own.metric, own.form)
