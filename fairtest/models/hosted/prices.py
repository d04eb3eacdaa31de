"""What tokens cost: the config's price, or the list that comes with genai-prices."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache, cached_property

from fairtest.config.hosted import Price
from fairtest.core.notes import UnknownPrice
from fairtest.models.hosted.provider import Provider
from fairtest.models.hosted.reply import Tokens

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

    def total(self, requests: Iterable[Tokens]) -> float | None:
        costs = [self.cost(tokens) for tokens in requests]
        return None if None in costs else sum(cost or 0.0 for cost in costs)

    def charge(self, tokens: Tokens) -> float:
        """What the tokens count for against the budget."""
        if self.known:
            return self.cost(tokens) or 0.0
        return (
            0.0 if self._provider.self_hosted else _at(dearest(self._provider.price_list), tokens)
        )

    @property
    def caveat(self) -> UnknownPrice | None:
        if self.known:
            return None
        if self._provider.self_hosted:
            return UnknownPrice(self._provider.model)
        price = dearest(self._provider.price_list)
        return UnknownPrice(self._provider.model, (price.input, price.output))


@cache
def dearest(price_list: str) -> Price:
    """The highest prices of a provider. A model that is too new for the list may be as dear."""
    from genai_prices import Usage, calc_price
    from genai_prices.data_snapshot import get_snapshot

    (provider,) = (each for each in get_snapshot().providers if each.id == price_list)
    # A prompt this long pays the higher rate of a long context.
    usage, found = Usage(input_tokens=MILLION, output_tokens=MILLION), []
    for model in provider.models:
        with suppress(LookupError):
            found.append(calc_price(usage, model.id, provider_id=price_list))
    return Price(
        input=float(max(each.input_price for each in found)),
        output=float(max(each.output_price for each in found)),
    )


def _at(price: Price, tokens: Tokens) -> float:
    return (tokens.input * price.input + tokens.output * price.output) / MILLION
