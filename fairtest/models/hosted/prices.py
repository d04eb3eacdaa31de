"""What tokens cost: the config's price, or the list that comes with genai-prices."""

from functools import cached_property

from fairtest.config.hosted import Price
from fairtest.models.hosted.provider import Provider
from fairtest.models.hosted.reply import Tokens

# A provider's model that is too new for the list is not free, so the budget counts it as dear.
STAND_IN = Price(input=5, output=25)
MILLION = 1_000_000


class Prices:
    def __init__(self, provider: Provider) -> None:
        self._provider = provider

    @cached_property
    def known(self) -> bool:
        return self.cost(Tokens(input=1, output=1)) is not None

    def cost(self, tokens: Tokens) -> float | None:
        """US dollars, or None if the price is unknown."""
        if price := self._provider.settings.price:
            return _at(price, tokens)
        from genai_prices import Usage, calc_price

        # The list refuses counts that do not add up, which a gateway may report.
        read = min(tokens.cache_read, tokens.input)
        usage = Usage(
            input_tokens=tokens.input,
            output_tokens=tokens.output,
            cache_read_tokens=read,
            cache_write_tokens=min(tokens.cache_write, tokens.input - read),
        )
        try:
            found = calc_price(usage, self._provider.model, provider_id=self._provider.price_list)
        except LookupError:
            return None
        return float(found.total_price)

    def charge(self, tokens: Tokens) -> float:
        """What the tokens count for against the budget."""
        if self.known:
            return self.cost(tokens) or 0.0
        return 0.0 if self._provider.self_hosted else _at(STAND_IN, tokens)

    @property
    def caveat(self) -> str | None:
        if self.known:
            return None
        effect = (
            "the budget does not limit it"
            if self._provider.self_hosted
            else f"the budget counts it at ${STAND_IN.input:g} for a million input tokens and "
            f"${STAND_IN.output:g} for a million output tokens"
        )
        return (
            f"The price of {self._provider.model} is unknown, so {effect}. "
            "The model's price key sets it."
        )


def _at(price: Price, tokens: Tokens) -> float:
    return (tokens.input * price.input + tokens.output * price.output) / MILLION
