"""What comes back from one request, the same for every provider."""

from datetime import date
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue

Ending = Literal["finished", "refused", "blocked", "truncated", "abandoned", "oversized"]
"""A reply is abandoned if it ends for any other reason, and oversized if its request was."""
Count = Annotated[int, Field(ge=0, lt=2**31)]


class Tokens(BaseModel):
    """`input` includes the tokens read from and written to the provider's prompt cache."""

    model_config = ConfigDict(frozen=True)

    input: Count
    output: Count
    cache_read: Count = 0
    cache_write: Count = 0


class Reply(BaseModel):
    """What the model said. A refusal is a reply; a request that did not get through has none."""

    model_config = ConfigDict(frozen=True)

    text: str = Field(default="", repr=False)
    ending: Ending = "finished"
    version: str | None = None
    sent: dict[str, JsonValue] = {}
    """The request's parameters, without those that the server would not take."""
    prompt_tokens: int | None = None
    """How much the server says that it read."""
    tokens: Tokens | None = None
    """What was paid for it here. A reply from the cache has none."""
    reused_from: date | None = None
    """The day on which it was received, if that was in another run."""
