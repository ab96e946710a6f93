"""What a call costs: at the user's own price, else at the published one. The price list is slow to load."""

from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from a2d2.config.settings import Price
from a2d2.domain.transcript import Usage

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, Provider


class Listing(NamedTuple):
    provider: "Provider"
    model: "ModelInfo"


@cache
def listing(route: str, base_url: str) -> Listing | None:
    """Finds the model in the price list. The provider is known by its address, or behind a proxy by its name."""
    from genai_prices.data_snapshot import get_snapshot

    name, _, model = route.partition("/")
    for provider_id, url in ((None, base_url), (name, None)):
        with suppress(LookupError):
            return Listing(*get_snapshot().find_provider_model(model, None, provider_id, url))
    return None


def listed_provider(name: str, base_url: str) -> "Provider | None":
    from genai_prices.data_snapshot import get_snapshot

    for provider_id, url in ((None, base_url), (name, None)):
        with suppress(LookupError):
            return get_snapshot().find_provider(None, provider_id, url)
    return None


def listed_price(route: str, base_url: str) -> Price | None:
    """Today's published price. Where long prompts cost more, it is the price of a short one."""
    if not (listed := listing(route, base_url)):
        return None
    published = listed.model.get_prices(datetime.now(UTC))
    rates = (published.input_mtok, published.cache_read_mtok, published.output_mtok)
    fresh, cached, output = (getattr(rate, "base", rate) for rate in rates)
    return Price(input=fresh or 0, cached=cached, output=output or 0)


def own_cost(usage: Usage, price: Price) -> float:
    cached_price = price.input if price.cached is None else price.cached
    fresh_tokens = usage.input_tokens - usage.cached_tokens
    return (fresh_tokens * price.input + usage.cached_tokens * cached_price + usage.output_tokens * price.output) / 1e6


def listed_cost(usage: Usage, written_tokens: int, listed: Listing, *, for_an_hour: bool) -> float:
    """A call's cost at the published price. `written_tokens` were put in the cache, which some providers bill extra."""
    import genai_prices

    counts = genai_prices.Usage(
        input_tokens=usage.input_tokens,
        cache_read_tokens=usage.cached_tokens,
        cache_write_tokens=written_tokens,
        cache_write_1h_tokens=written_tokens if for_an_hour else 0,
        output_tokens=usage.output_tokens,
    )
    return float(listed.model.calc_price(counts, listed.provider).total_price)
