"""The order of the page: a section a topic, and in it a block for each label and attribute."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from fairtest.collate import distinct, grouped
from fairtest.details import Cell
from fairtest.gate.results import Finding
from fairtest.measurement import Measurement
from fairtest.report.axes import Axis, axis_for
from fairtest.report.catalogue import CheckWords, Topic, describe, position
from fairtest.report.evidence import Evidence, gather, lift_common


@dataclass(frozen=True)
class Block:
    """With no findings, it holds what all the attributes of its label share."""

    label: str | None
    by: str | None
    findings: list[Finding]
    evidence: list[Evidence]

    def evidence_of(self, finding: Finding) -> Evidence:
        return next(each for each in self.evidence if any(m is finding for m in each.members))

    def own_facts(self, finding: Finding) -> dict[str, Cell]:
        common = self.evidence_of(finding).facts
        return {key: value for key, value in finding.facts.items() if key not in common}

    def own_notes(self, finding: Finding) -> list[str]:
        return [note for note in finding.notes if note not in self.evidence_of(finding).notes]


@dataclass(frozen=True)
class TopicSection:
    topic: Topic
    checks: list[CheckWords]
    findings: list[Finding]
    """Worst first."""
    blocks: list[Block]

    def axis(self, finding: Finding) -> Axis:
        """One axis for all the ceilings of the section, and another for its floors."""
        alike = [f for f in self.findings if f.higher_is_better == finding.higher_is_better]
        return limit_axis(alike, (each.limit for each in alike))


def in_reading_order(findings: Iterable[Finding]) -> list[Finding]:
    """An order that does not depend on the verdicts, so that two releases' reports line up."""

    def place(finding: Finding) -> tuple[object, ...]:
        topic, check = position(finding.check)
        return topic, finding.label or "", attribute_order(finding.by), check, finding.model or ""

    return sorted(findings, key=place)


def attribute_order(by: str | None) -> tuple[int, str]:
    """Intersections come after plain attributes."""
    return (by or "").count("*"), by or ""


def sections(worst_first: Sequence[Finding], *, name_models: bool) -> list[TopicSection]:
    made = []
    for topic, findings in grouped(worst_first, lambda each: describe(each.check).topic).items():
        ordered = in_reading_order(findings)
        checks = distinct(describe(each.check) for each in ordered)
        labels = grouped(ordered, lambda each: each.label).values()
        blocks = [block for labelled in labels for block in _blocks(labelled, name_models)]
        made.append(TopicSection(topic, checks, findings, blocks))
    return sorted(made, key=lambda section: position(section.findings[0].check))


def limit_axis(measurements: Iterable[Measurement], limits: Iterable[float | None]) -> Axis:
    """An axis for the intervals, with room to see both sides of each limit."""
    values = [x for each in measurements for x in (each.estimate, each.low, each.high)]
    room = [x * (1.5 if x <= 0.5 else 1) for x in limits if x is not None]
    return axis_for([0.0, *values, *room], least_span=0.1)


def _blocks(findings: list[Finding], name_models: bool) -> list[Block]:
    label = findings[0].label
    blocks = [
        Block(label, by, members, gather(members, name_models=name_models))
        for by, members in grouped(findings, lambda each: each.by).items()
    ]
    by_name = grouped((each for block in blocks for each in block.evidence), lambda e: e.name)
    lifted = [lift_common(alike) for alike in by_name.values() if len(alike) == len(blocks) > 1]
    common = [each for each in lifted if each.listings or each.charts]
    return [*blocks, Block(label, None, [], common)] if common else blocks
