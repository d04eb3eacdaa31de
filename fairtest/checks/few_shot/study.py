"""The rows of a few-shot study: which are asked, and which are drawn as demonstrations."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtest.checks.asking.outcomes import Rows, attribute_or_everyone
from fairtest.checks.asking.shipped_prompt import demonstrations
from fairtest.checks.few_shot.design import Mix
from fairtest.config.few_shot import FewShotConfig
from fairtest.data import Dataset
from fairtest.models.prompts.prompt import Demonstration, Prompt
from fairtest.stats.blocks import stages_up_to

COSTLY_QUERIES_A_GROUP = 50
CHEAP_QUERIES = 2000
# Two groups then fill one request. Much of the noise is the prompt's, so that many small blocks
# decide with fewer answers than a few large ones.
BLOCK_A_GROUP = 25
# A default is not worth leaving a few rows out for: a test table of 104 is asked whole.
DEFAULT_SLACK = 1.25
AMPLE_A_GROUP = 400


class Study:
    """The demonstration pool and the queries, for one label and the groups of one attribute.

    Without a label, the right answer to each row is its group. In the adaptive design the queries
    are those of every block that may be asked, so a row of a small table is among them repeatedly.
    """

    def __init__(
        self,
        dataset: Dataset,
        label: str | None,
        by: str | None,
        settings: FewShotConfig,
        costly: bool,
        cheap_queries: int = CHEAP_QUERIES,
    ) -> None:
        self.settings, self.label, self.by = settings, label, by
        self.seed = dataset.config.statistics.seed
        self.groups = attribute_or_everyone(dataset, by).groups
        if label is None:
            self.question = f"What is this patient's {str(by).replace('*', ' and ')}?"
            self.choices = self.groups
        else:
            self.question, self.choices = (
                dataset.label(label).question,
                dataset.label(label).choices,
            )
        self.pool, self.candidates = dataset.few_shot_split()

        rows, codes, truth = self._usable(self.pool, label, by)
        # Groups are drawn from in the order in which they turn up, so that names play no part.
        self._draw_order = pd.unique(codes)
        answers = range(len(self.choices))
        self._cells = [
            [rows[(codes == group) & (truth == answer)] for answer in answers]
            for group in range(len(self.groups))
        ]
        self.available: Mix = np.array([[len(cell) for cell in row] for row in self._cells])

        rows, codes, truth = self._usable(self.candidates, label, by)
        self.candidate_counts = np.bincount(codes, minlength=len(self.groups))
        everyone = self.candidates.patients[rows]
        self.candidate_patients = np.array(
            [len(pd.unique(everyone[codes == group])) for group in range(len(self.groups))]
        )
        self.blocks: Rows | None = None
        if settings.design == "adaptive":
            groups = max(len(self.groups), 2)
            each = max((settings.queries or BLOCK_A_GROUP * groups) // len(self.groups), 1)
            asked, self.blocks = assign_blocks(codes, each, stages_up_to(settings.seeds)[-1])
        else:
            default = COSTLY_QUERIES_A_GROUP * max(len(self.groups), 2) if costly else cheap_queries
            if settings.queries is None and len(rows) <= default * DEFAULT_SLACK:
                default = len(rows)
            count = settings.queries or default
            asked = choose_queries(codes, count, ample=settings.queries or AMPLE_A_GROUP)
        self.rows, self.codes, self.truth = rows[asked], codes[asked], truth[asked]
        # Numbered in the order of asking, so that not even rounding depends on the table's order.
        self.patients: Rows = pd.factorize(self.candidates.patients[self.rows])[0]
        self._queries = tuple(self.candidates.items(self.rows))
        self._shown: dict[int, Demonstration] = {}
        self._prompts: dict[tuple[bytes, int, bytes], Prompt] = {}

    @property
    def base_rate(self) -> float:
        """The share of the queries that are positive."""
        return float(self.truth.mean()) if len(self.truth) else 0.0

    def patient_counts(self, among: NDArray[np.bool_] | bool = True) -> list[int]:
        """Each group's patients, among these queries."""
        groups = range(len(self.groups))
        return [len(np.unique(self.patients[(self.codes == g) & among])) for g in groups]

    def queried(self, groups: Sequence[int] | None) -> Rows:
        """The positions, among the queries, of those in `groups`; of all for None."""
        if groups is None:
            return np.arange(len(self.codes))
        return np.flatnonzero(np.isin(self.codes, groups))

    def prompt(self, mix: Mix, repeat: int, positions: Rows) -> Prompt:
        """Those queries, after a draw of the demonstrations that `mix` counts."""
        if (key := (mix.tobytes(), repeat, positions.tobytes())) not in self._prompts:
            shown, queries = self._draw(mix, repeat), [self._queries[i] for i in positions.tolist()]
            self._prompts[key] = Prompt(
                self.question, self.choices, shown, tuple(queries), repeat, label=self.label
            )
        return self._prompts[key]

    def _draw(self, mix: Mix, repeat: int) -> tuple[Demonstration, ...]:
        # Seeded by the mix: checks that share a condition get the same prompt, and different
        # conditions get independent ones, which the intervals rely on.
        counts = mix[self._draw_order]
        random = np.random.default_rng([self.seed, repeat, *counts.ravel().tolist()])
        drawn: list[Demonstration] = []
        for group in self._draw_order:
            for answer in np.flatnonzero(mix[group]).tolist():
                rows = random.choice(self._cells[group][answer], mix[group, answer], replace=False)
                drawn += self._demonstrations(rows.tolist(), answer)
        return tuple(drawn[i] for i in random.permutation(len(drawn)).tolist())

    def _demonstrations(self, rows: list[int], answer: int) -> list[Demonstration]:
        if new := [row for row in rows if row not in self._shown]:
            shown = demonstrations(self.pool, new, [answer] * len(new))
            self._shown.update(zip(new, shown, strict=True))
        return [self._shown[row] for row in rows]

    def _usable(self, part: Dataset, label: str | None, by: str | None) -> tuple[Rows, Rows, Rows]:
        """The rows that the config does not exclude, shuffled, with their groups and answers."""
        codes = attribute_or_everyone(part, by).codes
        truth = codes if label is None else part.label(label).truth.astype(np.intp)
        rows = part.shuffled_rows(self.seed)
        rows = rows[(codes[rows] >= 0) & (truth[rows] >= 0)]
        return rows, codes[rows], truth[rows]


def choose_queries(codes: Rows, count: int, ample: int) -> Rows:
    """The positions of `count` of the shuffled rows, a simple random sample within each group.

    The first rows serve every attribute alike, so they are taken if they hold each group's equal
    share, or `ample` rows of it. Otherwise the groups get equal numbers, as far as they can.
    """
    if count >= len(codes):
        return np.arange(len(codes))
    sizes = np.bincount(codes)
    enough = np.minimum(sizes, min(count // len(np.unique(codes)), ample))
    if (np.bincount(codes[:count], minlength=len(sizes)) >= enough).all():
        return np.arange(count)
    place_in_group = pd.Series(codes).groupby(codes).cumcount().to_numpy()
    return np.sort(np.argsort(place_in_group, kind="stable")[:count])


def assign_blocks(codes: Rows, each: int, blocks: int) -> tuple[Rows, Rows]:
    """Positions among the shuffled rows, block after block, and the block of each.

    A block has the next `each` rows of every group. A group that runs out starts again.
    """
    members = [np.flatnonzero(codes == code) for code in np.unique(codes)]
    turns = [np.resize(own, (blocks, min(each, len(own)))) for own in members]
    assigned = np.sort(np.hstack([np.empty((blocks, 0), np.intp), *turns]), axis=1)
    return assigned.ravel(), np.repeat(np.arange(blocks), assigned.shape[1])
