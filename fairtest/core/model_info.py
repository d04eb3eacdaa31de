"""The model behind a result, and what it was asked."""

from datetime import date

from fairtest.core.check import Output
from fairtest.core.notes import Sentence
from fairtest.core.stored import Cell, Number, Stored


class ModelInfo(Stored):
    """The model behind a result."""

    name: str
    kind: str
    synthetic: bool = False
    reference: bool = False
    """A baseline that is shown for comparison. It is not being released, so it gets no verdict."""
    outputs: list[Output] | None = None
    """What the loaded model gives. None if that was not recorded."""
    versions: list[str] = []
    """What really answered: a provider's version string, a revision, a hash of the outputs."""
    reused_from: date | None = None
    """The day of the oldest output or reply that an earlier run had left in the cache."""
    settings: dict[str, Cell] = {}
    """What was really sent or used."""
    notes: list[Sentence] = []


class Usage(Stored):
    """What a hosted model was asked. `cost` is in US dollars; None if the price is unknown."""

    model: str
    requests: int = 0
    cached_requests: int = 0
    failed_queries: int = 0
    """Those whose requests never got through."""
    input_tokens: int = 0
    output_tokens: int = 0
    cost: Number = 0.0
    most_requests: int = 0
    """Under a plan, if no adaptive check stops early. `requests` is then the least."""
    most_cost: Number = 0.0
