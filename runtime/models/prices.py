"""What a model costs and how much it can read: the user's word, else the list that genai-prices ships."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from typing import TYPE_CHECKING

from refold.events.runs import ModelOptions, Price, Sampling
from refold.runtime.models.base import Reply
from refold.runtime.models.routes import TACTICS, is_hosted

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo

MILLION = 1_000_000
CHARS_PER_TOKEN = 2  # low, because formal text is dense in symbols
SMALLEST_CONTEXT_CHARS = 1_500


class Tariff:
    """A flat price."""

    def __init__(self, highest: Price) -> None:
        self.highest = highest

    def at_most(self, input_tokens: int, output_tokens: int) -> float:
        return (input_tokens * self.highest.input + output_tokens * self.highest.output) / MILLION

    def dollars(self, reply: Reply) -> float:
        return self.at_most(reply.input_tokens, reply.output_tokens)


class ListedTariff(Tariff):
    """A list price, which may depend on the date, the prompt's length and the provider's cache."""

    def __init__(self, listing: ModelInfo) -> None:
        highest_input = max(_rates(listing, "input_mtok", "cache_write_mtok"), default=0.0)
        super().__init__(Price(highest_input, max(_rates(listing, "output_mtok"), default=0.0)))
        self._listing = listing

    def dollars(self, reply: Reply) -> float:
        from genai_prices import Usage

        read = min(reply.cache_read_tokens, reply.input_tokens)
        usage = Usage(
            input_tokens=reply.input_tokens,
            output_tokens=reply.output_tokens,
            cache_read_tokens=read,
            cache_write_tokens=min(reply.cache_write_tokens, reply.input_tokens - read),
        )
        return float(self._listing.get_prices(datetime.now(UTC)).calc_price(usage)["total_price"])


def tariff_of(model: str, options: ModelOptions) -> Tariff | None:
    """None when the model has no known price."""
    if options.price is not None:
        return Tariff(options.price)
    if model == TACTICS:
        return Tariff(Price(0.0, 0.0))
    listing = _listing(model, options)
    return ListedTariff(listing) if listing and any(_rates(listing, "output_mtok")) else None


def fit_context(model: str, options: ModelOptions, sampling: Sampling, context_chars: int) -> int:
    """`context_chars`, lowered so that the file takes at most half of what the model is known to read."""
    listing = _listing(model, options)
    if listing is None or listing.context_window is None:
        return context_chars
    room = (listing.context_window - sampling.max_tokens) * CHARS_PER_TOKEN
    return min(context_chars, max(room // 2, SMALLEST_CONTEXT_CHARS))


def _listing(model: str, options: ModelOptions) -> ModelInfo | None:
    if not is_hosted(model):
        return None
    route, _, model_id = model.partition("/")
    if route in ("bedrock", "mantle"):
        # Mantle's ids are Bedrock's without their version suffix.
        spellings = (model_id, f"{model_id}-v1:0", f"{model_id}-1:0")
        return next(filter(None, (_look_up(spelling, "aws", None) for spelling in spellings)), None)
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
