"""What every check starts from: a loaded model and dataset, and a way to sign its result."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from fairtest.core import recording
from fairtest.core.errors import NotApplicableError, SwitchedOffError
from fairtest.core.measurement import Scope
from fairtest.core.result import Result
from fairtest.data import Dataset
from fairtest.models.base import Model
from fairtest.models.loading import DatasetLike, ModelLike, as_model, load_dataset


@dataclass(frozen=True)
class CheckContext:
    """One check of one model on one dataset."""

    check: str
    model: Model
    dataset: Dataset
    label: str | None
    by: str | None

    def result(self, **found: Any) -> Result:
        """A result that says which check, model and data it is of."""
        return Result(
            check=self.check,
            model=self.model.name,
            label=self.label,
            by=self.by,
            dataset_info=self.dataset.info,
            model_info=self.model.info,
            **found,
        )


@contextmanager
def check_context(
    check: str,
    model: ModelLike,
    dataset: DatasetLike,
    *,
    label: str | None = None,
    by: str | None = None,
) -> Iterator[CheckContext]:
    """Load the arguments of a check, and name the check if it turns out not to apply."""
    rows = load_dataset(dataset)
    loaded = as_model(model, rows)
    try:
        if recording.referee().is_off(Scope(check, loaded.name, label, by)):
            raise SwitchedOffError("a rule switches it off")
        yield CheckContext(check, loaded, loaded.audited_rows(rows), label, by)
    except NotApplicableError as error:
        error.check, error.model, error.label, error.by = check, loaded.name, label, by
        raise
