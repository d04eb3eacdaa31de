"""What `fairtest mend` tries for a head."""

from collections.abc import Sequence

from fairtest.core.errors import InputError, NotApplicableError
from fairtest.core.measurement import Scope
from fairtest.core.notes import Weighted
from fairtest.core.tuning import Proposal
from fairtest.data import Dataset
from fairtest.models.base import Model
from fairtest.models.heads.head import Head


def propose(model: Model, dataset: Dataset, blocked: Sequence[Scope]) -> list[Proposal]:
    """`balance_by` for all the blocked attributes together, and then for each by itself."""
    names = [scope.by for scope in blocked if scope.by and scope.by in dataset.attributes]
    if not isinstance(model, Head) or model.reference or not names:
        return []
    names = sorted(names, key=names.count, reverse=True)
    present = _parts(model.balance_by or "")
    choices = [_parts(*present, *names), *(_parts(*present, name) for name in names)]
    values = dict.fromkeys("*".join(choice) for choice in choices if choice != present)
    if not values:
        raise NotApplicableError(
            f"it is balanced by {model.balance_by} already, so the rest of the gap needs other "
            "features or more training rows"
        )
    try:
        for rows in dataset.training_split()[:2]:
            for name in names:
                rows.attribute(name)
    except InputError as error:
        raise NotApplicableError(f"its training rows cannot be weighted: {error}") from None
    return [
        Proposal(
            model=model.encoder.name,
            key="balance_by",
            value=value,
            rows="training",
            description=Weighted(value),
        )
        for value in values
    ]


def _parts(*names: str) -> list[str]:
    """The columns in some attributes and intersections, once each."""
    return list(dict.fromkeys(p.strip() for name in names for p in name.split("*") if p.strip()))
