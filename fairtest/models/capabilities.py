"""What a model can give, as far as its name and keys tell."""

from dataclasses import dataclass, replace

from fairtest.config.hosted import HostedOptions
from fairtest.core.check import Output


@dataclass(frozen=True, kw_only=True)
class Capabilities:
    """A back end declares these for each of its models. None is unknown until it is loaded."""

    outputs: tuple[Output, ...] | None
    """"answers" are choices, however they came about. "prompted answers" come with them if the
    model takes fairtest's prompts, which a log of stored replies does not."""
    costly: bool | None = False
    """Whether each query costs money or seconds."""
    can_refuse: bool | None = False
    """Whether a case may get no answer."""
    stored: bool = False
    """Whether its outputs are read from a table, so that a plan may use them."""
    trained_here: bool = False
    """Whether fairtest trains it, so that it is judged on the test rows alone."""
    reference: bool = False
    """Whether it is a baseline, shown for comparison and never judged."""
    default_heads: bool = False
    """Whether heads are trained on it unless its `heads` key says otherwise."""

    def gives(self, *outputs: Output) -> bool | None:
        """Whether it gives any of these."""
        return None if self.outputs is None else not set(outputs).isdisjoint(self.outputs)


CHAT = Capabilities(outputs=("answers", "prompted answers"), costly=True, can_refuse=True)
UNKNOWN = Capabilities(outputs=None, costly=None, can_refuse=None)


def with_scores(answering: Capabilities, keys: HostedOptions) -> Capabilities:
    """A model that replies in text gives scores too where a field of its replies holds them."""
    outputs: tuple[Output, ...] = ("scores",) if keys.score_field else ()
    return replace(answering, outputs=outputs + (answering.outputs or ()))
