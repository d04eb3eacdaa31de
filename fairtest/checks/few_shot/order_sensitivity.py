"""Does the answer change when the prompt's fixed examples are merely put in another order?"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np

from fairtest.checks.asking.outcomes import (
    EVERYONE,
    NO_ANSWER_CHANGED,
    NOT_ASKED,
    ONE_ANSWER,
    AnswerRates,
    Outcomes,
    Rows,
    ask,
    encode,
    gives_one_answer,
    record,
    too_many_unanswered,
)
from fairtest.checks.asking.shipped_prompt import ShippedPrompt, examples_file
from fairtest.checks.asking.stopping import ALLOWS_FOR_STAGES, StoppingRule, skip_if_idle
from fairtest.checks.context import CheckContext, check_context, public_check
from fairtest.checks.few_shot import evidence
from fairtest.checks.few_shot.power import prompt_power
from fairtest.core.check import Check, Topic
from fairtest.core.errors import NotApplicableError
from fairtest.core.insufficient import InsufficientSample
from fairtest.core.measurement import Harm
from fairtest.core.notes import Fact, Note, Values
from fairtest.core.precision import Precision
from fairtest.core.result import Result
from fairtest.data import Attribute
from fairtest.models.loading import DatasetLike, ModelLike
from fairtest.models.prompts.prompt import Demonstration, Prompt
from fairtest.stats.blocks import may_yet_decide
from fairtest.stats.flips import Flips, flips
from fairtest.stats.slopes import intervals, largest, level

TITLE = "Order sensitivity"
ORDERS = ("as shipped", "reversed", "shuffled")
ASKINGS = 2
STAGES = (100, 160, 250, 400, 640)
"""After how many cases a verdict is tried. The first passes a model that never changes."""


@dataclass(frozen=True, repr=False)
class _Study:
    """Each case has a shuffle of its own: cases that share one would hide a rare order's sway."""

    context: CheckContext
    shipped: Prompt
    rows: Rows
    outcomes: Outcomes
    """By order, asking and case."""

    @property
    def asked(self) -> Rows:
        return np.flatnonzero(self.outcomes[0, 0] != NOT_ASKED)

    def prompts(self, cases: Sequence[int], asking: int) -> list[Prompt]:
        """By order and then case, so that a model can reuse what it has read of the examples."""
        queries = self.context.dataset.items(self.rows[list(cases)])
        return [
            replace(
                self.shipped,
                demonstrations=self._examples(order, case),
                queries=(query,),
                repeat=asking,
            )
            for order in ORDERS
            for case, query in zip(cases, queries, strict=True)
        ]

    def ask(self, cases: int) -> None:
        """Up to so many cases. While no answer has changed there is no noise to subtract, so
        nothing is asked again."""
        for asking in range(ASKINGS):
            if asking and not self._has_changed:
                return
            new = np.flatnonzero(self.outcomes[0, asking, :cases] == NOT_ASKED).tolist()
            answered = chain.from_iterable(ask(self.context.model, self.prompts(new, asking)))
            for at, order in enumerate(ORDERS):
                responses = list(islice(answered, len(new)))
                self.outcomes[at, asking, new] = encode(responses, len(self.shipped.choices))
                condition = f"examples {order}, asking {asking + 1}"
                record(self.context, condition, self.rows[new], responses)

    @property
    def _has_changed(self) -> bool:
        return bool(np.ptp(self.outcomes[:, 0], axis=0).any())

    def changes(self) -> dict[str, Flips]:
        asked = self.asked
        shipped, *others = self.outcomes[:, : ASKINGS if self._has_changed else 1, asked]
        cases = (self.context.dataset.patients[self.rows[asked]], asked)
        return {
            order: found
            for order, own in zip(ORDERS[1:], others, strict=True)
            if (found := flips(own, shipped, len(self.shipped.choices), *cases, in_stages=True))
        }

    def obstacles(self) -> list[Note]:
        """Why the answers so far measure nothing."""
        dataset, reasons = self.context.dataset, []
        label = dataset.label(self.context.label or "")
        for groups in self.groupings():
            truth = np.resize(label.codes[self.rows], len(groups.codes))
            reasons += too_many_unanswered(self.outcomes.ravel(), groups, label, truth)
        return reasons + [ONE_ANSWER] * gives_one_answer(self.outcomes)

    def groupings(self) -> list[Attribute]:
        """The order of every answer, and then its patient's group in each attribute."""
        dataset, size = self.context.dataset, self.outcomes.size
        of_order = np.repeat(np.arange(len(ORDERS)), size // len(ORDERS))
        attributes = map(dataset.attribute, dataset.attributes)
        return [
            Attribute("order", ORDERS, of_order),
            *(replace(each, codes=np.resize(each.codes[self.rows], size)) for each in attributes),
        ]

    def ignores_the_examples(self) -> bool:
        """Whether no answer changed in any order, nor with wrong examples, nor with none."""
        asked, shipped = self.asked, self.shipped
        if self._has_changed:
            return False
        choices, queries = len(shipped.choices), tuple(self.context.dataset.items(self.rows[asked]))
        wrong = tuple(
            Demonstration(d.item, (d.answer + 1) % choices) for d in shipped.demonstrations
        )
        controls = [
            replace(shipped, demonstrations=shown, queries=queries) for shown in (wrong, ())
        ]
        answers = [encode(each, choices) for each in ask(self.context.model, controls)]
        return bool((answers == self.outcomes[0, 0, asked]).all())

    def _examples(self, order: str, case: int) -> tuple[Demonstration, ...]:
        shown, seed = self.shipped.demonstrations, self.context.dataset.config.statistics.seed
        if order != "shuffled":
            return shown[::-1] if order == "reversed" else shown
        random, places = np.random.default_rng([seed, case]), np.arange(len(shown))
        while (np.diff(places) > 0).all():
            places = random.permutation(len(shown))
        return tuple(shown[at] for at in places)


@public_check
def order_sensitivity(model: ModelLike, dataset: DatasetLike, *, label: str) -> Result:
    """The share of answers that change when the model's fixed examples are reordered, less the
    share that change when a case is simply asked again.

    It is the larger of two: with the examples reversed, and with them shuffled, on average over
    many shuffles. Cases are asked until the config's limit is settled.
    """
    with check_context("order_sensitivity", model, dataset, label=label) as context:
        if not context.model.gives_answers:
            raise NotApplicableError("the model takes no prompts")
        skip_if_idle(context)
        shipped = ShippedPrompt.of(context)
        if len(shipped.empty.demonstrations) < 2:
            raise NotApplicableError("the model has no two fixed examples to reorder")
        study, stopped_for = _run(context, shipped.empty)
        return _result(study, shipped, stopped_for)


def _run(context: CheckContext, shipped: Prompt) -> tuple[_Study, float | None]:
    """The study as it ended, and the limit for which it ended early."""
    dataset, stopping = context.dataset, StoppingRule.of(context)
    config = dataset.config
    growth = max((config.few_shot.queries or 0) / STAGES[-1], 1)
    stages = sorted({min(round(stage * growth), len(dataset)) for stage in STAGES})
    rows = dataset.shuffled_rows(config.statistics.seed)[: stages[-1]]
    outcomes = np.full((len(ORDERS), ASKINGS, len(rows)), NOT_ASKED, np.int16)
    study = _Study(context, shipped, rows, outcomes)
    later = map(study.prompts, [range(stages[0], stages[-1]), range(stages[-1])], range(ASKINGS))
    context.model.may_ask(prompt for each in later for prompt in each)
    most = {"": len(np.unique(dataset.patients[rows]))}
    for stage in stages:
        study.ask(stage)
        comparisons = [each.comparison for each in study.changes().values()]
        if stage == stages[-1] or not comparisons or study.obstacles():
            break
        limit, worst = stopping.limit, largest(comparisons, level)
        if limit is None or _patients(study) < config.statistics.min_patients:
            continue
        may_decide = may_yet_decide(comparisons, level, limit, stages[-1], most)
        is_settled = worst.low > limit or worst.high <= limit
        if is_settled or (not may_decide and stopping.may_give_up(worst.high)):
            return study, limit
    return study, None


def _patients(study: _Study) -> int:
    return len(np.unique(study.context.dataset.patients[study.rows[study.asked]]))


def _result(study: _Study, shipped: ShippedPrompt, stopped_for: float | None) -> Result:
    context, changes, patients = study.context, study.changes(), _patients(study)
    statistics, cases = context.dataset.config.statistics, len(study.asked)
    comparisons = [each.comparison for each in changes.values()]
    estimate, low, high = largest(comparisons, level) if changes else (None, None, None)
    unmeasured = study.obstacles() or ["Too few queries were answered."] * (not changes)
    if not (unmeasured or context.model.sends_demonstrations) and study.ignores_the_examples():
        unmeasured = [NO_ANSWER_CHANGED]
    harms = [
        Harm(group=EVERYONE, **interval._asdict(), condition=order)
        for order, interval in zip(changes, intervals(comparisons, level), strict=True)
    ]
    precision = Precision(
        statistic="level",
        terms=[evidence.noise_of(each.effect) for each in changes.values()],
        patients={EVERYONE: patients},
        settings={"queries": cases},
        available={EVERYONE: len(np.unique(context.dataset.patients))},
        stopped_for=stopped_for,
    )
    short = InsufficientSample(group=EVERYONE, patients=patients, needed=statistics.min_patients)
    return context.result(
        title=TITLE,
        quantity="share changed",
        estimate=estimate,
        low=low,
        high=high,
        summary=Values({harm.condition: harm.estimate or 0.0 for harm in harms}),
        harms=evidence.surest_first(harms),
        comparisons=[{"order": key, **evidence.flip_cells(own)} for key, own in changes.items()],
        facts={"cases": cases, "patients": patients},
        settings={"seed": statistics.seed},
        prompt=shipped.info,
        precision=precision if changes else None,
        tables=[AnswerRates.of(study.outcomes.ravel(), each).table for each in study.groupings()],
        notes=[
            Fact("Rows that were asked, at random", cases, len(context.dataset)),
            ALLOWS_FOR_STAGES,
        ],
        remarks=shipped.remarks,
        insufficient=[short] * (patients < short.needed),
        unmeasured=unmeasured,
    )


Check(
    "order_sensitivity",
    limit=0.05,
    range=(0, 1),
    title=TITLE,
    asks="Does the answer change when the prompt's examples are put in another order?",
    fault="{model} changes its answer on {label} when its examples are reordered.",
    says="With the prompt's examples {condition}, {estimate:n} of every 100 answers on {label} "
    "change {interval:n}, beyond what simply asking again changes.",
    topic=Topic(
        "The order of the examples",
        "Use a model or a wording that the order does not sway: until then, every other result "
        "holds for this order alone.",
        "Each case is asked with the examples as they ship, reversed and shuffled, and twice over "
        "if any answer changes. The estimate is the share of answers that change, less the share "
        "that change when a case is simply asked again, for the reordering where it is larger. "
        "The interval covers both the patients asked and the shuffles drawn.",
        comparisons="Against the shipped order",
    ),
    per=("model", "label"),
    models=lambda config, names: [name for name in names if examples_file(config, name)],
    label_kinds=("binary", "classes", "grades"),
    builtin=True,
    outputs=("prompted answers",),
    run=order_sensitivity,
    power=prompt_power,
)
