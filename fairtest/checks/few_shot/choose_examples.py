"""The prompt half of `fairtest mend`: chooses examples on the pool's patients.

No test row is asked, so the audit that follows judges the choice with its usual error rates.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import PurePosixPath

import numpy as np
import pandas as pd

from fairtest.checks.asking.outcomes import Outcomes, Rows, ask, encode
from fairtest.checks.asking.shipped_prompt import demonstrations, shipped_size
from fairtest.checks.few_shot.draw_examples import matching_rows
from fairtest.checks.few_shot.example_base_rates import example_base_rates
from fairtest.config.dataset import DatasetConfig
from fairtest.core.cache import content_key
from fairtest.core.check import CHECKS
from fairtest.core.errors import InputError, NotApplicableError
from fairtest.core.measurement import Scope
from fairtest.core.notes import ChosenExamples
from fairtest.core.tuning import Proposal
from fairtest.data import Dataset, Label
from fairtest.models.base import Model
from fairtest.models.prompts.prompt import Prompt

USUAL_SIZE = 16
SIZES = (1, 0.5, 1.5)
"""As multiples of the shipped number of examples."""
SETS_A_SIZE = 2
FIRST_ROUND = 40
"""Rows of each class. Each later round keeps half of the candidates and doubles the rows."""
ROUNDS = 4
ENDINGS = ("ending on a negative one", "ending on a positive one")


@dataclass(frozen=True, repr=False)
class _Candidate:
    rows: Rows
    """Of the pool, in the prompt's order."""
    order: str
    matches: bool
    """Whether `example_base_rates` would pass it."""


def propose(model: Model, dataset: Dataset, blocked: Sequence[Scope]) -> list[Proposal]:
    """The one set and order of examples that serves the pool's groups most alike."""
    if not model.gives_answers:
        return []
    label = _label_to_mend(model, dataset, blocked)
    pool = dataset.few_shot_split()[0]
    # One table serves every label, so an example needs a value of each.
    pool = pool.take(np.all([pool.label(name).known for name in pool.labels], axis=0), "unlabelled")
    candidates = list(_candidates(dataset, pool, label, shipped_size(model, dataset) or USUAL_SIZE))
    candidates = [each for each in candidates if each.matches] or candidates
    best, patients = _race(model, pool, pool.label(label), candidates)
    text = _table(pool, best.rows)
    stem = re.sub(r"[^\w-]+", "-", model.name)
    name = str(_folder(dataset.config.dataset) / f"{stem}-examples-{content_key(text)[:6]}.csv")
    positives = int(pool.label(label).codes[best.rows].sum())
    size, tried = len(best.rows), len(candidates)
    description = ChosenExamples(label, size, positives, best.order, tried, patients)
    return [
        Proposal(model.name, "examples", name, "demonstrations", description, files={name: text})
    ]


def _label_to_mend(model: Model, dataset: Dataset, blocked: Sequence[Scope]) -> str:
    for check in (each.check for each in blocked if each.check in CHECKS):
        if CHECKS[check].tries_worst_examples:
            raise NotApplicableError(
                f"{check} tries the worst examples, so no choice of them mends it. If the prompt "
                'ships fixed examples, give it role = "report" in a rule, and mend again'
            )
    if callable(model.examples):
        raise NotApplicableError("the model retrieves its examples, so change its retriever")
    if not dataset.config.dataset.has("demonstrations"):
        raise NotApplicableError(
            "examples are chosen on patients who are not in the test rows. Name their table as "
            "`demonstrations` under [dataset]"
        )
    labels = [each.label for each in blocked if each.label]
    binary = [name for name in labels if dataset.label(name).kind == "binary"]
    if not binary:
        raise NotApplicableError("examples are chosen only for a finding on a binary label")
    return max(binary, key=binary.count)


def _candidates(dataset: Dataset, pool: Dataset, label: str, usual: int) -> Iterator[_Candidate]:
    """Sets with the population's base rates, each in a mixed order and in its reverse."""
    seed, truth, errors = dataset.config.statistics.seed, pool.label(label).codes, []
    sizes = list(dict.fromkeys(max(round(usual * each), 2) for each in SIZES))
    attributes = list(dataset.attributes)
    for size, draw in product(sizes, range(SETS_A_SIZE)):
        try:
            rows = matching_rows(dataset, pool, label, size, attributes, seed + draw)
        except InputError as error:  # A size may be too small to match, or too large for the pool.
            errors.append(error)
            continue
        examples, limit = pool.take(rows, "not drawn"), dataset.config.limits.example_base_rates
        found = (example_base_rates(examples, dataset, label=label, by=by) for by in attributes)
        matches = all(each.high is not None and each.high <= limit for each in found)
        yield _Candidate(rows, "in a random order", matches)
        own = pd.Series(truth[rows]).groupby(truth[rows])
        spread = ((own.cumcount() + 0.5) / own.transform("size")).to_numpy()
        rows = rows[np.argsort(spread, kind="stable")]
        # Models lean towards the last example, so the two orders end on different answers.
        last = np.flatnonzero(truth[rows] != truth[rows[-1]])[-1:]
        yield _Candidate(rows, "with the answers spread evenly", matches)
        for at in last:
            moved = np.append(np.delete(rows, at), rows[at])
            yield _Candidate(moved, ENDINGS[truth[rows[at]]], matches)
    if len(errors) == len(sizes) * SETS_A_SIZE:
        raise NotApplicableError(str(errors[0]).rstrip("."))


def _race(
    model: Model, pool: Dataset, label: Label, candidates: list[_Candidate]
) -> tuple[_Candidate, int]:
    """Successive halving. Also gives the patients who were asked."""
    shown = pool.patients[np.concatenate([each.rows for each in candidates])]
    order = pool.shuffled_rows(pool.config.statistics.seed)
    order = order[~np.isin(pool.patients[order], shown)]
    truth, needed = label.codes[order], pool.config.statistics.min_patients
    if np.bincount(truth, minlength=2).min() < 2 * needed:
        raise NotApplicableError(
            f"the pool has fewer than {2 * needed} positive or negative rows left to try examples "
            "on. Add patients to `demonstrations` under [dataset]"
        )
    place = pd.Series(truth).groupby(truth).cumcount().to_numpy()
    alive = np.arange(len(candidates))
    answers = np.zeros((len(candidates), len(order)), np.int16)
    done = 0
    for each in (FIRST_ROUND * 2**number for number in range(ROUNDS)):
        new, asked = (place >= done) & (place < each), place < each
        if not new.any() or len(alive) == 1:
            break
        prompts = [_prompt(pool, label, candidates[at].rows, order[new]) for at in alive]
        for at, responses in zip(alive, ask(model, prompts), strict=True):
            answers[at, new] = encode(responses, len(label.choices))
        losses = [_loss(answers[at, asked], pool, label, order[asked]) for at in alive]
        alive, done = alive[np.argsort(losses, kind="stable")][: (len(alive) + 1) // 2], each
    return candidates[alive[0]], len(np.unique(pool.patients[order[place < done]]))


def _prompt(pool: Dataset, label: Label, shown: Rows, queries: Rows) -> Prompt:
    examples = demonstrations(pool, shown.tolist(), label.codes[shown].tolist())
    asked = tuple(pool.items(queries))
    return Prompt(label.question, label.choices, tuple(examples), asked, label=label.name)


def _loss(answers: Outcomes, pool: Dataset, label: Label, rows: Rows) -> float:
    """The widest gap, less Youden J, since serving everyone badly closes any gap.

    No answer counts as a wrong one.
    """
    truth = label.codes[rows]
    cases = pd.DataFrame({"truth": truth, "right": answers == truth})
    widest = 0.0
    for name in pool.attributes:
        cases["group"] = pool.attribute(name).codes[rows]
        rates = cases[cases.group >= 0].pivot_table("right", "group", "truth", aggfunc="mean")
        rates["j"] = rates.sum(axis=1, skipna=False)
        widest = max(widest, (rates.max() - rates.min()).max())
    return float(widest - cases.groupby("truth").right.mean().sum())


def _table(pool: Dataset, rows: Rows) -> str:
    """With the cells as they were written, so that an id keeps its leading zeros."""
    cells = {name: pool.column(name).cells.to_numpy()[rows] for name in pool.frame.columns}
    return pd.DataFrame(cells).to_csv(index=False, lineterminator="\n")


def _folder(keys: DatasetConfig) -> PurePosixPath:
    """Relative paths of images start at their table, so the new one goes beside the pool's."""
    tables = keys.demonstrations or keys.table or ""
    table = tables if isinstance(tables, str) else tables[0]
    return PurePosixPath(table if keys.image and not keys.image_folder else "").parent
