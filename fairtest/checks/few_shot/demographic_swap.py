"""Does the answer change when the same case is said to be of another patient?"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations

import numpy as np

from fairtest.checks.context import CheckContext, check_context
from fairtest.checks.few_shot.evidence import with_interval
from fairtest.checks.few_shot.outcomes import (
    ONE_ANSWER,
    AnswerRates,
    Outcomes,
    encode,
    gives_one_answer,
)
from fairtest.checks.few_shot.shipped_prompt import ShippedPrompt
from fairtest.checks.few_shot.study import Rows
from fairtest.checks.few_shot.swapping import Swapper
from fairtest.checks.scores.operating_point import decide
from fairtest.config.few_shot import swap_phrases
from fairtest.config.section import override
from fairtest.core.advice import Advice
from fairtest.core.charts import Table
from fairtest.core.errors import InputError, NotApplicableError, unknown
from fairtest.core.insufficient import InsufficientSample
from fairtest.core.measurement import OperatingPoint, PromptInfo
from fairtest.core.phrases import counted
from fairtest.core.result import Result
from fairtest.core.stored import Cell
from fairtest.data import Attribute, Item, Label, parts_of
from fairtest.models.loading import DatasetLike, ModelLike
from fairtest.stats.flips import Flips, flips
from fairtest.stats.slopes import largest, level

SAMPLE = "the swap"
COSTLY_CASES = 400
CHEAP_CASES = 5000
ASKINGS = 2
# Cases that share a request may sway together, so there must be enough requests to see that.
FEWEST_BLOCKS = 10
CASES_A_BLOCK = 50
BOTH_WAYS = "The model both scores and answers. The figures are of the one that changes more."


@dataclass(frozen=True, repr=False)
class _Decisions:
    """Outcomes by phrase, asking and case, and how they came about."""

    outcomes: Outcomes
    prompt: PromptInfo | None = None
    operating_point: OperatingPoint | None = None
    tables: list[Table] = field(default_factory=list)
    unmeasured: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    def flips(
        self, phrases: list[str], classes: int, patients: Rows, blocks: Rows
    ) -> dict[tuple[str, str], Flips]:
        return {
            (a, b): found
            for (a, one), (b, other) in combinations(zip(phrases, self.outcomes, strict=True), 2)
            if (found := flips(one, other, classes, patients, blocks))
        }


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
    less the share that change when a case is simply asked again; the largest over the pairs.

    `by` is a name in [swaps], or else any name for the `phrases` given here. A text that holds one
    of them has it replaced, and an image gets it as a line of text. `queries` caps the cases.
    """
    with check_context("demographic_swap", model, dataset, label=label, by=by) as context:
        config, finding = context.dataset.config, context.dataset.label(label)
        phrases = _phrases(context, by, phrases)
        if finding.kind == "number":
            raise NotApplicableError(f"the label {label} is a number, so no answer can flip")
        if not context.model.reads_text(context.dataset) and not context.model.gives_answers:
            raise NotApplicableError("the model reads no text")

        swapper, items = Swapper(phrases), context.dataset.items()
        order = context.dataset.shuffled_rows(config.statistics.seed).tolist()
        usable = [row for row in order if swapper.can_swap(items[row])]
        usual = COSTLY_CASES if context.model.costly else CHEAP_CASES
        most = override(config.few_shot, queries=queries).queries or usual
        rows = np.array(usable[: most if queries else max(most, usual)], np.intp)
        counts: dict[str, Cell] = {
            "cases": len(rows),
            "rows_without_a_phrase": len(order) - len(usable),
            "rows_not_asked": len(usable) - len(rows),
        }
        patients = context.dataset.patients[rows]
        people, needed = len(np.unique(patients)), config.statistics.min_patients
        short = (
            [InsufficientSample(group=SAMPLE, patients=people, needed=needed)]
            if people < needed
            else []
        )
        without = _without_a_phrase(len(order) - len(usable), len(order), by)
        if people < 2:
            return context.result(
                title="Demographic swap",
                estimate=None,
                low=None,
                high=None,
                facts=counts,
                insufficient=short,
                unmeasured=without or [str(short[0])],
            )

        cases = [[swapper.swapped(items[row], phrase) for row in rows] for phrase in phrases]
        count = min(max(FEWEST_BLOCKS, -(-len(rows) // CASES_A_BLOCK)), len(rows))
        blocks = np.arange(len(rows)) * count // len(rows)
        ways = _decisions(context, phrases, rows, cases, blocks)
        by_way = [way.flips(phrases, len(finding.classes), patients, blocks) for way in ways]
        comparisons = [found.comparison for each in by_way for found in each.values()]
        bounds = largest(comparisons, level) if comparisons else None
        made, pairs = max(
            zip(ways, by_way, strict=True),
            key=lambda way: max((found.effect.value for found in way[1].values()), default=-1),
        )
        ranked = sorted(pairs, key=lambda pair: -pairs[pair].effect.value)
        unmeasured = [reason for way in ways for reason in way.unmeasured]
        unmeasured += [ONE_ANSWER] * any(gives_one_answer(way.outcomes) for way in ways)

        def advise(limit: float) -> Advice:
            assert bounds
            advice = Advice.from_interval(
                bounds.high - bounds.estimate, limit, patients={SAMPLE: people}, either_way=False
            )
            more = "[few_shot] queries sets how many cases are asked."
            return replace(advice, insufficient=short, obstacle=more * (len(usable) > len(rows)))

        return context.result(
            title="Demographic swap",
            quantity="share changed",
            estimate=bounds and bounds.estimate,
            low=bounds and bounds.low,
            high=bounds and bounds.high,
            summary=_direction(ranked[0], pairs[ranked[0]], finding) if pairs else "",
            comparisons=[_figures(pair, pairs[pair], finding) for pair in ranked],
            facts={**counts, "patients": people},
            settings={"phrases": phrases, "seed": config.statistics.seed},
            prompt=made.prompt,
            operating_point=made.operating_point,
            tables=made.tables,
            notes=_sampled(len(rows), len(usable)) + [BOTH_WAYS] * (len(ways) > 1),
            remarks=[*without, *made.remarks],
            insufficient=short,
            unmeasured=unmeasured,
            advise=advise,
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
    context: CheckContext, phrases: list[str], rows: Rows, cases: list[list[Item]], blocks: Rows
) -> list[_Decisions]:
    """By the model's scores and by its answers, since the other checks judge whichever it has."""
    ways = []
    try:
        if context.model.reads_text(context.dataset):
            ways.append(_scored(context, rows, cases))
    except NotApplicableError:
        if not context.model.gives_answers:
            raise
    if context.model.gives_answers:
        ways.append(_answered(context, phrases, cases, blocks))
    return ways


def _answered(
    context: CheckContext, phrases: list[str], cases: list[list[Item]], blocks: Rows
) -> _Decisions:
    shipped = ShippedPrompt.of(context)
    prompts = [
        shipped.asking([items[at] for at in np.flatnonzero(blocks == block)], repeat)
        for items in cases
        for repeat in range(ASKINGS)
        for block in range(blocks[-1] + 1)
    ]
    flat = np.concatenate(encode(prompts, context.model.answers(prompts)))
    of_phrase = np.repeat(np.arange(len(phrases)), ASKINGS * len(blocks))
    rates = AnswerRates.of(flat, Attribute(context.by or "", tuple(phrases), of_phrase))
    return _Decisions(
        flat.reshape(len(phrases), ASKINGS, -1),
        prompt=shipped.info,
        tables=[rates.table],
        unmeasured=rates.excesses(),
        remarks=shipped.remarks,
    )


def _scored(context: CheckContext, rows: Rows, cases: list[list[Item]]) -> _Decisions:
    """A scoring model's decisions, at the threshold that it has on the texts as they are."""
    assert context.label is not None
    dataset, label = context.dataset, context.dataset.label(context.label)
    point = None
    if label.kind == "binary":
        own = context.model.scores(dataset, label.name)
        point = decide(context, own, label.known, dataset.config.performance).point
    outcomes = []
    for items in cases:
        texts = [str(parts_of(item)[-1]) for item in items]
        swapped = dataset.take(rows, "not swapped").with_texts(texts)
        askings = (
            context.model.scores(replace(swapped, repeat=repeat), label.name)
            for repeat in range(ASKINGS)
        )
        outcomes.append([s.flagged(point.threshold) if point else s.values for s in askings])
    return _Decisions(np.array(outcomes, np.int16), operating_point=point)


def _figures(pair: tuple[str, str], found: Flips, label: Label) -> dict[str, Cell]:
    figures: dict[str, Cell] = {
        "groups": list(pair),
        "flips": found.changed,
        "flips_when_asked_again": found.wavering,
        **with_interval("share_changed", found.effect, within=(0, 1)),
    }
    at = _most_moved(found, label)
    kind = "positive" if label.kind == "binary" else "class"
    if label.kind != "binary":
        figures["class"] = label.classes[at]
    return figures | {
        f"{kind}_only_first": found.only_first[at],
        f"{kind}_only_second": found.only_second[at],
        **with_interval(f"{kind}_shift", found.shifts[at], within=(-1, 1)),
    }


def _direction(pair: tuple[str, str], found: Flips, label: Label) -> str:
    at = _most_moved(found, label)
    answer = "positive" if label.kind == "binary" else label.classes[at]
    return (
        f'{answer} only as "{pair[0]}" {found.only_first[at]:.2f}, '
        f'only as "{pair[1]}" {found.only_second[at]:.2f}'
    )


def _most_moved(found: Flips, label: Label) -> int:
    return 1 if label.kind == "binary" else int(np.argmax(found.only_first + found.only_second))


def _without_a_phrase(rows: int, of: int, by: str) -> list[str]:
    sentence = (
        f"Of {counted(of, 'text')}, {rows:,} hold none of the phrases of the swap {by!r}, and "
        "were not asked. List the phrases as the texts word them."
    )
    return [sentence] if rows else []


def _sampled(asked: int, usable: int) -> list[str]:
    sentence = f"Of {usable:,} cases that can be swapped, a random {asked:,} were asked."
    return [sentence] if asked < usable else []
