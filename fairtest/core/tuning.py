"""A change to a model's keys that `fairtest mend` tries, and the record of one that it made."""

import datetime
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from fairtest.core.notes import Note
from fairtest.core.stored import Stored

TunedOn = Literal["test", "validation", "training", "demonstrations"]


@dataclass(frozen=True)
class Proposal:
    model: str
    """The NAME of [models.NAME]."""
    key: str
    value: object
    """As TOML would hold it."""
    rows: TunedOn
    """The rows that the value was chosen on, or that it acts on."""
    description: Note
    """Follows "Trying": "12 examples, half of them positive, in alternating order"."""
    label: str | None = None
    """Set where the key holds a value for each label, and this is one label's."""
    files: Mapping[str, str] = field(default_factory=dict)
    """Files that the value names, relative to the config, with their text. They must be new."""


class Tuned(Stored):
    """An entry of the config's [[tuned]], which `fairtest mend --write` adds."""

    model: str
    key: str
    label: str | None = None
    rows: TunedOn
    date: datetime.date
