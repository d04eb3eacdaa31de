"""What every check starts from: a loaded model and dataset, and a way to sign its result."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import wraps
from typing import Any, NoReturn, ParamSpec, Self, cast

from fairtest.core import recording
from fairtest.core.errors import NotApplicableError, SwitchedOffError
from fairtest.core.measurement import Scope
from fairtest.core.result import Result
from fairtest.data import Dataset
from fairtest.models.base import Model
from fairtest.models.loading import DatasetLike, ModelLike, as_model, load_dataset

P = ParamSpec("P")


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
            model_info=self.model.record(),
            **found | {"remarks": [*self.model.remarks, *found.get("remarks", ())]},
        )


def public_check(check: Callable[P, Result]) -> Callable[P, Result]:
    """Inside an audit, a check that does not apply is recorded as such, and the test goes on."""

    @wraps(check)
    def run(*arguments: P.args, **keywords: P.kwargs) -> Result:
        try:
            return check(*arguments, **keywords)
        except NotApplicableError as error:
            if not recording.policy().is_audit:
                raise
            recording.emit(error)
            return cast(Result, _NoResult(error))

    return run


class _NoResult:
    """There is nothing to judge or to record. Any other use of it ends the test."""

    def __init__(self, error: NotApplicableError) -> None:
        self._error = error

    def within(self, limit: float) -> Self:
        return self

    def record(self) -> None:
        pass

    def __getattr__(self, name: str) -> NoReturn:
        raise self._error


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
        if recording.policy().is_off(Scope(check, loaded.name, label, by)):
            raise SwitchedOffError("a rule switches it off")
        yield CheckContext(check, loaded, loaded.audited_rows(rows), label, by)
    except NotApplicableError as error:
        error.check, error.model, error.label, error.by = check, loaded.name, label, by
        raise
