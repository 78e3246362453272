"""What a model costs and how much it can read: the user's word, else the list that genai-prices ships."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from typing import TYPE_CHECKING

from refold.events.runs import ModelOptions, Price
from refold.runtime.models.base import Reply
from refold.runtime.models.routes import TACTICS, is_hosted

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo

MILLION = 1_000_000


class Tariff:
    """A flat price."""

    def __init__(self, price: Price) -> None:
        self._price = price

    def at_most(self, input_tokens: int, output_tokens: int) -> float:
        price = self._price
        dearest = max(price.input, price.cache_write or 0.0, price.cache_read or 0.0)
        return (input_tokens * dearest + output_tokens * price.output) / MILLION

    def dollars(self, reply: Reply) -> float:
        price = self._price
        cached = zip(_cached(reply), (price.cache_read, price.cache_write), strict=True)
        adjustment = sum(tokens * (rate - price.input) for tokens, rate in cached if rate is not None)
        return (reply.input_tokens * price.input + adjustment + reply.output_tokens * price.output) / MILLION


class ListedTariff(Tariff):
    """A list price, which may depend on the date, the prompt's length and the provider's cache."""

    def __init__(self, listing: ModelInfo) -> None:
        highest_input = max(_rates(listing, "input_mtok", "cache_write_mtok"), default=0.0)
        super().__init__(Price(highest_input, max(_rates(listing, "output_mtok"), default=0.0)))
        self._listing = listing

    def dollars(self, reply: Reply) -> float:
        from genai_prices import Usage

        read, written = _cached(reply)
        usage = Usage(
            input_tokens=reply.input_tokens,
            output_tokens=reply.output_tokens,
            cache_read_tokens=read,
            cache_write_tokens=written,
        )
        return float(self._listing.get_prices(datetime.now(UTC)).calc_price(usage)["total_price"])


def _cached(reply: Reply) -> tuple[int, int]:
    """Tokens read from the cache and written to it, held within the input whatever a server reports."""
    read = min(reply.cache_read_tokens, reply.input_tokens)
    return read, min(reply.cache_write_tokens, reply.input_tokens - read)


def tariff_of(model: str, options: ModelOptions) -> Tariff | None:
    """None when the model has no known price."""
    if options.price is not None:
        return Tariff(options.price)
    if model == TACTICS:
        return Tariff(Price(0.0, 0.0))
    listing = listing_of(model, options)
    return ListedTariff(listing) if listing and any(_rates(listing, "output_mtok")) else None


def bills_cache_writes(model: str, options: ModelOptions) -> bool:
    listing = listing_of(model, options)
    return bool(listing and any(_rates(listing, "cache_write_mtok")))


def listing_of(model: str, options: ModelOptions) -> ModelInfo | None:
    if not is_hosted(model):
        return None
    route, _, model_id = model.partition("/")
    if route in ("bedrock", "mantle"):
        # Mantle's ids are Bedrock's without their version suffix.
        spellings = (model_id, f"{model_id}-v1:0", f"{model_id}-1:0")
        return next(filter(None, (_look_up(spelling, "aws", None) for spelling in spellings)), None)
    if route == "anthropic":
        return _look_up(model_id, "anthropic", None)
    url = options.base_url or os.environ.get("OPENAI_BASE_URL")
    # A server that is not listed, and answers to the name of an OpenAI model, is taken for a proxy.
    return (_look_up(model_id, None, url) if url else None) or _look_up(model_id, "openai", None)


@cache
def _look_up(model_id: str, provider: str | None, url: str | None) -> ModelInfo | None:
    from genai_prices.data_snapshot import get_snapshot

    with suppress(LookupError):
        return get_snapshot().find_provider_model(model_id, None, provider, url)[1]
    return None


def _rates(listing: ModelInfo, *units: str) -> Iterator[float]:
    """Every price that these units have, at any date and in any tier."""
    from genai_prices.types import TieredPrices

    listed = listing.prices
    for prices in [dated.prices for dated in listed] if isinstance(listed, list) else [listed]:
        for rate in (getattr(prices, unit) for unit in units):
            if isinstance(rate, TieredPrices):
                yield from map(float, [rate.base, *(tier.price for tier in rate.tiers)])
            elif rate is not None:
                yield float(rate)
