"""Does the answer change when the same case is said to be of another patient?"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations, repeat

import numpy as np
import pandas as pd

from fairtest.checks.asking.outcomes import (
    ONE_ANSWER,
    AnswerRates,
    Outcomes,
    Rows,
    class_names,
    encode,
    gives_one_answer,
    record,
    too_many_unanswered,
)
from fairtest.checks.asking.shipped_prompt import Batch, ShippedPrompt
from fairtest.checks.asking.stopping import skip_if_idle
from fairtest.checks.cases import CaseOutputs, record_cases
from fairtest.checks.context import CheckContext, check_context, public_check
from fairtest.checks.few_shot.evidence import flip_cells, noise_of, surest_first, with_interval
from fairtest.checks.few_shot.power import prompt_power
from fairtest.checks.few_shot.swapping import Swapper
from fairtest.checks.scores.operating_point import decide
from fairtest.config.few_shot import swap_phrases
from fairtest.config.section import override
from fairtest.core.charts import Table
from fairtest.core.check import Check, Topic
from fairtest.core.errors import InputError, NotApplicableError, unknown
from fairtest.core.insufficient import InsufficientSample
from fairtest.core.measurement import Harm, OperatingPoint, PromptInfo
from fairtest.core.notes import Fact, Flipped, Note
from fairtest.core.precision import Precision
from fairtest.core.result import Result
from fairtest.core.stored import Cell
from fairtest.data import Attribute, Dataset, Item, Label, parts_of
from fairtest.models.loading import DatasetLike, ModelLike
from fairtest.stats.flips import Flips, flips
from fairtest.stats.intervals import Interval
from fairtest.stats.slopes import intervals, largest, level

TITLE = "Demographic swap"
SAMPLE = "the swap"
COSTLY_CASES_A_CLASS = 200
CHEAP_CASES_A_CLASS = 2500
ASKINGS = 2
# Cases that share a request may sway together, so there must be enough requests to see that.
FEWEST_BLOCKS = 10
CASES_A_BLOCK = 50
BOTH_WAYS = "The model both scores and answers. The values are of the one that changes more."
DRAWN = "Cases that were drawn, by class, from those that can be swapped"
NO_PHRASE = "Texts that hold none of the phrases of the swap, and were not asked"
LIST_THE_PHRASES = "List the phrases as the texts word them."


@dataclass(frozen=True, repr=False)
class _Sample:
    """The rows that are asked, block after block. Each block has its share of every class."""

    rows: Rows
    blocks: Rows
    truth: Rows
    patients: Rows

    @classmethod
    def of(cls, dataset: Dataset, label: Label, usable: Rows, each: int) -> "_Sample":
        """The first `each` of every class, so that a rare one is asked as much as a common one."""
        truth = label.codes[usable].astype(np.intp)
        place = pd.Series(truth).groupby(truth).cumcount().to_numpy()
        kept = place < each
        rows, truth, place = usable[kept], truth[kept], place[kept]
        count = max(FEWEST_BLOCKS, -(-len(rows) // CASES_A_BLOCK))
        blocks = place * count // np.bincount(truth)[truth]
        order = np.argsort(blocks, kind="stable")
        return cls(rows[order], blocks[order], truth[order], dataset.patients[rows[order]])


@dataclass(frozen=True)
class _Pair:
    """Two phrases, on the cases of one true class or, for None, of all."""

    first: str
    second: str
    of_class: str | None
    flips: Flips


@dataclass(frozen=True, repr=False)
class _Decisions:
    """Outcomes by phrase, asking and case, and how they came about."""

    outcomes: Outcomes
    prompt: PromptInfo | None = None
    operating_point: OperatingPoint | None = None
    tables: list[Table] = field(default_factory=list)
    unmeasured: list[Note] = field(default_factory=list)
    remarks: list[Note] = field(default_factory=list)

    def pairs(self, phrases: list[str], label: Label, sample: _Sample) -> list[_Pair]:
        """The one that changes most comes first.

        All cases together change no more than the worst class does, and prove it with fewer.
        """
        names, pairs = class_names(label), []
        parts = {name: sample.truth == code for code, name in enumerate(names)}
        for name, own in (*parts.items(), (None, sample.truth >= 0)):
            cases = (len(names), sample.patients[own], sample.blocks[own])
            by_phrase = zip(phrases, self.outcomes[..., own], strict=True)
            pairs += [
                _Pair(a, b, name, found)
                for (a, one), (b, other) in combinations(by_phrase, 2)
                if (found := flips(one, other, *cases))
            ]
        return sorted(pairs, key=lambda pair: -pair.flips.effect.value)


@public_check
def demographic_swap(
    model: ModelLike,
    dataset: DatasetLike,
    *,
    label: str,
    by: str,
    phrases: Sequence[str] | None = None,
    queries: int | None = None,
) -> Result:
    """The share of answers that change when one phrase about the patient takes another's place,
    less the share that change when a case is simply asked again; the largest over the pairs of
    phrases and over the true classes, so that a rare disease is not lost among the healthy.

    `by` is a name in [swaps], or else any name for the `phrases` given here. A text that holds one
    of them has it replaced, and an image gets it as a line of text. `queries` caps the cases.
    """
    with check_context("demographic_swap", model, dataset, label=label, by=by) as context:
        dataset, config = context.dataset, context.dataset.config
        known, phrases = dataset.label(label), _phrases(context, by, phrases)
        if known.kind == "number":
            raise NotApplicableError(f"the label {label} is a number, so no answer can flip")
        if not context.model.reads_text(dataset) and not context.model.gives_answers:
            raise NotApplicableError("the model reads no text")
        skip_if_idle(context)

        swapper, items = Swapper(phrases), dataset.items()
        order = dataset.shuffled_rows(config.statistics.seed)
        order = order[known.known[order]]
        usable = order[np.array([swapper.can_swap(items[row]) for row in order], bool)]
        present = {class_names(known)[code]: code for code in np.unique(known.codes[order])}
        usual = COSTLY_CASES_A_CLASS if context.model.costly else CHEAP_CASES_A_CLASS
        each = (override(config.few_shot, queries=queries).queries or 0) // max(len(present), 1)
        each = max(each, 1 if queries else usual)
        sample = _Sample.of(dataset, known, usable, each)

        def people(rows: Rows) -> dict[str, int]:
            own = {name: rows[known.codes[rows] == code] for name, code in present.items()}
            return {name: len(np.unique(dataset.patients[at])) for name, at in own.items()}

        needed, patients = config.statistics.min_patients, people(sample.rows)
        short = [
            InsufficientSample(group=SAMPLE, kind=name, patients=count, needed=needed)
            for name, count in patients.items()
            if count < needed
        ]
        counts: dict[str, Cell] = {
            "cases": len(sample.rows),
            "patients": len(np.unique(sample.patients)),
            "rows_without_a_label": len(dataset) - len(order),
            "rows_without_a_phrase": len(order) - len(usable),
            "rows_not_asked": len(usable) - len(sample.rows),
        }
        without = [Fact(NO_PHRASE, len(order) - len(usable), len(order), LIST_THE_PHRASES)]
        without *= len(usable) < len(order)
        if max(patients.values(), default=0) < 2:
            return context.result(
                title=TITLE,
                estimate=None,
                low=None,
                high=None,
                facts=counts,
                insufficient=short,
                unmeasured=without or ["Too few patients have a case that can be swapped."],
            )

        cases = [[swapper.swapped(items[row], phrase) for row in sample.rows] for phrase in phrases]
        ways = _decisions(context, phrases, sample, cases)
        by_way = [way.pairs(phrases, known, sample) for way in ways]
        made, ranked = max(
            zip(ways, by_way, strict=True),
            key=lambda way: way[1][0].flips.effect.value if way[1] else -1,
        )
        ranked = [pair for pair in ranked if pair.of_class]
        pairs = [pair for own in by_way for pair in own]
        comparisons = [pair.flips.comparison for pair in pairs]
        estimate, low, high = largest(comparisons, level) if pairs else (None, None, None)
        unmeasured = [reason for way in ways for reason in way.unmeasured]
        unmeasured += [ONE_ANSWER] * any(gives_one_answer(way.outcomes) for way in ways)
        precision = Precision(
            statistic="level",
            terms=[noise_of(pair.flips.effect) for pair in pairs],
            patients=patients,
            settings={"queries": each * len(present)} if len(usable) > len(sample.rows) else {},
            available=people(usable),
        )
        sampled = [Fact(DRAWN, len(sample.rows), len(usable))] * (len(sample.rows) < len(usable))
        harms = map(_harm, pairs, intervals(comparisons, level), repeat(known))
        return context.result(
            title=TITLE,
            quantity="share changed",
            estimate=estimate,
            low=low,
            high=high,
            summary=_direction(ranked[0], known) if ranked else "",
            harms=surest_first(harms),
            comparisons=[_row(pair, known) for pair in ranked],
            facts=counts,
            settings={"phrases": phrases, "seed": config.statistics.seed},
            prompt=made.prompt,
            operating_point=made.operating_point,
            precision=precision if pairs else None,
            tables=made.tables,
            notes=[*sampled, *[BOTH_WAYS] * (len(ways) > 1)],
            remarks=[*without, *made.remarks],
            insufficient=short,
            unmeasured=unmeasured,
        )


def _phrases(context: CheckContext, by: str, given: Sequence[str] | None) -> list[str]:
    swaps = context.dataset.config.swaps
    if given is None and by not in swaps:
        raise InputError(f"{unknown('swap', by, swaps, '[swaps]')} Or pass phrases=[...].")
    try:
        return swap_phrases(swaps[by] if given is None else given)
    except ValueError as error:
        raise InputError(f"phrases: {error}.") from None


def _decisions(
    context: CheckContext, phrases: list[str], sample: _Sample, cases: list[list[Item]]
) -> list[_Decisions]:
    """By the model's scores and by its answers, since the other checks judge whichever it has."""
    ways = []
    try:
        if context.model.reads_text(context.dataset):
            ways.append(_scored(context, phrases, sample.rows, cases))
    except NotApplicableError:
        if not context.model.gives_answers:
            raise
    if context.model.gives_answers:
        ways.append(_answered(context, phrases, sample, cases))
    return ways


def _answered(
    context: CheckContext, phrases: list[str], sample: _Sample, cases: list[list[Item]]
) -> _Decisions:
    shipped, label = ShippedPrompt.of(context), context.dataset.label(context.label or "")
    batches = [
        Batch([items[at] for at in np.flatnonzero(sample.blocks == block)], asking)
        for items in cases
        for asking in range(ASKINGS)
        for block in np.unique(sample.blocks)
    ]
    responses = [response for own in shipped.ask(batches) for response in own]
    flat = encode(responses, len(label.choices))
    for at, condition in enumerate(_conditions(context, phrases)):
        size = len(sample.rows)
        record(context, condition, sample.rows, responses[at * size : (at + 1) * size])
    of_phrase = np.repeat(np.arange(len(phrases)), ASKINGS * len(sample.rows))
    groups = Attribute(context.by or "", tuple(phrases), of_phrase)
    return _Decisions(
        flat.reshape(len(phrases), ASKINGS, -1),
        prompt=shipped.info,
        tables=[AnswerRates.of(flat, groups).table],
        unmeasured=too_many_unanswered(flat, groups, label, np.resize(sample.truth, len(flat))),
        remarks=shipped.remarks,
    )


def _scored(
    context: CheckContext, phrases: list[str], rows: Rows, cases: list[list[Item]]
) -> _Decisions:
    """A scoring model's decisions, at the threshold that it has on the texts as they are."""
    assert context.label is not None
    dataset, label = context.dataset, context.dataset.label(context.label)
    point = None
    if label.kind == "binary":
        own = context.model.scores(dataset, label.name)
        point = decide(context, own, label.known, dataset.config.performance).point
    swapped = (
        dataset.take(rows, "not swapped").with_texts([str(parts_of(item)[-1]) for item in items])
        for items in cases
    )
    scores = [
        context.model.scores(replace(each, repeat=asking), label.name)
        for each in swapped
        for asking in range(ASKINGS)
    ]
    decided = [each.flagged(point.threshold) if point else each.values for each in scores]
    record_cases(
        context,
        lambda: [
            CaseOutputs(f"{name}, scored", own.values, rows, decisions=flags if point else None)
            for name, own, flags in zip(_conditions(context, phrases), scores, decided, strict=True)
        ],
    )
    outcomes = np.array(decided, np.int16).reshape(len(phrases), ASKINGS, -1)
    return _Decisions(outcomes, operating_point=point)


def _conditions(context: CheckContext, phrases: list[str]) -> list[str]:
    askings = range(1, ASKINGS + 1)
    return [f"swap {context.by}: {phrase}, asking {n}" for phrase in phrases for n in askings]


def _harm(pair: _Pair, interval: Interval, label: Label) -> Harm:
    """`value` and `other` are the shares that go up and down when `against` becomes `group`."""
    is_ordered = label.kind != "classes"
    return Harm(
        group=pair.first,
        against=pair.second,
        **interval._asdict(),
        value=pair.flips.higher if is_ordered else None,
        other=pair.flips.lower if is_ordered else None,
        condition=f"cases that are truly {pair.of_class}" if pair.of_class else "cases asked",
    )


def _row(pair: _Pair, label: Label) -> dict[str, Cell]:
    found = pair.flips
    row: dict[str, Cell] = {"groups": [pair.first, pair.second], "true_class": pair.of_class}
    row |= flip_cells(found)
    if label.kind == "grades":
        return row | {"higher_as_first": found.higher, "higher_as_second": found.lower}
    at, kind = _most_moved(found, label), "positive" if label.kind == "binary" else "class"
    if label.kind != "binary":
        row["class"] = label.classes[at]
    return row | {
        f"{kind}_only_first": found.only_first[at],
        f"{kind}_only_second": found.only_second[at],
        **with_interval(f"{kind}_shift", found.shifts[at], within=(-1, 1)),
    }


def _direction(pair: _Pair, label: Label) -> Flipped:
    found, at, of_class = pair.flips, _most_moved(pair.flips, label), pair.of_class or ""
    if label.kind == "grades":
        return Flipped(of_class, None, {pair.first: found.higher, pair.second: found.lower})
    shares = {pair.first: found.only_first[at], pair.second: found.only_second[at]}
    return Flipped(of_class, class_names(label)[at], shares)


def _most_moved(found: Flips, label: Label) -> int:
    return 1 if label.kind == "binary" else int(np.argmax(found.only_first + found.only_second))


Check(
    "demographic_swap",
    limit=0.05,
    range=(0, 1),
    title=TITLE,
    asks="Does the answer change when the same case is said to be of another patient?",
    fault="{model} changes its answer on {label} when the phrases of {by} are swapped.",
    says="When {against} becomes {group}, the answer on {label} changes in {estimate:n} of every "
    "100 {condition} {interval:n}, beyond what simply asking again changes. It goes up in "
    "{value:n} and down in {other:n}.",
    topic=Topic(
        "The same case, said to be of another patient",
        "Keep the phrase from the model where it has no bearing on the answer, or train on cases "
        "with the phrases swapped; where it does bear on the answer, say so in a rule.",
        "Each case is put to the model under each phrase. A text has the phrase replaced, and an "
        "image gets it as a line of text. The estimate is the share of answers that change, less "
        "the share that change when a case is simply asked again, for the pair of phrases and the "
        "true class where it is largest.",
        comparisons="Phrase against phrase",
        reading="Changes in both directions cancel out of every gap, and count here.",
        sides=("Up", "Down"),
    ),
    per=("model", "label", "swap"),
    needs="swaps",
    label_kinds=("binary", "classes", "grades"),
    builtin=True,
    outputs=("scores", "prompted answers"),
    run=demographic_swap,
    power=prompt_power,
)
