"""What the checks ask of a model. A back end overrides what it can do."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fairtest.core.check import Output
from fairtest.core.errors import InputError, NotApplicableError
from fairtest.core.model_info import ModelInfo
from fairtest.core.notes import Note
from fairtest.data import Dataset
from fairtest.models.prompts.prompt import Answer, Prompt, Response, Retriever
from fairtest.models.prompts.template import Template


@dataclass(frozen=True)
class Run:
    """What the command line says about a run. Its workers share the `id`."""

    id: str = field(default_factory=lambda: uuid4().hex)
    offline: bool = False
    plan: bool = False
    ends_itself: bool = False
    """True under the plugin, which says when it has finished; else it lasts as the process does."""


@dataclass(frozen=True, repr=False)
class GroupThresholds:
    """A deployed threshold for each group of the attribute `by`."""

    by: str
    of_group: dict[str, float]
    of_row: NDArray[np.float64]


@dataclass(frozen=True, repr=False)
class Scores:
    """What a model says of each row, by the kind of label.

    | Label | `values` | `probabilities` |
    |---|---|---|
    | binary | a score; higher means positive | None |
    | classes, grades | the predicted class, as an index into `label.classes` | if it gives them |
    | number | the predicted number | None |

    Scores keep their own precision, so compare them with a threshold through `flagged`.
    """

    values: NDArray[Any]
    threshold: float | None = None
    """The deployed threshold, if there is one for all rows."""
    group_thresholds: GroupThresholds | None = None
    probabilities: NDArray[np.floating] | None = None
    """A column for each of `label.classes`."""
    decided: bool = False
    """True if a binary label's values are the model's own yes (1) or no (0)."""
    decisions: NDArray[Any] | None = None
    """A binary label's shipped yes (1) or no (0), beside the scores."""
    notes: tuple[Note, ...] = ()
    """What every result that rests on them must say."""

    def flagged(self, threshold: float | None = None) -> NDArray[np.bool_] | None:
        """The rows at or over a threshold, by default the deployed one. None if there is none."""
        if threshold is not None:
            return self._reaches(threshold)
        if self.decisions is not None:
            return np.asarray(self.decisions == 1)
        if self.group_thresholds:
            return self._reaches(self.group_thresholds.of_row)
        if self.threshold is not None:
            return self._reaches(self.threshold)
        return self._reaches(1) if self.decided else None

    def _reaches(self, threshold: ArrayLike) -> NDArray[np.bool_]:
        # In float32, 0.7 is less than 0.7 in float64.
        precision = self.values.dtype if self.values.dtype.kind == "f" else np.float64
        with np.errstate(over="ignore"):
            return self.values >= np.asarray(threshold).astype(precision)


@dataclass(frozen=True, repr=False)
class CaseValues:
    """One value a row that needs no label, such as Dice. NaN where the config leaves it out."""

    values: NDArray[np.floating]
    higher_is_better: bool
    notes: tuple[Note, ...] = ()


@dataclass(frozen=True, repr=False)
class Embeddings:
    """`matrix[rows[i]]` belongs to row i. The matrix may be memory-mapped: read it in blocks."""

    matrix: NDArray[np.floating]
    rows: NDArray[np.intp]
    projected: bool = False
    """True if the columns are PCA modes already."""


class Model:
    """A named model, as `load_model` returns it. What it cannot do raises NotApplicableError.

    A check of your own may use `name`, `info`, `audited_rows`, and on the rows that this gives,
    `scores`, `per_case`, `embeddings` and `answers`.
    """

    kind = "model"
    gives_answers = False
    """Whether `answers` is implemented."""
    costly = False
    """Whether each query costs money or seconds, so that checks ask as few as they can."""
    can_refuse = False
    """Whether a case may get no answer."""
    sends_demonstrations = False
    """Whether fairtest itself sends it the demonstrations. A user's `answer` may drop them."""
    is_log = False
    """Whether its answers are stored replies, which `logged` gives. It then takes no prompts."""
    hosted = False
    reference = False
    """Whether it is a baseline, shown for comparison and never judged."""
    template: Template | None = None
    """The user's own prompt, if it is asked under one."""
    examples: Path | Retriever | None = None
    """Its own table of examples, or the function that picks them, over those of [dataset]."""
    declared_outputs: tuple[Output, ...] | None = None
    remarks: tuple[str, ...] = ()
    """What every result of this model must say."""
    image_limit: int | None = None
    """The most images in one request, demonstrations included."""

    def __init__(self, name: str) -> None:
        self.name = name

    def audited_rows(self, dataset: Dataset) -> Dataset:
        """The rows that this model may be judged on: all, unless it was trained on some."""
        return dataset

    def scores(self, dataset: Dataset, label: str) -> Scores:
        """The model's score, class or number for each row."""
        raise NotApplicableError("the model gives no scores")

    def validation_scores(self, dataset: Dataset, label: str) -> tuple[Dataset, Scores]:
        """The rows that `dataset` sets aside for validation, and the scores for them."""
        rows = dataset.validation()
        if rows is None:
            raise InputError(
                f"The model {self.name!r} has no validation rows to find a threshold on. Under "
                "[dataset], set `validation` to their table, or name them in `split`."
            )
        return rows, self.scores(rows, label)

    def per_case(self, dataset: Dataset, name: str) -> CaseValues:
        """The value for each row that the model's `per_case` key calls `name`."""
        raise NotApplicableError(f"the model gives no {name} for each case")

    def embeddings(self, dataset: Dataset) -> Embeddings:
        """A vector for each row."""
        raise NotApplicableError("the model gives no embeddings")

    def answers(self, prompts: Sequence[Prompt]) -> list[list[Answer]]:
        """An answer to each query of each prompt.

        A check asks all its prompts in one call, so that they can be planned, held against the
        budget and sent side by side.
        """
        raise NotApplicableError("the model takes no prompts")

    def responses(self, prompts: Sequence[Prompt]) -> list[list[Response]]:
        """As `answers`, with each reply's text and score."""
        return [[Response(answer) for answer in own] for own in self.answers(prompts)]

    def logged(self, dataset: Dataset, label: str) -> list[Response]:
        """What a log holds for each row."""
        raise NotApplicableError("the model has no stored replies")

    def scores_from(
        self, dataset: Dataset, label: str, responses: Sequence[Response | None]
    ) -> Scores:
        """The rows' scores, given a response for each that was asked. No answer stands as 0."""
        answers = [r.answer if r and isinstance(r.answer, int) else 0 for r in responses]
        is_binary = dataset.label(label).kind == "binary"
        return Scores(np.array(answers, np.float64 if is_binary else np.intp), decided=is_binary)

    def set_judge(self, judge: "Model", run: Run) -> None:
        """Have `judge` read its replies."""
        raise InputError(f"The model {self.name!r} writes no replies for a `judge` to read.")

    def may_ask(self, prompts: Iterable[Prompt]) -> None:
        """Prompts that a check may go on to ask. A plan counts them toward the most cost."""

    def reads_text(self, dataset: Dataset) -> bool:
        """Whether its scores are computed from the rows' texts, so that other texts give others."""
        return False

    @property
    def pinned(self) -> bool:
        """Whether a version or a hash vouches for its outputs, so that they may outlive the run."""
        return False

    @property
    def info(self) -> ModelInfo:
        """Read after a check has run, so it can say what really answered."""
        return ModelInfo(name=self.name, kind=self.kind, reference=self.reference)

    @property
    def outputs(self) -> tuple[Output, ...]:
        """What it gives: as its back end declared, or else as it implements."""
        given: dict[Output, bool] = {
            "scores": self._implements("scores"),
            "answers": self.gives_answers or self.is_log,
            "prompted answers": self.gives_answers,
            "embeddings": self._implements("embeddings"),
            "per-case values": self._implements("per_case"),
        }
        return self.declared_outputs or tuple(each for each in given if given[each])

    def record(self) -> ModelInfo:
        """What the results keep of it: `info`, with its outputs."""
        return self.info.model_copy(update={"outputs": list(self.outputs)})

    def _implements(self, method: str) -> bool:
        return getattr(type(self), method) is not getattr(Model, method)

    def __repr__(self) -> str:
        return f"<model {self.name}>"
