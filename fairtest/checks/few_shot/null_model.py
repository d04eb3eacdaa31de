"""A fair model that answers prompts, for the power of the checks on them."""

from collections.abc import Sequence

import numpy as np

from fairtest.checks.asking.outcomes import attribute_or_everyone
from fairtest.checks.asking.shipped_prompt import examples_file, fixed_examples
from fairtest.checks.few_shot.swapping import Swapper
from fairtest.checks.power.context import PowerContext
from fairtest.models.base import Model
from fairtest.models.names import keys_of
from fairtest.models.prompts.prompt import Answer, Prompt
from fairtest.models.prompts.template import Template

SEED_NOISE = 0.04
"""The standard deviation of the shift that a draw of demonstrations gives a group's yes rate."""
SAMPLING_NOISE = 0.1
"""The share of answers that are drawn afresh at each asking."""


class NullPromptedModel(Model):
    """Says yes where a case's leaning is under the rate for its class, in every group alike."""

    gives_answers = sends_demonstrations = True
    asked = 0

    def __init__(self, context: PowerContext) -> None:
        super().__init__(context.model.name)
        assert context.label is not None
        dataset, is_swap = context.model.rows, "swap" in context.check.per
        self.costly = bool(context.model.capabilities.costly)
        self._random = np.random.default_rng(dataset.config.statistics.seed)
        self._row_of = {item: row for row, item in enumerate(dataset.items())}
        if is_swap:
            swapper = Swapper(phrases := dataset.config.swaps[context.by or ""])
            self._row_of = {
                swapper.swapped(item, phrase): row
                for item, row in self._row_of.items()
                for phrase in phrases
            }
        self.template = Template.of(keys_of(self.name, dataset.config), dataset.config)
        if file := examples_file(dataset.config, self.name):
            self.examples = dataset.config.path(file)
        # The shipped examples are no draw, so they shift nothing, in whatever order.
        shipped = fixed_examples(self, dataset)
        self._shipped = set(shipped.items() if shipped else ())
        self._groups = attribute_or_everyone(dataset, None if is_swap else context.by).codes
        self._patients = dataset.patients
        sensitivity, specificity = context.expected.rates(dataset.config)
        positive = dataset.label(context.label).codes == 1
        self._rates = np.where(positive, sensitivity, 1 - specificity)
        self.meet_new_patients()

    def meet_new_patients(self) -> None:
        self._leanings = self._random.random(self._patients.max() + 1)[self._patients]

    def answers(self, prompts: Sequence[Prompt]) -> list[list[Answer]]:
        if self.template and prompts:
            self.template.check(max(prompts, key=lambda each: len(each.demonstrations)))
        self.asked += sum(len(prompt.queries) for prompt in prompts)
        return [self._answer(prompt) for prompt in prompts]

    def _answer(self, prompt: Prompt) -> list[Answer]:
        rows = [self._row_of[item] for item in prompt.queries]
        chance, afresh = self._random.random((2, len(rows)))
        noise = SEED_NOISE * any(each.item not in self._shipped for each in prompt.demonstrations)
        shifts = self._random.normal(0, noise, self._groups.max() + 2)[self._groups[rows]]
        leanings = np.where(chance < SAMPLING_NOISE, afresh, self._leanings[rows])
        return list((leanings < self._rates[rows] + shifts).astype(int).tolist())
