"""What comes back from one request, the same for every provider."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue

from fairtest.icl.parsing import parse_batch
from fairtest.icl.prompt import Answer, Unanswered

Ending = Literal["finished", "refused", "blocked", "truncated"]


class Tokens(BaseModel):
    """`input` includes the tokens read from and written to the provider's prompt cache."""

    model_config = ConfigDict(frozen=True)

    input: int = Field(ge=0)
    output: int = Field(ge=0)
    cache_read: int = Field(default=0, ge=0)
    cache_write: int = Field(default=0, ge=0)


class Reply(BaseModel):
    """What the model said. A refusal is a reply; a request that did not get through has none."""

    model_config = ConfigDict(frozen=True)

    text: str = Field(default="", repr=False)
    ending: Ending = "finished"
    version: str | None = None
    sent: dict[str, JsonValue] = {}
    """The request's parameters, without those that the server would not take."""
    tokens: Tokens | None = None

    def answers(self, choices: tuple[str, ...], count: int) -> list[Answer]:
        if self.ending == "finished":
            return parse_batch(self.text, choices, count)
        reason = Unanswered(self.ending)
        if self.ending != "truncated":
            return [reason] * count
        # The last line may be the first half of something else.
        answers = parse_batch(self.text.rpartition("\n")[0], choices, count)
        return [answer if isinstance(answer, int) else reason for answer in answers]
