"""Puts a study's prompts to a model, and keeps the answers by condition."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fairtest.checks.asking.outcomes import NOT_ASKED, Outcomes, Rows, ask, encode, record
from fairtest.checks.context import CheckContext
from fairtest.checks.few_shot.design import Design, Mix
from fairtest.checks.few_shot.study import Study
from fairtest.models.prompts.prompt import Prompt

_Condition = tuple[bytes, tuple[int, ...] | None]


class _Slot(NamedTuple):
    """One prompt's place in the table."""

    condition: _Condition
    mix: Mix
    repeat: int
    positions: Rows


class ResponseTable:
    """Outcomes by condition, seed and query. A condition that designs share is asked once.

    A `repeat` is a seed, which asks all the queries again, or else a block, which asks its own.
    Blocks therefore lie side by side, as one seed.
    """

    def __init__(self, study: Study, context: CheckContext) -> None:
        self._study, self._context, self._model = study, context, context.model
        self._seeds = study.settings.seeds if study.blocks is None else 1
        self._outcomes: dict[_Condition, Outcomes] = {}
        self.tells_queries_apart = False
        """Whether some prompt got two different answers."""

    def may_ask(self, designs: Sequence[Design], repeats: range) -> None:
        """Tell the model what may be asked later, for the plan's most cost."""
        self._model.may_ask(map(self._prompt, self._slots(designs, repeats)))

    def ask(self, designs: Sequence[Design], repeats: range) -> None:
        slots = list(self._slots(designs, repeats))
        prompts = [self._prompt(slot) for slot in slots]
        for slot, responses in zip(slots, ask(self._model, prompts), strict=True):
            answers = encode(responses, len(self._study.choices))
            rows, candidates = self._study.rows[slot.positions], self._study.candidates
            record(self._context, self._name(slot), rows, responses, candidates)
            if slot.condition not in self._outcomes:
                shape = (self._seeds, len(self._study.rows))
                self._outcomes[slot.condition] = np.full(shape, NOT_ASKED, np.int16)
            self._outcomes[slot.condition][slot.repeat % self._seeds, slot.positions] = answers
            if not self.tells_queries_apart:
                self.tells_queries_apart = len(np.unique(answers[answers >= 0])) > 1

    def of(self, design: Design) -> Outcomes:
        return np.array([self._outcomes[mix.tobytes(), design.queried] for mix in design.mixes])

    @property
    def whole(self) -> Outcomes:
        """Every condition that was asked."""
        shape = (len(self._outcomes), self._seeds, len(self._study.rows))
        return np.array(list(self._outcomes.values()), np.int16).reshape(shape)

    @property
    def unanswered_share(self) -> float:
        asked = self.whole[self.whole != NOT_ASKED]
        return float((asked < 0).mean()) if asked.size else 0.0

    def _slots(self, designs: Sequence[Design], repeats: range) -> Iterator[_Slot]:
        blocks = self._study.blocks
        mixes = {(mix.tobytes(), each.queried): mix for each in designs for mix in each.mixes}
        for condition, mix in mixes.items():
            queried = self._study.queried(condition[1])
            for repeat in repeats:
                positions = queried if blocks is None else queried[blocks[queried] == repeat]
                yield _Slot(condition, mix, repeat, positions)

    def _prompt(self, slot: _Slot) -> Prompt:
        return self._study.prompt(slot.mix, slot.repeat, slot.positions)

    def _name(self, slot: _Slot) -> str:
        """`by sex: F 40 No and 0 Yes, M 0 No and 40 Yes; draw 2`."""
        study = self._study
        shown = [
            f"{group} " + " and ".join(f"{n} {c}" for n, c in zip(own, study.choices, strict=True))
            for group, own in zip(study.groups, slot.mix.tolist(), strict=True)
            if any(own)
        ]
        by = f"by {study.by}: " if study.by else ""
        return f"{by}{', '.join(shown) or 'no examples'}; draw {slot.repeat + 1}"
