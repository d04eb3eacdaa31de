"""The order of the page: what needs attention first, and the rest in an appendix.

Both parts have a section a topic, and in it a block for each label and attribute.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field

from fairtest.core.check import Topic
from fairtest.core.collate import distinct, grouped
from fairtest.core.measurement import Measurement
from fairtest.core.stored import Cell
from fairtest.gate.results import Finding
from fairtest.report.axes import Axis, axis_for
from fairtest.report.catalogue import Catalogue, CheckWords
from fairtest.report.decision import Decision
from fairtest.report.evidence import Evidence, gather, lift_common

ROOM_UP_FRONT = 200
"""In rows of a table: about eight printed pages."""
ROWS_A_FINDING, ROWS_OF_PICTURES = 10, 10


@dataclass(frozen=True)
class Block:
    """With no findings, it holds what all the attributes of its label share."""

    label: str | None
    by: str | None
    evidence: list[Evidence]
    pressing: list[Finding] = field(default_factory=list)
    """Those that need attention, worst first."""
    others: list[Finding] = field(default_factory=list)

    @property
    def findings(self) -> list[Finding]:
        return [*self.pressing, *self.others]

    @property
    def shows_evidence(self) -> bool:
        """An inconclusive finding needs more data, not a closer look."""
        return any(finding.state != "inconclusive" for finding in self.pressing)

    @property
    def rows(self) -> int:
        """About how much room it takes."""
        table = sum(len(each.groups) for each in self.evidence)
        charts = sum(len(each.charts) for each in self.evidence)
        pictures = ROWS_OF_PICTURES * (1 + charts // 4) + table if self.shows_evidence else 0
        return ROWS_A_FINDING * len(self.pressing) + 3 * len(self.others) + table + pictures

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
    rank: int
    """The place of its worst finding among all."""
    axes: dict[int, Axis]
    """By the id of a finding."""
    front: list[Block] = field(default_factory=list)
    appendix: list[Block] = field(default_factory=list)


def in_page_order(findings: Iterable[Finding], catalogue: Catalogue) -> list[Finding]:
    """An order that does not depend on the verdicts, so that two releases' reports line up."""

    def place(finding: Finding) -> tuple[object, ...]:
        topic, check = catalogue[finding.check].position
        return (
            topic,
            finding.label or "",
            attribute_order(finding.by),
            check,
            finding.model or "",
            finding.previous or "",
        )

    return sorted(findings, key=place)


def attribute_order(by: str | None) -> tuple[int, str]:
    """Intersections come after plain attributes."""
    return (by or "").count("*"), by or ""


def sections(decision: Decision) -> list[TopicSection]:
    """The worst blocks stand up front, worst first, while there is room."""
    catalogue, worst_first = decision.catalogue, decision.results.checks
    rank = {id(finding): place for place, finding in enumerate(worst_first)}
    made, pressing = [], []
    for topic, findings in grouped(worst_first, lambda each: catalogue[each.check].topic).items():
        ordered = in_page_order(findings, catalogue)
        checks = distinct(catalogue[each.check] for each in ordered)
        section = TopicSection(topic, checks, findings, rank[id(findings[0])], _axes(findings))
        for labelled in grouped(ordered, lambda each: each.label).values():
            section.appendix.extend(_blocks(labelled, decision, rank))
        pressing += [(block, section) for block in section.appendix if block.pressing]
        made.append(section)
    room = ROOM_UP_FRONT
    for block, section in sorted(pressing, key=lambda item: rank[id(item[0].pressing[0])]):
        if room <= 0:
            break
        room -= block.rows
        section.front.append(block)
        section.appendix[:] = [other for other in section.appendix if other is not block]
    return sorted(made, key=lambda section: section.checks[0].position)


def overflow(made: Iterable[TopicSection], decision: Decision) -> list[tuple[Finding, int]]:
    """What needs attention and found no room up front, worst first.

    A block's worst inconclusive finding stands for its others, and comes with their number.
    """
    others: dict[int, int] = {}
    for block in (block for section in made for block in section.appendix):
        undecided = [finding for finding in block.pressing if finding.state == "inconclusive"]
        others |= {id(each): 0 for each in block.pressing if each.state != "inconclusive"}
        others |= {id(each): len(undecided) - 1 for each in undecided[:1]}
    return [(each, others[id(each)]) for each in decision.results.checks if id(each) in others]


def limit_axis(measurements: Iterable[Measurement], limits: Iterable[float | None]) -> Axis:
    """An axis for the intervals, with room to see both sides of each limit."""
    values: list[float | None] = []
    for each in measurements:
        adjusted = (each.case_mix.low, each.case_mix.high) if each.case_mix else ()
        values += [each.estimate, each.low, each.high, *adjusted]
    room = [x * (1.5 if x <= 0.5 else 1) for x in limits if x is not None]
    return axis_for([0.0, *values, *room], least_span=0.01 if room else 0.1)


def _axes(findings: list[Finding]) -> dict[int, Axis]:
    """Findings with one limit share an axis. Others may be in other units."""
    axes: dict[int, Axis] = {}
    alike = grouped(
        findings, lambda f: (f.higher_is_better, f.unit, f.check if f.limit is None else f.limit)
    )
    for members in alike.values():
        axis = limit_axis(members, [members[0].limit])
        axes |= {id(finding): axis for finding in members}
    return axes


def _blocks(findings: list[Finding], decision: Decision, rank: dict[int, int]) -> list[Block]:
    label = findings[0].label
    blocks = [
        Block(
            label,
            by,
            gather(members, decision.catalogue, name_models=decision.name_models),
            sorted(filter(decision.needs_attention, members), key=lambda each: rank[id(each)]),
            [each for each in members if not decision.needs_attention(each)],
        )
        for by, members in grouped(findings, lambda each: each.by).items()
    ]
    by_name = grouped((each for block in blocks for each in block.evidence), lambda e: e.name)
    lifted = [lift_common(alike) for alike in by_name.values() if len(alike) == len(blocks) > 1]
    common = [each for each in lifted if each.listings or each.charts]
    return [*blocks, Block(label, None, common)] if common else blocks
